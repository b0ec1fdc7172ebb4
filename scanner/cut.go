package scanner

import (
	"bytes"
	"cmp"
	"fmt"
)

// cut ends the tape at the last place where the text can be cut. The scan is complete if it got to
// the end of the text.
func (s *Scanner) cut(complete bool) error {
	t := &s.tape
	if complete && !s.node.Whole {
		t.Scanned, t.Out = t.Size, s.node
		s.holdMisspelt()
		return nil
	}
	c, pos, node := s.lastCut()
	if t.Size-pos > s.options.Limits.RecordSize || s.source.Endless {
		return s.tooLarge(pos, s.node)
	}
	if pos < t.Size/2 {
		t.Awaits = s.awaited()
	}
	t.truncate(c)
	t.Scanned, t.Out = pos, node
	s.holdMisspelt()
	return nil
}

// holdMisspelt leaves to the next text an open element that may yet turn out to be a misspelt record.
func (s *Scanner) holdMisspelt() {
	t := &s.tape
	for n := t.Out; s.options.Recover && n != nil; n = n.Parent {
		if !n.mayBeMisspelt() {
			continue
		}
		if open, found := t.Opening(t.End(), n); found && t.Scanned-t.Pos(open) <= maxMisspelt {
			t.CutBefore(open)
		}
	}
}

func (s *Scanner) awaited() Awaited {
	t, element := &s.tape, s.node.outermostWhole()
	endTag := "</" + element.Qualified
	if !element.Whole {
		return Awaited{Words: []string{cmp.Or(s.in.awaited, ">")}}
	}
	open, _ := t.Opening(t.End(), element)
	mayNest := !s.options.Recover || element.Record != nil && !s.unclosed.searching
	switch start := t.Pos(open); {
	case mayNest && t.Buf[start] == '<' && bytes.Contains(t.Buf[start:t.Size], []byte(endTag)):
		return Awaited{Nested: true, Start: start}
	case s.options.Recover:
		return Awaited{Words: append([]string{endTag, "<" + element.Qualified}, element.Peers...)}
	}
	return Awaited{Words: []string{endTag}}
}

func (n *Node) outermostWhole() *Node {
	for n.Whole && n.Parent.Whole {
		n = n.Parent
	}
	return n
}

// lastCut finds the place after the last element that ended, or before an open one that is better left
// to the next text: it cannot be cut, may be a leaf, or began so late that the next text will see its like.
func (s *Scanner) lastCut() (cut Cursor, pos int, node *Node) {
	t := &s.tape
	node = t.In
	open, found := s.node, false
	late := max(t.Size/2, t.Size-s.options.Limits.RecordSize)
	for c := t.End(); c != (Cursor{}); {
		c = t.Prev(c)
		switch e := t.Event(c); {
		case found && !open.Whole && (open.Parent == nil || t.Pos(c) < late):
			return cut, pos, node
		case e.Kind == Open && e.Node == open:
			open, found = open.Parent, true
			cut, pos, node = c, t.Pos(c), open
		case !found && !open.Whole && (e.Kind == Close || e.Kind == Skip):
			_, end := t.Span(c)
			cut, pos, node, found = t.Next(c), int(end), e.Node.Parent, true
			if e.Kind == Skip && (e.Node == open || node == nil) {
				node = e.Node
			}
			for cut != t.End() && t.Pos(cut) < pos { // the rest of an entity
				cut = t.Next(cut)
			}
		}
	}
	return cut, pos, node
}

// endBeforeFault keeps only the elements that are whole, so that a consumer can find an earlier fault.
func (s *Scanner) endBeforeFault() {
	c, pos, node := s.lastCut()
	s.tape.truncate(c)
	s.tape.Scanned, s.tape.Out = pos, node
}

// checkSizes applies the size limit to the elements that a text had room for.
func (s *Scanner) checkSizes() error {
	t, limit := &s.tape, s.options.Limits.RecordSize
	for c := (Cursor{}); t.Scanned > limit && c != t.End(); c = t.Next(c) {
		if e := t.Event(c); e.Kind == Open && e.Node.Whole && !e.Node.Parent.Whole {
			if start, end := t.Extent(c); end-start > limit {
				t.CutBefore(c)
				return s.tooLarge(start, e.Node)
			}
		}
	}
	return nil
}

func (s *Scanner) tooLarge(pos int, node *Node) error {
	node = node.outermostWhole()
	format := "the text, comment or tag that follows is larger than the limit of %d bytes; raise --max-record-size"
	if node.Whole {
		format = "this element is larger than the limit of %d bytes, or lacks its end tag; add the tag, name a smaller `record:` in the mapping, or raise --max-record-size"
	}
	message := fmt.Sprintf(format, s.options.Limits.RecordSize)
	return &Error{Pos: pos, Node: node, Message: message, fatal: node.Record == nil, oversize: true}
}
