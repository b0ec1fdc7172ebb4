package bulkshred

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/pipeline"
	"github.com/bulkshred/bulkshred/internal/shred"
)

// job joins the pipeline, the shredder and a dataset.
type job struct {
	*reading
	options ShredOptions
	output  dataset.Options
	strict  bool
	// hasRecords says that other runs or tasks may have found some, so that a source may have none.
	hasRecords bool
	attempt    *attempt // nil unless this is a task

	dataset *dataset.Dataset
	entries []*dataset.Source // by the pipeline's index
	rejects int64
	report  Result // what the dataset's summary does not tell
}

func newJob(options ShredOptions) (*job, error) {
	format, err := options.check()
	if err != nil {
		return nil, err
	}
	r, err := options.ReadOptions.check()
	if err != nil {
		return nil, err
	}
	r.Source.SHA256 = options.SHA256
	return &job{reading: r, options: options, output: dataset.Options{
		Settings: r.settings, Writer: format, FileSize: options.FileSize, Memory: r.memory / 2,
		Overwrite: options.Overwrite, DryRun: options.DryRun, Version: Version(),
	}}, nil
}

// run shreds into ds the sources that its plan left to do.
func (j *job) run(ctx context.Context, ds *dataset.Dataset, sources []*pipeline.Source, entries []*dataset.Source) (outcome dataset.Outcome) {
	todo := make([]*pipeline.Source, 0, len(sources))
	for i, entry := range entries {
		j.hasRecords = j.hasRecords || entry.Done.Read > 0
		if entry.Action == dataset.Skip {
			continue
		}
		s := sources[i]
		*s = pipeline.Source{Source: s.Source, From: s.From, Stop: s.Stop} // inference may have read it
		if entry.Action == dataset.Resume {
			if err := json.Unmarshal(entry.Checkpoint, &s.From); err != nil {
				return dataset.Outcome{Err: fmt.Errorf("%s: its checkpoint is damaged: %w", s.Name, err), Source: entry}
			}
		}
		todo, j.entries = append(todo, s), append(j.entries, entry)
	}
	run, err := shred.NewRun(shred.Options{
		Mapping: j.output.Mapping, Workers: j.workers, Sources: j.entries, HasRecords: j.hasRecords,
		SkipRecords: j.options.OnError == SkipRecord, Strict: j.strict, Deliver: j.deliver,
	})
	if err != nil {
		return dataset.Outcome{Err: err}
	}

	j.dataset = ds
	options := j.pipelineOptions()
	options.Failed = func(s *pipeline.Source, cause *DataError) error {
		err := j.drop(s, cause)
		if err != nil && !cause.Transient {
			outcome.Source = j.entries[s.Index]
		}
		return err
	}
	j.begin("shredding", todo)
	if outcome.Err = pipeline.Run(ctx, todo, run.Consumers(), options); outcome.Err == nil {
		j.report.Warnings = run.Warnings()
	}
	return outcome
}

func (j *job) pipelineOptions() pipeline.Options {
	options := j.Options
	options.Scanner.Recover = j.options.OnError == SkipRecord
	return options
}

func (j *job) deliver(c *pipeline.Chunk, piece *dataset.Piece) (func() error, error) {
	if c.Tape != nil {
		j.report.XMLBytes += int64(c.Tape.Scanned)
	}
	if piece.End != nil {
		j.report.Skipped = append(j.report.Skipped, piece.End.Skipped...)
	}
	err := j.countRejects(piece.Rejects...)
	if err == nil && j.attempt != nil {
		err = j.attempt.take(c, piece)
	}
	if err != nil {
		return nil, err
	}
	work, err := j.dataset.Append(j.entries[c.Source.Index], piece)
	return work.Do, err
}

// drop gives up a source that failed, or returns the error that ends the run.
func (j *job) drop(s *pipeline.Source, cause *DataError) error {
	if j.options.OnError != SkipFile || cause.Transient || j.attempt.doubts(cause) {
		return cause
	}
	if err := j.countDropped(cause); err != nil {
		return err
	}
	return j.dataset.Drop(j.entries[s.Index], rejectOf(cause))
}

// rejectOf describes a source that is given up.
func rejectOf(cause *DataError) dataset.Reject {
	return dataset.Reject{File: cause.File, Line: cause.Line, Offset: cause.Offset, Path: cause.Path, Reason: cause.Err.Error()}
}

// shownRejects is how many rejects a Result describes.
const shownRejects = 5

func (j *job) countRejects(rejects ...dataset.Reject) error {
	for _, reject := range rejects {
		if j.rejects++; j.options.MaxErrors > 0 && j.rejects > j.options.MaxErrors {
			return &DataError{File: reject.File, Err: fmt.Errorf("more rejects than the %d of --max-errors; the next is: %s", j.options.MaxErrors, reject.Reason)}
		}
		if j.rejects <= shownRejects {
			j.report.FirstRejects = append(j.report.FirstRejects, reject.File+": "+reject.Reason)
		}
	}
	return nil
}

// countDropped counts a source that is given up. As for a record, the reason that is shown has its place.
func (j *job) countDropped(cause *DataError) error {
	return j.countRejects(dataset.Reject{File: cause.File, Reason: strings.TrimPrefix(cause.Error(), cause.File+": ")})
}

func (j *job) result(s dataset.Summary, out string, elapsed time.Duration) *Result {
	r := j.report
	r.Output, r.DryRun, r.Inferred, r.Seconds = out, j.options.DryRun, j.output.Inferred, elapsed.Seconds()
	r.Sources = SourceCounts{Done: s.SourcesDone, AlreadyDone: s.SourcesSkipped, Dropped: s.SourcesDropped, Failed: s.SourcesFailed}
	r.Records, r.Rejects = s.Records, j.rejects
	r.Unmapped, r.UnmappedOther = append([]PathCount{}, s.Unmapped...), s.UnmappedOther
	r.Skipped = append(append([]string{}, j.output.Skipped...), r.Skipped...)
	r.Warnings, r.FirstRejects = append([]string{}, r.Warnings...), append([]string{}, r.FirstRejects...)
	if s.Manifest != nil {
		r.DatasetRejects = s.Manifest.Rejects.Rows
	}
	for _, t := range s.Tables {
		r.Tables = append(r.Tables, TableCounts(t))
	}
	return &r
}
