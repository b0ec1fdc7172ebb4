package pipeline

import (
	"bytes"
	"math"
	"slices"

	"github.com/bulkshred/bulkshred/scanner"
)

// MaxEnvelope is the most text that is carried from chunk to chunk.
const MaxEnvelope = 8 << 20

// Envelope is what a chunk needs of the text before it: the start tags of the open elements, and the
// closed elements that the consumer keeps. Its parts, joined, are the beginning of a document, so a
// consumer gets their values by scanning them. It is never changed, only replaced.
type Envelope []Part

// Part is a tag or a whole element.
type Part struct {
	Offset int64  `json:"offset"`
	Line   int64  `json:"line"`
	Until  int    `json:"until"`          // it is dropped when the element at this depth ends
	Open   int    `json:"open,omitempty"` // the element's depth, if this is its start tag and it has not ended
	Text   []byte `json:"text"`
	// Kind is set for a whole element in an open one, to count it among its siblings.
	Kind Kind `json:"kind,omitzero"`

	first int // see Keeper.KeepFirst; 0 for a tag
}

// Kind is what siblings of one name have in common.
type Kind struct {
	Depth int    `json:"depth"`
	URI   string `json:"uri,omitempty"`
	Local string `json:"local"`
}

// AppendText appends the parts.
func (e Envelope) AppendText(dst []byte) []byte {
	for _, part := range e {
		dst = append(dst, part.Text...)
	}
	return dst
}

// Size returns the length of the parts.
func (e Envelope) Size() (size int) {
	for _, part := range e {
		size += len(part.Text)
	}
	return size
}

// Locate returns the place in the document of a position in the joined parts.
func (e Envelope) Locate(pos int) (offset, line int64) {
	for _, part := range e {
		if offset, line = part.Offset, part.Line; pos < len(part.Text) {
			return offset + int64(pos), line + int64(bytes.Count(part.Text[:pos], newline))
		}
		pos -= len(part.Text)
	}
	return offset, line
}

var newline = []byte{'\n'}

// Keeper is a Consumer that needs the Envelope. The elements that it keeps, and those that are not
// Whole, are scanner.Watched.
type Keeper interface {
	// Keep returns 0, or the depth of the ancestor until whose end the node's elements are kept. What is
	// kept is their tags, or all of the outermost Whole element that holds them.
	Keep(*scanner.Node) int
	// KeepFirst narrows that down for one element of a kept node in a Whole element, given the Opens of
	// both. It returns how many siblings of the outer one's name can matter: none, a few, or All.
	KeepFirst(t *scanner.Tape, element, outer scanner.Cursor) int
}

// All is the result of KeepFirst that sets no limit.
const All = math.MaxInt

// siblings counts the whole elements that are kept below each open element, by their depth and kind.
type siblings []map[Kind]int

// admit counts a part, unless it comes after all the siblings of its kind that matter.
func (s *siblings) admit(part Part) bool {
	if part.Open > 0 {
		*s = (*s)[:min(len(*s), part.Open+1)]
	} else if depth := part.Kind.Depth; depth > 0 {
		for len(*s) <= depth {
			*s = append(*s, map[Kind]int{})
		}
		if part.first > 0 && (*s)[depth][part.Kind] >= part.first {
			return false
		}
		(*s)[depth][part.Kind]++
	}
	return true
}

// close ends the innermost open element, which is at this depth. It drops what was kept until then.
// If anything in the element stays, so do its tags.
func (e Envelope) close(depth int, endTag Part) Envelope {
	first := len(e) - 1
	endTag.Until = e[first].Until
	for e[first].Open != depth {
		first--
		endTag.Until = min(endTag.Until, e[first].Until)
	}
	if endTag.Until >= depth {
		return e[:first]
	}
	e[first].Open, e[first].Until = 0, endTag.Until
	kept := slices.DeleteFunc(e[first:], func(p Part) bool { return p.Until >= depth })
	for i := range kept {
		kept[i].Kind = Kind{} // they are siblings of nothing that follows
	}
	return append(e[:first+len(kept)], endTag)
}

// tracker finds what a chunk does to the envelope. That is done in parallel, before the envelope is
// known: its parts have positions in the chunk as offsets, and text that is still in the chunk's buffer.
type tracker struct {
	keeper   Keeper
	parts    Envelope
	siblings siblings

	whole    scanner.Cursor // the Open of the last element that keepWhole met
	wholeEnd int
}

// endsEarlier is the Until of an end tag whose start tag is in an earlier chunk.
const endsEarlier = -1

// watch has the scanner list the tags that can change the envelope.
func (k *tracker) watch(n *scanner.Node, role scanner.Role) scanner.Role {
	if k.keeper != nil && (!n.Whole && role&(scanner.Whole|scanner.Record) == 0 || k.keeper.Keep(n) > 0) {
		role |= scanner.Watched
	}
	return role
}

func (k *tracker) track(t *scanner.Tape) {
	k.parts, k.siblings, k.wholeEnd = k.parts[:0], k.siblings[:0], 0
	earlier := t.In.Depth
	for _, i := range t.Watched {
		for j, e := range t.Edges[t.Steps[i].Edge] {
			c := scanner.Cursor{Step: i, Event: uint32(j)}
			switch depth := e.Node.Depth; {
			case e.Kind == scanner.Open && !e.Node.Whole:
				start := t.Pos(c)
				tag := Part{Offset: int64(start), Until: depth, Open: depth, Text: t.Buf[start:t.Pos(t.Seek(c, scanner.Enter, e.Node))]}
				if until := k.keeper.Keep(e.Node); until > 0 {
					tag.Until = min(until, depth)
				}
				k.add(tag)
			case e.Kind == scanner.Close && !e.Node.Whole:
				if tag := (Part{Offset: int64(t.Pos(c)), Until: endsEarlier, Text: t.Bytes(c)}); depth > earlier {
					k.parts = k.parts.close(depth, tag)
				} else {
					k.parts, earlier = append(k.parts, tag), depth-1
				}
			case e.Kind == scanner.Open && k.keeper.Keep(e.Node) > 0:
				k.keepWhole(t, c)
			}
		}
	}
}

// keepWhole keeps the outermost Whole element around c, if it can matter.
func (k *tracker) keepWhole(t *scanner.Tape, c scanner.Cursor) {
	node := t.Event(c).Node
	until := k.keeper.Keep(node)
	for node.Parent.Whole {
		node = node.Parent
	}
	isKnown := t.Pos(c) < k.wholeEnd
	if !isKnown {
		k.whole, _ = t.Opening(t.Next(c), node)
		_, k.wholeEnd = t.Extent(k.whole)
	}
	start, first := t.Pos(k.whole), k.keeper.KeepFirst(t, c, k.whole)
	if last := len(k.parts) - 1; isKnown && last >= 0 && k.parts[last].Offset == int64(start) && k.parts[last].first > 0 {
		k.parts[last].Until, k.parts[last].first = min(k.parts[last].Until, until), max(k.parts[last].first, first)
		return
	}
	part := Part{Offset: int64(start), Until: until, Text: t.Buf[start:k.wholeEnd], Kind: Kind{node.Depth, node.URI, node.Local}, first: first}
	if first > 0 {
		k.add(part)
	}
}

func (k *tracker) add(part Part) {
	if k.siblings.admit(part) {
		k.parts = append(k.parts, part)
	}
}

// next returns the envelope after the chunk that was tracked.
func (k *tracker) next(c *Chunk) Envelope {
	if len(k.parts) == 0 {
		return c.Envelope
	}
	next, depth, done := slices.Clone(c.Envelope), c.Tape.In.Depth, 0
	var kept siblings
	for _, part := range next {
		kept.admit(part)
	}
	for _, part := range k.parts {
		if !kept.admit(part) {
			continue
		}
		start, end := int(part.Offset), int(part.Offset)+len(part.Text)
		if start < done {
			part.Text = nil // all the tags from an entity stand for its reference
		}
		done = max(done, end)
		part.Offset, part.Line = c.Locate(start)
		if part.Text = bytes.Clone(part.Text); part.Until == endsEarlier {
			next = next.close(depth, part)
			depth--
		} else {
			next = append(next, part)
		}
	}
	return next
}
