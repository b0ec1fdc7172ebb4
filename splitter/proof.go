package splitter

import (
	"io"
	"slices"

	"github.com/bulkshred/bulkshred/scanner"
)

const hugeText = 1 << 20

// Position is a proved place in a document.
type Position struct {
	Offset int64
	Line   int64         // from 1
	In     *scanner.Node // nil at the start
}

// Proof follows one document's chunks in order, and knows the true state between them.
type Proof struct {
	Position // of the first byte that no scan has covered

	guide   *Guide
	limit   int
	recover bool
	file    io.ReaderAt // nil for a stream
	rest    []byte      // from Position on
	tried   int         // the length of rest when a scan last left it

	// A huge rest is neither moved nor scanned again before its lookout has seen something.
	lookout lookout
	held    backlog // follows rest

	// If the lookout finds no end, the text that it has read is given out again in chunks.
	unclosed []unclosed
	again    backlog // follows held
	ending   Chunk   // how again ends
}

// Proof returns a Proof of a document from start on, for scanners with these options.
func (g *Guide) Proof(start Position, options scanner.Options) *Proof {
	return &Proof{Position: start, guide: g, limit: options.Limits.RecordSize, recover: options.Recover}
}

// Verdict says what is to be done with a chunk.
type Verdict uint8

// The verdicts.
const (
	Proved Verdict = iota // the guess was right, so a scan made from it stands
	Rescan                // the chunk now has its true text and element; scan it
	Held                  // its text was kept to join the next chunk
)

// Judge takes the next chunk. Unless it is Held, Advance must follow. Then, while the Proof is Behind,
// the next chunk comes from Again.
func (p *Proof) Judge(c *Chunk) (Verdict, error) {
	if c.file != nil {
		p.file = c.file
	}
	if len(p.rest) == 0 {
		if c.Guessed && c.In.Same(p.In) {
			return Proved, nil
		}
		if c.In = p.In; c.landmark != nil {
			p.guide.learn(&landmark{text: c.landmark.text, tag: c.landmark.tag, in: p.In}, nil, 0)
		}
		return Rescan, nil
	}
	if p.lookout != nil && p.watch(c) {
		return Held, nil
	}
	if err := p.join(c.Text); err != nil {
		return Held, err
	}
	switch size := len(p.rest); {
	case c.Last && c.Follows == scanner.Nothing:
	case p.atUnclosed():
		if p.Offset+int64(size) < p.unclosed[0].shown && !c.Last {
			return Held, nil
		}
		c.Endless, c.Unclosed = true, !p.unclosed[0].presumed
	case size < 2*p.tried && size <= p.limit && !c.Last:
		return Held, nil // waiting until the text has doubled keeps the work on a huge record linear
	}
	c.In, c.Text, p.rest = p.In, p.rest, c.Text[:0]
	return Rescan, nil
}

func (p *Proof) atUnclosed() bool { return len(p.unclosed) > 0 && p.unclosed[0].start == p.Offset }

// watch shows a chunk to the lookout. It keeps the text, unless that may end what the rest begins.
func (p *Proof) watch(c *Chunk) (kept bool) {
	seen, ended := p.lookout.sees(c.Text), c.Follows == scanner.Nothing
	tooLarge := !seen && len(p.rest)+p.held.size+len(c.Text) > p.limit
	var found []unclosed
	if l, ok := p.lookout.(*nameLookout); ok && p.recover && (l.orphaned || !seen && ended || tooLarge) {
		if found = l.unclosed(ended, int64(p.limit)); len(found) == 0 || found[0].start != p.Offset {
			return false
		}
	} else if seen || c.Last {
		return false
	} else if tooLarge {
		found = []unclosed{{start: p.Offset, shown: p.Offset + int64(p.tried), presumed: true}}
	}

	if p.held.size == 0 && len(p.rest)+len(c.Text) <= cap(p.rest) {
		p.rest = append(p.rest, c.Text...)
	} else {
		p.held.add(c.Text, p.file != nil)
	}
	if found != nil {
		p.giveBack(c, found)
	}
	return true
}

// giveBack leaves to Again all but the first of the unclosed records. The text ends with c.
func (p *Proof) giveBack(c *Chunk, found []unclosed) {
	if !p.Behind() {
		p.ending = Chunk{Follows: c.Follows, Last: c.Last, endsAt: c.endsAt}
	}
	p.again.prepend(&p.held)
	p.tried = min(p.tried, int(found[0].shown-p.Offset))
	if later := p.rest[p.tried:]; len(later) > 0 {
		p.again.prepend(&backlog{[]piece{{later, len(later)}}, len(later)})
		p.rest = slices.Clone(p.rest[:p.tried])
	}
	p.lookout, p.unclosed = nil, found
}

// join adds the held text and one more to the rest.
func (p *Proof) join(text []byte) error {
	have, held := len(p.rest), p.held.size
	// Without room for decoded values, the scanner would copy all the text to add them.
	if size := have + held + len(text); size+size/2+scanner.Padding > cap(p.rest) {
		p.rest = append(make([]byte, 0, 2*(size+len(text))+scanner.Padding), p.rest...)
	}
	p.rest, p.lookout = append(p.rest[:have+held], text...), nil
	return p.held.take(p.rest[have:have+held], p.file, p.Offset+int64(have))
}

// Behind reports whether text that was Held is waiting to be given out by Again.
func (p *Proof) Behind() bool { return p.again.size > 0 }

// Again fills c, reusing its memory, with the next of that text. The last such chunk ends as the
// Splitter's latest did.
func (p *Proof) Again(c *Chunk) error {
	offset, size := p.Offset+int64(len(p.rest)+p.held.size), min(p.again.size, pieceSize)
	// A scan gets past only one unclosed record.
	if i := slices.IndexFunc(p.unclosed, func(u unclosed) bool { return u.shown > offset }); i >= 0 {
		size = int(min(int64(size), p.unclosed[i].shown-offset))
	}
	text := resize(c.Text[:0], size)
	if *c = (Chunk{}); size == p.again.size {
		*c = p.ending
	}
	c.Text = text
	return p.again.take(text, p.file, offset)
}

// Advance moves past what the tape of the chunk just judged covers. An Empty tape loses its buffer.
func (p *Proof) Advance(c *Chunk, tape *scanner.Tape) {
	offset := p.Offset
	p.Position = Position{offset + int64(tape.Scanned), p.Line + int64(tape.Newlines()), tape.Out}
	for len(p.unclosed) > 0 && p.unclosed[0].start < p.Offset {
		p.unclosed = p.unclosed[1:]
	}
	if p.tried, p.lookout = tape.Size-tape.Scanned, nil; p.tried == 0 {
		return
	} else if p.tried > min(hugeText, p.limit/16) && !p.atUnclosed() {
		p.lookout = newLookout(tape, offset)
	}
	text := tape.Buf[:tape.Size]
	p.guide.learn(landmarkAt(text, tape.Scanned, tape.Out), c.endsAt, p.tried)
	if tape.Empty() {
		p.rest, c.Text = text, p.rest // spares copying a huge record
	} else {
		p.rest = append(p.rest, text[tape.Scanned:]...)
	}
	if p.lookout != nil {
		if buf := p.guide.takeSpare(); cap(buf) > cap(p.rest) {
			p.rest = append(buf[:0], p.rest...)
		}
	}
}

// Clean reports whether the scans have covered all the chunks so far.
func (p *Proof) Clean() bool { return len(p.rest) == 0 && !p.Behind() }
