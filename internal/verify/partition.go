package verify

import (
	"bytes"
	"slices"
	"strings"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/reference"
)

// folderTest returns whether a row belongs in the folders of a file. Readers filter by those alone.
func folderTest(spec mapping.Table, file string) func(reference.Packed) bool {
	folders := strings.Split(file, "/")
	never := func(reference.Packed) bool { return false }
	if len(folders) != len(spec.PartitionBy)+2 {
		return never
	}
	columns, values := make([]int, len(spec.PartitionBy)), make([]any, len(spec.PartitionBy))
	for i, p := range spec.PartitionBy {
		columns[i] = slices.IndexFunc(spec.Columns, func(c mapping.Column) bool { return c.Name == p.Column })
		escaped, ok := strings.CutPrefix(folders[i+1], p.Key()+"=")
		var err error
		if values[i], err = dataset.ParseFolderValue(escaped); !ok || err != nil {
			return never
		}
	}
	return func(row reference.Packed) bool {
		for i, p := range spec.PartitionBy {
			value, others := row.Cut()
			for range columns[i] {
				value, others = others.Cut()
			}
			named, ok := values[i].(string)
			if ok != (value.Kind() == reference.Text) || named != string(coarsened(value.Body(), p.By)) {
				return false
			}
		}
		return true
	}
}

func coarsened(text []byte, by mapping.Grain) []byte {
	if by == mapping.ByValue {
		return text
	}
	text, _, _ = bytes.Cut(text, []byte("T"))
	for grain := mapping.ByDay; grain < by; grain++ {
		text = text[:max(bytes.LastIndexByte(text, '-'), 0)]
	}
	return text
}
