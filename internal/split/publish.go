package split

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/pipeline"
	"github.com/bulkshred/bulkshred/internal/store"
)

// Only the names of pieces hold ".xml", so a load by pattern picks up nothing else.
const (
	stagingDir   = ".bulkshred-split"
	claimName    = stagingDir + "/claim.json"
	asideDir     = stagingDir + "/old/" // has the pieces that are being replaced, until the new manifest is written
	envelopeName = "_envelope.txt"
	piecePrefix  = "part-"
	leastDigits  = 6
)

var isOutputName = sync.OnceValue(func() func(string) bool {
	return regexp.MustCompile(`^(part-[0-9]+\.xml|_envelope\.txt)(\.gz|\.zst)?$`).MatchString
})

// claim names files that a run was about to put aside or to add, with the sizes that they may have.
// After a crash it tells them from other people's files.
type claim map[string][]int64

func (c claim) add(files []*FileEntry) {
	for _, f := range files {
		c[f.Name] = append(c[f.Name], f.Bytes)
	}
}

func (c claim) has(info store.Info) bool { return slices.Contains(c[info.Name], info.Size) }

// output is a folder that a run has locked.
type output struct {
	store   store.Store
	sources []*pipeline.Source
	inputs  map[looks][]string // the sources' keys; see isInput
	old     []*FileEntry       // of an earlier split, which this one replaces
	// replaces is set if there is a manifest to put aside.
	replaces bool
}

// prepare checks that the folder may be written, and undoes what a dead run did in it.
func (o *output) prepare(ctx context.Context, overwrite bool) error {
	if err := o.store.Sweep(ctx, stagingDir, dataset.ManifestName); err != nil {
		return err
	}
	claimed := claim{}
	crashed, err := o.readJSON(ctx, claimName, &claimed)
	if err == nil && crashed {
		err = o.restore(ctx, claimed)
	}
	if err != nil {
		return err
	}
	var previous Manifest
	found, err := o.readJSON(ctx, dataset.ManifestName, &previous)
	switch o.replaces = found; {
	case !found && err != nil:
		return err
	case found && (err != nil || previous.Kind != manifestKind):
		return fmt.Errorf("%s was not written by split; choose another output folder", o.store.Location(dataset.ManifestName))
	case found && !overwrite:
		return fmt.Errorf("%s already holds pieces; replace them with --overwrite, or choose another folder", o.store.Location(""))
	}
	listed := claim{}
	listed.add(previous.files())

	present, err := o.present(ctx)
	if err != nil {
		return err
	}
	for _, info := range present {
		switch {
		case o.isInput(info):
			return o.inputError(info)
		case listed.has(info):
			o.old = append(o.old, &FileEntry{Name: info.Name, Bytes: info.Size})
		default:
			return fmt.Errorf("%s is named like a piece, but no split wrote it as it is; move it, or choose another output folder", o.store.Location(info.Name))
		}
	}
	if err := o.clearStaging(ctx); err != nil {
		return err
	}
	if err := o.writeJSON(ctx, claimName, store.Replace, claim{}); err != nil {
		o.tidy(ctx)
		return err
	}
	return nil
}

func (o *output) inputError(info store.Info) error {
	return fmt.Errorf("%s is an input, and would be replaced; choose another output folder", o.store.Location(info.Name))
}

// present returns the files that are named like a split's. The folder may hold any number of others.
func (o *output) present(ctx context.Context) (files []store.Info, err error) {
	for _, prefix := range []string{envelopeName, piecePrefix} {
		for info, err := range o.store.ListPrefix(ctx, prefix) {
			if err != nil {
				return nil, err
			}
			if isOutputName()(info.Name) {
				files = append(files, info)
			}
		}
	}
	return files, nil
}

// looks is what all the names of one file have in common.
type looks struct {
	size, modified int64
	url            string // an object has only one name
}

func looksOf(key string, size int64, modified time.Time) looks {
	if store.IsURL(key) {
		return looks{url: key}
	}
	return looks{size: size, modified: modified.UnixNano()}
}

func (o *output) isInput(info store.Info) bool {
	if o.inputs == nil {
		o.inputs = map[looks][]string{}
		for _, s := range o.sources {
			l := looksOf(s.Key, s.Size, s.ModTime)
			o.inputs[l] = append(o.inputs[l], s.Key)
		}
	}
	location := o.store.Location(info.Name)
	return slices.ContainsFunc(o.inputs[looksOf(location, info.Size, info.ModTime)], func(key string) bool {
		if key == location {
			return true
		}
		input, inputErr := os.Stat(key)
		piece, pieceErr := os.Stat(location)
		return inputErr == nil && pieceErr == nil && os.SameFile(input, piece)
	})
}

// publish gives the staged files of a manifest their names, and then writes it.
func (o *output) publish(ctx context.Context, m *Manifest) error {
	files, staged := m.files(), map[string]string{}
	digits := max(leastDigits, len(strconv.Itoa(len(m.Pieces))))
	for i, f := range files {
		name := fmt.Sprintf("%s%0*d.xml", piecePrefix, digits, i+1)
		if f == m.Envelope {
			name = envelopeName
		}
		name += m.Compression.extension()
		staged[name], f.Name = f.Name, name
	}
	claimed := claim{}
	claimed.add(o.old)
	claimed.add(files)
	err := o.writeJSON(ctx, claimName, store.Replace, claimed)
	if err == nil {
		err = ctx.Err()
	}
	if err != nil {
		o.tidy(ctx)
		return err
	}

	// From here on it is quicker to finish than to undo, so an interrupt is not heeded.
	ctx = context.WithoutCancel(ctx)
	if err = o.swap(ctx, staged, m); err != nil {
		if o.restore(ctx, claimed) != nil {
			return fmt.Errorf("%w; %s is half exchanged, and the next split into it puts back what it held", err, o.store.Location(""))
		}
	}
	o.tidy(ctx)
	return err
}

// swap deletes nothing. The manifest is the first file to go and the last to come, so it is always true.
func (o *output) swap(ctx context.Context, staged map[string]string, m *Manifest) error {
	if o.replaces {
		if err := o.store.Move(ctx, dataset.ManifestName, asideDir+dataset.ManifestName); err != nil {
			return err
		}
	}
	if err := store.Each(o.old, func(f *FileEntry) error { return o.store.Move(ctx, f.Name, asideDir+f.Name) }); err != nil {
		return err
	}
	move := func(name string) error { return o.store.Move(ctx, staged[name], name) }
	if err := store.Each(slices.Sorted(maps.Keys(staged)), move); err != nil {
		return err
	}
	err := o.writeJSON(ctx, dataset.ManifestName, store.New, m)
	if err != nil && !errors.Is(err, fs.ErrExist) { // it may have been stored all the same
		err = errors.Join(err, o.store.Remove(ctx, dataset.ManifestName))
	}
	return err
}

// restore undoes a swap that stopped before its manifest was written. It is safe to repeat.
func (o *output) restore(ctx context.Context, claimed claim) error {
	var current, previous Manifest
	if found, err := o.readJSON(ctx, dataset.ManifestName, &current); current.Kind == manifestKind || !found && err != nil {
		return err
	}
	replaced, err := o.readJSON(ctx, asideDir+dataset.ManifestName, &previous)
	if err != nil {
		return err
	}
	inPlace := claim{}
	inPlace.add(previous.files())
	var aside, added []string
	for info, err := range o.store.List(ctx, asideDir) {
		if err != nil {
			return err
		}
		if name := strings.TrimPrefix(info.Name, asideDir); inPlace[name] != nil {
			delete(inPlace, name)
			aside = append(aside, name)
		}
	}
	present, err := o.present(ctx)
	if err != nil {
		return err
	}
	for _, info := range present {
		switch {
		case !claimed.has(info) || inPlace.has(info):
		case o.isInput(info):
			return o.inputError(info)
		default:
			added = append(added, info.Name)
		}
	}
	back := func(name string) error { return o.store.Move(ctx, asideDir+name, name) }
	if err = store.RemoveAll(ctx, o.store, added); err == nil {
		err = store.Each(aside, back)
	}
	if err != nil || !replaced {
		return err
	}
	return back(dataset.ManifestName)
}

// tidy empties the staging folder. If it cannot, the claim stays and the next run does it.
func (o *output) tidy(ctx context.Context) {
	if ctx = context.WithoutCancel(ctx); o.clearStaging(ctx) == nil {
		_ = o.store.Remove(ctx, claimName)
	}
}

func (o *output) clearStaging(ctx context.Context) error {
	return store.Clear(ctx, o.store, stagingDir, map[string]bool{claimName: true})
}

// readJSON reports whether the object could be read, even if it is not what v expects.
func (o *output) readJSON(ctx context.Context, name string, v any) (found bool, err error) {
	data, err := store.ReadAll(ctx, o.store, name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return true, fmt.Errorf("%s: %w", o.store.Location(name), err)
	}
	return true, nil
}

func (o *output) writeJSON(ctx context.Context, name string, mode store.Mode, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return store.WriteAll(ctx, o.store, name, mode, append(data, '\n'))
}
