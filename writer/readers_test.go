package writer

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkshred/bulkshred/internal/testenv"
)

// TestOtherReaders has pyarrow and DuckDB compare Parquet files with their CSV
// twins, and run filters that the statistics decide.
func TestOtherReaders(t *testing.T) {
	python, dir := testenv.Python(t), t.TempDir()
	save := func(name string, m *table, opts Options) {
		data, summary := m.write(t, opts, 2)
		var merged bytes.Buffer
		f, err := NewFile(&merged, m.schema, opts)
		must(t, err)
		whole := Part{bytes.NewReader(data), Mark{Summary: summary}}
		must(t, f.Concat(whole, whole))
		_, err = f.Close(nil)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, name+".parquet"), merged.Bytes(), 0o600))
		data, _ = m.write(t, Options{Format: CSV, RawCSV: true}, 2)
		must(t, os.WriteFile(filepath.Join(dir, name+".csv"), data, 0o600))
	}
	var schema Schema
	for i, typ := range allTypes {
		schema = append(schema, Field{Name: fmt.Sprint("c", len(allTypes)-i), Type: typ})
	}
	item := []Field{{Name: "n", Type: Type{Kind: Int64}, Required: true}, {Name: "tags", List: true}}
	schema = append(schema, Field{Name: "one", Fields: item}, Field{Name: "many", List: true, Fields: item})
	for seed := range 5 {
		opts := Options{Compression: Compression(seed), RowGroupSize: 60_000, PlainOnly: seed == 2, CreatedBy: "bulkshred version 0.1.0"}
		save(fmt.Sprint("all-", seed), newTable(schema, uint64(seed), []int{700, 3, 1500, 700, 1, 300}), opts)
	}
	save("all-empty", newTable(schema, 0, nil), Options{})
	save("orders", &table{schema: ordersSchema, batches: orderBatches(3)}, Options{})
	save("hashes", textTable(hashLayout), Options{})
	save("nulls", flatTable(Type{}, false, make([]any, 9000), make([]any, 5)), Options{})
	save("fallback", flatTable(Type{}, false, slices.Repeat([]any{"a", "", nil}, 3000), []any{strings.Repeat("z", 5<<20)}), Options{})
	if out, err := exec.Command(python, filepath.Join("testdata", "readers.py"), dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
