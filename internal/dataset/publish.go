package dataset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bulkshred/bulkshred/internal/store"
)

// settle writes the journal, then makes the store agree with it. Every step is safe to repeat.
// Files leave before others arrive, so that readers never see a row twice.
func (d *Dataset) settle() error {
	if err := d.flush(); err != nil {
		return err
	}
	s := d.state
	if err := store.Each(s.doomed, d.withdraw); err != nil {
		return err
	}
	l := s.visible()
	if l == nil {
		return nil
	}
	err := store.Each(l.unmoved, func(p publication) error {
		if _, listed := l.tables[p.Table].files[p.File.Path]; !listed {
			return d.store.Remove(d.ctx, p.From)
		}
		return d.move(p)
	})
	if err != nil {
		return err
	}
	d.summary.countFiles(l, l.unmoved)
	garbage := slices.Concat(s.garbage, s.current.garbage)
	s.doomed, s.garbage, s.current.garbage, l.unmoved = nil, nil, nil, nil
	return store.RemoveAll(d.ctx, d.store, garbage)
}

// withdraw deletes a file, unless something else has taken its name.
func (d *Dataset) withdraw(f FileEntry) error {
	info, err := d.store.Stat(d.ctx, f.Path)
	if err != nil || info.Size != f.Bytes {
		return ignoreMissing(err)
	}
	return d.store.Remove(d.ctx, f.Path)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (d *Dataset) move(p publication) error {
	err := d.store.Move(d.ctx, p.From, p.File.Path)
	if errors.Is(err, fs.ErrNotExist) {
		// An earlier run moved it, or else it is lost, which checkFolders reports.
		if _, statErr := d.store.Stat(d.ctx, p.File.Path); statErr == nil || !d.recovered {
			return ignoreMissing(statErr)
		}
	}
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	// A move in a bucket is a copy and a deletion, and may have stopped between them.
	object, err := d.store.Open(d.ctx, p.File.Path)
	if err != nil {
		return err
	}
	defer object.Close()
	switch sum, err := checksumOf(io.NewSectionReader(object, 0, object.Size()), io.Discard); {
	case err != nil:
		return err
	case sum != p.File.CRC32C:
		return foreign(d.store.Location(p.File.Path))
	}
	return d.store.Remove(d.ctx, p.From)
}

// recover finishes what the journal announced, and deletes what it never heard of.
func (d *Dataset) recover() error {
	ours := []string{ManifestName, stagedDir, journalDir} // tasks may be writing in theirs
	for _, t := range d.tables {
		ours = append(ours, t.name)
	}
	if err := d.store.Sweep(d.ctx, ours...); err != nil {
		return err
	}
	if err := d.settle(); err != nil {
		return err
	}
	d.recovered, d.summary = true, Summary{}
	needed := map[string]bool{}
	for _, l := range []*ledger{d.state.current, d.state.replaced} {
		if l != nil {
			l.staged(needed)
		}
	}
	return store.Clear(d.ctx, d.store, stagedDir, needed)
}

// checkFolders refuses to go on where a table would end up with rows missing or with rows of others.
func (d *Dataset) checkFolders(ctx context.Context) error {
	s := d.state
	if s.manifest == nil && s.sequence == 0 {
		if _, err := d.store.Stat(ctx, MappingName); err == nil {
			return foreign(d.store.Location(MappingName))
		} else if ignoreMissing(err) != nil {
			return err
		}
	}
	ours, dirs := map[string]FileEntry{}, map[string]bool{}
	for _, t := range slices.Concat(s.visible().tables, s.current.tables) {
		dirs[t.name] = true
	}
	for _, t := range s.visible().tables {
		maps.Copy(ours, t.files)
	}
	// A dry run has not recovered, so these may be on either side of their move.
	for _, p := range s.visible().unmoved {
		delete(ours, p.File.Path)
	}
	missing := maps.Clone(ours)
	for _, p := range s.visible().unmoved {
		ours[p.File.Path] = p.File
	}
	for _, f := range s.doomed {
		ours[f.Path] = f
	}
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		for info, err := range d.store.List(ctx, dir) {
			if err != nil {
				return err
			}
			if f, ok := ours[info.Name]; ok && f.Bytes == info.Size {
				delete(missing, info.Name)
			} else if strings.HasPrefix(path.Base(info.Name), filePrefix) {
				return foreign(d.store.Location(info.Name))
			}
		}
	}
	if len(missing) > 0 && !d.opts.Overwrite {
		return fmt.Errorf("%s is part of the dataset and is missing; restore it, or pass --overwrite to rebuild the dataset",
			d.store.Location(slices.Min(slices.Collect(maps.Keys(missing)))))
	}
	return nil
}
