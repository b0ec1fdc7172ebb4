package scanner

import (
	"bytes"
	"errors"
	"unicode/utf8"
)

// text scans from the current position to the next tag, and gives an event of the kind Enter or Text.
func (s *Scanner) text(kind Kind) error {
	if s.node.Parent == nil {
		return s.outside()
	}
	for {
		start, decoded := s.pos, len(s.tape.Buf)
		s.token = start
		value, end, err := s.characterData(start)
		if err != nil {
			if kind == Enter {
				s.emit(Enter, s.node, nil, start, s.in.span(start, start))
			}
			return err
		}
		s.pos = end
		if s.in.text[end] == '&' {
			s.emit(kind, s.node, nil, start, value)
			if err := s.includeEntity(); err != nil {
				return err
			}
			kind = Text
			continue
		}

		isLeaf := kind == Enter && s.in.text[end+1] == '/'
		if !isLeaf && s.joinsTrail(start) {
			s.tape.Buf = s.tape.Buf[:decoded]
			if kind == Enter || end > start {
				s.emit(kind, s.node, nil, start, s.in.span(start, end))
			}
			return nil
		}
		s.emit(kind, s.node, nil, start, value)
		if s.trail.from != nil {
			s.learn(start, s.node.contentState())
		}
		s.resumeTrail()
		return nil
	}
}

// atTag reports whether a start or end tag begins at pos, as far as two bytes tell.
func (in *input) atTag(pos int) bool {
	next := in.text[pos+1]
	return in.text[pos] == '<' && next != '!' && next != '?' && pos+1 < in.end
}

// decoder builds a value. It copies nothing until the value differs from the input.
type decoder struct {
	buf   []byte
	mark  int // where the value begins in buf, once it is copied
	plain int // the input from here on is still to be copied
}

// replace drops the input from pos to next. The caller appends to buf what stands for it.
func (d *decoder) replace(in *input, pos, next int) {
	d.buf = append(d.buf, in.text[d.plain:pos]...)
	d.plain = next
}

func (s *Scanner) finish(d *decoder, end int) span {
	if len(d.buf) == d.mark {
		return s.in.span(d.plain, end)
	}
	s.tape.Buf = append(d.buf, s.in.text[d.plain:end]...)
	return span{uint32(d.mark), uint32(len(s.tape.Buf))}
}

// characterData reads text, CDATA, comments and processing instructions up to a tag, or up to a
// reference to an entity that holds markup.
func (s *Scanner) characterData(pos int) (value span, end int, err error) {
	in := &s.in
	d := decoder{buf: s.tape.Buf, mark: len(s.tape.Buf), plain: pos}
	for start := pos; err == nil; {
		switch pos = nextStop(in.stops, pos); in.text[pos] {
		case '<':
			if in.atTag(pos) {
				return s.finish(&d, pos), pos, nil
			}
			pos, err = s.section(&d, pos)
		case '&':
			var next int
			if next, err = s.reference(&d, pos, 0); err != nil && errors.Is(err, errMarkup) {
				return s.finish(&d, pos), pos, nil
			}
			pos = next
		case '>':
			if pos-start >= 2 && in.has(pos-2, "]]") {
				err = in.fail(pos-2, `text cannot hold "]]>"; write it as ]]&gt;`)
			}
			pos++
		case '\r':
			pos = s.lineEnd(&d, pos, '\n')
		default:
			if pos == in.end && (s.source.Follows != Anything || in.parent != nil) {
				return s.finish(&d, pos), pos, nil
			}
			pos, err = in.char(pos)
		}
	}
	return span{}, 0, err
}

// lineEnd replaces the line end at pos. An entity's line ends were normalised when it was declared.
func (s *Scanner) lineEnd(d *decoder, pos int, with byte) int {
	next := pos + 1
	if s.in.parent != nil && with == '\n' {
		return next
	}
	if s.in.parent == nil && s.in.has(pos, "\r\n") {
		next++
	}
	d.replace(&s.in, pos, next)
	d.buf = append(d.buf, with)
	return next
}

// section reads the comment, processing instruction or CDATA section at pos.
func (s *Scanner) section(d *decoder, pos int) (end int, err error) {
	const cdata = "<![CDATA["
	in := &s.in
	var content []byte
	switch {
	case in.has(pos, "<!--"):
		end, err = in.comment(pos)
	case in.has(pos, "<?"):
		end, err = in.instruction(pos)
	case in.has(pos, cdata):
		if end, err = in.index(pos+len(cdata), "]]>", pos); err != nil {
			return 0, err
		}
		content = in.text[pos+len(cdata) : end]
		for p := nextStop(in.stops, pos); p < end && err == nil; p = nextStop(in.stops, p) {
			p, err = in.char(p)
		}
		end += len("]]>")
	default:
		err = in.fail(pos+1, `"<" begins no tag, comment or CDATA section; write it as &lt;`)
	}
	if err != nil {
		return 0, err
	}
	d.replace(in, pos, end)
	if in.parent != nil {
		d.buf = append(d.buf, content...)
	} else {
		d.buf = AppendLines(d.buf, content)
	}
	return end, nil
}

// AppendLines appends text with each line end as one line feed.
func AppendLines(dst, text []byte) []byte {
	for {
		end := bytes.IndexByte(text, '\r')
		if end < 0 {
			return append(dst, text...)
		}
		if dst, text = append(dst, text[:end]...), text[end+1:]; len(text) == 0 || text[0] != '\n' {
			dst = append(dst, '\n')
		}
	}
}

// attributeValue reads and normalises a value up to its closing quote.
func (s *Scanner) attributeValue(pos int, quote byte) (value span, end int, err error) {
	in := &s.in
	stops := in.stops[in.attrStops:]
	d := decoder{buf: s.tape.Buf, mark: len(s.tape.Buf), plain: pos}
	for err == nil {
		switch pos = nextStop(stops, pos); in.text[pos] {
		case quote:
			return s.finish(&d, pos), pos, nil
		case '&':
			pos, err = s.reference(&d, pos, quote)
		case '\t', '\n', '\r':
			pos = s.lineEnd(&d, pos, ' ')
		case '<':
			err = in.fail(pos, `an attribute value cannot hold "<"; write it as &lt;, or add the missing quote`)
		default:
			pos, err = in.char(pos)
		}
	}
	return span{}, 0, err
}

// reference replaces the reference at pos, and perhaps some that follow it. The quote is 0 outside attributes.
func (s *Scanner) reference(d *decoder, pos int, quote byte) (end int, err error) {
	in := &s.in
	if end := d.commonReferences(in, pos, quote); end > pos {
		return end, nil
	}
	r, name, end, err := in.reference(pos)
	if err != nil {
		return 0, err
	}
	before := *d
	d.replace(in, pos, end)
	if name == nil {
		d.buf = utf8.AppendRune(d.buf, r)
	} else if d.buf, err = s.expander.entity(d.buf, s.node.DTD, name, quote != 0); err != nil {
		*d = before
		return 0, at(pos, err)
	}
	return end, nil
}

// at moves a fault in an entity's replacement to the reference.
func at(pos int, err error) error {
	if fault := asError(err); fault != nil {
		fault.Pos = pos
	}
	return err
}

func asError(err error) *Error {
	fault, _ := errors.AsType[*Error](err)
	return fault
}
