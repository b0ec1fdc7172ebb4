package dataset

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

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
	var sum Checksum
	_, err := io.CopyBuffer(io.MultiWriter(&sum, w), data, make([]byte, min(data.Size()+1, 256<<10)))
	return sum, err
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
