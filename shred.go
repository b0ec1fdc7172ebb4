package bulkshred

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/pipeline"
	"github.com/bulkshred/bulkshred/internal/shred"
	"github.com/bulkshred/bulkshred/internal/source"
	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/writer"
)

// ErrorPolicy says what bad input costs.
type ErrorPolicy string

// The policies.
const (
	Abort      ErrorPolicy = "abort"       // the run stops; the default
	SkipRecord ErrorPolicy = "skip-record" // the record goes to the rejects
	SkipFile   ErrorPolicy = "skip-file"   // the source gives no rows, and is listed in the rejects
)

func (p ErrorPolicy) check() error {
	if p != "" && p != Abort && p != SkipRecord && p != SkipFile {
		return usagef("--on-error is abort, skip-record or skip-file, not %q", p)
	}
	return nil
}

// ShredOptions configure [Shred].
type ShredOptions struct {
	ReadOptions
	// Mapping, if nil, is the dataset's own, or for a new dataset is inferred as Inference says.
	Mapping   *Mapping
	Inference Inference

	OnError ErrorPolicy
	// MaxErrors, if not zero, is the most rejects that a run may have.
	MaxErrors int64
	// Strict makes a value that no column takes an error. If it is nil, that holds only where the
	// mapping was inferred without seeing all of this input.
	Strict *bool
	// DryRun checks everything and writes nothing. It needs no output.
	DryRun bool
	// Overwrite replaces the dataset, once the new one is whole.
	Overwrite bool
	// SHA256 adds that digest of each source to the manifest.
	SHA256 bool

	Format       string // parquet (the default) or csv
	Compression  string // zstd, snappy, gzip or none; the default is zstd, and none for CSV
	FileSize     int64  // on disk; the default is 256 MB
	RowGroupSize int64  // on disk; the default is 32 MiB
	// PlainEncodings keeps Parquet to the PLAIN and dictionary encodings, for old readers.
	PlainEncodings bool
	// RawCSV leaves text that a spreadsheet would run as a formula as it is, for loaders.
	RawCSV bool
}

func (o *ShredOptions) check() (w writer.Options, err error) {
	switch {
	case o.MaxErrors > 0 && cmp.Or(o.OnError, Abort) == Abort:
		return w, usagef("--max-errors needs --on-error skip-record or skip-file")
	case min(o.MaxErrors, o.FileSize, o.RowGroupSize) < 0:
		return w, usagef("a size or limit cannot be negative")
	case o.Mapping != nil && o.Inference != (Inference{}):
		return w, usagef("--record, --nested and --sample shape an inferred mapping; with -m, edit the mapping instead")
	}
	w = writer.Options{RowGroupSize: o.RowGroupSize, PlainOnly: o.PlainEncodings, RawCSV: o.RawCSV, CreatedBy: "bulkshred version " + Version()}
	var formatErr error
	w.Format, formatErr = writer.ParseFormat(o.Format)
	w.Compression, err = writer.ParseCompression(o.Compression)
	if err = cmp.Or(formatErr, err, w.Validate()); err != nil {
		return w, &UsageError{err}
	}
	return w, o.OnError.check()
}

// Shred turns the inputs into a dataset in the folder or URL out.
//
// Repeating a call is always safe: it skips the sources that are finished, and does the rest. Whatever
// the error, the sources before the one that failed are published, and the Result, if not nil, counts them.
func Shred(ctx context.Context, inputs []string, out string, opts ShredOptions) (*Result, error) {
	started := time.Now()
	j, err := newJob(opts)
	if err != nil {
		return nil, err
	}
	if out == "" && !opts.DryRun {
		return nil, usagef("name the output folder with -o, or only check the input with --dry-run")
	}
	sources, skipped, err := j.list(ctx, inputs, out)
	if err != nil {
		return nil, err
	}
	j.output.Skipped = skipped
	entries := describe(sources)

	var st store.Store
	if out != "" {
		if st, err = store.Open(ctx, out); err != nil {
			return nil, err
		}
		defer st.Close()
		out = st.Location("")
	}
	removeSpool, err := j.chooseMapping(ctx, st, sources)
	if err != nil {
		return nil, err
	}
	defer removeSpool()

	ds, err := dataset.Open(ctx, st, j.output)
	if err != nil {
		return nil, err
	}
	outcome := dataset.Outcome{Err: j.plan(ctx, ds, sources, entries)}
	if outcome.Err == nil {
		outcome = j.run(ctx, ds, sources, entries)
	}
	summary, err := finish(ds, outcome)
	return j.result(summary, out, time.Since(started)), err
}

// finish closes the dataset, and returns the run's error and the store's, each once.
func finish(ds *dataset.Dataset, outcome dataset.Outcome) (dataset.Summary, error) {
	summary, err := ds.Close(outcome)
	if outcome.Err != nil && (err == nil || errors.Is(err, outcome.Err) || errors.Is(outcome.Err, err)) {
		return summary, outcome.Err
	}
	return summary, errors.Join(outcome.Err, err)
}

// describe returns the sources as a dataset knows them.
func describe(sources []*pipeline.Source) []*dataset.Source {
	// Not one array: a collection cannot pause the loop that fills it, and its signals make that 15 times slower.
	entries := make([]*dataset.Source, len(sources))
	for i, s := range sources {
		entries[i] = &dataset.Source{Name: s.Name, Key: s.Key, Size: s.Size, ModTime: s.ModTime, Stream: s.Size < 0}
	}
	return entries
}

// chooseMapping takes the mapping that was given, else the dataset's, else infers one.
func (j *job) chooseMapping(ctx context.Context, st store.Store, sources []*pipeline.Source) (removeSpool func(), err error) {
	removeSpool = func() {}
	m, unseen := j.options.Mapping, false
	if m == nil && st != nil && !j.options.Overwrite && j.options.Inference.Record == "" && !j.options.Inference.Nested {
		stored, err := dataset.ReadDefinition(ctx, st)
		if err == nil && stored != nil {
			m, err = ParseMapping(st.Location(dataset.MappingName), []byte(stored.Mapping))
			j.output.Inferred, unseen = stored.MappingInferred, stored.MappingInferred
		}
		if err != nil {
			return nil, err
		}
	}
	if m == nil {
		if removeSpool, err = j.spool(ctx, sources); err != nil {
			return nil, err
		}
		if m, err = j.infer(ctx, sources, j.options.Inference, j.options.OnError); err != nil {
			removeSpool()
			return nil, err
		}
		j.output.Inferred, unseen = true, j.options.Inference.Sample > 0
	}
	if j.output.Mapping, j.strict = m.checked, unseen; j.options.Strict != nil {
		j.strict = *j.options.Strict
	}
	return removeSpool, nil
}

// plan has the dataset decide what is left to do with each source.
func (j *job) plan(ctx context.Context, ds *dataset.Dataset, sources []*pipeline.Source, entries []*dataset.Source) error {
	j.begin("comparing", sources)
	return ds.Plan(entries, func(i int) (dataset.SourceEnd, error) {
		summary, err := source.Checksum(ctx, sources[i].Source, j.Source)
		return shred.EndOf(summary), err
	})
}
