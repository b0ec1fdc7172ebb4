package dataset

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bulkshred/bulkshred/internal/linejson"
	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/internal/validtext"
	"github.com/bulkshred/bulkshred/writer"
)

// Outcome says how a run ended. The zero Outcome is success.
type Outcome struct {
	Err error
	// Source is set if its content caused Err. It then starts again in the next run.
	// Any other unfinished source keeps the progress that was committed.
	Source *Source
}

// Summary says what one run did. A source that it resumed counts in full.
type Summary struct {
	SourcesDone    int
	SourcesSkipped int // an earlier run finished them
	SourcesDropped int
	SourcesFailed  int
	Records        Records
	Tables         []TableSummary // in the mapping's order
	Rejects        TableSummary
	Unmapped       []PathCount
	UnmappedOther  int64
	// Manifest is the whole dataset after the run, without its Sources. It is nil after a dry run,
	// a task, a failed replacement and an error.
	Manifest *Manifest

	unmapped pathCounts
	files    map[string]TableSummary
}

// TableSummary counts the rows that a run gave a table, and the files it published.
type TableSummary struct {
	Name  string
	Rows  int64
	Files int
	Bytes int64
}

func (s *Summary) countFiles(l *ledger, published []publication) {
	if s.files == nil {
		s.files = map[string]TableSummary{}
	}
	for _, p := range published {
		name := l.tables[p.Table].name
		s.files[name] = TableSummary{Files: s.files[name].Files + 1, Bytes: s.files[name].Bytes + p.File.Bytes}
	}
}

// Close publishes the finished sources, writes the manifest and gives up the lock. It is called once,
// whatever went wrong, after every Work is done. It returns the errors of the store, not outcome.Err.
func (d *Dataset) Close(outcome Outcome) (Summary, error) {
	<-d.lastTurn
	var misuse error
	if outcome.Err == nil {
		if misuse = d.halted; misuse == nil && d.feed != nil && d.task == nil {
			misuse = errors.New(d.feed.source.Name + " did not end")
		}
		outcome.Err = misuse
	}
	if outcome.Err != nil {
		d.abandonFeed()
	}
	d.drain()
	d.background.Wait()
	err := d.failed()
	switch {
	case d.task != nil:
		err = d.closeTask(cmp.Or(err, outcome.Err) == nil, err)
	case err == nil && !d.opts.DryRun:
		err = d.conclude(outcome)
	}
	if outcome.Source != nil {
		d.summary.SourcesFailed = 1
	}
	return d.summarise(), errors.Join(cmp.Or(err, misuse), d.unlock())
}

// drain commits all that was appended. Only a task or an adoption gets here with a feed, which it keeps.
func (d *Dataset) drain() {
	if d.feed != nil && !d.feed.alone {
		d.isolate()
		d.release()
	}
	d.due = false
	d.commit(nil)
	d.feed = nil
	for _, work := range d.works {
		d.fail(work.do())
	}
	d.works = nil
}

func (d *Dataset) conclude(outcome Outcome) error {
	s := d.state
	if outcome.Err != nil && (d.planned == nil || d.opts.Plan != "") {
		return nil // the run never began, or is all or nothing
	}
	if err := cmp.Or(d.checkAdopted(), d.log(d.closingRecord(outcome))); err != nil {
		return err
	}
	if outcome.Err != nil && s.replaced != nil {
		return d.settle()
	}
	l := s.current
	if err := d.assemble(true); err != nil {
		return err
	}
	if len(l.progress) == 0 && s.manifest != nil && (s.sequence > s.manifest.Counters.Journal || len(d.unflushed) > 1) {
		l.ahead = true // only a new manifest lets the journal go
	}
	if l.ahead {
		if err := d.derive(outcome.Err == nil || l.written()); err != nil {
			return err
		}
		if err := d.log(&record{Elapsed: d.lap(), Swap: true}); err != nil {
			return err
		}
	} else if len(d.unflushed) == 1 {
		d.unflushed = nil // a run that found nothing to do leaves no trace
	}
	if err := d.settle(); err != nil {
		return err
	}
	if err := d.writeManifest(); err != nil {
		return err
	}
	d.summary.Manifest, s.manifest.Sources = s.manifest, nil
	if d.opts.Plan != "" {
		dir := path.Join(tasksDir, d.opts.Plan)
		return errors.Join(store.Clear(d.ctx, d.store, dir, nil), d.store.Sweep(d.ctx, dir))
	}
	return nil
}

// closingRecord lists the sources that a failed run did not finish. A run that succeeds takes those
// off the list that were never begun.
func (d *Dataset) closingRecord(outcome Outcome) *record {
	r, l := &record{}, d.state.current
	if outcome.Err == nil {
		for _, entry := range l.incomplete() {
			unread := entry.Error == "" && entry.Dropped == nil && l.progress[entry.Key] == nil
			if unread || d.plannedByKey[entry.Key] == nil && d.state.replaced != nil {
				r.Unlist, r.Forget = append(r.Unlist, entry.Key), append(r.Forget, entry.Key)
			}
		}
		if !d.Committed() {
			r.Plan = d.opts.Plan
		}
		return r
	}
	for _, s := range d.planned {
		known := l.sources[s.key()]
		if s == outcome.Source && (known == nil || !known.Complete) {
			entry := s.entry()
			entry.Error = validtext.Escape(outcome.Err.Error())
			r.Sources, r.Forget = append(r.Sources, &entry), append(r.Forget, entry.Key)
		} else if known == nil || l.progress[s.key()] != nil {
			r.Sources = append(r.Sources, new(s.entry()))
		}
	}
	return r
}

// derive brings the files with a Role up to date.
func (d *Dataset) derive(schemas bool) error {
	r := &record{}
	for i, known := range d.state.current.tables {
		t := d.tables[i]
		var derived []FileEntry
		var folders []string
		for _, f := range known.sortedFiles() {
			if f.Role == "" {
				folders = append(folders, folderOf(f.Path))
			} else {
				derived = append(derived, f)
			}
		}
		p := publication{Table: i}
		schema, rows := t.schema, (*writer.Batch)(nil)
		var sources sourceList
		switch {
		case i == len(d.tables)-1:
			if rows, sources = d.droppedRows(); rows != nil {
				p.File.Role = RoleDropped
			}
		case len(folders) == 0 && schemas:
			p.File.Role = RoleSchema
		case len(folders) > 0 && t.router != nil && d.opts.Writer.Format == writer.Parquet:
			if p.Folder, schema = t.router.head(folders); schema != nil {
				p.File.Role = RoleHead
			}
		}
		wanted := p.File.Role != ""
		for _, f := range derived {
			if f.Role == p.File.Role && f.Role != RoleDropped && folderOf(f.Path) == p.Folder {
				wanted = false
			} else {
				r.Withdraw = append(r.Withdraw, f.Path)
			}
		}
		if !wanted {
			continue
		}
		p.File.Path = d.nextFile(i, p.Folder, p.File.Role)
		totals, err := d.stage(&p, schema, sources, func(file *writer.File) error {
			if rows == nil {
				return nil
			}
			return file.Append(rows).Do()
		})
		if err != nil {
			return err
		}
		if rows != nil {
			p.File.Totals = totals
		}
		r.Publish = append(r.Publish, p)
	}
	return d.log(r)
}

// folderOf returns the partition's part of a file's path.
func folderOf(file string) string {
	_, folder, _ := strings.Cut(path.Dir(file), "/")
	return folder
}

func (d *Dataset) droppedRows() (*writer.Batch, sourceList) {
	var rejects []Reject
	var sources sourceList
	for _, entry := range d.state.current.incomplete() {
		if entry.Dropped != nil {
			rejects = append(rejects, *entry.Dropped)
			sources.add(entry.Name)
		}
	}
	return rejectsBatch(rejects), sources
}

// writeManifest folds the journal into the manifest, and leaves in it only what sources can resume from.
func (d *Dataset) writeManifest() error {
	s, l := d.state, d.state.current
	if l.ahead {
		m := l.manifest(d.tables)
		m.Version, m.Time = d.opts.Version, time.Now().UTC().Truncate(time.Second)
		m.Counters.Journal, m.Counters.File = s.sequence, s.lastFile
		// This entry must mean the same before and after the manifest is replaced.
		for _, key := range slices.Sorted(maps.Keys(l.progress)) {
			d.unflushed = append(d.unflushed, &record{Restate: l.progress[key]})
		}
		if err := d.flush(); err != nil {
			return err
		}
		if l.newMapping {
			if err := store.WriteAll(d.ctx, d.store, MappingName, store.Replace, []byte(l.definition.Mapping)); err != nil {
				return err
			}
		}
		mode := store.Replace
		if s.manifest == nil {
			mode = store.New
		}
		if err := d.writeJSON(ManifestName, mode, m, linejson.Of("sources", slices.Concat(l.complete, l.incomplete()))); err != nil {
			return err
		}
		s.manifest = m
	}
	folded := journalName(s.manifest.Counters.Journal)
	return store.RemoveAll(d.ctx, d.store, slices.DeleteFunc(s.journal, func(name string) bool { return name > folded }))
}

func (d *Dataset) summarise() Summary {
	s, l := d.summary, d.state.current
	counted := l.complete[min(d.firstComplete, len(l.complete)):]
	if d.planned == nil && d.task == nil {
		counted = nil
	}
	counted = slices.DeleteFunc(slices.Clone(counted), (*SourceEntry).PassedOver)
	s.SourcesDone, s.SourcesDropped = len(counted), len(d.dropped)
	if d.task != nil {
		for _, p := range l.progress {
			counted = append(counted, &p.Source)
			s.unmapped.merge(p.Unmapped)
		}
	}
	for _, t := range d.tables {
		files := s.files[t.name]
		s.Tables = append(s.Tables, TableSummary{Name: t.name, Files: files.Files, Bytes: files.Bytes})
	}
	for _, entry := range counted {
		s.Records.add(entry.Records)
		for i, rows := range entry.Rows {
			s.Tables[i].Rows += rows
		}
	}
	last := len(s.Tables) - 1
	s.Tables, s.Rejects = s.Tables[:last], s.Tables[last]
	s.Rejects.Rows = s.Records.Rejected
	s.Unmapped, s.UnmappedOther = s.unmapped.sorted()
	s.unmapped, s.files = nil, nil
	return s
}
