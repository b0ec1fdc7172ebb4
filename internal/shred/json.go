package shred

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bulkshred/bulkshred/scanner"
	"github.com/bulkshred/bulkshred/writer"
)

// jsonWriter renders elements as JSON. Its slices are stacks that the levels of an element share.
type jsonWriter struct {
	tape      *scanner.Tape
	keepSpace bool
	// marks, if not nil, has a bit for each event to include, and for each Open to leave to another column.
	marks []uint32

	members []member
	text    []byte
	spare   []byte
}

// member is an attribute or a child that has been rendered.
type member struct {
	name       string
	attribute  bool
	start, end int
	first      int // the start of the first member of its name
}

func (j *jsonWriter) includes(c scanner.Cursor) bool {
	return j.marks == nil || j.marks[c.Step]&(1<<c.Event) != 0
}

// element appends the element that opens at c, or nothing if no part of it is included.
// It returns the cursor of its Close.
func (j *jsonWriter) element(dst []byte, c scanner.Cursor, outermost bool) ([]byte, scanner.Cursor) {
	t := j.tape
	node, start, members, text := t.Event(c).Node, len(dst), len(j.members), len(j.text)
	parts, hasText := 0, false
	for c = t.Next(c); t.Event(c).Kind != scanner.Close; c = t.Next(c) {
		e := t.Event(c)
		m := member{start: len(dst)}
		switch {
		case e.Kind == scanner.Attr:
			if parts++; j.includes(c) {
				m.name, m.attribute, dst = e.Attr.Qualified, true, writer.AppendJSONString(dst, t.Bytes(c))
			}
		case e.Kind == scanner.Open && j.marks != nil && j.includes(c):
			parts, c = parts+1, t.Seek(c, scanner.Close, e.Node)
		case e.Kind == scanner.Open:
			parts, m.name = parts+1, e.Node.Qualified
			dst, c = j.element(dst, c, false)
		case e.Kind != scanner.Skip:
			j.text, hasText = t.AppendText(j.text, c), hasText || j.includes(c)
		}
		if m.end = len(dst); m.end > m.start {
			j.members = append(j.members, m)
		}
	}

	own, onlyText := j.text[text:], parts == 0 && (j.marks == nil || !outermost)
	if !hasText {
		own = nil
	} else if !onlyText || !j.keepSpace && !node.Preserve {
		own = scanner.Trim(own)
	}
	switch {
	case !hasText && len(j.members) == members:
	case node.Nil && parts == 1 && len(own) == 0 && !outermost: // it has only its xsi:nil
		dst = append(dst[:start], "null"...)
	case onlyText:
		dst = writer.AppendJSONString(dst, own)
	default:
		dst = j.object(dst, start, j.members[members:], own)
	}
	j.members, j.text = j.members[:members], j.text[:text]
	return dst, c
}

// object replaces the members' values, which lie in dst from start on, with their object.
func (j *jsonWriter) object(dst []byte, start int, members []member, text []byte) []byte {
	sameName := func(a, b member) bool { return a.name == b.name && a.attribute == b.attribute }
	slices.SortStableFunc(members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	for i := range members {
		if members[i].first = members[i].start; i > 0 && sameName(members[i-1], members[i]) {
			members[i].first = members[i-1].first
		}
	}
	slices.SortFunc(members, func(a, b member) int { return cmp.Or(a.first-b.first, a.start-b.start) })

	j.spare = append(j.spare[:0], dst[start:]...)
	dst = append(dst[:start], '{')
	for i, m := range members {
		opens, closes := m.first == m.start, i+1 == len(members) || members[i+1].first != m.first
		if i > 0 {
			dst = append(dst, ',')
		}
		if opens {
			if dst = append(dst, '"'); m.attribute {
				dst = append(dst, '@')
			}
			if dst = append(append(dst, m.name...), `":`...); !closes {
				dst = append(dst, '[')
			}
		}
		if dst = append(dst, j.spare[m.start-start:m.end-start]...); closes && !opens {
			dst = append(dst, ']')
		}
	}
	if len(text) > 0 {
		if len(members) > 0 {
			dst = append(dst, ',')
		}
		dst = writer.AppendJSONString(append(dst, `"#text":`...), text)
	}
	return append(dst, '}')
}
