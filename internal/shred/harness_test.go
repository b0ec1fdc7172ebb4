package shred

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/pipeline"
	"github.com/bulkshred/bulkshred/internal/reference"
	"github.com/bulkshred/bulkshred/internal/source"
	"github.com/bulkshred/bulkshred/internal/verify/readback"
	"github.com/bulkshred/bulkshred/scanner"
	"github.com/bulkshred/bulkshred/writer"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	fileName = "feed.xml"
	idBase   = 1000
)

// strategy is a way to read a document. None may change the rows.
type strategy struct {
	Workers, ChunkSize     int
	NoLearning, NoGuessing bool
}

var strategies = []strategy{
	{Workers: 1, ChunkSize: 1 << 18},
	{Workers: 1, ChunkSize: 1 << 18, NoLearning: true},
	{Workers: 4, ChunkSize: 1},
	{Workers: 3, ChunkSize: 37},
	{Workers: 2, ChunkSize: 5, NoGuessing: true},
}

type setup struct {
	strategy
	abort, strict    bool
	recordSize, wait int
	from             *pipeline.Checkpoint
}

// outcome is all that a run gave.
type outcome struct {
	tables   [][]reference.Row
	records  int64
	rejects  []dataset.Reject
	unmapped map[string]int64
	warnings []string
	stops    []stop
}

// stop is a checkpoint, and the rows of each table before it.
type stop struct {
	checkpoint *pipeline.Checkpoint
	rows       []int
}

type memoryObject struct{ *bytes.Reader }

func (memoryObject) Close() error { return nil }

type failer interface {
	Helper()
	Fatal(...any)
}

func must[T any](t failer) func(T, error) T {
	return func(value T, err error) T {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// feed is a document on disk, and its mapping.
type feed struct {
	test    *testing.T
	source  source.Source
	mapping *mapping.Mapping
}

func newFeed(test *testing.T, t failer, dir, xml, yaml string) feed {
	path := filepath.Join(dir, fileName)
	if err := os.WriteFile(path, []byte(xml), 0o600); err != nil {
		t.Fatal(err)
	}
	m := must[*mapping.Mapping](t)(mapping.Parse("m.yaml", []byte(yaml)))
	return feed{test, source.Source{Name: fileName, Key: path, Size: int64(len(xml))}, m}
}

// shred runs the pipeline into Parquet in memory, and reads that back.
func (f feed) shred(t failer, s setup) (*outcome, error) {
	o := &outcome{unmapped: map[string]int64{}}
	buffers, files, rows := make([]bytes.Buffer, len(f.mapping.Tables)), []*writer.File{}, make([]int, len(f.mapping.Tables))
	for i, table := range f.mapping.Tables {
		files = append(files, must[*writer.File](t)(writer.NewFile(&buffers[i], table.Schema(), writer.Options{Compression: writer.None})))
	}
	deliver := func(_ *pipeline.Chunk, piece *dataset.Piece) (func() error, error) {
		for i := range piece.Tables {
			if rows[i] += piece.Tables[i].Rows; piece.Tables[i].Rows > 0 {
				if err := files[i].Append(&piece.Tables[i]).Do(); err != nil {
					return nil, err
				}
			}
		}
		o.records += piece.Records
		for _, reject := range piece.Rejects {
			reject.XML = bytes.Clone(reject.XML)
			o.rejects = append(o.rejects, reject)
		}
		for _, p := range piece.Unmapped {
			o.unmapped[p.Path] += p.Count
		}
		if piece.Checkpoint == nil {
			return nil, nil
		}
		o.stops = append(o.stops, stop{rows: slices.Clone(rows)})
		return nil, json.Unmarshal(piece.Checkpoint(), &o.stops[len(o.stops)-1].checkpoint)
	}
	run := must[*Run](t)(NewRun(Options{
		Mapping: f.mapping, Workers: s.Workers, Sources: []*dataset.Source{{IDBase: idBase, IDSpan: 1 << 40}},
		SkipRecords: !s.abort, Strict: s.strict, Wait: s.wait, Deliver: deliver,
	}))
	options := pipeline.Options{ChunkSize: s.ChunkSize, MaxReach: 1 << 20}
	options.Scanner = scanner.Options{Limits: scanner.DefaultLimits, Recover: !s.abort, NoLearning: s.NoLearning}
	options.Scanner.Limits.RecordSize = cmp.Or(s.recordSize, scanner.DefaultLimits.RecordSize)
	if s.NoGuessing {
		options.MaxReach = 0
	}
	if err := pipeline.Run(f.test.Context(), []*pipeline.Source{{Source: f.source, From: s.from}}, run.Consumers(), options); err != nil {
		return nil, err
	}
	o.warnings = run.Warnings()
	for i, file := range files {
		must[writer.Summary](t)(file.Close(nil))
		var table []reference.Row
		parquet := must[*readback.Parquet](t)(readback.OpenParquet(memoryObject{bytes.NewReader(buffers[i].Bytes())}))
		if err := parquet.Rows(f.test.Context(), func(row reference.Row) error { table = append(table, slices.Clone(row)); return nil }); err != nil {
			t.Fatal(err)
		}
		o.tables = append(o.tables, table)
	}
	return o, nil
}
