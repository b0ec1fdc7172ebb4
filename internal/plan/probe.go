package plan

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/bulkshred/bulkshred/internal/pipeline"
	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/scanner"
)

const (
	firstWindow = 16 << 10
	maxWindow   = 16 << 20
	// maxTries is how many start tags in a window may prove to be something else than a record's.
	maxTries = 200
)

// probeAll finds a likely record near each target, and guesses that the state there is the head's.
func (c *Cutter) probeAll(ctx context.Context, s *Source, file io.ReaderAt, head *pipeline.Checkpoint) ([]cut, error) {
	targets := append(c.targets(s.Size), s.Size)
	cuts := make([]cut, len(targets)-1)
	lanes := min(store.Calls, len(cuts))
	run, err := c.newRun(s, lanes, nil)
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	for lane, consumer := range run.Consumers() {
		group.Go(func() error {
			options := c.Pipeline.Scanner
			options.Classify, options.Forget, options.Recover = consumer.Classify, consumer.Forget, false
			p := prober{scanner: scanner.New(options), file: file, size: s.Size}
			tape, err := p.scanner.Scan(scanner.Input{Text: head.Envelope.AppendText([]byte(head.Doctype)), Follows: scanner.StartTag})
			p.in = tape.Out
			for i := lane; i < len(cuts) && err == nil; i += lanes {
				if cuts[i].state, err = head, ctx.Err(); err == nil && targets[i+1] > head.Offset {
					cuts[i].offset, err = p.find(max(targets[i], head.Offset), targets[i+1])
				}
			}
			if err != nil {
				return fmt.Errorf("%s: %w", s.Name, err)
			}
			return nil
		})
	}
	err = group.Wait()
	return slices.DeleteFunc(cuts, func(c cut) bool { return c.offset == 0 }), err
}

// prober tries out start tags as cuts.
type prober struct {
	scanner *scanner.Scanner
	in      *scanner.Node // the element that holds the records
	file    io.ReaderAt
	size    int64
	window  []byte
}

// find returns the first place from start to before end at which records seem to begin, or 0.
func (p *prober) find(start, end int64) (int64, error) {
	for size := int64(firstWindow); size <= maxWindow && start < end; size *= 4 {
		length := int(min(size, p.size-start))
		p.window = slices.Grow(p.window[:0], length+scanner.Padding)[:length]
		if n, err := p.file.ReadAt(p.window, start); n < length {
			return 0, err
		}
		atEnd := start+int64(length) == p.size
		pos, found, err := p.search(int(min(end-start, int64(length))))
		if found || err != nil {
			return start + int64(pos), err
		} else if atEnd {
			break
		}
		start += int64(pos)
	}
	return 0, nil
}

// search looks for a cut before limit. If it finds none, pos is where a longer window should begin.
func (p *prober) search(limit int) (pos int, found bool, err error) {
	for range maxTries {
		if pos = nextStartTag(p.window, pos); pos >= limit {
			break
		}
		text := p.window[pos:]
		// The end of a comment is legal as text, so the scanner would not object to it.
		if end := bytes.Index(text, []byte("-->")); end >= 0 && !bytes.Contains(text[:end], []byte("<!--")) && !bytes.Contains(text[:end], []byte("<![CDATA[")) {
			pos += end
			continue
		}
		tape, err := p.scanner.Scan(scanner.Input{Text: text, In: p.in})
		if fault, ok := errors.AsType[*scanner.Error](err); ok {
			pos += min(max(fault.Pos, 1), len(text))
			continue
		}
		found, err := hasRecords(tape)
		return pos, found, err
	}
	return pos, false, nil
}

// nextStartTag returns the length of the text if it has none from pos on.
func nextStartTag(text []byte, pos int) int {
	for ; pos+1 < len(text); pos++ {
		if next := text[pos+1]; text[pos] == '<' && next != '/' && next != '!' && next != '?' && !scanner.IsSpace(next) {
			return pos
		}
	}
	return len(text)
}

// hasRecords returns errNoGuess if a record follows the end of the element that the tape began in.
func hasRecords(t *scanner.Tape) (found bool, err error) {
	ended := false
	for c := (scanner.Cursor{}); c != t.End(); c = t.Next(c) {
		switch e := t.Event(c); {
		case e.Kind == scanner.Close && e.Node.Depth <= t.In.Depth:
			ended = true
		case e.Kind == scanner.Open && e.Node == e.Node.Record:
			if found = true; ended {
				return false, errNoGuess
			}
		}
	}
	return found, nil
}
