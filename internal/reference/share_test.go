package reference

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/xmlgen"
)

// inShares describes the units that n readers give between them, and says whether any of them failed.
func inShares(text string, m *mapping.Mapping, n int) (units []string, err error) {
	for i := range n {
		_, own := Read(strings.NewReader(text), m, Options{Share: Share{i, n}}, func(u Unit) error {
			description := fmt.Sprint(u.Range, u.Record, u.Err)
			for _, row := range u.Rows {
				description += fmt.Sprintf(" %d %d %#v", row.Table, row.Offset, row.Values)
			}
			units = append(units, description)
			return nil
		})
		err = cmp.Or(err, own)
	}
	slices.Sort(units)
	return units, err
}

func TestSharesAndWindowsChangeNothing(t *testing.T) {
	usual := blockSize
	defer func() { blockSize = usual }()
	rapid.Check(t, func(r *rapid.T) {
		c := xmlgen.Cases().Draw(r, "case")
		if rapid.Bool().Draw(r, "damaged") {
			c.XML = xmlgen.Break(r, c.XML)
		}
		m := parse(t, c.Mapping)
		blockSize = usual
		want, wantErr := inShares(c.XML, m, 1)
		blockSize = rapid.IntRange(1, 200).Draw(r, "block size")
		got, err := inShares(c.XML, m, rapid.IntRange(1, 5).Draw(r, "shares"))
		if (err == nil) != (wantErr == nil) || err == nil && !slices.Equal(got, want) {
			r.Fatalf("got %v, %v\nwant %v, %v", got, err, want, wantErr)
		}
	})
}
