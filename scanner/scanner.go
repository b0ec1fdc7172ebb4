// Package scanner checks that XML is well formed and turns it into a tape of events.
//
// The grammar is written once, in the general scanner, which owns every error. Markup that it has
// crossed is remembered, so that the next time one comparison stands in for it (see learn.go).
// A scanner that has seen a document's shapes allocates nothing.
package scanner

import (
	"errors"
	"slices"
)

// Padding is how many bytes Scan appends to a text. A buffer with that much room is not copied.
const Padding = 64

// spareSteps is the longest tape, of 16 MiB, that is kept for texts which are too short to need it.
const spareSteps = 1 << 20

// Limits bound what one piece of input can cost.
type Limits struct {
	RecordSize int // bytes of one record, or of anything else that cannot be cut
	Depth      int // nested elements
	Attributes int // on one element
	Expansion  int // bytes that entities may add to one scan, beyond 16 times its own size
	Names      int // distinct paths that one scan may meet for the first time
}

// MaxRecordSize keeps a text and the values decoded from it within 32-bit positions.
const MaxRecordSize = 1 << 30

// DefaultLimits are above what real feeds need.
var DefaultLimits = Limits{RecordSize: 256 << 20, Depth: 1000, Attributes: 10_000, Expansion: 16 << 20, Names: 100_000}

// Options configure a Scanner.
type Options struct {
	Limits Limits
	// DTD is read after a document's own declarations, as its external subset would be.
	DTD *DTD
	// Recover turns a malformed record into a Skip event instead of an error.
	Recover bool
	// NoLearning leaves all markup to the general scanner.
	NoLearning bool
	// Classify is called once for each new node, parents first.
	Classify func(*Node) Role
	// Forget is called when all nodes and edges are dropped, to bound memory.
	Forget func()
}

// Follows says what comes after a text.
type Follows uint8

// What can follow.
const (
	Anything Follows = iota
	StartTag         // "<" and a name, though perhaps inside a comment or CDATA section
	Nothing          // the input ends
)

// Input is a stretch of UTF-8 text.
type Input struct {
	Text []byte // its spare capacity is overwritten
	// In is the element in which Text starts, from any Scanner. It is nil at the start of the input.
	In      *Node
	Follows Follows
	// Endless says that what the text ends in is known to go on past the size limit. With Recover, its
	// first record is then taken to lack an end tag.
	Endless bool
	// SameEncoding, if set, judges the encoding that an XML declaration names.
	SameEncoding func(label string) bool
}

// Scanner scans one text at a time. It is not safe for concurrent use.
type Scanner struct {
	options Options
	tape    Tape
	trie    trie
	source  Input

	in       input // the text, or an entity's replacement
	pos      int
	node     *Node // the innermost open element
	token    int   // where the tag or text being scanned began
	trail    trail
	expander expander
	unclosed unclosed

	stops      []byte
	attributes []attribute
	key        []byte
	written    []bool // for each default of the element's attribute list
	tags       uint64 // counts start tags, to find duplicate attributes

	declaration, encoding string // the last XML declaration, and the encoding that it names
	lastDoctype           string
	lastDTD               *DTD // that it gave
}

// New returns a Scanner.
func New(options Options) *Scanner {
	options.Limits.RecordSize = min(options.Limits.RecordSize, MaxRecordSize)
	s := &Scanner{options: options}
	s.trie.reset()
	return s
}

// Scan scans as much of the text as can be cut off from what follows: never part of a record, and
// always up to a start tag or the end of an element. The tape is valid until the next Scan, and
// holds the records before the fault even when the error, an *Error, is not nil.
func (s *Scanner) Scan(source Input) (*Tape, error) {
	if s.trie.size+s.trie.bytes/nodeBytes > keptNames {
		s.trie.reset()
		s.tape.Edges, s.tape.shallowest = nil, nil
		if s.options.Forget != nil {
			s.options.Forget()
		}
	}
	s.trie.sizeAtStart = s.trie.size
	s.source = source
	t := &s.tape
	if cap(t.Steps) > max(spareSteps, len(source.Text)) {
		t.Steps, t.Faults, t.Watched, s.stops = nil, nil, nil, nil
	}
	*t = Tape{Buf: pad(source.Text), Size: len(source.Text), Steps: t.Steps[:0], Edges: t.Edges, shallowest: t.shallowest, Faults: t.Faults[:0], Watched: t.Watched[:0]}
	s.in = input{lexer: lexer{text: t.Buf, end: t.Size, partial: source.Follows != Nothing}}
	t.newlines = s.in.findStops(s.stops)
	s.stops = s.in.stops
	t.In = s.adopt(source.In)
	s.pos, s.node, s.trail = 0, t.In, trail{}
	s.expander = expander{budget: s.budget(t.Size), open: s.expander.open[:0]}
	s.unclosed = unclosed{}

	for {
		err := s.content()
		if err == nil && source.Follows == Nothing && s.node.Parent != nil {
			s.token = s.pos
			err = s.in.fail(s.pos, "")
		}
		if err == nil || errors.Is(err, errMore) {
			err = s.cut(err == nil)
		}
		if err == nil {
			return t, s.checkSizes()
		}
		if err = s.recover(err); errors.Is(err, errMore) {
			if err = s.cut(false); err == nil {
				return t, s.checkSizes()
			}
		}
		if err != nil {
			s.endBeforeFault()
			return t, err
		}
	}
}

// Replay adds to the tape the events of text, which starts outside all elements of the document
// that the tape began in and may leave elements open. It returns where text lies in the buffer.
func (s *Scanner) Replay(text []byte) (base int, err error) {
	s.source.Follows = StartTag
	s.in = s.nested(text)
	s.pos, s.node, s.trail = 0, s.tape.In.Document, trail{}
	s.expander.budget, s.trie.sizeAtStart = s.budget(len(text)), s.trie.size
	return s.in.base, s.content()
}

// content scans from a position between tags to the end of the input.
func (s *Scanner) content() error {
	err := s.text(Text)
	for err == nil && s.pos < s.in.end {
		var followed bool
		if followed, err = s.follow(); followed || err != nil {
			continue
		}
		s.token = s.pos
		if s.in.text[s.pos+1] == '/' {
			err = s.endTag()
		} else {
			err = s.startTag()
		}
	}
	return err
}

// span is a range of Tape.Buf.
type span struct{ start, end uint32 }

// span returns the place in the buffer of a range of the input.
func (in *input) span(start, end int) span {
	return span{uint32(in.base + start), uint32(in.base + end)}
}

// emit adds a step with one event, which stands at pos of the input.
func (s *Scanner) emit(kind Kind, n *Node, a *Attribute, pos int, value span) {
	at := uint32(s.in.base + pos)
	if s.in.parent != nil {
		at = s.in.origin.start
		if kind == Open || kind == Close {
			value = s.in.origin
		}
	}
	s.tape.add(Step{s.edgeOf(kind, n, a), at, value.start, value.end}, watched(kind, n))
}

// nested copies text to the buffer and prepares it for scanning.
func (s *Scanner) nested(text []byte) input {
	base := len(s.tape.Buf)
	s.tape.Buf = pad(append(s.tape.Buf, text...))
	in := input{lexer: lexer{text: s.tape.Buf[base:], end: len(text)}, base: base}
	in.findStops(nil)
	return in
}

func pad(text []byte) []byte {
	n := len(text)
	text = slices.Grow(text, Padding)[:n+Padding]
	clear(text[n:])
	return text
}

// budget is how much text the DTD may add to a text of this size.
func (s *Scanner) budget(size int) int {
	return min(min(s.options.Limits.Expansion, MaxRecordSize)+16*size, MaxRecordSize/4)
}
