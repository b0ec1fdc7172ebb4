package dataset

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/bulkshred/bulkshred/internal/linejson"
	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/internal/validtext"
)

// Outcome says how a run ended. The zero Outcome is success.
type Outcome struct {
	Err error
	// Source is set if its content caused Err. It then starts again in the next run.
	// Any other unfinished source keeps the progress that was committed.
	Source *Source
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
