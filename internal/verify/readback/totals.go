package readback

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/parquet-go/parquet-go"

	"github.com/bulkshred/bulkshred/internal/reference"
	"github.com/bulkshred/bulkshred/writer"
)

// Totals counts a table's rows, and each leaf's nulls and sum, as a manifest does.
type Totals struct {
	Rows    int64
	Columns []ColumnTotal
	schema  writer.Schema
}

// ColumnTotal is the part of Totals for one leaf.
type ColumnTotal struct {
	writer.Leaf
	Nulls int64 // empty lists and null structs included
	// terms[e] times 2**e, over all e, is the unscaled sum.
	terms   map[int]*big.Int
	small   int64 // to be added to terms[0]
	scratch big.Int
}

// NewTotals returns the totals of no rows.
func NewTotals(schema writer.Schema) *Totals {
	t := &Totals{schema: schema}
	for _, leaf := range schema.Leaves() {
		t.Columns = append(t.Columns, ColumnTotal{Leaf: leaf})
	}
	return t
}

// Add adds totals of the same schema.
func (t *Totals) Add(other *Totals) {
	t.Rows += other.Rows
	for i := range t.Columns {
		t.Columns[i].add(&other.Columns[i])
	}
}

func (c *ColumnTotal) add(other *ColumnTotal) {
	c.Nulls += other.Nulls
	c.addInteger(other.small)
	for exponent, term := range other.terms {
		c.addTerm(term, exponent)
	}
}

// AddRow adds a row. It fails on a number that is none.
func (t *Totals) AddRow(row reference.Packed) error {
	t.Rows++
	_, err := addFields(t.Columns, t.schema, row)
	return err
}

var null = reference.Packed{}.Begin(reference.Null)

// addFields adds a struct's values, or a null to each leaf if there are none. It returns the columns that follow.
func addFields(columns []ColumnTotal, fields []writer.Field, values reference.Packed) (rest []ColumnTotal, err error) {
	for i := range fields {
		f, items := &fields[i], null
		if len(values) > 0 {
			if items, values = values.Cut(); f.List {
				items = items.Body()
			}
		}
		if len(items) == 0 {
			items = null
		}
		for len(items) > 0 {
			var item reference.Packed
			switch item, items = items.Cut(); {
			case f.Fields != nil:
				rest, err = addFields(columns, f.Fields, item.Body())
			case item.Kind() == reference.Null:
				rest = columns[1:]
				columns[0].Nulls++
			default:
				if rest = columns[1:]; f.Type.Numeric() {
					err = columns[0].addText(item.Body())
				}
			}
			if err != nil {
				return nil, err
			}
		}
		columns = rest
	}
	return columns, nil
}

func (c *ColumnTotal) addText(text []byte) error {
	if size := floatSize(c.Type); size > 0 {
		f, err := strconv.ParseFloat(string(text), size)
		c.addFloat(f)
		return err
	}
	if n, ok := shortUnscaled(text, c.Type.Scale); ok {
		c.addInteger(n)
		return nil
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	if _, ok := c.scratch.SetString(string(whole)+string(fraction), 10); !ok || len(fraction) != c.Type.Scale {
		return fmt.Errorf("column %s: %.40q is not a number of its type", c.Path, text)
	}
	c.addTerm(&c.scratch, 0)
	return nil
}

// shortUnscaled reads a number too short to overflow, with exactly scale digits after its point.
func shortUnscaled(text []byte, scale int) (n int64, ok bool) {
	sign := int64(1)
	if len(text) > 0 && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	point := len(text) - 1 - scale
	if point < 0 || len(text) > 18 || scale > 0 && text[point] != '.' {
		return 0, false
	}
	for i, b := range text {
		if b-'0' <= 9 {
			n = 10*n + int64(b-'0')
		} else if i != point || scale == 0 {
			return 0, false
		}
	}
	return sign * n, true
}

func floatSize(t writer.Type) int {
	switch t.Kind {
	case writer.Float32:
		return 32
	case writer.Float64:
		return 64
	}
	return 0
}

// addValues returns how many rows start among the entries.
func (c *ColumnTotal) addValues(entries []parquet.Value) (rows int64) {
	numeric := c.Type.Numeric()
	for i := range entries {
		v := &entries[i]
		if v.RepetitionLevel() == 0 {
			rows++
		}
		switch kind := v.Kind(); {
		case v.DefinitionLevel() < int(c.MaxDef):
			c.Nulls++
		case !numeric:
		case kind == parquet.Int32:
			c.addInteger(int64(v.Int32()))
		case kind == parquet.Int64:
			c.addInteger(v.Int64())
		case kind == parquet.Float:
			c.addFloat(float64(v.Float()))
		case kind == parquet.Double:
			c.addFloat(v.Double())
		default:
			b := v.ByteArray()
			c.addTerm(c.scratch.SetInt64(int64(binary.BigEndian.Uint64(b))), 64)
			c.addTerm(c.scratch.SetUint64(binary.BigEndian.Uint64(b[8:])), 0)
		}
	}
	return rows
}

func (c *ColumnTotal) addInteger(n int64) {
	if sum := c.small + n; sum > c.small == (n > 0) {
		c.small = sum
	} else {
		c.addTerm(c.scratch.SetInt64(n), 0)
	}
}

func (c *ColumnTotal) addFloat(f float64) {
	const digits = 53
	if fraction, exponent := math.Frexp(f); !math.IsNaN(f) && !math.IsInf(f, 0) {
		c.addTerm(c.scratch.SetInt64(int64(fraction*(1<<digits))), exponent-digits)
	}
}

func (c *ColumnTotal) addTerm(n *big.Int, exponent int) {
	term := c.terms[exponent]
	if term == nil {
		if term = new(big.Int); c.terms == nil {
			c.terms = map[int]*big.Int{}
		}
		c.terms[exponent] = term
	}
	term.Add(term, n)
}

// Sum returns the exact sum, without NaN and the infinities, as a decimal number. It is "" unless the type is numeric.
func (c *ColumnTotal) Sum() string {
	if !c.Type.Numeric() {
		return ""
	}
	sum := new(big.Rat).SetInt64(c.small)
	for exponent, term := range c.terms {
		above := new(big.Int).Lsh(term, uint(max(exponent, 0)))
		below := new(big.Int).Lsh(big.NewInt(1), uint(max(-exponent, 0)))
		sum.Add(sum, new(big.Rat).SetFrac(above, below))
	}
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(c.Type.Scale)), nil)
	digits, _ := sum.Quo(sum, new(big.Rat).SetInt(scale)).FloatPrec()
	return sum.FloatString(max(digits, c.Type.Scale))
}
