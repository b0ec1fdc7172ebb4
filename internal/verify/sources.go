package verify

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/reference"
	"github.com/bulkshred/bulkshred/internal/source"
)

// rereader reads the sources again through package reference.
type rereader struct {
	*verifier
	locator  *locator
	settings source.Options
	dtd      string
	rejected map[string][]reject // by document
	sample   *sampler
	blocked  error // why no source can be parsed

	mu   sync.Mutex // also guards the report
	idle []*worker
}

// worker reads one document, or one share of it, at a time. It adds up all that it has read.
type worker struct {
	reader  *reference.Reader
	tallies []*tally // by table
	records int64    // in the last share
}

func (r *rereader) hire() (w *worker, err error) {
	r.mu.Lock()
	if last := len(r.idle) - 1; last >= 0 {
		w, r.idle = r.idle[last], r.idle[:last]
	}
	r.mu.Unlock()
	if w == nil {
		w = &worker{}
		for _, t := range r.tables {
			w.tallies = append(w.tallies, newTally(t.spec))
		}
		w.reader, err = reference.NewReader(r.mapping)
	}
	return w, err
}

func (v *verifier) checkSources(ctx context.Context, sample *sampler) (err error) {
	settings := v.manifest.Settings
	r := &rereader{verifier: v, sample: sample, settings: source.Options{Encoding: settings[SettingEncoding]}}
	if globs := settings[SettingInclude]; globs != "" {
		r.settings.Include = strings.Split(globs, "\n")
	}
	if r.locator, err = newLocator(ctx, v.location, v.opts.Inputs, v.manifest.Sources); err != nil {
		return err
	}
	if path := cmp.Or(v.opts.DTD, localPath(settings[SettingDTD])); path != "" {
		text, err := source.ReadText(path)
		if err != nil && v.opts.DTD != "" {
			return fmt.Errorf("--dtd: %w", err)
		}
		if r.dtd = string(text); err != nil {
			r.blocked = fmt.Errorf("its DTD is not at hand (%w); name it with --dtd", err)
		}
	}
	if r.rejected, err = v.readRejects(ctx); err != nil {
		r.blocked = fmt.Errorf("the rejects cannot be read: %w", err)
	}
	var total int64
	for _, entry := range v.manifest.Sources {
		total += entry.Size
	}
	v.each(ctx, len(v.manifest.Sources), func(i int) {
		if entry := &v.manifest.Sources[i]; entry.Complete {
			r.checkSource(ctx, entry, v.workersFor(entry.Size, total))
		}
	})
	for _, w := range r.idle {
		for i, t := range v.tables {
			t.fromSources.add(w.tallies[i])
		}
	}
	return nil
}

func (r *rereader) checkSource(ctx context.Context, entry *dataset.SourceEntry, workers int) {
	s, err := r.locator.find(ctx, entry)
	if err != nil {
		r.add(SourceNotRead, entry.Name, "not compared: %v", err)
		return
	}
	if !r.isUnchanged(ctx, s, entry) {
		return
	}
	if r.blocked != nil {
		r.add(SourceNotRead, entry.Name, "only its checksum was compared: %v", r.blocked)
		return
	}
	reading := &reading{rereader: r, entry: entry, workers: workers, rows: make([]int64, len(r.tables))}
	if err := reading.read(ctx, s); err != nil {
		r.add(Unreadable, entry.Name, "it cannot be read again: %v", err)
		return
	}
	if reading.records != entry.Records.Written {
		r.add(SourceTotals, entry.Name, "it has %d records besides the rejected ones, but the manifest says %d", reading.records, entry.Records.Written)
	}
	for i, t := range r.tables {
		var stated int64
		if i < len(entry.Rows) {
			stated = entry.Rows[i]
		}
		if rows := reading.rows[i]; rows != stated {
			r.add(SourceTotals, entry.Name, "it gives %d rows to %s, but the manifest says %d", rows, t.entry.Name, stated)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.Sources.Read++
	r.report.Sources.Records += reading.records
}

func (v *verifier) isUnchanged(ctx context.Context, s source.Source, entry *dataset.SourceEntry) bool {
	if s.Size != entry.Size {
		v.add(ChangedSource, entry.Name, "it has %d bytes, but had %d when it was read", s.Size, entry.Size)
		return false
	}
	switch now, err := source.Checksum(ctx, s, source.Options{SHA256: entry.SHA256 != ""}); {
	case err != nil:
		v.add(Unreadable, entry.Name, "%v", err)
	case now.CRC32C != uint32(entry.CRC32C):
		v.add(ChangedSource, entry.Name, "its CRC32C is %08x, but was %08x when it was read", now.CRC32C, uint32(entry.CRC32C))
	case now.SHA256 != entry.SHA256:
		v.add(ChangedSource, entry.Name, "its SHA-256 is %s, but was %s when it was read", now.SHA256, entry.SHA256)
	default:
		return true
	}
	return false
}

// reading is one source being read.
type reading struct {
	*rereader
	entry   *dataset.SourceEntry
	workers int
	rows    []int64 // by table
	records int64
}

func (r *reading) read(ctx context.Context, s source.Source) error {
	settings := r.settings
	settings.Workers = r.workers
	reader, err := source.NewReader(ctx, []source.Source{s}, settings)
	if err != nil {
		return err
	}
	defer reader.Close()
	input, err := reader.Next()
	if err != nil {
		return err
	}
	var members errgroup.Group
	members.SetLimit(r.workers)
	err = r.readDocuments(ctx, input, &members)
	return cmp.Or(members.Wait(), err)
}

// readDocuments gives each large document to all the workers, and each small one to a member of the group.
func (r *reading) readDocuments(ctx context.Context, input *source.Input, small *errgroup.Group) error {
	for idBase := r.entry.IDBase; ; {
		document, err := input.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		base, length := idBase, document.Size
		if document.Bytes != nil && length < blockSize && r.workers > 1 {
			small.Go(func() error {
				_, err := r.readDocument(ctx, document, base, 1)
				return err
			})
		} else if length, err = r.readDocument(ctx, document, base, min(r.workers, mostShares)); err != nil {
			return err
		}
		idBase += length
	}
}

// readDocument closes the document, and returns its length.
func (r *reading) readDocument(ctx context.Context, document *source.Document, idBase int64, shares int) (int64, error) {
	rejects := r.rejected[document.Name]
	opts := reference.Options{File: document.Name, IDBase: idBase, DTD: r.dtd}
	opts.NeedsRest = func(offset int64) bool { return r.sample.mayTake(idBase + offset) }
	for _, reject := range rejects {
		opts.Skip = append(opts.Skip, reject.Range)
	}
	watched := &rejectWatcher{ctx: ctx, text: textOf(document), rejects: rejects, differs: func(offset int64) {
		r.add(BadRecord, document.Name, "the reject at byte %d is not the text that the source has there", offset)
	}}
	length, err := readInShares(watched, shares, func(text io.Reader, share reference.Share) (int64, error) {
		opts := opts
		opts.Share = share
		return r.readShare(text, opts)
	})
	if err = errors.Join(err, document.Close()); err != nil && document.Name != r.entry.Name {
		err = fmt.Errorf("%s: %w", document.Name, err)
	}
	return length, err
}

func textOf(document *source.Document) io.Reader {
	switch {
	case document.File != nil:
		return io.NewSectionReader(document.File, 0, document.Size)
	case document.Stream != nil:
		return document.Stream
	}
	return bytes.NewReader(document.Bytes)
}

func (r *reading) readShare(text io.Reader, opts reference.Options) (int64, error) {
	w, err := r.hire()
	if err != nil {
		return 0, err
	}
	w.records = 0
	before := make([]int64, len(w.tallies))
	for i, t := range w.tallies {
		before[i] = t.totals.Rows
	}
	length, err := w.reader.Read(text, opts, func(unit reference.PackedUnit) error {
		if unit.Record {
			w.records++
		}
		if unit.Err != nil {
			r.add(BadRecord, opts.File, "the record at byte %d is not among the rejects, though it does not fit: %v", unit.Offset, unit.Err)
			return nil
		}
		r.sample.offer(opts.File, opts.IDBase, unit)
		for _, row := range unit.Rows {
			if err := w.tallies[row.Table].addRow(row.Values); err != nil {
				return err
			}
		}
		return nil
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle, r.records = append(r.idle, w), r.records+w.records
	for i, t := range w.tallies {
		r.rows[i] += t.totals.Rows - before[i]
	}
	return length, err
}
