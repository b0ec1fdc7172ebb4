// Package dataset turns pieces, in source order, into a folder of tables in which every source has
// its rows exactly once, however often runs fail or are killed. docs/dataset.md gives the format.
//
// Rows go to hidden packs. A commit closes the open packs and records them in a journal. Once all
// their sources are finished, packs are renamed or joined into the files that readers see.
package dataset

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/internal/validtext"
	"github.com/bulkshred/bulkshred/writer"
)

// The defaults of Options.
const (
	DefaultFileSize = 256_000_000
	DefaultMemory   = 128 << 20
)

// leastBuffered lets one table have whole pages, however little memory is given.
const leastBuffered = 8 << 20

// Options says what a run writes, and how.
type Options struct {
	Mapping  *mapping.Mapping
	Inferred bool // the user did not write the mapping
	// Settings are the read options that change rows. They are stored, and a change is refused.
	// An empty value is the same as none.
	Settings map[string]string
	Writer   writer.Options
	FileSize int64
	Memory   int64 // for rows on their way to files
	// Overwrite replaces the dataset when the run succeeds.
	Overwrite bool
	// DryRun plans and counts, takes no lock and writes nothing. The store may then be nil.
	DryRun  bool
	Version string   // of the program
	Skipped []string // input files that are not XML, for the manifest
	// Plan names the plan whose tasks this run adopts. Such a run records all of them or none.
	// A dataset takes a plan once, so each plan needs a name of its own.
	Plan string
}

// Dataset is one run's access to a dataset: Plan once, Append and Drop in source order, then Close.
type Dataset struct {
	ctx    context.Context // never cancelled, so that an interrupted run can publish what is finished
	store  store.Store
	opts   Options
	tables []*table // the mapping's, then the rejects
	hash   string   // of the mapping
	unlock func() error
	task   *task // nil in an ordinary run

	maxBuffered int64 // by the open files together

	stagePrefix string
	stageCount  atomic.Int64
	failure     atomic.Pointer[error] // the first; after it nothing more is recorded
	nearlyFull  atomic.Bool           // a commit is close, so Append asks for checkpoints
	foldsCase   func() (bool, error)
	background  sync.WaitGroup

	lastTurn chan struct{} // closed when the latest Work has had its turn
	sequencer

	// Commits use these one at a time.
	state        *state
	unflushed    []*record
	clock        time.Time // up to when the records account for the elapsed time
	planned      []*Source
	plannedByKey map[string]*Source
	dropped      map[string]bool // by this run
	recovered    bool
	summary      Summary
}

// Open locks the dataset in st, or starts one, and clears what a crash left.
// A mapping or setting that differs from the dataset's gives a *ChangedError.
func Open(ctx context.Context, st store.Store, opts Options) (*Dataset, error) {
	d, err := newDataset(ctx, st, opts)
	if err != nil {
		return nil, err
	}
	if !opts.DryRun {
		if d.unlock, err = st.Lock(ctx); err != nil {
			return nil, err
		}
	}
	if err := d.load(ctx); err != nil {
		return nil, errors.Join(err, d.unlock())
	}
	return d, nil
}

func newDataset(ctx context.Context, st store.Store, opts Options) (*Dataset, error) {
	if err := opts.Writer.Validate(); err != nil {
		return nil, err
	}
	opts.FileSize = cmp.Or(opts.FileSize, DefaultFileSize)
	opts.Memory = cmp.Or(opts.Memory, DefaultMemory)
	// A row group size that the user chose comes on top of the budget.
	maxBuffered := max(opts.Memory*3/4, leastBuffered) + 2*opts.Writer.RowGroupSize*int64(len(opts.Mapping.Tables))
	share := opts.Memory / int64(len(opts.Mapping.Tables)+1)
	opts.Writer.RowGroupSize = cmp.Or(opts.Writer.RowGroupSize, min(max(share, 1<<20), writer.DefaultRowGroupSize))
	opts.Writer.CreatedBy = cmp.Or(opts.Writer.CreatedBy, "bulkshred version "+opts.Version)
	d := &Dataset{
		ctx: context.WithoutCancel(ctx), store: st, opts: opts, maxBuffered: maxBuffered, hash: opts.Mapping.Hash(),
		unlock: func() error { return nil }, stagePrefix: stagedDir + "/" + rand.Text(),
		lastTurn: closedChannel(), state: &state{}, dropped: map[string]bool{}, clock: time.Now(),
	}
	d.foldsCase = sync.OnceValues(d.probeCase)
	for i := range opts.Mapping.Tables {
		source := &opts.Mapping.Tables[i]
		t := newTable(i, source.Name, source.Schema())
		t.router = newRouter(t, source, d.foldsCase)
		d.tables = append(d.tables, t)
	}
	d.tables = append(d.tables, newTable(len(d.tables), RejectsName, RejectsSchema()))
	d.sequencer = newSequencer(len(d.tables))
	return d, nil
}

func closedChannel() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}

func (d *Dataset) load(ctx context.Context) (err error) {
	if d.store != nil {
		if d.state, err = loadState(ctx, d.store); err != nil {
			return err
		}
	}
	if !d.opts.DryRun {
		if err := d.recover(); err != nil {
			return err
		}
	}
	if err := d.chooseLedger(); err != nil {
		return err
	}
	if d.store != nil {
		return d.checkFolders(ctx)
	}
	return nil
}

// chooseLedger decides whether this run extends the dataset, or starts or resumes a replacement.
func (d *Dataset) chooseLedger() error {
	s, h := d.state, d.header()
	if d.Committed() {
		d.opts.Overwrite = false
	}
	if s.replaced != nil {
		if d.opts.Overwrite && d.opts.Plan == "" && h.difference(&s.current.definition) == "" {
			return nil
		}
		if err := d.log(&record{Abandon: true}); err != nil {
			return err
		}
	}
	// Even in an empty folder an overwrite replaces something, or its rerun would not know to resume.
	if s.current == nil {
		if err := d.log(&record{Begin: h}); err != nil {
			return err
		}
	}
	if d.opts.Overwrite {
		return d.log(&record{Begin: h})
	}
	switch difference := h.difference(&s.current.definition); {
	case difference == "":
		return nil
	case s.current.written():
		return &ChangedError{Dataset: d.store.Location(""), Difference: difference}
	}
	return d.log(&record{Begin: h, Swap: true})
}

func (d *Dataset) header() *header {
	h := &header{Definition: Definition{
		MappingHash: d.hash, MappingInferred: d.opts.Inferred, Mapping: string(d.opts.Mapping.YAML("The mapping of this dataset. bulkshred does not read this copy unless -m names it.")),
		Settings: maps.Clone(d.opts.Settings),
		Format:   d.opts.Writer.Format.String(), Extension: d.opts.Writer.Extension(),
		RawCSV: d.opts.Writer.RawCSV && d.opts.Writer.Format == writer.CSV,
	}}
	for name, value := range h.Settings {
		if h.Settings[name] = validtext.Escape(value); value == "" {
			delete(h.Settings, name)
		}
	}
	for _, t := range d.tables {
		h.Tables = append(h.Tables, t.name)
	}
	return h
}

// difference says how a run's definition departs from the stored one, or is empty.
func (def *Definition) difference(stored *Definition) string {
	switch {
	case def.MappingHash != stored.MappingHash:
		return "the mapping differs from its " + MappingName
	case def.Extension != stored.Extension:
		return fmt.Sprintf("its files are %s, and this run's would be %s", stored.Extension, def.Extension)
	case def.RawCSV != stored.RawCSV:
		return "its CSV files guard formulas in another way"
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(stored.Settings)), slices.Sorted(maps.Keys(def.Settings))) {
		if was, is := stored.Settings[name], def.Settings[name]; was != is {
			return fmt.Sprintf("the setting %s was %.80q and is now %.80q", name, was, is)
		}
	}
	return ""
}

// ChangedError refuses a run that would mix rows of different origin in one dataset.
type ChangedError struct {
	Dataset    string
	Source     string // the finished source that changed; empty if it was the mapping or a setting
	Difference string

	stream bool
}

func (e *ChangedError) Error() string {
	keep := "go back to the old mapping and options to add to it"
	if e.stream {
		keep = "save the new data to a file and name that, to add it"
	} else if e.Source != "" {
		keep = "restore that source or leave it out to keep its rows as they are"
	}
	return fmt.Sprintf("cannot add to the dataset in %s: %s. Pass --overwrite to rebuild it from this run's inputs, choose another folder with -o, or %s",
		e.Dataset, e.Difference, keep)
}

// fail notes an error after which the run's state may differ from the store's.
func (d *Dataset) fail(err error) {
	if err != nil {
		d.failure.CompareAndSwap(nil, &err)
	}
}

func (d *Dataset) failed() error {
	if err := d.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (d *Dataset) stageName() string { return fmt.Sprint(d.stagePrefix, "-", d.stageCount.Add(1)) }
