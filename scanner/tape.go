package scanner

import (
	"bytes"
	"math"
)

// Kind says what an Event is.
type Kind uint8

// An element gives Open, an Attr for each attribute, Enter, then its children with Text between
// them, and Close. Comments and processing instructions give nothing, and CDATA is part of the text.
const (
	Open  Kind = iota // its span is "<" and the name
	Attr              // its span is the normalised value
	Enter             // its span is the text before the first child or the end tag, perhaps empty
	Text              // its span is the text after a child
	Close             // its span is the end tag, and empty after "/>"
	Skip              // its span is malformed input that was passed over; see Tape.Faults
)

// Event is something that happens on an Edge.
type Event struct {
	Kind Kind
	// Variable is set when the span is the Step's. Otherwise it is From to To, counted from Step.At.
	// A span of text that is not Variable is blank.
	Variable bool
	From, To uint32
	Node     *Node
	Attr     *Attribute

	alone uint32 // the edge that has only this event
}

// Edge is a run of events that is the same each time it is crossed. Only the last is Variable.
// Consumers work out once for each edge what it means to them.
type Edge []Event

// MaxEvents is the most events that an Edge has.
const MaxEvents = 32

// Step is one crossing of an edge.
type Step struct {
	Edge       uint32 // index in Tape.Edges
	At         uint32 // where the edge begins in the text
	Start, End uint32 // the span of its last event in Tape.Buf
}

// Tape is what a scan found.
type Tape struct {
	// Buf holds the text, padding, and then values that had to be decoded. Consumers may append.
	Buf     []byte
	Size    int // of the text
	Scanned int // how much of the text the steps cover
	Steps   []Step
	Edges   []Edge   // only grows, until Options.Forget is called
	Watched []uint32 // the steps, in order, that hold part of a tag of a Watched element
	Faults  []*Error // one for each Skip event
	In, Out *Node    // the elements open at the start, and at Scanned
	Awaits  Awaited

	newlines int
	// shallowest has, for each edge, the depth of the outermost element that it closes.
	shallowest []int32
}

// Awaited says, unless it is zero, what must follow a text for a scan to get further.
type Awaited struct {
	Words []string // one of these
	// Nested is set instead if the words would come too often, as the element that opens at Start holds
	// others of its name. Its own end is awaited. With Recover, it may be skipped if that does not come.
	Nested bool
	Start  int
}

// Newlines counts the line feeds in the scanned text.
func (t *Tape) Newlines() int {
	return t.newlines - bytes.Count(t.Buf[t.Scanned:t.Size], []byte{'\n'})
}

// Empty reports whether the scan made no progress. A document that breaks off gives a Skip of no bytes.
func (t *Tape) Empty() bool { return t.Scanned == 0 && len(t.Faults) == 0 }

// makeRoom makes room for a step.
func (t *Tape) makeRoom() {
	if n := len(t.Steps); n == cap(t.Steps) {
		t.Steps = append(make([]Step, 0, t.Forecast(n, n-1)), t.Steps...)
	}
}

// Forecast says how many items to make room for, if n were needed up to a step. Growing by steps
// instead would leave several times the memory of a huge record behind.
func (t *Tape) Forecast(n, step int) int {
	const few, maxGrowth = 16 << 10, 16
	if n < few {
		return 2*n + 64
	}
	growth := float64(t.Size) / float64(t.Steps[step].At+1)
	return int(float64(n) * min(max(growth*1.1, 1.25), maxGrowth))
}

func (t *Tape) addEdge(edge Edge) {
	depth := math.MaxInt32
	for _, e := range edge {
		if e.Kind == Close {
			depth = min(depth, e.Node.Depth)
		}
	}
	t.Edges, t.shallowest = append(t.Edges, edge), append(t.shallowest, int32(depth))
}

func (t *Tape) add(step Step, watched bool) {
	if t.makeRoom(); watched {
		t.Watched = append(t.Watched, uint32(len(t.Steps)))
	}
	t.Steps = append(t.Steps, step)
}

func watched(kind Kind, n *Node) bool { return n.role&Watched != 0 && kind != Text && kind != Skip }

// Cursor is the place of an event on a tape.
type Cursor struct{ Step, Event uint32 }

// End is the cursor after the last event.
func (t *Tape) End() Cursor { return Cursor{Step: uint32(len(t.Steps))} }

// Event returns the event at c.
func (t *Tape) Event(c Cursor) *Event { return &t.Edges[t.Steps[c.Step].Edge][c.Event] }

// Next returns the cursor after c.
func (t *Tape) Next(c Cursor) Cursor {
	if int(c.Event)+1 < len(t.Edges[t.Steps[c.Step].Edge]) {
		return Cursor{c.Step, c.Event + 1}
	}
	return Cursor{Step: c.Step + 1}
}

// Prev returns the cursor before c, which must not be the first.
func (t *Tape) Prev(c Cursor) Cursor {
	if c.Event > 0 {
		return Cursor{c.Step, c.Event - 1}
	}
	return Cursor{c.Step - 1, uint32(len(t.Edges[t.Steps[c.Step-1].Edge]) - 1)}
}

// Pos returns where the event at c stands in the text. Events from an entity stand at its reference.
func (t *Tape) Pos(c Cursor) int { return int(t.Steps[c.Step].At + t.Event(c).From) }

// Span returns the range in Buf of the event at c.
func (t *Tape) Span(c Cursor) (start, end uint32) {
	return t.Steps[c.Step].span(t.Event(c))
}

func (s *Step) span(e *Event) (start, end uint32) {
	if e.Variable {
		return s.Start, s.End
	}
	return s.At + e.From, s.At + e.To
}

// Bytes returns the span of the event at c.
func (t *Tape) Bytes(c Cursor) []byte {
	start, end := t.Span(c)
	return t.Buf[start:end]
}

// AppendText appends the text of the Enter or Text event at c. Blanks next to a child element are the
// one kind of span whose line ends may be as they were written, so they are normalised here.
func (t *Tape) AppendText(dst []byte, c Cursor) []byte {
	start, end := t.Span(c)
	return t.appendText(dst, start, end)
}

func (t *Tape) appendText(dst []byte, start, end uint32) []byte {
	if text := t.Buf[start:end]; int(start) >= t.Size || len(text) == 0 || text[0] > ' ' {
		return append(dst, text...)
	}
	return AppendLines(dst, t.Buf[start:end])
}

// AppendContent appends all the text inside an element, from its Enter at c on.
func (t *Tape) AppendContent(dst []byte, c Cursor) []byte {
	element := t.Event(c).Node
	for i, first := c.Step, c.Event; ; i, first = i+1, 0 {
		step := &t.Steps[i]
		edge := t.Edges[step.Edge]
		for k := int(first); k < len(edge); k++ {
			switch e := &edge[k]; {
			case e.Kind == Enter || e.Kind == Text:
				if start, end := step.span(e); start < end {
					dst = t.appendText(dst, start, end)
				}
			case e.Kind == Close && e.Node == element:
				return dst
			}
		}
	}
}

// Seek returns the first cursor from c on whose event has this kind and node. There must be one.
func (t *Tape) Seek(c Cursor, kind Kind, node *Node) Cursor {
	for ; ; c = (Cursor{Step: c.Step + 1}) {
		for kind == Close && int(t.shallowest[t.Steps[c.Step].Edge]) > node.Depth {
			c = Cursor{Step: c.Step + 1}
		}
		for edge := t.Edges[t.Steps[c.Step].Edge]; int(c.Event) < len(edge); c.Event++ {
			if e := &edge[c.Event]; e.Kind == kind && e.Node == node {
				return c
			}
		}
	}
}

// Opening returns the last Open of node that is before c, if the tape has one.
func (t *Tape) Opening(c Cursor, node *Node) (Cursor, bool) {
	for c != (Cursor{}) {
		c = t.Prev(c)
		if e := t.Event(c); e.Kind == Open && e.Node == node {
			return c, true
		}
	}
	return c, false
}

// Extent returns the range of text from the element that opens at c to the end of its end tag.
func (t *Tape) Extent(open Cursor) (start, end int) {
	_, last := t.Span(t.Seek(open, Close, t.Event(open).Node))
	return t.Pos(open), int(last)
}

// CutBefore ends the tape before the element that opens at c.
func (t *Tape) CutBefore(c Cursor) {
	t.Scanned, t.Out = t.Pos(c), t.Event(c).Node.Parent
	t.truncate(c)
}

// truncate drops the events from c on.
func (t *Tape) truncate(c Cursor) {
	if c == t.End() {
		return
	}
	step, pos := t.Steps[c.Step], t.Pos(c)
	t.Steps = t.Steps[:c.Step]
	for n := len(t.Watched); n > 0 && t.Watched[n-1] >= c.Step; n-- {
		t.Watched = t.Watched[:n-1]
	}
	for _, e := range t.Edges[step.Edge][:c.Event] {
		t.add(Step{e.alone, step.At + e.From, step.At + e.From, step.At + e.To}, watched(e.Kind, e.Node))
	}
	for n := len(t.Faults); n > 0 && t.Faults[n-1].skipped >= pos; n-- {
		t.Faults = t.Faults[:n-1]
	}
}

// IsSpace reports whether c is XML white space.
func IsSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }

// IsBlank reports whether text is only XML white space.
func IsBlank(text []byte) bool {
	for _, c := range text {
		if !IsSpace(c) {
			return false
		}
	}
	return true
}

// Trim returns text without XML white space at its ends.
func Trim(text []byte) []byte {
	for len(text) > 0 && IsSpace(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && IsSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}
