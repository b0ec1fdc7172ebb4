package dataset

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/writer"
)

const (
	maxFolderName = 255 // bytes, in most file systems
	maxPartitions = 100_000
)

// level is one depth of folders.
type level struct {
	key  string
	leaf int
	typ  writer.Type
	by   mapping.Grain
}

// router gives each row of a partitioned table the number of its folder.
type router struct {
	table      *table
	levels     []level
	headSchema writer.Schema
	foldsCase  func() (bool, error)

	mu      sync.RWMutex
	numbers map[string]int32 // by the values, each after its length
	folders []string
	folded  map[string]string // each folder and its parents, by the name in lower case
}

func newRouter(t *table, spec *mapping.Table, foldsCase func() (bool, error)) *router {
	if len(spec.PartitionBy) == 0 {
		return nil
	}
	r := &router{table: t, headSchema: spec.HeadSchema(), foldsCase: foldsCase, numbers: map[string]int32{}, folded: map[string]string{}}
	for _, p := range spec.PartitionBy {
		column := slices.IndexFunc(t.schema, func(f writer.Field) bool { return f.Name == p.Column })
		r.levels = append(r.levels, level{p.Key(), len(t.schema[:column].Leaves()), t.schema[column].Type, p.By})
	}
	return r
}

// prime makes the folders of earlier runs known.
func (r *router) prime(known *tableLedger) {
	for name := range known.files {
		r.fold(folderOf(name))
	}
	for folder := range known.pending {
		r.fold(folder)
	}
}

// fold notes a folder, and returns a known one that only case or Unicode composition tells from it.
func (r *router) fold(folder string) (twin string) {
	for ; folder != "" && folder != "."; folder = path.Dir(folder) {
		lower := norm.NFC.String(strings.ToLower(folder))
		if first, ok := r.folded[lower]; !ok {
			r.folded[lower] = folder
		} else if first != folder {
			twin = first
		}
	}
	return twin
}

// route sets the folder of each row of b, which p has loaded.
func (r *router) route(p *picker, b *writer.Batch) error {
	var key []byte
	stored := make([]int, len(r.levels))
	r.mu.RLock()
	defer r.mu.RUnlock()
	for row := range p.folders {
		if changed := r.locate(stored, p.Picker, row); !changed && row > 0 {
			p.folders[row] = p.folders[row-1]
			continue
		}
		slot := r.slotOf(p, b, stored)
		if slot != nil && slot.known {
			p.folders[row] = slot.folder
			continue
		}
		key = r.appendKey(key[:0], b, stored)
		number, known := r.numbers[string(key)]
		if !known {
			r.mu.RUnlock()
			var err error
			number, err = r.add(key)
			r.mu.RLock()
			if err != nil {
				return err
			}
		}
		if p.folders[row] = number; slot != nil {
			slot.folder, slot.known = number, true
		}
	}
	return nil
}

// recent is the folder of a date or a small integer, which then need not be spelled out again.
type recent struct {
	value, folder int32
	known         bool
}

// slotOf returns where to keep the folder of a row, if one such value names it, or else nil.
func (r *router) slotOf(p *picker, b *writer.Batch, stored []int) *recent {
	const slots = 4096 // over ten years of days
	values := b.Columns[r.levels[0].leaf].Int32
	if len(stored) > 1 || stored[0] < 0 || len(values) == 0 {
		return nil
	}
	if p.recent == nil {
		p.recent = make([]recent, slots)
	}
	value := values[stored[0]]
	slot := &p.recent[uint32(value)%slots]
	if slot.value != value {
		*slot = recent{value: value}
	}
	return slot
}

// locate notes where each level's value for a row is stored, or -1 for a null, and reports whether that is news.
func (r *router) locate(stored []int, p *writer.Picker, row int) (changed bool) {
	for n := range stored {
		i, present := p.Value(r.levels[n].leaf, row)
		if !present {
			i = -1
		}
		changed = changed || i != stored[n]
		stored[n] = i
	}
	return changed
}

// appendKey appends, for each level, four bytes that hold 0 for a null or else 1 + the text's length, and the text.
func (r *router) appendKey(key []byte, b *writer.Batch, stored []int) []byte {
	for n, i := range stored {
		l := &r.levels[n]
		if key = append(key, 0, 0, 0, 0); i < 0 {
			continue
		}
		start := len(key)
		key = writer.AppendText(key, l.typ, &b.Columns[l.leaf], i)
		if l.by != mapping.ByValue {
			date, _, _ := bytes.Cut(key[start:], []byte("T"))
			key = key[:start+len(date)-[...]int{mapping.ByMonth: len("-02"), mapping.ByYear: len("-01-02")}[l.by]]
		}
		binary.LittleEndian.PutUint32(key[start-4:], uint32(len(key)-start+1))
	}
	return key
}

func (r *router) add(key []byte) (int32, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if number, known := r.numbers[string(key)]; known {
		return number, nil
	}
	if len(r.folders) == maxPartitions {
		return 0, fmt.Errorf("partition_by gives more than %d folders; partition by a column with fewer values, or by month or year", maxPartitions)
	}
	names, rest := make([]string, len(r.levels)), key
	for i, l := range r.levels {
		n := int(binary.LittleEndian.Uint32(rest))
		text := string(rest[4:][:max(n-1, 0)])
		rest = rest[4+len(text):]
		if names[i] = l.key + "=" + folderValue(text, n == 0); len(names[i]) > maxFolderName {
			return 0, fmt.Errorf("the value %.40q... of %s needs a folder name of %d bytes, and %d is the limit; partition by a column with shorter values",
				text, l.key, len(names[i]), maxFolderName)
		}
	}
	folder := strings.Join(names, "/")
	if twin := r.fold(folder); twin != "" {
		if folds, err := r.foldsCase(); err != nil {
			return 0, err
		} else if folds {
			return 0, fmt.Errorf("this file system cannot tell the folder %s from %s; write to one that tells upper from lower case, or partition by another column", folder, twin)
		}
	}
	r.numbers[string(key)] = int32(len(r.folders))
	r.folders = append(r.folders, folder)
	return int32(len(r.folders) - 1), nil
}

// probeCase reports whether the store takes names that differ in case for one.
func (d *Dataset) probeCase() (bool, error) {
	if d.opts.DryRun {
		return false, nil
	}
	name := d.stageName()
	if err := store.WriteAll(d.ctx, d.store, name, store.New, nil); err != nil {
		return false, err
	}
	_, err := d.store.Stat(d.ctx, path.Join(path.Dir(name), strings.ToLower(path.Base(name))))
	return !errors.Is(err, fs.ErrNotExist), errors.Join(ignoreMissing(err), d.store.Remove(d.ctx, name))
}
