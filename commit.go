package bulkshred

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/plan"
	"github.com/bulkshred/bulkshred/internal/store"
)

// MissingError has the Tasks that no attempt has finished.
type MissingError = plan.MissingError

// CommitOptions configure [Commit].
type CommitOptions struct {
	TaskOptions
	// SkipFailed gives up the sources of missing tasks and of ranges that fail, as [SkipFile] does.
	// The rest is published, so that the next plan has only those to do.
	SkipFailed bool
}

// CommitResult says what the tasks did together. Its Seconds are the sum of theirs and the commit's.
type CommitResult struct {
	Result
	// Repaired counts the byte ranges that were read again because a cut was wrong.
	Repaired int `json:"repaired"`
}

// Commit publishes one attempt of each task, all of them or none, as if [Shred] had done the work.
// It reads again the ranges whose cuts prove wrong. Repeating a call is always safe.
func Commit(ctx context.Context, b *Backfill, opts CommitOptions) (*CommitResult, error) {
	started, p := time.Now(), b.plan
	if opts.SkipFailed && p.Options.Overwrite {
		return nil, usagef("--skip-failed would replace the dataset with part of the new one; run the missing tasks, or plan again")
	}
	j, st, err := openPlan(ctx, p, opts.TaskOptions)
	if err != nil {
		return nil, err
	}
	defer st.Close()
	j.output.Skipped = p.Skipped
	if j.dataset, err = dataset.Open(ctx, st, j.output); err != nil {
		return nil, err
	}
	var outcome dataset.Outcome
	alreadyDone, c := p.AlreadyDone, &committer{job: j, plan: p, store: st, options: opts}
	if j.dataset.Committed() {
		alreadyDone += len(p.Sources)
	} else {
		outcome.Err = c.adoptAll(ctx)
	}
	summary, err := finish(j.dataset, outcome)
	if err != nil {
		return nil, err
	}
	summary.SourcesSkipped += alreadyDone
	result := &CommitResult{*j.result(summary, st.Location(""), time.Since(started)), c.repaired}
	for _, note := range c.adopted {
		result.Seconds += note.Seconds
	}
	return result, nil
}

// committer joins the results of tasks.
type committer struct {
	job     *job
	plan    *plan.Plan
	store   store.Store
	options CommitOptions

	results  []plan.Staged // by task; zero if it is missing
	adopted  []*plan.Note  // of tasks and repairs
	repaired int
	failures []*DataError // of the sources that SkipFailed gave up
}

func (c *committer) adoptAll(ctx context.Context) error {
	results, missing, err := c.plan.ReadAll(ctx, c.store)
	if c.results = results; err != nil {
		return err
	}
	if missing != nil && !c.options.SkipFailed {
		return &MissingError{Tasks: missing}
	}
	sources, entries := plan.Unpack(c.plan.Sources)
	if err := c.job.plan(ctx, c.job.dataset, sources, entries); err != nil {
		return err
	}
	if err := c.requireRecords(ctx); err != nil {
		return err
	}
	tasks := c.plan.Tasks
	for first, end := 0, 0; first < len(tasks); first = end {
		for end++; end < len(tasks) && tasks[end].Source == tasks[first].Source; {
			end++
		}
		if err := c.adoptSources(ctx, entries[tasks[first].Source:][:tasks[first].Count], first, end); err != nil {
			return err
		}
	}
	c.job.report.Warnings, c.job.options.MaxErrors = plan.Warnings(c.adopted), 0
	for _, cause := range c.failures {
		_ = c.job.countDropped(cause) // only MaxErrors fails it
	}
	return nil
}

// adoptSources adds the tasks from first to before end, which are all that read these sources.
func (c *committer) adoptSources(ctx context.Context, sources []*dataset.Source, first, end int) error {
	switch missing := slices.IndexFunc(c.results[first:end], plan.Staged.IsMissing); {
	case ctx.Err() != nil:
		return ctx.Err()
	case missing >= 0:
		for _, source := range sources {
			if err := c.giveUp(source, &DataError{File: source.Name, Err: fmt.Errorf("task %d did not finish", first+missing)}); err != nil {
				return err
			}
		}
		return nil
	case c.plan.Tasks[first].Range == nil:
		return c.adopt(c.results[first])
	}
	return c.adoptRanges(ctx, sources[0], first, end)
}

// giveUp drops a source, unless another run has finished it since the plan.
func (c *committer) giveUp(source *dataset.Source, cause *DataError) error {
	if source.Action == dataset.Skip {
		return nil
	}
	c.failures = append(c.failures, cause)
	return c.job.dataset.Drop(source, rejectOf(cause))
}

// redo runs a task here, unless a commit that did not finish has done so.
func (c *committer) redo(ctx context.Context, t plan.Work) (plan.Staged, error) {
	if s, err := c.plan.Read(ctx, c.store, t.Name); err != nil || !s.IsMissing() {
		return s, err
	}
	j, err := jobOf(c.plan, c.options.TaskOptions)
	if err == nil {
		_, err = j.runTask(ctx, c.store, t)
	}
	if err != nil {
		return plan.Staged{}, err
	}
	s, err := c.plan.Read(ctx, c.store, t.Name)
	if err == nil && s.IsMissing() {
		err = fmt.Errorf("the result of tasks %s is gone; commit again", t.Name)
	}
	return s, err
}

// requireRecords has the last source judged as in a single run, if the mapping matched nothing in any.
// A file is cut only after a record.
func (c *committer) requireRecords(ctx context.Context) (err error) {
	last := len(c.results) - 1
	if last < 0 || c.plan.AlreadyDone > 0 || len(c.plan.States) > 0 || slices.ContainsFunc(c.results, func(s plan.Staged) bool { return s.IsMissing() || s.Note.Records > 0 }) {
		return nil
	}
	t := c.plan.Work(last)
	t.Name, t.LastHope = "empty", true
	c.results[last], err = c.redo(ctx, t)
	return err
}

func (c *committer) adopt(s plan.Staged) error {
	j, report := c.job, &c.job.report
	report.XMLBytes, report.Skipped = report.XMLBytes+s.Note.XMLBytes, append(report.Skipped, s.Note.Skipped...)
	report.FirstRejects = append(report.FirstRejects, s.Note.FirstRejects[:min(len(s.Note.FirstRejects), shownRejects-len(report.FirstRejects))]...)
	if j.rejects += s.Note.Rejects; j.options.MaxErrors > 0 && j.rejects > j.options.MaxErrors {
		return fmt.Errorf("the tasks together have more rejects than the %d of --max-errors; the first is: %s", j.options.MaxErrors, report.FirstRejects[0])
	}
	c.adopted = append(c.adopted, s.Note)
	return j.dataset.Adopt(s.Result)
}

// adoptRanges adds the tasks from first to before end, which are all the ranges of one source.
func (c *committer) adoptRanges(ctx context.Context, source *dataset.Source, first, end int) error {
	type spool struct {
		name  string
		lines int64
	}
	var spools []spool
	var chain plan.Chain
	var s plan.Staged
	for n := first; n < end; {
		t := c.plan.Work(n)
		if s = c.results[n]; s.Note.Doubt == "" && chain.Proves(t.From) {
			n++
		} else {
			var err error
			t.From, t.Guessed = chain.From(), false
			s, n, err = c.repair(ctx, t, n, end)
			if fault, ok := errors.AsType[*DataError](err); ok && c.options.SkipFailed && ctx.Err() == nil {
				return c.giveUp(source, fault)
			} else if err != nil {
				return err
			}
		}
		if err := c.adopt(s); err != nil || s.Note.Dropped {
			return err
		}
		if lines := chain.Advance(t.From, s.Note); s.Note.Spool != "" {
			spools = append(spools, spool{s.Note.Spool, lines})
		}
	}
	for _, spool := range spools {
		if err := plan.ReadSpool(ctx, c.store, spool.name, spool.lines, func(rejects []dataset.Reject) error {
			if err := c.job.countRejects(rejects...); err != nil {
				return err
			}
			work, err := c.job.dataset.Append(source, &dataset.Piece{Rejects: rejects})
			if err != nil {
				return err
			}
			return work.Do()
		}); err != nil {
			return err
		}
	}
	return c.job.dataset.Finish(source, chain.End(s.Note))
}

// repair reads task n from its true state, and on over the cuts that prove to be inside markup.
// It returns the next task. Taking twice as many each time keeps the work linear.
func (c *committer) repair(ctx context.Context, t plan.Work, n, end int) (s plan.Staged, next int, err error) {
	for count := 1; ; count *= 2 {
		next = min(n+count, end)
		t.Name, t.Stop = fmt.Sprintf("%d-%d", n, next-1), c.plan.Work(next-1).Stop
		if s, err = c.redo(ctx, t); err != nil || s.Note.Doubt == "" {
			c.repaired += next - n
			return s, next, err
		} else if next == end {
			return s, next, fmt.Errorf("%s: %s", t.Sources[0].Name, s.Note.Doubt)
		}
	}
}
