package bulkshred

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"
	"unicode/utf8"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/pipeline"
	"github.com/bulkshred/bulkshred/internal/plan"
	"github.com/bulkshred/bulkshred/internal/source"
	"github.com/bulkshred/bulkshred/internal/store"
)

const (
	defaultTaskSize = 1_000_000_000
	maxTasks        = 1_000_000
)

// PlanOptions configure [Plan].
type PlanOptions struct {
	ShredOptions
	// TaskSize is about the most stored bytes that a task reads. The default is 1 GB.
	TaskSize int64
	// ExactCuts scans each file that is cut, also where its head suggests that a guess would do.
	ExactCuts bool
}

// Backfill is a run divided into tasks: [ShredTask] does one, and [Commit] publishes them all.
// See docs/scale-out.md.
type Backfill struct{ plan *plan.Plan }

// Tasks returns how many there are. They are numbered from 0.
func (b *Backfill) Tasks() int { return len(b.plan.Tasks) }

// Sources returns how many the tasks read, and how many were left out because the dataset has them.
func (b *Backfill) Sources() (planned, alreadyDone int) {
	return len(b.plan.Sources), b.plan.AlreadyDone
}

// JSON returns the plan as text that [ParsePlan] reads back. It holds no credentials.
func (b *Backfill) JSON() ([]byte, error) { return b.plan.Encode() }

// Plan divides what [Shred] would do into tasks. It writes nothing.
func Plan(ctx context.Context, inputs []string, out string, opts PlanOptions) (*Backfill, error) {
	j, err := newJob(opts.ShredOptions)
	switch {
	case err != nil:
		return nil, err
	case out == "":
		return nil, usagef("name the output folder with -o")
	case opts.DryRun:
		return nil, usagef("a plan writes nothing, and its tasks cannot be dry runs; leave out --dry-run")
	case opts.TaskSize < 0:
		return nil, usagef("a size or limit cannot be negative")
	}
	taskSize := cmp.Or(opts.TaskSize, defaultTaskSize)
	sources, skipped, err := j.list(ctx, inputs, out)
	if err == nil {
		err = checkPlannable(sources, taskSize)
	}
	if err != nil {
		return nil, err
	}
	st, err := store.Open(ctx, out)
	if err != nil {
		return nil, err
	}
	defer st.Close()
	removeSpool, err := j.chooseMapping(ctx, st, sources)
	if err != nil {
		return nil, err
	}
	defer removeSpool()
	p, err := j.newPlan(out, skipped)
	if err == nil {
		err = j.addSources(ctx, p, st, sources)
	}
	if err != nil {
		return nil, err
	}
	cutter := &plan.Cutter{
		Mapping: j.output.Mapping, Pipeline: j.pipelineOptions(), Workers: j.workers, TaskSize: taskSize, Exact: opts.ExactCuts,
		Scanning: func(s source.Source) { j.begin("cutting", []*pipeline.Source{{Source: s}}) },
	}
	if err := p.Divide(ctx, cutter); err != nil {
		return nil, err
	}
	return &Backfill{p}, nil
}

func checkPlannable(sources []*pipeline.Source, taskSize int64) error {
	for _, s := range sources {
		switch {
		case s.Size < 0:
			return usagef("%s is a pipe, which tasks on other machines cannot read; save it to a file first", s.Name)
		case !utf8.ValidString(s.Name) || !utf8.ValidString(s.Key):
			return usagef("the name %q is not UTF-8, so a plan cannot hold it; rename the file", s.Key)
		case s.Size/taskSize > maxTasks:
			return usagef("%s would be cut into more than %d tasks; raise --task-size", s.Name, maxTasks)
		}
	}
	return nil
}

// newPlan notes the job's mapping and options. jobOf is its inverse.
func (j *job) newPlan(out string, skipped []string) (p *plan.Plan, err error) {
	o := &j.options
	p = &plan.Plan{
		Kind: plan.Kind, FormatVersion: plan.FormatVersion, ID: rand.Text(), Version: Version(), Time: time.Now().UTC().Truncate(time.Second),
		Output: out, Mapping: string(j.output.Mapping.YAML("")), Inferred: j.output.Inferred, Settings: j.settings, Skipped: skipped,
		Options: plan.Options{
			OnError: string(o.OnError), MaxErrors: o.MaxErrors, Strict: j.strict, Overwrite: o.Overwrite, SHA256: o.SHA256,
			Format: o.Format, Compression: o.Compression, FileSize: o.FileSize, RowGroupSize: o.RowGroupSize,
			PlainEncodings: o.PlainEncodings, RawCSV: o.RawCSV, Encoding: o.Encoding, Include: o.Include, Limits: o.Limits,
		},
	}
	if !store.IsURL(out) {
		p.Output, err = filepath.Abs(out)
	}
	if o.DTD != "" && err == nil {
		var text []byte
		text, err = source.ReadText(o.DTD)
		p.DTD = string(text)
	}
	return p, err
}

// addSources has a dry run say which sources the dataset lacks, and which ids they get.
func (j *job) addSources(ctx context.Context, p *plan.Plan, st store.Store, sources []*pipeline.Source) error {
	j.output.DryRun, j.output.Plan = true, p.ID
	ds, err := dataset.Open(ctx, st, j.output)
	if err != nil {
		return err
	}
	entries := describe(sources)
	if _, err := finish(ds, dataset.Outcome{Err: j.plan(ctx, ds, sources, entries)}); err != nil {
		return err
	}
	for i, entry := range entries {
		if entry.Action == dataset.Skip {
			p.AlreadyDone++
		} else {
			p.Sources = append(p.Sources, plan.Source{Source: sources[i].Source, IDBase: entry.IDBase, IDSpan: entry.IDSpan})
		}
	}
	return nil
}

// ParsePlan reads what [Backfill.JSON] gave. The name appears in errors.
func ParsePlan(name string, data []byte) (*Backfill, error) {
	p, err := plan.Decode(data)
	if err != nil {
		return nil, usagef("%s: %w", name, err)
	}
	return &Backfill{p}, nil
}

// LoadPlan reads a plan from a file or an object-store URL.
func LoadPlan(ctx context.Context, location string) (*Backfill, error) {
	var data []byte
	var err error
	if store.IsURL(location) {
		data, err = plan.Fetch(ctx, location)
	} else {
		data, err = source.ReadText(location)
	}
	if err != nil && !store.IsURL(location) || errors.Is(err, fs.ErrNotExist) {
		err = &UsageError{err}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the plan: %w", err)
	}
	name, _ := store.SplitQuery(location)
	return ParsePlan(name, data)
}

// Save writes the plan to a file or an object-store URL.
func (b *Backfill) Save(ctx context.Context, location string) error {
	err := b.plan.Save(ctx, location)
	if errors.Is(err, plan.ErrInTheWay) {
		return &UsageError{err}
	}
	return err
}
