package reference

import "encoding/binary"

// Packed is a Row, or some values of one, as bytes. Each value is its Kind, the length of its body, and the body.
type Packed []byte

// Kind says what the body of a packed value is.
type Kind byte

// The kinds.
const (
	Null  Kind = iota
	Text       // a leaf's text
	Group      // a list's items or a struct's fields, packed
	form       // the text of an xml or json column, in the spelling that meaning gives
	whole      // a Rest
)

const headerSize = 5

// Begin starts a value whose body is appended next. End takes the length that p had before.
func (p Packed) Begin(kind Kind) Packed { return append(p, byte(kind), 0, 0, 0, 0) }

// End ends the value that began at start.
func (p Packed) End(start int) Packed {
	binary.LittleEndian.PutUint32(p[start+1:], uint32(len(p)-start-headerSize))
	return p
}

// Append adds a value.
func (p Packed) Append(kind Kind, body []byte) Packed {
	return append(p.Begin(kind), body...).End(len(p))
}

// Cut returns the first value, and those after it.
func (p Packed) Cut() (first, others Packed) {
	end := headerSize + int(binary.LittleEndian.Uint32(p[1:]))
	return p[:end], p[end:]
}

// Kind returns that of the first value.
func (p Packed) Kind() Kind { return Kind(p[0]) }

// Body takes a single value.
func (p Packed) Body() Packed { return p[headerSize:] }

// Unpack returns the values.
func (p Packed) Unpack() Row {
	row := Row{}
	for len(p) > 0 {
		var value Packed
		switch value, p = p.Cut(); value.Kind() {
		case Null:
			row = append(row, nil)
		case Group:
			row = append(row, []any(value.Body().Unpack()))
		case whole:
			row = append(row, Rest(value.Body()))
		default:
			row = append(row, string(value.Body()))
		}
	}
	return row
}
