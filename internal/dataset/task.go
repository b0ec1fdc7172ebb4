package dataset

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/store"
)

type task struct {
	resultName string
	note       json.RawMessage
}

// Result is what one attempt at a task staged.
type Result struct {
	// Note is what the task gave to SetNote.
	Note json.RawMessage

	name       string
	definition Definition
	records    []*record
}

type resultFile struct {
	journalEntry
	Definition Definition      `json:"definition"`
	Note       json.RawMessage `json:"note,omitempty"`
}

func resultName(plan, task string) (string, error) {
	for _, name := range []string{plan, task} {
		if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r == '.' || !mapping.IsPlain(r) }) {
			return "", fmt.Errorf("the name %q of a plan or task may have only letters, digits, - and _", name)
		}
	}
	return path.Join(tasksDir, plan, "done", task), nil
}

// OpenTask starts an attempt at a task of the plan that opts.Plan names. It takes no lock and never
// looks at the dataset, so Plan is not called: the sources come with the ids that a dry run gave them.
//
// A byte range of a source has no End, and nothing may follow it in the task. Close stores the result,
// unless the run failed or another attempt was first; then it deletes what this one staged.
func OpenTask(ctx context.Context, st store.Store, opts Options, name string) (*Dataset, error) {
	result, err := resultName(opts.Plan, name)
	if err != nil {
		return nil, err
	}
	d, err := newDataset(ctx, st, opts)
	if err != nil {
		return nil, err
	}
	d.task = &task{resultName: result}
	d.stagePrefix = path.Join(tasksDir, opts.Plan, "staged", rand.Text())
	return d, d.state.apply(&record{Begin: d.header()})
}

// SetNote stores a value as JSON with a task's result, such as the state in which a range ended.
func (d *Dataset) SetNote(note any) (err error) {
	d.task.note, err = json.Marshal(note)
	return err
}

// Attachment names an object that a task may write for its commit. It is deleted with the task's packs.
func (d *Dataset) Attachment() string { return d.stageName() }

func (d *Dataset) closeTask(succeeded bool, err error) error {
	if d.opts.DryRun {
		return err
	}
	l := d.state.current
	if succeeded {
		data, err := json.Marshal(resultFile{journalEntry{FormatVersion, d.unflushed}, l.definition, d.task.note})
		if err != nil {
			return err
		}
		err = store.WriteAll(d.ctx, d.store, d.task.resultName, store.New, data)
		if !errors.Is(err, fs.ErrExist) {
			return err // the result may exist despite an error, so its packs stay
		}
		// A request that was sent twice meets its own object.
		if winner, err := store.ReadAll(d.ctx, d.store, d.task.resultName); err != nil || slices.Equal(winner, data) {
			return err
		}
	}
	var names []string
	for n := range d.stageCount.Load() {
		names = append(names, fmt.Sprint(d.stagePrefix, "-", n+1))
	}
	return errors.Join(err, store.RemoveAll(d.ctx, d.store, names))
}

// ReadResult returns the result of a task, or fs.ErrNotExist if no attempt has finished.
func ReadResult(ctx context.Context, st store.Store, plan, task string) (*Result, error) {
	name, err := resultName(plan, task)
	if err != nil {
		return nil, err
	}
	data, err := store.ReadAll(ctx, st, name)
	if err != nil {
		return nil, err
	}
	var file resultFile
	err = json.Unmarshal(data, &file)
	if file.FormatVersion > FormatVersion {
		return nil, newerFormat(st.Location(name), file.FormatVersion)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; delete it and run the task again", st.Location(name), err)
	}
	return &Result{Note: file.Note, name: task, definition: file.Definition, records: file.Records}, nil
}

// Committed reports whether the dataset already has the tasks of Options.Plan. Their results may be
// gone then, and all that is left to do is Close, which finishes whatever a crash interrupted.
func (d *Dataset) Committed() bool {
	l := d.state.visible()
	return l != nil && slices.Contains(l.plans, d.opts.Plan)
}

// Adopt adds a task's rows to a dataset opened with Options.Plan, after Plan has seen all the sources
// of the plan. Results come in order, each once. After the last range of a source comes Finish or Drop.
func (d *Dataset) Adopt(result *Result) error {
	if err := d.pause(); err != nil {
		return err
	}
	l := d.state.current
	if difference := result.definition.difference(&l.definition); difference != "" {
		return fmt.Errorf("task %s does not fit the dataset: %s; plan again", result.name, difference)
	}
	for _, r := range result.records {
		// Once one range has dropped a source, its other ranges count for nothing.
		if r.Progress != nil && d.dropped[r.Progress.Source.Key] {
			continue
		}
		r.Sources = slices.DeleteFunc(r.Sources, func(e *SourceEntry) bool { return e.Dropped != nil && d.dropped[e.Key] })
		entries := r.Sources
		if r.Progress != nil {
			entries = append(slices.Clip(entries), &r.Progress.Source)
		}
		for _, entry := range entries {
			s, known := d.plannedByKey[entry.Key], l.sources[entry.Key]
			if s == nil || s.IDBase != entry.IDBase || known != nil && known.Complete {
				return fmt.Errorf("task %s: the dataset or %s has changed since the plan was made; plan again", result.name, entry.Name)
			}
		}
		if err := d.record(r); err != nil {
			return err
		}
	}
	return nil
}

// Finish ends a source whose byte ranges were all adopted. It does nothing if one of them dropped it.
func (d *Dataset) Finish(source *Source, end SourceEnd) error {
	if err := d.pause(); err != nil || d.dropped[source.key()] {
		return err
	}
	work, err := d.Append(source, &Piece{End: &end})
	if err != nil {
		return err
	}
	return work.Do()
}

// checkAdopted keeps a plan from being committed with part of a source.
func (d *Dataset) checkAdopted() error {
	if d.opts.Plan == "" {
		return nil
	}
	for _, s := range d.planned {
		if d.state.current.progress[s.key()] != nil {
			return fmt.Errorf("the tasks leave %s unfinished", s.Name)
		}
	}
	return nil
}

// pause commits what was appended or dropped, and waits until the ledger has it.
func (d *Dataset) pause() error {
	<-d.lastTurn
	d.drain()
	<-d.lastCommit
	return d.failed()
}
