package verify

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/reference"
	"github.com/bulkshred/bulkshred/internal/verify/readback"
)

// digest adds up the hashes of a table's rows and of each column's values, so order does not change it.
type digest struct {
	columns []mapping.Column
	rows    uint64
	values  []uint64 // by column
	keys    reference.Keys
}

func newDigest(columns []mapping.Column) *digest {
	return &digest{columns: columns, values: make([]uint64, len(columns))}
}

// addRow returns the row's hash.
func (d *digest) addRow(row reference.Packed) (hash uint64) {
	for i := range d.columns {
		var value reference.Packed
		value, row = row.Cut()
		own := xxh3.Hash(d.keys.Of(&d.columns[i], value))
		d.values[i] += own
		// Folding the product is not linear, so values that change rows change the sum over rows.
		high, low := bits.Mul64(hash^own, 0x9E3779B97F4A7C15)
		hash = high ^ low
	}
	d.rows += hash
	return hash
}

func (d *digest) add(other *digest) {
	d.rows += other.rows
	for i, sum := range other.values {
		d.values[i] += sum
	}
}

// tally is what sources give to a table.
type tally struct {
	totals *readback.Totals
	digest *digest
}

func newTally(spec mapping.Table) *tally {
	return &tally{readback.NewTotals(spec.Schema()), newDigest(spec.Columns)}
}

func (t *tally) addRow(row reference.Packed) error {
	t.digest.addRow(row)
	return t.totals.AddRow(row)
}

func (t *tally) add(other *tally) {
	t.totals.Add(other.totals)
	t.digest.add(other.digest)
}
