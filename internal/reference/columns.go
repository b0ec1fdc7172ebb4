package reference

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/value"
	"github.com/bulkshred/bulkshred/writer"
)

// table is a mapping's table, with what one reader keeps for it.
type table struct {
	*mapping.Table
	index   int
	columns []column
}

type column struct {
	*mapping.Column
	fields    []column
	converter *value.Converter // nil for text
	// A value that rows take from an ancestor is worked out once for all of them.
	inherited bool
	lastFrom  int64 // the order of that ancestor
	last      Packed
}

func newColumns(specs []mapping.Column) (columns []column, err error) {
	columns = make([]column, len(specs))
	for i := range specs {
		c := &columns[i]
		c.Column = &specs[i]
		c.inherited = len(c.Path.Branches) == 1 && c.Path.Branches[0].Up > 0 && c.Columns == nil && c.Form != mapping.Rest
		if c.Columns != nil {
			c.fields, err = newColumns(c.Columns)
		} else if kind := c.Spec.Type.Kind; kind != writer.String && kind != writer.JSON {
			c.converter, err = value.NewConverter(c.Spec)
		}
		if err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// doubt says that a row looked into an element of the envelope that is still open.
type doubt struct {
	open *node
	wait bool // more may come; otherwise only a second match could, which is an error
	witness
}

// evaluation works out the rows of one unit.
type evaluation struct {
	opts     *Options
	withRest bool
	out      Packed
	doubts   []doubt

	row      *node
	position int64
	found    []match // a stack, since structs nest
	text     []byte
	vector   writer.Vector
}

func (e *evaluation) reset(withRest bool) {
	e.withRest, e.out, e.doubts = withRest, e.out[:0], e.doubts[:0]
}

// evaluate returns a row's values, which last until the next reset.
func (e *evaluation) evaluate(row *node, p position) (Packed, error) {
	start, first := len(e.out), len(e.doubts)
	e.row, e.position, e.found = row, p.n, e.found[:0]
	err := e.columns(p.table.columns, row)
	for i := first; i < len(e.doubts); i++ {
		w := &e.doubts[i].witness
		w.element, w.position, w.withRest, w.values = row, p, e.withRest, e.out[start:]
	}
	if err != nil {
		return nil, fmt.Errorf("table %s, row at byte %d: %w", p.table.Name, row.offset, err)
	}
	return e.out[start:], nil
}

func (e *evaluation) columns(columns []column, current *node) (err error) {
	for i := range columns {
		switch c := &columns[i]; {
		case c.Meta != mapping.NoMeta:
			err = e.meta(c)
		case c.inherited:
			err = e.inherited(c, current)
		default:
			err = e.column(c, current)
		}
		if err != nil {
			return fmt.Errorf("column %s: %w", columns[i].Name, err)
		}
	}
	return nil
}

func (e *evaluation) inherited(c *column, current *node) error {
	from, _ := origin(&c.Path.Branches[0], e.row, current)
	if from == nil || from.isDocument() || !from.closed {
		return e.column(c, current)
	}
	if from.order == c.lastFrom {
		e.out = append(e.out, c.last...)
		return nil
	}
	start := len(e.out)
	err := e.column(c, current)
	if err == nil {
		c.lastFrom, c.last = from.order, append(c.last[:0], e.out[start:]...)
	}
	return err
}

func (e *evaluation) column(c *column, current *node) error {
	found := e.find(c, current)
	switch {
	case c.List:
		start := len(e.out)
		e.out = e.out.Begin(Group)
		for _, m := range found {
			if err := e.item(c, m); err != nil {
				return err
			}
		}
		e.out.End(start)
		return nil
	case len(found) == 0:
		return e.absent(c)
	case len(found) == 1:
		return e.item(c, found[0])
	}
	return fmt.Errorf("the path matches %d times", len(found))
}

func (e *evaluation) meta(c *column) error {
	var n int64
	switch c.Meta {
	case mapping.File:
		e.out = e.out.Append(Text, append(e.text[:0], e.opts.File...))
		return nil
	case mapping.Offset:
		n = e.row.offset
	case mapping.Position:
		n = e.position
	case mapping.ID:
		n = e.opts.IDBase + e.row.offset
	default:
		above := e.row.parent
		for above != nil && !above.isRow() {
			above = above.parent
		}
		if above == nil {
			return e.null(c)
		}
		n = e.opts.IDBase + above.offset
	}
	e.out = Packed(strconv.AppendInt(e.out.Begin(Text), n, 10)).End(len(e.out))
	return nil
}

func (e *evaluation) find(c *column, current *node) []match {
	start, first := len(e.found), len(e.doubts)
	for i := range c.Path.Branches {
		b := &c.Path.Branches[i]
		from, steps := origin(b, e.row, current)
		if from == nil {
			continue
		}
		e.found = descend(e.found, from, steps, b.Attr)
		if !from.closed && (len(steps) > 0 || b.Attr == nil && c.Columns == nil) {
			if from.isDocument() {
				from = from.content[0].element
			}
			e.doubts = append(e.doubts, doubt{open: from, witness: witness{look: look{b, len(steps)}}})
		}
	}
	found := e.found[start:]
	if len(found) > 1 {
		found = inDocumentOrder(found)
	}
	for i := first; i < len(e.doubts); i++ {
		e.doubts[i].wait = c.List || len(found) == 0 || found[0].attribute == noAttribute && !found[0].element.closed
	}
	return found
}

// item gives the value of one match.
func (e *evaluation) item(c *column, m match) error {
	n, start, kind := m.element, len(e.out), Text
	switch {
	case m.attribute != noAttribute:
		e.text = append(e.text[:0], n.attributes[m.attribute].value...)
	case c.Form == mapping.Rest:
		if e.out = e.out.Begin(whole); e.withRest && n.record != nil {
			e.out = append(e.out, jsonText(n.jsonValue())...).End(start)
		}
		return nil
	case n.isNil():
		return e.absent(c)
	case c.Columns != nil:
		e.out = e.out.Begin(Group)
		err := e.columns(c.fields, n)
		e.out.End(start)
		return err
	case c.Form == mapping.XML:
		e.text, kind = n.appendXML(e.text[:0], nil), form
	case c.Form == mapping.JSON:
		e.text, kind = append(e.text[:0], jsonText(n.jsonValue())...), form
	default:
		e.text = n.appendText(e.text[:0])
	}
	text := e.text
	if c.converter != nil || m.attribute == noAttribute && !n.preserve && !c.KeepSpace {
		text = trim(text)
	}
	if c.converter != nil && len(text) == 0 || slices.ContainsFunc(c.NullIf, func(null string) bool { return null == string(text) }) {
		return e.absent(c)
	}
	return e.leaf(c, kind, text)
}

func (e *evaluation) absent(c *column) error {
	if c.Default == nil {
		return e.null(c)
	}
	text := append(e.text[:0], *c.Default...)
	if c.converter != nil {
		if text = trim(text); len(text) == 0 {
			return e.null(c)
		}
	}
	return e.leaf(c, Text, text)
}

func (e *evaluation) null(c *column) error {
	if c.Required {
		return errors.New("a required value is null")
	}
	e.out = e.out.Begin(Null)
	return nil
}

// leaf adds text as it is, or converted to the column's type and spelled again.
func (e *evaluation) leaf(c *column, kind Kind, text []byte) error {
	if c.converter == nil {
		e.out = e.out.Append(kind, text)
		return nil
	}
	v := &e.vector
	v.Int32, v.Int64, v.Int128, v.Float32, v.Float64 = v.Int32[:0], v.Int64[:0], v.Int128[:0], v.Float32[:0], v.Float64[:0]
	v.Spans, v.Bytes = v.Spans[:0], v.Bytes[:0]
	if err := c.converter.AppendOne(v, text); err != nil {
		return fmt.Errorf("%.80q: %w", text, err)
	}
	e.out = Packed(writer.AppendText(e.out.Begin(Text), c.Spec.Type, v, 0)).End(len(e.out))
	return nil
}
