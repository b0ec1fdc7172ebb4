package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/bulkshred/bulkshred/internal/crc32c"
	"github.com/bulkshred/bulkshred/scanner"
	"github.com/bulkshred/bulkshred/splitter"
	"github.com/bulkshred/bulkshred/workers"
)

var errNoElement = errors.New("it holds no XML element; if it should be empty, leave it out")

// ErrBadStop says that a source's Stop is not a place where its text can be cut.
var ErrBadStop = errors.New("the range ends inside a record or other markup")

// worker takes one chunk at a time from its text to its consumer.
type worker struct {
	ctx         context.Context
	stopReading context.CancelCauseFunc
	feeder      *feeder
	consumer    Consumer
	scanner     *scanner.Scanner
	tracker     tracker

	*job
	tape  *scanner.Tape
	fault error // of the last scan
}

// job is a chunk on its way.
type job struct {
	chunk Chunk
	text  splitter.Chunk
	ends  *Document // is closed once the earlier chunks have read it
	err   *Error    // errors wait for the last turn, so that the first in the source is the one reported
}

func newWorker(ctx context.Context, f *feeder, consumer Consumer, stopReading context.CancelCauseFunc) *worker {
	w := &worker{ctx: ctx, stopReading: stopReading, feeder: f, consumer: consumer}
	w.tracker.keeper, _ = consumer.(Keeper)
	options := f.options.Scanner
	options.Classify = func(n *scanner.Node) scanner.Role { return w.tracker.watch(n, consumer.Classify(n)) }
	options.Forget = consumer.Forget
	w.scanner = scanner.New(options)
	return w
}

func (w *worker) take(j *job, ticket *workers.Ticket) error {
	w.job = j
	err := w.do(ticket)
	if err != nil {
		w.stopReading(err)
	}
	return err
}

func (w *worker) do(ticket *workers.Ticket) error {
	c := &w.chunk
	c.ticket, c.Scanner = ticket, w.scanner
	var crc uint32
	if w.err == nil && c.Document != nil && !c.Source.abandoned.Load() {
		crc = w.load()
	}
	if err := ticket.Turn(proveTurn, func() error { return w.prove(crc) }); err != nil {
		return err
	}
	if w.process(); !c.ordered {
		if err := c.InOrder(func() {}); err != nil {
			return err
		}
	}
	var work func() error
	err := ticket.Turn(deliverTurn, func() (err error) {
		work, err = w.deliver()
		return err
	})
	if err == nil && work != nil {
		err = work()
	}
	return err
}

func (w *worker) process() {
	if c := &w.chunk; c.Tape != nil {
		if err := w.consumer.Process(c); err != nil {
			w.err = nil // it lies before any that the scanner found
			w.fail(err)
		}
		w.text.Text = c.Tape.Buf
	}
}

// fail keeps the chunk's first error.
func (j *job) fail(err error) {
	if j.err != nil {
		return
	}
	if j.err, _ = errors.AsType[*Error](err); j.err == nil {
		if j.err = (&Error{File: j.chunk.Source.Name, Err: err}); j.chunk.Document != nil {
			j.err.File = j.chunk.Document.Name
		}
	}
}

func (j *job) failToRead(err error) {
	j.fail(err)
	j.err.Transient = true
}

// load reads the chunk and scans it from its guess. It returns the checksum of a plain file's range.
func (w *worker) load() (crc uint32) {
	if err := w.text.Load(); err != nil {
		w.failToRead(err)
		return 0
	}
	if w.chunk.Document.text.File != nil {
		crc = crc32c.Update(0, w.text.Text)
	}
	if w.text.Guessed {
		w.scan()
	}
	return crc
}

func (w *worker) scan() {
	t := &w.text
	w.tape, w.fault = w.scanner.Scan(scanner.Input{Text: t.Text, In: t.In, Follows: t.Follows, Endless: t.Endless, SameEncoding: w.chunk.Document.text.Agrees})
	t.Text = w.tape.Buf[:w.tape.Size]
	if w.fault == nil {
		w.consumer.Trim(w.tape)
	}
	if w.tracker.keeper != nil {
		w.tracker.track(w.tape)
	}
}

// prove settles where the chunk stands, scans it again if the guess was wrong, and passes on the state.
func (w *worker) prove(crc uint32) error {
	c := &w.chunk
	s, d := c.Source, c.Document
	if s.broken = s.broken || w.err != nil || s.abandoned.Load(); !s.broken && d != nil {
		if d.Base != s.base { // only for the first chunk, so consumers can read it at any time
			d.Base = s.base
		}
		if d.text.File != nil {
			s.crc = crc32c.Combine(s.crc, crc, int64(len(w.text.Text)))
		}
		for w.judge(); w.err == nil && d.proof.Behind() && !s.abandoned.Load(); {
			if err := w.catchUp(); err != nil {
				return err
			}
		}
		s.broken = w.err != nil || d.proof.Behind()
	}
	if c.Last {
		s.base += d.proof.Offset
	}
	if w.ends != nil {
		if err := w.ends.text.Close(); err != nil {
			w.fail(err)
		}
	}
	if c.End != nil && c.End.Ranged {
		c.End.CRC32C = s.crc
	}
	return nil
}

func (w *worker) judge() {
	switch verdict, err := w.chunk.Document.proof.Judge(&w.text); {
	case err != nil:
		w.failToRead(err)
	case verdict == splitter.Rescan:
		w.scan()
		w.advance()
	case verdict == splitter.Proved:
		w.advance()
	}
}

// catchUp delivers the chunk while the later ones wait, and puts in its place the next of the text that was
// held. So the search for a missing end tag does not make one chunk of all that it has read.
func (w *worker) catchUp() error {
	c := &w.chunk
	next := Chunk{Document: c.Document, Source: c.Source, Scanner: c.Scanner, Last: c.Last, End: c.End, ticket: c.ticket}
	if err := c.ticket.Await(deliverTurn); err != nil {
		return err
	}
	c.Last, c.End, c.ticket = false, nil, nil
	w.process()
	work, err := w.deliver()
	if err == nil && work != nil {
		err = work()
	}
	if *c = next; err != nil || w.err != nil {
		return err
	}
	if err := c.Document.proof.Again(&w.text); err != nil {
		w.failToRead(err)
	} else {
		w.judge()
	}
	return nil
}

func (w *worker) advance() {
	c := &w.chunk
	s, d := c.Source, c.Document
	c.Tape, c.Offset, c.Line, c.Envelope = w.tape, d.proof.Offset, d.proof.Line, d.envelope
	d.hasElement = d.hasElement || len(w.tape.Steps) > 0
	if fault, ok := errors.AsType[*scanner.Error](w.fault); ok {
		w.fail(c.Fault(fault))
		return
	}
	w.checkPresumed()
	if w.text.Last && !d.hasElement && s.Stop == 0 {
		w.fail(errNoElement)
	}

	if len(w.tracker.parts) > 0 {
		d.envelope = w.tracker.next(c)
		size := d.envelope.Size()
		w.feeder.guide.AtLeast(16 * size)
		if size > MaxEnvelope {
			last := d.envelope[len(d.envelope)-1]
			w.fail(&Error{File: d.Name, Line: last.Line, Offset: last.Offset, Path: w.tape.Out.Path(), Err: fmt.Errorf(
				"more than %d MiB outside the records is needed for columns; give what repeats a table of its own, or write the paths without //", MaxEnvelope>>20)})
		}
	}
	d.proof.Advance(&w.text, w.tape)
	if w.tape.Empty() {
		c.Tape = nil
	}
	if w.text.Last && !d.proof.Clean() && s.Stop != 0 {
		w.fail(&Error{File: d.Name, Line: d.proof.Line, Offset: d.proof.Offset, Path: w.tape.Out.Path(), Err: ErrBadStop})
	}
	c.resumes = d.proof.Clean() && d.hasElement && w.text.Follows != scanner.Nothing
	c.after = Checkpoint{
		Member: d.Member, Base: d.Base, Offset: d.proof.Offset, Line: d.proof.Line,
		CRC32C: s.crc, Doctype: d.proof.In.DTD.Doctype(), Envelope: d.envelope,
	}
}

// checkPresumed fails the source if the end tag comes of a record that was taken to have none. Then the
// record was too large, and what has been read as records since were its children.
func (w *worker) checkPresumed() {
	c, d := &w.chunk, w.chunk.Document
	limit := int64(w.feeder.options.Scanner.Limits.RecordSize)
	for _, fault := range c.Tape.Faults {
		switch name := fault.Node.Qualified; {
		case d.presumed[fault.Stray] != nil:
			w.fail(d.presumed[fault.Stray])
		case fault.Presumed == "":
			// A scan of all the text at once would have stopped here, short of the limit.
			maps.DeleteFunc(d.presumed, func(_ string, e *Error) bool { return c.Offset+int64(fault.Pos)-e.Offset <= limit })
		case d.presumed[name] == nil && !w.text.Unclosed:
			d.presumed[name] = c.Fault(&scanner.Error{Pos: fault.Pos, Node: fault.Node, Message: fault.Presumed})
		}
	}
}

func (w *worker) deliver() (work func() error, err error) {
	s := w.chunk.Source
	if err := w.ctx.Err(); err != nil || s.abandoned.Load() {
		return nil, err
	}
	if w.err == nil {
		work, err = w.consumer.Deliver(&w.chunk)
		if w.err, _ = errors.AsType[*Error](err); w.err == nil {
			return work, err
		}
	}
	s.abandoned.Store(true)
	if failed := w.feeder.options.Failed; failed != nil {
		return nil, failed(s, w.err)
	}
	return nil, w.err
}
