package snowflake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/split"
	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/internal/value"
	"github.com/bulkshred/bulkshred/writer"
)

// ReadDataset sets Manifest. A Dataset that is named must be finished, unless only Snowflake knows its
// kind of address. The default one is used only if it is of the mapping m, which may be nil.
func (o *Options) ReadDataset(ctx context.Context, m *mapping.Mapping) error {
	if scheme, _, _ := strings.Cut(o.Dataset, "://"); store.IsURL(o.Dataset) && slices.Contains(stageOnlySchemes, scheme) {
		return nil
	}
	st, err := store.Open(ctx, cmp.Or(o.Dataset, defaultDataset))
	if err == nil {
		defer st.Close()
		o.Manifest, err = dataset.ReadManifest(ctx, st)
	}
	if o.Dataset == "" && (err != nil || m != nil && mismatch(m, o.Manifest) != nil) {
		o.Manifest, err = nil, nil
	}
	return err
}

// readPieces takes the layout from the manifests of the local folders that split wrote.
// A script for the wrong one would quietly find no rows.
func (n *native) readPieces() error {
	known := n.Flat
	for _, source := range n.sources() {
		m := split.ManifestIn(source)
		if m == nil {
			continue
		}
		if known && m.Flat != n.Flat {
			return fmt.Errorf("%s and the rest of the call disagree about split --flat; make one script for each kind of pieces", source)
		}
		known, n.Flat = true, m.Flat
		if record, err := mapping.ParsePath(m.Record, m.Namespaces); m.Flat && err == nil && !slices.ContainsFunc(record.Branches, hasDescendant) {
			n.records = record.Branches
		}
	}
	return nil
}

// mismatch says why the mapping's tables would not hold a dataset.
func mismatch(m *mapping.Mapping, manifest *dataset.Manifest) error {
	if manifest.Format != "parquet" {
		return fmt.Errorf("the dataset is %s, and the script loads Parquet: run shred again with --format parquet", manifest.Format)
	}
	if !slices.EqualFunc(m.Tables, manifest.Tables, sameTable) {
		return errors.New("the dataset was made with other tables, columns or types than this mapping has: use its " + dataset.MappingName)
	}
	return nil
}

func sameTable(t mapping.Table, entry dataset.TableEntry) bool {
	return t.Name == entry.Name && slices.EqualFunc(t.Schema().Leaves(), entry.Columns,
		func(leaf writer.Leaf, c dataset.ColumnEntry) bool {
			return leaf.Path == c.Name && value.TypeName(leaf.Type) == c.Type
		})
}
