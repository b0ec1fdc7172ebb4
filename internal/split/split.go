// Package split cuts documents into well-formed pieces, as a consumer of the pipeline.
//
// Workers reduce each chunk to marks: the records, and the tags around them. In source order, a layout
// decides from the marks which ranges go to which piece. The worker then writes its chunk's ranges
// straight from the text, while the others scan. Pieces are staged, and get their names at the end.
package split

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/pipeline"
	"github.com/bulkshred/bulkshred/internal/store"
)

const (
	defaultMaxSize  = 16_000_000
	defaultFileSize = 200_000_000
)

var errNoDocument = errors.New("the input holds no XML document")

// Compression is that of the pieces.
type Compression string

// The compressions.
const (
	Gzip Compression = "gzip"
	Zstd Compression = "zstd"
	None Compression = "none"
)

func (c Compression) extension() string {
	return map[Compression]string{Gzip: ".gz", Zstd: ".zst"}[c]
}

// Options configure Run. Workers and Pipeline are required.
type Options struct {
	Workers  int
	Pipeline pipeline.Options
	// Record comes from ParseRecord. With no branches, it is found from the start of the input.
	Record mapping.Path
	// MaxSize caps each piece before compression, or with Flat each record.
	MaxSize    int64
	MaxRecords int64
	Flat       bool
	// FileSize is the stored size that a Flat piece stays under. It ends once it has three quarters of it.
	FileSize    int64
	Compression Compression
	Overwrite   bool

	// Version and Skipped go in the manifest.
	Version string
	Skipped []string

	sample int64
}

// Run splits the sources into out. If it fails, out holds what it held before.
func Run(ctx context.Context, sources []*pipeline.Source, out store.Store, options Options) (*Manifest, error) {
	options.MaxSize = min(cmp.Or(options.MaxSize, defaultMaxSize), math.MaxInt64/4) // room for sums
	options.FileSize = min(cmp.Or(options.FileSize, defaultFileSize), math.MaxInt64/4)
	options.MaxRecords = cmp.Or(options.MaxRecords, math.MaxInt64)
	options.Compression = cmp.Or(options.Compression, Gzip)
	options.sample = cmp.Or(options.sample, defaultSample)

	unlock, err := out.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock() //nolint:errcheck // a lock that stays is free once this process ends

	o := &output{store: out, sources: sources}
	if err := o.prepare(ctx, options.Overwrite); err != nil {
		return nil, err
	}
	m, err := stage(ctx, sources, out, options)
	if err != nil {
		o.tidy(ctx)
		return nil, err
	}
	if err := o.publish(ctx, m); err != nil {
		return nil, err
	}
	return m, nil
}

// stage writes all the files to the staging folder.
func stage(ctx context.Context, sources []*pipeline.Source, out store.Store, options Options) (_ *Manifest, err error) {
	r := records{path: options.Record}
	switch {
	case len(r.path.Branches) > 0:
	case slices.ContainsFunc(sources, isPipe):
		var release func()
		if r, release, err = guessInPipe(ctx, sources, &options); err == nil {
			defer release()
		}
	default:
		r, err = guessRecords(ctx, sources, options)
	}
	if err != nil {
		return nil, err
	}

	c := &cutter{
		options: options, records: r, paths: pathSet{paths: map[string]bool{}}, sources: make([]SourceEntry, len(sources)),
		sink: newSink(ctx, out, newCodec(options.Compression, options.Workers)),
	}
	if c.layout = (&nested{cutter: c}); options.Flat {
		c.layout = &flat{cutter: c}
	}
	for i, s := range sources {
		c.sources[i].Name = s.Name
	}
	consumers := make([]pipeline.Consumer, options.Workers)
	for i := range consumers {
		consumers[i] = &consumer{cutter: c}
	}
	if err = pipeline.Run(c.sink.ctx, sources, consumers, options.Pipeline); err == nil {
		err = c.checkMatched()
	}
	if err == nil {
		c.sink.batch = &batch{}
		c.layout.close()
		err = c.sink.handOver()()
	}
	if err = c.sink.close(err); err != nil {
		return nil, err
	}
	if c.sink.files == 0 {
		return nil, errNoDocument
	}
	return c.manifest(), nil
}

func (c *cutter) manifest() *Manifest {
	o := &c.options
	m := &Manifest{
		Kind: manifestKind, FormatVersion: formatVersion, Version: o.Version, Time: time.Now().UTC().Truncate(time.Second),
		Record: c.records.path.String(), Namespaces: c.records.namespaces, RecordFound: c.records.sample != nil,
		Flat: o.Flat, Compression: o.Compression, MaxSize: o.MaxSize,
		Records: c.total, Pieces: make([]FileEntry, len(c.sink.pieces)), Envelope: c.sink.envelope,
		Sources: c.sources, Skipped: append(o.Skipped, c.skipped...), Warnings: c.warnings,
	}
	for i, piece := range c.sink.pieces {
		m.Pieces[i] = *piece
		m.Bytes += piece.Bytes
	}
	return m
}
