package writer

import (
	"bytes"
	"math"
	"slices"
	"sync"
)

// csvLayout says how a schema's rows become text.
type csvLayout struct {
	leaves []Leaf
	fields []csvField
	guard  bool
}

// csvField is a Field with its place among the leaves and levels.
type csvField struct {
	*Field
	jsonName    []byte // quoted, with a colon
	first, last int    // its leaves, inclusive
	parentDef   byte
	def, rep    byte // of a value, or of an item if it is a list
	children    []csvField
}

func newCSVLayout(schema Schema, guard bool) *csvLayout {
	next := 0
	var place func(fields []Field, def, rep byte) []csvField
	place = func(fields []Field, def, rep byte) []csvField {
		placed := make([]csvField, len(fields))
		for i := range fields {
			f := csvField{Field: &fields[i], first: next, parentDef: def}
			f.jsonName = append(AppendJSONString(nil, []byte(f.Name)), ':')
			f.def, f.rep = f.levels(def, rep)
			if f.children = place(f.Fields, f.def, f.rep); len(f.Fields) == 0 {
				next++
			}
			f.last = next - 1
			placed[i] = f
		}
		return placed
	}
	return &csvLayout{leaves: schema.Leaves(), fields: place(schema, 0, 0), guard: guard}
}

func (l *csvLayout) header() []byte {
	var text []byte
	for _, f := range l.fields {
		text = append(appendCell(text, []byte(f.Name), l.guard), ',')
	}
	return endLine(text)
}

// endLine replaces the comma after the last cell.
func endLine(text []byte) []byte { return append(text[:len(text)-1], '\r', '\n') }

var needsQuotes = [256]bool{',': true, '"': true, '\r': true, '\n': true, ';': true, '\t': true}

// isFormula reports whether text gets an apostrophe. Text that starts with one
// gets another, so a reader undoes the guard by dropping any leading apostrophe.
func isFormula(text []byte) bool {
	switch text[0] {
	case '=', '+', '-', '@', '\t', '\r', '\n', '\'':
		return true
	case ' ': // spreadsheets can be told to trim it
		trimmed := bytes.TrimLeft(text, " ")
		return len(trimmed) > 0 && isFormula(trimmed)
	case 0xef: // the full-width forms, which East Asian editions accept
		return len(text) >= 3 && slices.Contains([]string{"＝", "＋", "－", "＠"}, string(text[:3]))
	}
	return false
}

// appendCell writes text. Empty text is quoted, to tell it from null.
// Semicolons and tabs are too, since some spreadsheets split on them.
func appendCell(dst, text []byte, guard bool) []byte {
	guard = guard && len(text) > 0 && isFormula(text)
	quote := len(text) == 0
	for _, b := range text {
		if needsQuotes[b] {
			quote = true
			break
		}
	}
	if quote {
		dst = append(dst, '"')
	}
	if guard {
		dst = append(dst, '\'')
	}
	if !quote {
		return append(dst, text...)
	}
	for {
		at := bytes.IndexByte(text, '"')
		if at < 0 {
			return append(append(dst, text...), '"')
		}
		dst, text = append(append(dst, text[:at+1]...), '"'), text[at+1:]
	}
}

// renderer writes a batch's cells column by column, each stored value once, and then joins them by row.
type renderer struct {
	batch   *Batch
	cursors []cursor // by leaf
	totals  []totals // by leaf
	text    []byte   // the cells, each with the comma or line end after it
	stored  []cell   // of one column's stored values
	cells   []cell   // row by row
	scratch []byte
}

type cursor struct{ entry, present int }

type cell struct{ start, end int }

var renderers = sync.Pool{New: func() any { return new(renderer) }}

// render returns b's lines in a pooled buffer, and sets r.totals.
func (r *renderer) render(l *csvLayout, b *Batch) []byte {
	r.batch, r.text = b, append(r.text[:0], ",\r\n"...)
	r.cursors, _ = extend(r.cursors[:0], len(l.leaves))
	clear(r.cursors)
	r.totals, _ = extend(r.totals[:0], len(l.leaves))
	for i, leaf := range l.leaves {
		r.totals[i].setVector(leaf.Type, &b.Columns[i])
	}
	r.cells, _ = extend(r.cells[:0], b.Rows*len(l.fields))
	size := 0
	for i := range l.fields {
		null := cell{0, 1}
		if i == len(l.fields)-1 {
			null = cell{1, 3}
		}
		if f := &l.fields[i]; f.List || len(f.children) > 0 {
			size += r.renderNested(f, r.cells[i:], len(l.fields), null)
		} else {
			r.renderStored(f.Type, &b.Columns[f.first], l.guard, r.text[null.start:null.end])
			size += r.placeStored(&b.Columns[f.first], f.def, r.cells[i:], len(l.fields), null)
		}
	}
	r.text = slices.Grow(r.text, spanSlack)
	lines := joinCells(newBuffer(size+spanSlack), r.cells, r.text)
	if r.batch = nil; cap(r.text) > 1<<maxPooledLog {
		r.text, r.scratch = nil, nil
	}
	return lines
}

func (r *renderer) renderStored(t Type, v *Vector, guard bool, after []byte) {
	text, s := r.text, t.storage()
	r.stored, _ = extend(r.stored[:0], v.count(s))
	for i := range r.stored {
		start := len(text)
		switch t.Kind {
		case String, JSON:
			text = appendCell(text, v.Bytes[v.Spans[i].Start:v.Spans[i].End], guard)
		case Binary: // base64 can start with a plus
			r.scratch = AppendText(r.scratch[:0], t, v, i)
			text = appendCell(text, r.scratch, guard)
		default:
			text = AppendText(text, t, v, i)
		}
		if text = append(text, after[0]); len(after) > 1 {
			text = append(text, after[1])
		}
		r.stored[i] = cell{start, len(text)}
	}
	r.text = text
}

// placeStored sets every stride-th cell, and returns their size.
func (r *renderer) placeStored(v *Vector, maxDef byte, cells []cell, stride int, null cell) (size int) {
	present, def, index, stored := 0, v.Def, v.Index, r.stored
	if len(def) == 0 && len(index) > 0 {
		for row, i := range index {
			cells[row*stride] = stored[i]
			size += stored[i].end - stored[i].start
		}
		return size
	}
	if len(def) == 0 {
		for row, c := range stored {
			cells[row*stride] = c
		}
		return stored[len(stored)-1].end - stored[0].start
	}
	for row := range r.batch.Rows {
		c := null
		if def[row] == maxDef {
			if present < len(index) {
				c = stored[index[present]]
			} else {
				c = stored[present]
			}
			present++
		}
		cells[row*stride] = c
		size += c.end - c.start
	}
	return size
}

func (r *renderer) renderNested(f *csvField, cells []cell, stride int, null cell) (size int) {
	start := len(r.text)
	for row := range r.batch.Rows {
		at := len(r.text)
		if !f.List && r.def(f) < f.def {
			r.skip(f)
		} else {
			r.scratch = r.appendJSON(r.scratch[:0], f)
			r.text = appendCell(r.text, r.scratch, false)
		}
		r.text = append(r.text, r.text[null.start:null.end]...)
		cells[row*stride] = cell{at, len(r.text)}
	}
	return len(r.text) - start
}

// joinCells needs room for spanSlack more bytes in both dst and text.
func joinCells(dst []byte, cells []cell, text []byte) []byte {
	at := 0
	dst, text = dst[:cap(dst)], text[:cap(text)]
	for _, c := range cells {
		if c.end-c.start <= spanSlack {
			words := [spanSlack]byte(text[c.start : c.start+spanSlack])
			*(*[spanSlack]byte)(dst[at : at+spanSlack]) = words
		} else {
			copy(dst[at:], text[c.start:c.end])
		}
		at += c.end - c.start
	}
	return dst[:at]
}

// setVector makes t the totals of v.
func (t *totals) setVector(typ Type, v *Vector) {
	s := typ.storage()
	present := v.present(s)
	t.nulls = int64(max(len(v.Def)-present, 0))
	t.sum.SetInt64(0)
	if !typ.Numeric() || present == 0 {
		return
	}
	values := v.memory(s)
	if len(v.Index) > 0 {
		values = s.pushGathered(nil, values, v.Index)
		defer freeBuffer(values)
	}
	t.addFixed(s, values)
}

// def returns the definition level at which f's next value stops.
func (r *renderer) def(f *csvField) byte {
	if def := r.batch.Columns[f.first].Def; len(def) > 0 {
		return def[r.cursors[f.first].entry]
	}
	return math.MaxUint8
}

// skip passes over a null or an empty list, which is one entry in each leaf.
func (r *renderer) skip(f *csvField) {
	for i := f.first; i <= f.last; i++ {
		r.cursors[i].entry++
	}
}

func (r *renderer) appendJSON(dst []byte, f *csvField) []byte {
	if !f.List {
		return r.appendJSONItem(dst, f)
	}
	if r.def(f) <= f.parentDef {
		r.skip(f)
		return append(dst, "[]"...)
	}
	rep, c := r.batch.Columns[f.first].Rep, &r.cursors[f.first]
	dst = r.appendJSONItem(append(dst, '['), f)
	for c.entry < len(rep) && rep[c.entry] == f.rep {
		dst = r.appendJSONItem(append(dst, ','), f)
	}
	return append(dst, ']')
}

func (r *renderer) appendJSONItem(dst []byte, f *csvField) []byte {
	if r.def(f) < f.def {
		r.skip(f)
		return append(dst, "null"...)
	}
	if len(f.children) > 0 {
		mark := byte('{')
		for i := range f.children {
			child := &f.children[i]
			dst, mark = r.appendJSON(append(append(dst, mark), child.jsonName...), child), ','
		}
		return append(dst, '}')
	}
	v, c := &r.batch.Columns[f.first], &r.cursors[f.first]
	i := v.stored(c.present)
	c.entry++
	c.present++
	switch k := f.Type.Kind; {
	case k == String:
		return AppendJSONString(dst, v.Bytes[v.Spans[i].Start:v.Spans[i].End])
	case k == Binary, k >= Date, k == Float32 && !isFinite(float64(v.Float32[i])), k == Float64 && !isFinite(v.Float64[i]):
		return append(AppendText(append(dst, '"'), f.Type, v, i), '"')
	}
	return AppendText(dst, f.Type, v, i)
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }
