package verify

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/reference"
	"github.com/bulkshred/bulkshred/internal/source"
	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/internal/value"
	"github.com/bulkshred/bulkshred/writer"
)

// fixture is a dataset made from the reference's rows, so that a test can make it wrong
// in ways that the engine never would.
type fixture struct {
	dir      string // holds in and out
	files    map[string]string
	mapping  string
	format   writer.Options
	settings map[string]string
	dtd      string
	skip     []reference.Range // rejected in every document
	tamper   func(tables [][]reference.Row, rejects []dataset.Reject)

	written [][]reference.Row
}

type failer interface {
	Helper()
	Fatal(...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) path(parts ...string) string { return filepath.Join(f.dir, filepath.Join(parts...)) }

func (f *fixture) build(t failer) {
	ctx := context.Background()
	for name, text := range f.files {
		check(t, os.MkdirAll(filepath.Dir(f.path("in", name)), 0o777))
		check(t, os.WriteFile(f.path("in", name), []byte(text), 0o666))
	}
	m, err := mapping.Parse("m.yaml", []byte(f.mapping))
	check(t, err)
	f.written = make([][]reference.Row, len(m.Tables))
	listed, _, err := source.List(ctx, []string{f.path("in")}, source.Options{})
	check(t, err)
	st, err := store.Open(ctx, f.path("out"))
	check(t, err)
	defer st.Close()
	d, err := dataset.Open(ctx, st, dataset.Options{Mapping: m, Writer: f.format, Settings: f.settings, Version: "test"})
	check(t, err)
	var sources []*dataset.Source
	for _, s := range listed {
		sources = append(sources, &dataset.Source{Name: s.Name, Key: s.Key, Size: s.Size, ModTime: s.ModTime})
	}
	check(t, d.Plan(sources, nil))
	reader, err := source.NewReader(ctx, listed, source.Options{})
	check(t, err)
	defer reader.Close()
	add := func(s *dataset.Source, piece *dataset.Piece) {
		work, err := d.Append(s, piece)
		check(t, err)
		check(t, work.Do())
	}
	var outcome dataset.Outcome
	for i, s := range sources {
		input, err := reader.Next()
		check(t, err)
		for idBase := s.IDBase; outcome.Err == nil; {
			document, err := input.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			check(t, err)
			text, err := io.ReadAll(textOf(document))
			check(t, err)
			piece, err := f.piece(t, m, text, reference.Options{File: document.Name, IDBase: idBase, DTD: f.dtd, Skip: f.skip})
			if err != nil {
				outcome = dataset.Outcome{Err: err, Source: s}
				break
			}
			add(s, piece)
			idBase += int64(len(text))
		}
		if outcome.Err != nil {
			break
		}
		sum, err := source.Checksum(ctx, listed[i], source.Options{SHA256: true})
		check(t, err)
		add(s, &dataset.Piece{Tables: make([]writer.Batch, len(m.Tables)), End: &dataset.SourceEnd{Size: sum.Size, CRC32C: sum.CRC32C, SHA256: sum.SHA256}})
	}
	_, err = d.Close(outcome)
	check(t, err)
}

func (f *fixture) piece(t failer, m *mapping.Mapping, text []byte, opts reference.Options) (*dataset.Piece, error) {
	result, err := reference.Shred(bytes.NewReader(text), m, opts)
	if err != nil {
		return nil, err
	}
	piece := &dataset.Piece{Records: result.Records + int64(len(f.skip))}
	rejected := f.skip
	for _, unit := range result.Rejected {
		rejected = append(rejected, unit.Range)
	}
	for _, r := range rejected {
		piece.Rejects = append(piece.Rejects, dataset.Reject{File: opts.File, Offset: r.Offset, Reason: "bad", XML: bytes.Clone(text[r.Offset:][:r.Length])})
	}
	if f.tamper != nil {
		f.tamper(result.Tables, piece.Rejects)
	}
	for i, rows := range result.Tables {
		schema := m.Tables[i].Schema()
		b := batcher{t: t, columns: make([]writer.Vector, len(schema.Leaves())), leaves: schema.Leaves()}
		for _, row := range rows {
			b.fields(0, schema, row, 0, 0, 0)
		}
		piece.Tables = append(piece.Tables, writer.Batch{Rows: len(rows), Columns: b.columns})
		f.written[i] = append(f.written[i], rows...)
	}
	return piece, nil
}

// batcher stripes rows into vectors.
type batcher struct {
	t       failer
	leaves  []writer.Leaf
	columns []writer.Vector
}

// fields adds a struct, or a null if values is nil, and returns the next leaf.
func (b *batcher) fields(leaf int, fields []writer.Field, values []any, def, rep, depth byte) int {
	for i := range fields {
		var v any
		if values != nil {
			v = values[i]
		}
		f, first := &fields[i], leaf
		items, _ := v.([]any)
		if !f.List || len(items) == 0 {
			if f.List {
				v = nil
			}
			leaf = b.item(first, f, v, def, rep, depth)
			continue
		}
		for n, item := range items {
			leaf = b.item(first, f, item, def+1, []byte{rep, depth + 1}[min(n, 1)], depth+1)
		}
	}
	return leaf
}

func (b *batcher) item(leaf int, f *writer.Field, v any, def, rep, depth byte) int {
	if v != nil && !f.Required {
		def++
	}
	if f.Fields != nil {
		values, _ := v.([]any)
		return b.fields(leaf, f.Fields, values, def, rep, depth)
	}
	c := &b.columns[leaf]
	if b.leaves[leaf].MaxDef > 0 {
		c.Def = append(c.Def, def)
	}
	if b.leaves[leaf].MaxRep > 0 {
		c.Rep = append(c.Rep, rep)
	}
	if v != nil {
		text, _ := v.(string)
		if rest, ok := v.(reference.Rest); ok {
			text = cmp.Or(string(rest), "{}")
		}
		converter, err := value.NewConverter(value.Spec{Type: f.Type})
		check(b.t, err)
		check(b.t, converter.AppendOne(c, []byte(text)))
	}
	return leaf + 1
}
