// Package reference applies a mapping to XML plainly, a tree at a time, so that the engine can be checked
// against it. It shares no code with the scanner, the splitter or the shredder.
package reference

import (
	"cmp"
	"errors"
	"io"
	"math/bits"
	"slices"

	"github.com/bulkshred/bulkshred/internal/mapping"
)

// Row has a value for each column: nil, a string with a leaf's text as writer.AppendText spells it,
// []any for a list's items or a struct's fields, or Rest.
type Row []any

// Rest stands in a catch-all column. It is the whole element as JSON, in which the column's true
// value must be contained, or "" for an element of the envelope, which is never held whole.
type Rest string

// Options describes the text being read.
type Options struct {
	File   string  // for meta: file, and for tables limited to a type of document
	IDBase int64   // added to an offset to give an id
	DTD    string  // declarations from outside the documents
	Skip   []Range // stretches to leave out, in order; they need not be well-formed
	Share  Share
	// NeedsRest, if set, says whether the unit at an offset needs its Rest, which is costly. If not, that is "".
	NeedsRest func(offset int64) bool
}

// Share is one of several parts of a job. The zero Share is all of it.
//
// Readers that take every share of a text, each reading all of it, check all of it between them and give
// each unit once. Each follows the envelope, and passes over the records of the others.
type Share struct{ Index, Of int }

// has deals out units by Fibonacci hashing, which spreads evenly spaced offsets evenly.
func (s Share) has(offset int64) bool {
	index, _ := bits.Mul64(uint64(offset)*0x9E3779B97F4A7C15, uint64(s.Of))
	return int(index) == s.Index
}

// Range is a stretch of the text.
type Range struct{ Offset, Length int64 }

func (r Range) end() int64 { return r.Offset + r.Length }

// UnitOf is a record, or an element of the envelope that is a row.
type UnitOf[V Row | Packed] struct {
	Range
	Record bool
	Rows   []TableRow[V] // none if Err is set
	Err    error         // why its values do not fit the mapping
}

type (
	// Unit has plain rows.
	Unit = UnitOf[Row]
	// PackedUnit has packed rows.
	PackedUnit = UnitOf[Packed]
)

// TableRow is a row and where it belongs.
type TableRow[V Row | Packed] struct {
	Table  int   // an index into the mapping's tables
	Offset int64 // of the row's element
	Values V
	order  int64
}

// Reader reads one text after another, with the same memory.
type Reader struct {
	mapping    *mapping.Mapping
	tables     []table
	plans      map[string]*plan // by type of document
	parser     parser
	evaluation evaluation
	unitRows   []TableRow[Packed]
}

// NewReader fails only for a mapping that was not checked.
func NewReader(m *mapping.Mapping) (*Reader, error) {
	r := &Reader{mapping: m, plans: map[string]*plan{}}
	for i := range m.Tables {
		columns, err := newColumns(m.Tables[i].Columns)
		if err != nil {
			return nil, err
		}
		r.tables = append(r.tables, table{&m.Tables[i], i, columns})
	}
	return r, nil
}

// Read calls emit for each unit of a UTF-8 text, and returns how far it read. A unit's rows last until emit returns.
// Units come in document order, except that one which waits for the envelope comes when the wait ends.
// Malformed text is an error.
func (r *Reader) Read(text io.Reader, opts Options, emit func(PackedUnit) error) (int64, error) {
	_, err := r.read(text, opts, emit)
	return r.parser.file.offset(), err
}

func (r *Reader) read(text io.Reader, opts Options, emit func(PackedUnit) error) (*shredder, error) {
	s := &shredder{Reader: r, opts: opts, emit: emit}
	r.evaluation.opts, r.parser.handler = &s.opts, s
	r.parser.file.reset(text)
	return s, r.parser.run(opts.DTD, opts.Skip)
}

// Read is Reader.Read for one text, with plain rows that last.
func Read(text io.Reader, m *mapping.Mapping, opts Options, emit func(Unit) error) (int64, error) {
	r, err := NewReader(m)
	if err != nil {
		return 0, err
	}
	return r.Read(text, opts, func(u PackedUnit) error { return emit(unpack(u)) })
}

func unpack(u PackedUnit) Unit {
	plain := Unit{Range: u.Range, Record: u.Record, Err: u.Err}
	for _, row := range u.Rows {
		plain.Rows = append(plain.Rows, TableRow[Row]{row.Table, row.Offset, row.Values.Unpack(), row.order})
	}
	return plain
}

// Result is all that a text gives.
type Result struct {
	Tables   [][]Row // in the mapping's order, each in document order
	Records  int64   // the rejected ones included
	Rejected []Unit  // in document order
}

// ErrNoRecord says that there are elements below the root and none is a record.
var ErrNoRecord = errors.New("no record matches")

// Shred reads a whole text into memory. A unit whose values do not fit is rejected, which is no error.
func Shred(text io.Reader, m *mapping.Mapping, opts Options) (*Result, error) {
	r, err := NewReader(m)
	if err != nil {
		return nil, err
	}
	result := &Result{Tables: make([][]Row, len(m.Tables))}
	var rows []TableRow[Row]
	s, err := r.read(text, opts, func(packed PackedUnit) error {
		u := unpack(packed)
		rows = append(rows, u.Rows...)
		if u.Record {
			result.Records++
		}
		if u.Err != nil {
			result.Rejected = append(result.Rejected, u)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if result.Records == 0 && s.sawChild && len(opts.Skip) == 0 {
		return nil, ErrNoRecord
	}
	slices.SortFunc(rows, func(a, b TableRow[Row]) int { return cmp.Compare(a.order, b.order) })
	slices.SortFunc(result.Rejected, func(a, b Unit) int { return cmp.Compare(a.Offset, b.Offset) })
	for _, row := range rows {
		result.Tables[row.Table] = append(result.Tables[row.Table], row.Values)
	}
	return result, nil
}
