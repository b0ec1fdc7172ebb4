// Package shred applies a mapping to the scanner's tapes, and gives column vectors.
//
// The mapping is matched against each distinct path once, not against each element (node.go, match.go), and each
// edge of markup is compiled to the few ops that it calls for (compile.go). Running those puts spans of
// text in the cells of rows (route.go). Columns are then read from the cells and converted one at a
// time (gather.go).
package shred

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/pipeline"
	"github.com/bulkshred/bulkshred/internal/source"
	"github.com/bulkshred/bulkshred/scanner"
	"github.com/bulkshred/bulkshred/writer"
)

// Options configure a Run.
type Options struct {
	Mapping *mapping.Mapping
	Workers int
	// Sources has the ids of each source that the pipeline is given.
	Sources     []*dataset.Source
	SkipRecords bool
	Strict      bool // a value that no column takes is a failure
	HasRecords  bool // earlier runs found some, so a source may have none
	NoRows      bool // pieces get only their count of records and their checkpoint
	// Wait is how much of an envelope element is held back while rows in it may still lack a value.
	// Zero means 8 MiB.
	Wait int
	// Deliver takes each piece, as pipeline.Consumer's Deliver does.
	Deliver func(*pipeline.Chunk, *dataset.Piece) (work func() error, err error)
}

// Run is the consumers of one run of the pipeline.
type Run struct {
	options Options
	plan    *plan
	seen    seenPaths
	workers []*worker

	rows                    []int64 // by table
	hasRecords, hasDocument bool
	recordless              string // the first source that has elements below its root, and no record
}

// NewRun prepares to apply a mapping.
func NewRun(options Options) (*Run, error) {
	p, err := newPlan(options.Mapping)
	if err != nil {
		return nil, err
	}
	options.Wait = cmp.Or(options.Wait, defaultWait)
	r := &Run{options: options, plan: p, seen: seenPaths{paths: map[string]bool{}}, rows: make([]int64, len(p.tables)), hasRecords: options.HasRecords}
	for range options.Workers {
		r.workers = append(r.workers, newWorker(r))
	}
	return r, nil
}

// Consumers returns one for each worker.
func (r *Run) Consumers() []pipeline.Consumer {
	consumers := make([]pipeline.Consumer, len(r.workers))
	for i, w := range r.workers {
		consumers[i] = w
	}
	return consumers
}

// worker shreds one chunk at a time, and reuses all its memory for the next.
type worker struct {
	compiler
	run     *Run
	matched []bool // by column, in any chunk
	hadRows []bool // by table

	chunk      *pipeline.Chunk
	tape       *scanner.Tape
	steps      int // those of the chunk; the envelope's follow
	envelopeAt int // in the buffer
	padded     int // the buffer's length when it last ended in padding

	cells         []uint64
	top           int      // the next free cell; the first block stays empty, for links to nothing
	rows          [][]int  // blocks, by table
	marks         []uint32 // by step, for rest columns
	watches       []watch
	before, after carried

	loose    []*loosePath
	skips    []scanner.Cursor
	failures []failure
	rejected []rejected
	overflow error
	tally    tally

	leaves            [][]leaf // by table
	ancestries        [][]ancestry
	items             []int
	json              jsonWriter
	scratch           []byte
	rendered, decoded []origin

	piece        dataset.Piece
	end          dataset.SourceEnd
	checkpointer func() json.RawMessage
}

func newWorker(r *Run) *worker {
	p := r.plan
	w := &worker{
		compiler: compiler{plan: p, seen: &r.seen}, run: r, matched: make([]bool, p.columns), hadRows: make([]bool, len(p.tables)),
		cells: make([]uint64, p.maxBlock), rows: make([][]int, len(p.tables)),
	}
	w.Forget()
	w.checkpointer = w.checkpoint
	for _, t := range p.tables {
		var ancestries []ancestry
		for _, s := range t.rows.scope.ancestors {
			ancestries = append(ancestries, ancestry{scope: s})
		}
		w.leaves, w.ancestries = append(w.leaves, appendLeaves(nil, t.columns)), append(w.ancestries, ancestries)
		w.piece.Tables = append(w.piece.Tables, writer.Batch{Columns: make([]writer.Vector, t.leaves)})
	}
	return w
}

func appendLeaves(leaves []leaf, columns []*column) []leaf {
	for _, c := range columns {
		if leaves = appendLeaves(leaves, c.fields); c.fields == nil {
			leaves = append(leaves, leaf{column: c})
		}
	}
	return leaves
}

// Process implements pipeline.Consumer.
func (w *worker) Process(c *pipeline.Chunk) error {
	if err := w.begin(c); err != nil {
		return err
	}
	if err := w.routeInContext(); err != nil {
		return err
	}
	w.piece.Records = int64(w.registers[recordCount]) + int64(len(w.skips))
	for _, p := range w.loose {
		w.piece.Unmapped = append(w.piece.Unmapped, dataset.PathCount{Path: p.String(), Count: p.count})
		w.tally.unmapped += p.count
	}
	if w.tally.records = w.piece.Records; w.piece.Records == 0 {
		w.tally.content = w.firstContent()
	}
	if w.run.options.NoRows {
		return nil
	}
	for i, rows := range w.rows {
		w.hadRows[i] = w.hadRows[i] || len(rows) > 0
	}

	if w.gatherAll(); len(w.failures) > 0 {
		// Rejects are few, so the rows that are left are simply gathered again. What fails then is a row
		// outside the records, which may need a bad value from one of them.
		w.failures = w.rejectFailures()
		if w.gatherAll(); len(w.failures) > 0 {
			return w.describe(w.firstFailure(0))
		}
	}
	w.listRejects()
	return w.overflow
}

func (w *worker) begin(c *pipeline.Chunk) (err error) {
	w.chunk, w.tape, w.steps = c, c.Tape, len(c.Tape.Steps)
	w.clearPiece()
	clear(w.cells[:w.top])
	for _, p := range w.loose {
		p.count = 0
	}
	w.top, w.padded, w.before, w.overflow = w.plan.maxBlock, 0, nil, nil
	w.loose, w.skips, w.failures, w.rejected = w.loose[:0], w.skips[:0], w.failures[:0], w.rejected[:0]
	w.rendered, w.decoded = w.rendered[:0], w.decoded[:0]

	if len(c.Envelope) > 0 {
		w.scratch = c.Envelope.AppendText(w.scratch[:0])
		w.envelopeAt, err = c.Scanner.Replay(w.scratch)
	}
	w.compile(w.tape)
	if w.plan.hasRest {
		w.marks = append(w.marks[:0], make([]uint32, len(w.tape.Steps))...)
	}
	return err
}

func (w *worker) clearPiece() {
	w.tally = tally{}
	w.piece = dataset.Piece{Tables: w.piece.Tables, Rejects: w.piece.Rejects[:0], Unmapped: w.piece.Unmapped[:0]}
}

func (w *worker) gatherAll() {
	for _, t := range w.plan.tables {
		w.gather(t)
	}
	slices.SortStableFunc(w.failures, func(a, b failure) int { return w.order(a.at, b.at) })
}

// Deliver implements pipeline.Consumer.
func (w *worker) Deliver(c *pipeline.Chunk) (func() error, error) {
	r := w.run
	if c.Tape == nil {
		if c.End == nil && !c.Last {
			return nil, nil
		}
		w.clearPiece()
		for i := range w.piece.Tables {
			w.piece.Tables[i].Rows = 0
			clear(w.piece.Tables[i].Columns)
		}
	} else if w.plan.hasIDs && c.Document.Base+c.Offset+int64(c.Tape.Scanned) > r.options.Sources[c.Source.Index].IDSpan {
		return nil, &pipeline.Error{File: c.Source.Name, Err: errors.New("it inflates to more text than its range of ids covers; decompress it first")}
	} else if _, ok := c.Checkpoint(); ok {
		w.piece.Checkpoint = w.checkpointer
	}

	if c.Source.State == nil {
		c.Source.State = new(tally)
	}
	t := c.Source.State.(*tally)
	*t = tally{t.records + w.tally.records, t.unmapped + w.tally.unmapped, cmp.Or(t.content, w.tally.content)}
	r.hasRecords, r.hasDocument = r.hasRecords || t.records > 0, r.hasDocument || c.Document != nil
	for i, batch := range w.piece.Tables {
		r.rows[i] += int64(batch.Rows)
	}
	if c.End != nil {
		if err := r.checkRecords(c.Source, t); err != nil {
			return nil, err
		}
		w.end, w.piece.End = EndOf(*c.End), &w.end
		c.Source.State = nil
	}
	return r.options.Deliver(c, &w.piece)
}

// EndOf returns what a dataset keeps of a source that has been read.
func EndOf(summary source.Summary) dataset.SourceEnd {
	end := dataset.SourceEnd{Size: summary.Size, CRC32C: summary.CRC32C, SHA256: summary.SHA256}
	for _, skipped := range summary.Skipped {
		end.Skipped = append(end.Skipped, skipped.Name)
	}
	return end
}
