package dataset

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/writer"
)

// maxSegments keeps a file of very small segments far from Parquet's limit on row groups.
const maxSegments = 1024

// A task's file that has at least this part of the file size is published as it is.
const taskFileShare = 32

// nextGroup returns how many of the segments make the next file, or 0 if it is not full yet.
func (d *Dataset) nextGroup(segments []*segment, all bool) int {
	size, fileSize := int64(0), d.opts.FileSize
	for i, s := range segments {
		// Joining all that tasks staged would send a whole backfill through the machine that commits it.
		if d.opts.Plan != "" && s.pack.Whole && s.Bytes >= fileSize/taskFileShare {
			return max(i, 1)
		}
		if size += s.Bytes; i > 0 && size > fileSize+fileSize/10 {
			return i
		}
		if size >= fileSize || s.Last && size >= fileSize/2 || i+1 == maxSegments {
			return i + 1
		}
	}
	if all {
		return len(segments)
	}
	return 0
}

// assemble joins the segments of finished sources into staged files and logs their publication.
// Without all, it leaves those that do not fill a file.
func (d *Dataset) assemble(all bool) error {
	type group struct {
		publication
		segments []*segment
	}
	var groups []*group
	for i, t := range d.state.current.tables {
		for _, folder := range slices.Sorted(maps.Keys(t.pending)) {
			q := t.pending[folder]
			if !all && q.bytes < d.opts.FileSize/2 && len(q.segments) < maxSegments {
				continue
			}
			for rest := q.segments; ; {
				n := d.nextGroup(rest, all)
				if n == 0 {
					break
				}
				file := FileEntry{Path: d.nextFile(i, folder, "")}
				groups = append(groups, &group{publication{Table: i, Folder: folder, Segments: n, File: file}, rest[:n]})
				rest = rest[n:]
			}
		}
	}
	if len(groups) == 0 {
		return nil
	}
	memory := d.opts.Memory / 2 / int64(min(len(groups), store.Calls))
	if err := store.Each(groups, func(g *group) error { return d.join(&g.publication, g.segments, memory) }); err != nil {
		return err
	}
	r := &record{}
	for _, g := range groups {
		r.Publish = append(r.Publish, g.publication)
	}
	return d.log(r)
}

// join makes the staged object of a publication.
func (d *Dataset) join(p *publication, segments []*segment, memory int64) error {
	if s := segments[0]; len(segments) == 1 && (s.pack.Whole || s.pack.footed) {
		p.From, p.File.Rows, p.File.Bytes, p.File.CRC32C = s.pack.Name, s.Rows, s.Bytes, s.CRC32C
		if s.pack.Whole {
			_, err := d.store.Stat(d.ctx, p.From)
			return d.explainLoss(err)
		}
		p.From = d.stageName()
		return d.readSegment(s, memory, func(data *io.SectionReader) error { return d.copyTo(p.From, data, s.CRC32C) })
	}
	t := d.tables[p.Table]
	var sources sourceList
	for i, s := range segments {
		if i == 0 || s.pack != segments[i-1].pack {
			sources.extend(s.pack.Sources)
		}
	}
	_, err := d.stage(p, t.schema, sources, func(file *writer.File) error {
		for _, s := range segments {
			// The ledger has the columns' totals already.
			summary := writer.Summary{Rows: s.Rows, Bytes: s.Bytes, CRC32C: uint32(s.CRC32C), Columns: make([]writer.ColumnSummary, len(t.leaves))}
			if err := d.readSegment(s, memory, func(data *io.SectionReader) error {
				return file.Concat(writer.Part{Data: data, Mark: writer.Mark{Summary: summary}})
			}); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

func (d *Dataset) readSegment(s *segment, memory int64, read func(*io.SectionReader) error) error {
	object, err := d.store.Open(d.ctx, s.pack.Name)
	if err != nil {
		return d.explainLoss(err)
	}
	defer object.Close()
	store.Narrow(object, s.Offset, s.Bytes, memory)
	if err := read(io.NewSectionReader(object, s.Offset, s.Bytes)); err != nil {
		return fmt.Errorf("join the staged rows in %s: %w", d.store.Location(s.pack.Name), err)
	}
	return nil
}

func (d *Dataset) copyTo(name string, data *io.SectionReader, want Checksum) error {
	out, err := d.store.Create(d.ctx, name, store.New)
	if err != nil {
		return err
	}
	defer out.Abort()
	switch sum, err := checksumOf(data, out); {
	case err != nil:
		return err
	case sum != want:
		return errors.New("they changed after they were written")
	}
	return out.Commit()
}

// checksumOf also copies the data to w.
func checksumOf(data *io.SectionReader, w io.Writer) (Checksum, error) {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	_, err := io.CopyBuffer(io.MultiWriter(sum, w), data, make([]byte, min(data.Size()+1, 256<<10)))
	return Checksum(sum.Sum32()), err
}

func (d *Dataset) explainLoss(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("staged rows were deleted from %s: %w; pass --overwrite to rebuild the dataset", d.store.Location(WorkName), err)
	}
	return err
}

// stage writes a hidden file and describes it in p.
func (d *Dataset) stage(p *publication, schema writer.Schema, sources sourceList, fill func(*writer.File) error) ([]total, error) {
	p.From = d.stageName()
	out, file, err := d.create(p.From, schema)
	if err != nil {
		return nil, err
	}
	defer out.Abort()
	if err := fill(file); err != nil {
		return nil, err
	}
	summary, err := file.Close(d.footer(sources))
	if err != nil {
		return nil, err
	}
	p.File.Rows, p.File.Bytes, p.File.CRC32C = summary.Rows, summary.Bytes, Checksum(summary.CRC32C)
	return totalsOf(summary.Columns), out.Commit()
}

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
