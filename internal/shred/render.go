package shred

import (
	"bytes"

	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/scanner"
	"github.com/bulkshred/bulkshred/writer"
)

// render makes the text of a value that is not simply a span of the buffer.
func (w *worker) render(c *column, at scanner.Cursor) (span writer.Span, present, trim bool) {
	t := w.tape
	e := t.Event(at)
	buf := t.Buf
	switch {
	case e.Kind == scanner.Attr && c.Form == mapping.Text:
		span.Start, span.End = t.Span(at)
		return span, true, c.converter != nil
	case e.Kind == scanner.Attr:
		buf = writer.AppendJSONString(buf, t.Bytes(at))
	case e.Node.Nil && c.Form != mapping.Rest:
		return span, false, false
	case c.Form == mapping.Text:
		buf, trim = t.AppendContent(buf, at), c.converter != nil || c.trim && !e.Node.Preserve
	case c.Form == mapping.XML && e.Node.DTD != nil:
		buf = w.rewriteXML(w.appendName(buf, e.Node), at)
	case c.Form == mapping.XML:
		start, end := t.Extent(at)
		if len(w.inherited(e.Node)) == 0 && bytes.IndexByte(buf[start:end], '\r') < 0 {
			return writer.Span{Start: uint32(start), End: uint32(end)}, true, false
		}
		buf = scanner.AppendLines(w.appendName(buf, e.Node), buf[start+len("<")+len(e.Node.Qualified):end])
	default:
		j := &w.json
		j.tape, j.marks, j.keepSpace = t, nil, c.KeepSpace
		if c.Form == mapping.Rest {
			j.marks = w.marks
		}
		if buf, _ = j.element(buf, at, true); len(buf) == len(t.Buf) {
			return span, false, false
		}
	}
	if span = w.keepText(buf); c.converter != nil {
		w.rendered = append(w.rendered, origin{span.Start, at})
	}
	return span, true, trim
}

// appendName begins an element's start tag, with the declarations that it needs to stand alone.
func (w *worker) appendName(dst []byte, element *scanner.Node) []byte {
	return append(append(append(dst, '<'), element.Qualified...), w.inherited(element)...)
}

// rewriteXML appends the rest of an element from its events, because what a DTD adds is not in the text.
func (w *worker) rewriteXML(dst []byte, open scanner.Cursor) []byte {
	t := w.tape
	element := t.Event(open).Node
	for c := open; ; c = t.Next(c) {
		switch e := t.Event(c); e.Kind {
		case scanner.Open:
			if c != open {
				dst = append(append(dst, '<'), e.Node.Qualified...)
			}
			for _, b := range e.Node.Bindings {
				dst = b.AppendXML(dst)
			}
		case scanner.Attr:
			dst = scanner.AppendAttribute(dst, e.Attr.Qualified, t.Bytes(c))
		case scanner.Enter, scanner.Text:
			if e.Kind == scanner.Enter {
				dst = append(dst, '>')
			}
			w.scratch = t.AppendText(w.scratch[:0], c)
			dst = scanner.AppendEscaped(dst, w.scratch, "<>&\r")
		case scanner.Close:
			if dst = append(append(append(dst, "</"...), e.Node.Qualified...), '>'); e.Node == element {
				return dst
			}
		}
	}
}

func (w *worker) inherited(element *scanner.Node) []byte {
	n := element.Data.(*node)
	if n.inherited == nil {
		n.inherited = []byte{}
		for _, b := range element.Inherited() {
			n.inherited = b.AppendXML(n.inherited)
		}
	}
	return n.inherited
}
