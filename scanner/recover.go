package scanner

import (
	"bytes"
	"errors"
	"slices"
	"unicode/utf8"
)

// maxMisspelt is the size up to which a record whose start tag is misspelt can be skipped.
const maxMisspelt = 1 << 20

// recover passes over the input that a fault spoils, or returns the error that ends the scan.
// Where it picks up depends on the input alone: if the text ends too soon to tell, it asks for more.
func (s *Scanner) recover(err error) error {
	in, fault := &s.in, asError(err)
	if fault.Node == nil {
		fault.Node = s.node
	}
	s.trail = trail{}
	switch {
	case !s.options.Recover || fault.fatal:
		return fault
	case s.node.Record != nil:
		return s.skipRecord(fault)
	case s.node.Whole:
		return fault
	case in.has(s.token, "</"):
		return s.skipEndTag(fault)
	case in.atTag(s.token) && in.name(s.token+1) > s.token+1:
		return s.skipStartTag(fault)
	case s.node.Parent == nil && fault.Pos > s.token && in.endsDocument(fault.Pos):
		s.skip(s.node, s.token, in.trimEnd(fault.Pos), fault)
		return nil
	case in.atTag(s.token), s.node.Parent == nil && in.atDeclaration(s.token):
		return s.skipText(fault, s.token+1)
	}
	return s.skipText(fault, s.token)
}

func (s *Scanner) skipRecord(fault *Error) error {
	t, record := &s.tape, s.node.Record
	open, _ := t.Opening(t.End(), record)
	start := t.Pos(open)
	if s.in.text[start] != '<' {
		return fault // it came from an entity
	}
	end, err := s.elementEnd(start, record, record.Parent, fault)
	if err != nil {
		return err
	}
	t.truncate(open)
	s.node = record.Parent
	s.skip(record, start, end, fault)
	return nil
}

// skipEndTag skips an end tag outside the records.
func (s *Scanner) skipEndTag(fault *Error) error {
	in := &s.in
	name := in.text[s.token+2 : in.name(s.token+2)]
	switch element := s.node.enclosing(name); {
	case element == nil && s.node.mayBeMisspelt() && s.node.hasPeer(name):
		return s.skipMisspelt(fault, name)
	case element == nil || in.endsDocument(fault.Pos):
		fault.Stray = string(name)
		return s.skipText(fault, s.token+1)
	case element.isIgnored() && s.node.isIgnored():
		// No value comes from here, so the tag can end whatever is open in its element.
		err := s.skipText(fault, s.token+1)
		if err == nil {
			s.closeTo(element.Depth - 1)
		}
		return err
	}
	return fault // elements above records cannot be guessed at
}

// skipMisspelt skips the open element as a record, which its end tag says that it is.
func (s *Scanner) skipMisspelt(fault *Error, name []byte) error {
	t, in, nameEnd := &s.tape, &s.in, s.token+len("</")+len(name)
	open, found := t.Opening(t.End(), s.node)
	if !found || s.token-t.Pos(open) > maxMisspelt || in.text[t.Pos(open)] != '<' {
		return fault
	}
	next, err := in.nextTag(nameEnd)
	if err != nil {
		return err
	}
	start := t.Pos(open)
	s.node = s.node.Parent
	record, err := s.child(name)
	if err != nil {
		s.node = fault.Node
		return fault
	}
	t.truncate(open)
	s.skip(record, start, in.tagEnd(nameEnd, next), fault)
	return nil
}

// skipStartTag skips the element whose start tag is at fault, unless rows depend on it.
func (s *Scanner) skipStartTag(fault *Error) error {
	node, err := s.child(s.nodeKey(s.in.text[s.token+1 : s.in.name(s.token+1)]))
	if err != nil {
		// A name that cannot be resolved has the peers of any unknown name.
		if node, err = s.child([]byte("_")); err != nil {
			node = s.node
		}
	} else if fault.Node = node; node.Record == nil && !node.isIgnored() && !s.in.endsDocument(fault.Pos) {
		return fault
	}
	end, err := s.elementEnd(s.token, node, s.node, fault)
	if err == nil {
		s.skip(fault.Node, s.token, end, fault)
	}
	return err
}

// skipText skips from the current token to the first tag from pos on.
func (s *Scanner) skipText(fault *Error, pos int) error {
	end, err := s.in.nextTag(pos)
	if err != nil {
		return err
	}
	s.skip(s.node, s.in.skipSpace(s.token), end, fault)
	return nil
}

// skip gives a Skip event, and closes all elements if their document ends there.
func (s *Scanner) skip(node *Node, start, end int, fault *Error) {
	in := &s.in
	fault.skipped = start
	s.tape.Faults = append(s.tape.Faults, fault)
	s.emit(Skip, node, nil, start, in.span(start, end))
	s.pos, s.source.Endless = end, false
	if in.endsDocument(end) {
		s.closeTo(0)
	}
}

// closeTo ends the open elements below a depth, without tags.
func (s *Scanner) closeTo(depth int) {
	for ; s.node.Depth > depth && !s.node.Whole; s.node = s.node.Parent {
		s.emit(Close, s.node, nil, s.pos, s.in.span(s.pos, s.pos))
	}
}

// endsDocument reports whether only blanks stand between pos and the end of the input, or a declaration.
func (in *input) endsDocument(pos int) bool {
	pos = in.skipSpace(pos)
	return pos == in.end && !in.partial || in.atDeclaration(pos)
}

// Section is markup in which there are no tags.
type Section struct{ Opener, Closer string }

// Sections are comments, CDATA sections and processing instructions.
var Sections = [...]Section{{"<!--", "-->"}, {"<![CDATA[", "]]>"}, {"<?", "?>"}}

// MayBeInName reports whether a byte can be part of a name.
func MayBeInName(c byte) bool { return asciiNameChars[c] || c >= utf8.RuneSelf }

// nextTag returns where the next tag or XML declaration begins, or the end of the input.
func (in *input) nextTag(pos int) (int, error) {
	for {
		i := bytes.IndexByte(in.text[pos:in.end], '<')
		if in.partial && (i < 0 || pos+i+lookahead > in.end) {
			return 0, errMore
		} else if i < 0 {
			return in.end, nil
		}
		pos += i
		if in.atDeclaration(pos) || in.text[pos+1] == '/' || in.name(pos+1) > pos+1 {
			return pos, nil
		}
		section := Section{"<", "<"}
		if i := slices.IndexFunc(Sections[:], func(s Section) bool { return in.has(pos, s.Opener) }); i >= 0 {
			section = Sections[i]
		}
		end, err := in.index(pos+len(section.Opener), section.Closer, pos)
		if errors.Is(err, errMore) {
			return 0, err
		} else if err != nil {
			return in.end, nil
		}
		pos = end
	}
}
