// Package readback reads a dataset's files into the rows that package reference gives,
// with none of the code that encoded them.
package readback

import (
	"context"
	"fmt"
	"io"
	"reflect"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/reference"
	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/writer"
)

// Dataset is a whole dataset in memory. Rows are in the order of the files' names.
type Dataset struct {
	Manifest *dataset.Manifest
	Tables   [][]reference.Row // in the mapping's order
	Rejects  []reference.Row   // with the columns of dataset.RejectsSchema
}

// Load reads all of a small dataset, for tests.
func Load(ctx context.Context, location string) (*Dataset, error) {
	st, err := store.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	defer st.Close()
	manifest, err := dataset.ReadManifest(ctx, st)
	if err != nil {
		return nil, err
	}
	m, err := mapping.Parse(dataset.MappingName, []byte(manifest.Mapping))
	if err != nil {
		return nil, err
	}
	d := &Dataset{Manifest: manifest, Tables: make([][]reference.Row, len(m.Tables))}
	load := func(table dataset.TableEntry, schema writer.Schema, rows *[]reference.Row) error {
		for _, file := range table.Files {
			if err := Rows(ctx, st, manifest.Definition, file, schema, reference.Share{}, func(row reference.Packed) error {
				*rows = append(*rows, row.Unpack())
				return nil
			}); err != nil {
				return fmt.Errorf("%s: %w", file.Path, err)
			}
		}
		return nil
	}
	for i, table := range manifest.Tables {
		if err := load(table, m.Tables[i].Schema(), &d.Tables[i]); err != nil {
			return nil, err
		}
	}
	return d, load(manifest.Rejects, dataset.RejectsSchema(), &d.Rejects)
}

// Rows gives the rows of a file to visit, in order. Each lasts until visit returns. The file must have
// the schema. Only Parquet can be read in shares.
func Rows(ctx context.Context, st store.Store, d dataset.Definition, file dataset.FileEntry, schema writer.Schema,
	share reference.Share, visit func(reference.Packed) error) error {
	if file.Role == dataset.RoleHead {
		return nil // it has no rows, and fewer columns
	}
	object, err := st.Open(ctx, file.Path)
	if err != nil {
		return err
	}
	defer object.Close()
	if !IsParquet(d) {
		return csvRows(ctx, io.NewSectionReader(object, 0, object.Size()), d, schema, visit)
	}
	p, err := OpenParquet(object)
	if err != nil {
		return err
	}
	if err := p.CheckSchema(schema); err != nil {
		return err
	}
	return p.packedRows(ctx, share, visit)
}

// IsParquet reports whether a dataset's files are Parquet, and not CSV.
func IsParquet(d dataset.Definition) bool { return d.Format == writer.Parquet.String() }

// CheckSchema names the first column in which the file differs from want.
func (p *Parquet) CheckSchema(want writer.Schema) error {
	for i := range min(len(want), len(p.schema)) {
		switch got := p.schema[i]; {
		case got.Name != want[i].Name:
			return fmt.Errorf("column %d is %s, but the mapping has %s there", i+1, got.Name, want[i].Name)
		case !reflect.DeepEqual(got, want[i]):
			return fmt.Errorf("column %s does not have the type that the mapping gives it", got.Name)
		}
	}
	if len(want) != len(p.schema) {
		return fmt.Errorf("it has %d columns, but the mapping has %d", len(p.schema), len(want))
	}
	return nil
}
