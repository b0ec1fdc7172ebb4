package verify

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"math/big"
	"path"
	"slices"
	"strings"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/reference"
	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/internal/value"
	"github.com/bulkshred/bulkshred/internal/verify/readback"
	"github.com/bulkshred/bulkshred/writer"
)

func (v *verifier) allTables() []*table { return append(slices.Clip(v.tables), v.rejects) }

// checkListing finds the files that the manifest does not know.
func (v *verifier) checkListing(ctx context.Context) error {
	known := map[string]bool{dataset.ManifestName: true, dataset.MappingName: true}
	folders := map[string]bool{dataset.RejectsName: true}
	for _, t := range v.allTables() {
		folders[t.entry.Name] = true
		for _, file := range t.entry.Files {
			known[file.Path] = true
		}
	}
	for info, err := range v.store.List(ctx, "") {
		top, _, _ := strings.Cut(info.Name, "/")
		switch {
		case err != nil:
			return err
		case known[info.Name] || top == dataset.WorkName:
		case folders[top] && path.Base(info.Name) != ".DS_Store" || strings.HasSuffix(info.Name, v.manifest.Extension):
			v.add(StrayFile, info.Name, "the manifest does not list it, but a query may read it; move it away")
		default:
			v.add(OtherFile, info.Name, "it is no part of the dataset")
		}
	}
	return nil
}

func (v *verifier) addReadError(name string, err error) {
	if errors.Is(err, fs.ErrNotExist) {
		v.add(MissingFile, name, "the file is missing")
	} else {
		v.add(Unreadable, name, "%v", err)
	}
}

type tableFile struct {
	table *table
	entry dataset.FileEntry
}

// checkFiles compares every file, and then every table whose files are sound, with the manifest.
func (v *verifier) checkFiles(ctx context.Context) {
	var files []tableFile
	var total int64
	for _, t := range v.allTables() {
		for _, entry := range t.entry.Files {
			files, total = append(files, tableFile{t, entry}), total+entry.Bytes
		}
	}
	v.each(ctx, len(files), func(i int) {
		t, entry := files[i].table, files[i].entry
		totals := v.checkFile(ctx, t, entry, v.workersFor(entry.Bytes, total))
		if totals == nil {
			return
		}
		if totals.Rows != entry.Rows {
			v.add(BadTotals, entry.Path, "it has %d rows, but the manifest says %d", totals.Rows, entry.Rows)
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.sound = append(t.sound, entry); totals.Rows > 0 {
			t.inFiles.Add(totals)
		}
	})
	for _, t := range v.allTables() {
		slices.SortFunc(t.sound, func(a, b dataset.FileEntry) int { return strings.Compare(a.Path, b.Path) })
		if t.isWhole() {
			v.checkTotals(t)
		}
	}
}

// checkFile returns a file's totals, or nil if it is not sound.
func (v *verifier) checkFile(ctx context.Context, t *table, entry dataset.FileEntry, workers int) *readback.Totals {
	object, err := v.store.Open(ctx, entry.Path)
	if err != nil {
		v.addReadError(entry.Path, err)
		return nil
	}
	defer object.Close()
	if !v.checkBytes(ctx, object, entry) {
		return nil
	}
	totals := readback.NewTotals(t.schema)
	if readback.IsParquet(v.manifest.Definition) {
		var p *readback.Parquet
		if p, err = readback.OpenParquet(object); err == nil {
			if err := p.CheckSchema(t.schemaOf(entry)); err != nil {
				v.add(BadSchema, entry.Path, "%v", err)
				return nil
			}
			v.checkFooter(p, entry)
			totals, err = p.Totals(ctx, workers)
		}
	} else {
		err = v.readRows(ctx, t, entry, reference.Share{}, totals.AddRow)
	}
	if err == nil && entry.Role == dataset.RoleHead && totals.Rows > 0 {
		err = errors.New("it has rows, but should hold only a schema")
	}
	if err != nil {
		v.addReadError(entry.Path, err)
		return nil
	}
	return totals
}

func (t *table) schemaOf(entry dataset.FileEntry) writer.Schema {
	if entry.Role != dataset.RoleHead {
		return t.schema
	}
	return t.spec.HeadSchema()
}

func (v *verifier) checkBytes(ctx context.Context, object store.Object, entry dataset.FileEntry) bool {
	size := object.Size()
	if size != entry.Bytes {
		v.add(BadChecksum, entry.Path, "it has %d bytes, but the manifest says %d", size, entry.Bytes)
		return false
	}
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	buffer := make([]byte, min(size, 4<<20))
	for at := int64(0); at < size && ctx.Err() == nil; at += int64(len(buffer)) {
		buffer = buffer[:min(size-at, int64(len(buffer)))]
		if _, err := io.ReadFull(io.NewSectionReader(object, at, size), buffer); err != nil {
			v.addReadError(entry.Path, err)
			return false
		}
		sum.Write(buffer)
	}
	if sum.Sum32() != uint32(entry.CRC32C) {
		v.add(BadChecksum, entry.Path, "its CRC32C is %08x, but the manifest says %08x: the file changed after it was written", sum.Sum32(), uint32(entry.CRC32C))
		return false
	}
	return true
}

func (v *verifier) checkFooter(p *readback.Parquet, entry dataset.FileEntry) {
	if p.NumRows() != entry.Rows {
		v.add(BadFooter, entry.Path, "its footer counts %d rows, but the manifest says %d", p.NumRows(), entry.Rows)
	}
	if hash, _ := p.Lookup(dataset.FooterMappingHash); hash != v.manifest.MappingHash {
		v.add(BadFooter, entry.Path, "its footer names the mapping %.12q, but the manifest says %.12q", hash, v.manifest.MappingHash)
	}
	for _, key := range []string{dataset.FooterVersion, dataset.FooterSources} {
		if _, ok := p.Lookup(key); !ok {
			v.add(BadFooter, entry.Path, "its footer lacks %s", key)
		}
	}
}

func (v *verifier) checkTotals(t *table) {
	name := t.entry.Name
	if t.inFiles.Rows != t.entry.Rows {
		v.add(BadTotals, name, "its files have %d rows, but the manifest says %d", t.inFiles.Rows, t.entry.Rows)
	}
	var bytes int64
	for _, file := range t.entry.Files {
		bytes += file.Bytes
	}
	if bytes != t.entry.Bytes {
		v.add(BadTotals, name, "its files have %d bytes, but the manifest says %d", bytes, t.entry.Bytes)
	}
	if len(t.entry.Columns) != len(t.inFiles.Columns) {
		v.add(BadManifest, name, "the manifest lists %d columns, but the mapping has %d", len(t.entry.Columns), len(t.inFiles.Columns))
		return
	}
	for i, stated := range t.entry.Columns {
		c := &t.inFiles.Columns[i]
		if typeName := value.TypeName(c.Type); stated.Name != c.Path || stated.Type != typeName {
			v.add(BadManifest, name, "the manifest lists %s as %s where the mapping has %s as %s", stated.Name, stated.Type, c.Path, typeName)
			continue
		}
		if c.Nulls != stated.Nulls {
			v.add(BadTotals, name, "%s has %d nulls, but the manifest says %d", c.Path, c.Nulls, stated.Nulls)
		}
		if sum := c.Sum(); !sameNumber(sum, stated.Sum) {
			v.add(BadTotals, name, "%s adds up to %s, but the manifest says %s", c.Path, sum, stated.Sum)
		}
	}
}

// sameNumber takes "" for zero.
func sameNumber(a, b string) bool {
	x, okX := new(big.Rat).SetString(cmp.Or(a, "0"))
	y, okY := new(big.Rat).SetString(cmp.Or(b, "0"))
	return okX && okY && x.Cmp(y) == 0
}
