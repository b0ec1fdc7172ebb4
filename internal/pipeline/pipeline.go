// Package pipeline runs sources through the splitter and the scanner on all cores, and hands the tapes
// to consumers. Shredding, inference and splitting are its consumers.
package pipeline

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"github.com/bulkshred/bulkshred/internal/source"
	"github.com/bulkshred/bulkshred/scanner"
	"github.com/bulkshred/bulkshred/splitter"
	"github.com/bulkshred/bulkshred/workers"
)

// Consumer takes the chunks of one worker. For each it gets Process and then Deliver.
type Consumer interface {
	// Classify and Forget are those of scanner.Options.
	Classify(*scanner.Node) scanner.Role
	Forget()
	// Trim may cut a tape shorter. The tape may come from a wrong guess, and then is not seen again.
	Trim(*scanner.Tape)
	// Process does the heavy work, in parallel. It is not called for a chunk without a Tape.
	// Its error fails the source.
	Process(*Chunk) error
	// Deliver is called in source order, one call at a time, so it must be quick. It may return work to
	// be done in parallel. An *Error fails the source, and any other error the run.
	Deliver(*Chunk) (work func() error, err error)
}

// Options say how sources are read.
type Options struct {
	Source    source.Options // its Workers is the pipeline's
	Scanner   scanner.Options
	ChunkSize int
	// MaxReach is how far a chunk may grow to end at a record; see splitter.NewGuide.
	MaxReach int
	// Failed is called in source order, in place of Deliver, for a source's first error. If it returns
	// nil the run goes on with the next source. If it is not set the run fails.
	Failed func(*Source, *Error) error
}

// Source is an input, and what is to be read of it.
type Source struct {
	source.Source
	Index int // in the list given to Run, which sets it
	// From is a checkpoint to start at.
	From *Checkpoint
	// Stop, if not 0, is the offset in a plain file at which to stop. A start tag must stand there.
	Stop int64
	// State belongs to the consumers, in Deliver.
	State any

	base      int64 // the length of the documents so far
	crc       uint32
	broken    bool        // a chunk has failed, so there is no state to go on from
	abandoned atomic.Bool // the failure has been delivered
}

// Document is a file or an archive member.
type Document struct {
	Name   string
	Source *Source
	Member int   // how many documents of the source came before
	Base   int64 // their length
	// State belongs to the consumers, in Chunk.InOrder and Deliver. Resumed is that of the checkpoint.
	State   any
	Resumed json.RawMessage

	text       *source.Document
	proof      *splitter.Proof
	envelope   Envelope
	hasElement bool
	presumed   map[string]*Error // by name: records taken for unclosed, that may instead be too large
}

// Chunk is a stretch of a document whose place is proved.
type Chunk struct {
	Document *Document // nil if the source has none
	Source   *Source
	Tape     *scanner.Tape // nil if the chunk has no events
	Scanner  *scanner.Scanner
	Offset   int64 // of the tape's text in the document
	Line     int64
	// Envelope is the one before the chunk, for a consumer that is a Keeper.
	Envelope Envelope
	// Last is set on the document's last chunk, and End on the source's, unless it has a Stop.
	Last bool
	End  *source.Summary

	ticket   *workers.Ticket // nil if no other chunk is under way
	ordered  bool
	after    Checkpoint
	resumes  bool // after is valid
	counted  int  // Locate has counted the lines up to here
	newlines int64
}

// The turns of a chunk.
const (
	proveTurn = iota
	consumerTurn
	deliverTurn
	turns
)

// InOrder runs step once Process has done so, or returned, for all earlier chunks. It is for state that
// flows from chunk to chunk, and may be called once from Process.
func (c *Chunk) InOrder(step func()) error {
	if c.ordered = true; c.ticket == nil {
		step()
		return nil
	}
	return c.ticket.Turn(consumerTurn, func() error {
		step()
		return nil
	})
}

// Locate returns the place in the document of a position in the tape's text.
// It is quickest for rising positions.
func (c *Chunk) Locate(pos int) (offset, line int64) {
	if pos < c.counted {
		c.counted, c.newlines = 0, 0
	}
	c.newlines += int64(bytes.Count(c.Tape.Buf[c.counted:pos], newline))
	c.counted = pos
	return c.Offset + int64(pos), c.Line + c.newlines
}

// Fault returns the Error for a fault that the scanner found in the chunk.
func (c *Chunk) Fault(fault *scanner.Error) *Error {
	e := &Error{File: c.Document.Name, Path: fault.Node.Path(), Err: fault}
	e.Offset, e.Line = c.Locate(min(fault.Pos, c.Tape.Size))
	if fault.Opened > 0 {
		e.Err = fmt.Errorf("%w (<%s> begins in line %d)", fault, fault.Node.Qualified, e.Line-int64(fault.Opened))
	}
	return e
}

// Error says where and why a source cannot be read or converted.
type Error struct {
	File   string
	Line   int64  // from 1; 0 if the fault has no place
	Offset int64  // in the decompressed UTF-8 text
	Path   string // of the element or attribute
	Err    error

	// Transient is set if the source's content is not to blame.
	Transient bool
}

func (e *Error) Error() string {
	switch {
	case e.Line == 0:
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	case e.Path == "":
		return fmt.Sprintf("%s: line %d, byte %d: %v", e.File, e.Line, e.Offset, e.Err)
	}
	return fmt.Sprintf("%s: line %d, byte %d, at %s: %v", e.File, e.Line, e.Offset, e.Path, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Run reads the sources in order, with one worker for each consumer.
func Run(ctx context.Context, sources []*Source, consumers []Consumer, options Options) error {
	list := make([]source.Source, len(sources))
	for i, s := range sources {
		list[i] = s.Source
		s.Index, s.base, s.crc, s.broken = i, 0, 0, false
		s.abandoned.Store(false)
	}
	options.Source.Workers = len(consumers)
	// Ending the reader's context frees a worker that waits for a pipe when another has failed.
	readCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	reader, err := source.NewReader(readCtx, list, options.Source)
	if err != nil {
		return err
	}
	defer reader.Close()

	f := &feeder{options: options, reader: reader, sources: sources, guide: splitter.NewGuide(options.ChunkSize, options.MaxReach)}
	pool := workers.Pool[job]{Next: f.next, Turns: turns, Ahead: min(decodeAhead*len(consumers), options.MaxReach)}
	for _, consumer := range consumers {
		pool.Workers = append(pool.Workers, newWorker(readCtx, f, consumer, cancel).take)
	}
	if err = pool.Run(ctx); err != nil && ctx.Err() == nil && readCtx.Err() != nil {
		return context.Cause(readCtx) // the other workers may have noticed first that reading was stopped
	}
	return err
}
