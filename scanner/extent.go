package scanner

import (
	"bytes"
	"cmp"
)

const (
	// maxNamesakes is how many elements of a malformed record's own name may follow the fault before
	// they are taken for records, and the malformed one for unclosed.
	maxNamesakes = 256
	// maxStrangers is how many tags of other names may follow a wrong end tag, directly in a record,
	// before it is taken for the record's own.
	maxStrangers = 4096

	noEndTag = "this element has no end tag; add it"
)

// unclosed holds the elements ahead that a search found to lack an end tag. Without it, each of them
// would be found out only after reading as far again.
type unclosed struct {
	starts map[int]bool
	// Those before until have no other fault that would stop the scanner soon.
	until int
	// searching is set if the text ended in a search, which any namesake may bring to an end.
	searching bool
}

// isUnclosed reports whether the start tag just read is that of a record which is known to be unclosed.
func (s *Scanner) isUnclosed() bool {
	return s.token < s.unclosed.until && s.in.base == 0 && s.node.Record == s.node && s.unclosed.starts[s.token]
}

// search looks for the end of a malformed element, minding only the names of tags.
type search struct {
	*Scanner
	fault    *Error
	element  *Node
	start    int
	wrongEnd int // the end of the tag at fault, if it may be the element's own end tag

	open          []int // the element, and its namesakes within
	firstNamesake int
	firstPeer     int // where records of other kinds begin
	depth         int // in the last of those
	namesakes     int // after the fault
	strangers     int // tags after wrongEnd and before any namesake
	parents       int // open elements of the parent's name
	halfway       int // elements that open after this have been searched too little to judge them
}

// elementEnd returns the end of the malformed element at start.
func (s *Scanner) elementEnd(start int, element, parent *Node, fault *Error) (int, error) {
	in, limit := &s.in, s.options.Limits.RecordSize
	name := in.text[start+1 : in.name(start+1)]
	f := search{Scanner: s, fault: fault, element: element, start: start, halfway: start + limit/2}
	if s.node == s.node.Record && !fault.oversize && in.has(s.token, "</") {
		if end := in.skipSpace(in.name(s.token + 2)); in.text[end] == '>' {
			f.wrongEnd = end + 1
		}
	}
	// The text's first record, if Endless, is known to have no end tag. That says nothing of the others.
	endless := s.source.Endless && start == 0
	pos, inStartTag := start, s.token == start
	for pos < in.end && !in.atDeclaration(pos) {
		if pos-start > limit || f.namesakes > maxNamesakes || f.strangers > maxStrangers {
			return f.giveUp(pos, f.halfway)
		}
		isEnd, nameStart := in.text[pos+1] == '/', pos+1
		if isEnd {
			nameStart++
		}
		nameEnd := in.name(nameStart)
		if endless && !isEnd && pos > start && nameEnd < in.end && bytes.Equal(in.text[nameStart:nameEnd], name) {
			f.firstNamesake = pos
			return f.giveUp(pos, 0)
		}
		next, err := in.nextTag(nameEnd)
		if err != nil && in.end-start <= limit {
			s.unclosed.searching = true
			return 0, err
		} else if err != nil {
			next = in.end
		}

		switch tag := in.text[nameStart:nameEnd]; {
		case bytes.Equal(tag, name) && isEnd:
			if f.open = f.open[:len(f.open)-1]; len(f.open) == 0 {
				return in.tagEnd(nameEnd, next), nil
			}
		case bytes.Equal(tag, name):
			if f.meet(pos) {
				return f.giveUp(pos, 0)
			}
			if !in.isEmptyTag(nameEnd, in.end, false) {
				f.open = append(f.open, pos)
			} else if pos == start {
				return in.tagEnd(nameEnd, next), nil
			}
		case isEnd && f.endsMisspelt(pos, tag):
			if record, err := s.child(tag); err == nil {
				fault.Node = record
			}
			return in.tagEnd(nameEnd, next), nil
		case parent.Parent == nil || string(tag) != parent.Qualified:
			f.pass(pos, tag, isEnd)
		case isEnd:
			if f.parents--; f.parents < 0 {
				return f.giveUp(pos, pos)
			}
		case !in.isEmptyTag(nameEnd, in.end, false):
			f.parents++
		}
		if inStartTag && bytes.IndexByte(in.text[pos:next], '>') >= 0 {
			if inStartTag = false; in.isBrokenEmptyTag(start, next) {
				return in.trimEnd(next), nil
			}
		}
		pos = next
	}
	if pos == in.end && in.partial {
		return f.giveUp(pos, f.halfway)
	}
	return f.giveUp(pos, pos)
}

// meet notes a start tag of the element's name, and reports whether the element is known to end there.
func (f *search) meet(pos int) bool {
	if pos > f.fault.Pos && !f.fault.oversize {
		if f.namesakes++; f.namesakes == maxNamesakes/2 {
			f.halfway = min(f.halfway, pos)
		}
	}
	if pos == f.start || f.firstNamesake > 0 {
		return false
	}
	f.firstNamesake = pos
	// If the scanner got further than this, searching on finds the others that it passed.
	return f.unclosed.starts[f.start] && f.fault.Pos <= pos && !f.fault.oversize
}

// endsMisspelt reports whether an end tag shows that the fault is in the name of a record's start tag.
func (f *search) endsMisspelt(pos int, name []byte) bool {
	return f.depth == 0 && f.firstNamesake == 0 && pos-f.start <= maxMisspelt && f.element.mayBeMisspelt() && f.element.hasPeer(name)
}

// pass notes a tag of another name. A peer is taken for the next record only while nothing but whole
// peers follows it, as it could also be a child.
func (f *search) pass(pos int, name []byte, isEnd bool) {
	if f.firstNamesake > 0 {
		return
	}
	if f.wrongEnd > 0 && pos >= f.wrongEnd {
		f.strangers++
	}
	if f.depth == 0 {
		if isEnd || !f.element.hasPeer(name) {
			f.firstPeer = 0
			return
		}
		f.firstPeer = cmp.Or(f.firstPeer, pos)
	}
	if isEnd {
		f.depth--
	} else if !f.in.isEmptyTag(pos+1, f.in.end, false) {
		f.depth++
	}
}

// giveUp ends an element for which no end tag was found before pos: where the next record begins.
// Namesakes that are still open, and began before sure, are taken to be unclosed too.
func (f *search) giveUp(pos, sure int) (int, error) {
	end, fault := pos, f.fault
	if f.firstNamesake > 0 {
		end = f.firstNamesake
		f.remember(sure)
	}
	if f.firstPeer > 0 {
		if end = min(end, f.firstPeer); pos-f.start > f.options.Limits.RecordSize {
			fault.Presumed = fault.Message
		}
	}
	switch {
	case f.wrongEnd > 0 && f.wrongEnd <= end:
		return f.wrongEnd, nil
	case end-f.start > f.options.Limits.RecordSize:
		return 0, fault
	case (f.firstNamesake > 0 || f.firstPeer > 0) && (fault.Pos >= end || fault.oversize):
		if fault.oversize {
			fault.Presumed = fault.Message
		}
		if fault.Pos, fault.Message, fault.Opened = f.start, noEndTag, 0; f.node.Record != nil {
			fault.Node = f.node.Record
		}
	}
	return f.in.trimEnd(end), nil
}

func (f *search) remember(sure int) {
	u := &f.unclosed
	for _, start := range f.open[1:] {
		if start >= sure {
			return
		}
		if u.starts == nil {
			u.starts = map[int]bool{}
		}
		if u.starts[start] = true; start < f.fault.Pos || f.fault.oversize {
			u.until = max(u.until, start)
		}
	}
}

// isEmptyTag reports whether the start tag at pos ends with "/>" before end. If lenient, values may hold "<".
func (in *input) isEmptyTag(pos, end int, lenient bool) bool {
	for quote := byte(0); pos < end; pos++ {
		switch c := in.text[pos]; {
		case c == '<' && (quote == 0 || !lenient):
			return false
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && c == '>':
			return in.text[pos-1] == '/'
		}
	}
	return false
}

// isBrokenEmptyTag reports whether the text from start to end is one tag that ends with "/>", and
// has either a stray quote or a "<" in a value.
func (in *input) isBrokenEmptyTag(start, end int) bool {
	text := in.text[start+1 : in.trimEnd(end)]
	return bytes.HasSuffix(text, []byte("/>")) && (bytes.IndexByte(text, '<') < 0 || in.isEmptyTag(start+1, end, true))
}

// tagEnd returns the end of the tag whose name ends at pos, given where the next one begins.
func (in *input) tagEnd(pos, next int) int {
	if in.text[in.skipSpace(pos)] == '>' {
		return in.skipSpace(pos) + 1
	}
	if i := bytes.LastIndex(in.text[pos:next], []byte("/>")); i >= 0 {
		return pos + i + len("/>")
	}
	return in.trimEnd(next)
}

func (in *input) trimEnd(end int) int {
	for IsSpace(in.text[end-1]) {
		end--
	}
	return end
}
