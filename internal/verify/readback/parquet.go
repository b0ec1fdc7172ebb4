package readback

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"

	"github.com/bulkshred/bulkshred/internal/reference"
	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/writer"
)

// Parquet is an open Parquet file, read with parquet-go's reader.
type Parquet struct {
	schema writer.Schema // as the footer gives it
	file   *parquet.File
}

// OpenParquet reads a file's footer.
func OpenParquet(object store.Object) (p *Parquet, err error) {
	defer survive(&err)
	file, err := parquet.OpenFile(object, object.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true),
		parquet.ReadBufferSize(128<<10))
	if err != nil {
		return nil, err
	}
	schema, err := schemaOf(file.Metadata().Schema)
	return &Parquet{schema: schema, file: file}, err
}

// survive turns a panic into an error: parquet-go trusts the sizes in a file, and the file may be damaged.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the file is damaged: %v", cause)
	}
}

// NumRows returns the footer's count.
func (p *Parquet) NumRows() int64 { return p.file.NumRows() }

// Lookup returns a value of the footer's metadata.
func (p *Parquet) Lookup(key string) (string, bool) { return p.file.Lookup(key) }

// Totals decodes every value, several columns at a time.
func (p *Parquet) Totals(ctx context.Context, workers int) (*Totals, error) {
	totals := NewTotals(p.schema)
	totals.Rows = p.groupedRows()
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.SetLimit(workers)
	for i, leaf := range p.schema.Leaves() {
		tasks.Go(func() error {
			for g := range p.file.RowGroups() {
				if err := p.addChunk(ctx, &totals.Columns[i], leaf, g, i); err != nil {
					return fmt.Errorf("column %s, row group %d: %w", leaf.Path, g, err)
				}
			}
			return nil
		})
	}
	return totals, tasks.Wait()
}

func (p *Parquet) addChunk(ctx context.Context, total *ColumnTotal, leaf writer.Leaf, g, i int) (err error) {
	defer survive(&err)
	group := p.file.RowGroups()[g]
	c := newCursor(group.ColumnChunks()[i], leaf)
	defer c.close()
	var rows int64
	sum := ColumnTotal{Leaf: leaf} // total shares a cache line with columns that other workers add to
	for c.read() {
		if err := ctx.Err(); err != nil {
			return err
		}
		rows += sum.addValues(c.values)
	}
	total.add(&sum)
	if c.err == nil && rows != group.NumRows() {
		return fmt.Errorf("it has %d rows, but the footer says %d", rows, group.NumRows())
	}
	return c.err
}

// Rows gives each row to visit, in order.
func (p *Parquet) Rows(ctx context.Context, visit func(reference.Row) error) error {
	return p.packedRows(ctx, reference.Share{}, func(row reference.Packed) error { return visit(row.Unpack()) })
}

// packedRows takes a share to be a run of rows.
func (p *Parquet) packedRows(ctx context.Context, share reference.Share, visit func(reference.Packed) error) error {
	rows, shares := p.groupedRows(), int64(max(share.Of, 1))
	from, to := rows*int64(share.Index)/shares, rows*int64(share.Index+1)/shares
	for _, group := range p.file.RowGroups() {
		if err := p.groupRows(ctx, group, max(from, 0), min(to, group.NumRows()), visit); err != nil {
			return err
		}
		from, to = from-group.NumRows(), to-group.NumRows()
	}
	return nil
}

func (p *Parquet) groupedRows() (rows int64) {
	for _, group := range p.file.RowGroups() {
		rows += group.NumRows()
	}
	return rows
}

func (p *Parquet) groupRows(ctx context.Context, group parquet.RowGroup, from, to int64, visit func(reference.Packed) error) (err error) {
	if from >= to {
		return nil
	}
	defer survive(&err)
	var a assembler
	for i, leaf := range p.schema.Leaves() {
		chunk := group.ColumnChunks()[i]
		c := newCursor(chunk, leaf)
		defer c.close()
		if a.cursors = append(a.cursors, c); from > 0 {
			_, _ = chunk.OffsetIndex() // loads it; without one, seeking decodes the pages on the way
			c.err = c.pages.SeekToRow(from)
		}
	}
	for range to - from {
		a.leaf, a.row = 0, a.row[:0]
		if a.fields(p.schema, 0, 0); a.err != nil {
			return a.err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := visit(a.row); err != nil {
			return err
		}
	}
	return nil
}

// cursor reads the entries of a column chunk.
type cursor struct {
	leaf   writer.Leaf
	pages  parquet.Pages
	page   parquet.Page
	reader parquet.ValueReader
	buffer []parquet.Value
	values []parquet.Value
	next   int // the first of values not yet taken
	err    error
}

func newCursor(chunk parquet.ColumnChunk, leaf writer.Leaf) *cursor {
	return &cursor{leaf: leaf, pages: chunk.Pages(), buffer: make([]parquet.Value, 256)}
}

// more reports whether there are values, reading some if need be.
func (c *cursor) more() bool { return c.next < len(c.values) || c.read() }

func (c *cursor) read() bool {
	c.values, c.next = nil, 0
	for len(c.values) == 0 && c.err == nil {
		var err error
		if c.reader == nil {
			parquet.Release(c.page)
			if c.page, err = c.pages.ReadPage(); errors.Is(err, io.EOF) {
				break
			} else if c.err = err; err != nil {
				break
			}
			c.reader = c.page.Values()
		}
		n, err := c.reader.ReadValues(c.buffer)
		if c.values = c.buffer[:n]; errors.Is(err, io.EOF) {
			c.reader = nil
		} else {
			c.err = err
		}
	}
	return len(c.values) > 0
}

func (c *cursor) close() {
	parquet.Release(c.page)
	c.pages.Close()
}

// assembler builds rows from repetition and definition levels.
type assembler struct {
	cursors []*cursor
	leaf    int // the first leaf of the next field
	row     reference.Packed
	vector  writer.Vector
	err     error
}

func (a *assembler) fields(fields []writer.Field, def, rep int) {
	for i := range fields {
		if f := &fields[i]; f.List {
			a.list(f, def+1, rep+1)
		} else {
			a.item(f, def, rep)
		}
	}
}

func (a *assembler) list(f *writer.Field, def, rep int) {
	first, start := a.leaf, len(a.row)
	a.row = a.row.Begin(reference.Group)
	if a.peek().DefinitionLevel() < def {
		a.skip(f, def)
		return
	}
	a.item(f, def, rep)
	for c := a.cursors[first]; c.more() && c.values[c.next].RepetitionLevel() == rep; {
		a.leaf = first
		a.item(f, def, rep)
	}
	a.row.End(start)
}

func (a *assembler) item(f *writer.Field, def, rep int) {
	if !f.Required {
		def++
	}
	switch start, v := len(a.row), a.peek(); {
	case v.DefinitionLevel() < def:
		a.skip(f, def)
		a.row = a.row.Begin(reference.Null)
	case f.Fields != nil:
		a.row = a.row.Begin(reference.Group)
		a.fields(f.Fields, def, rep)
		a.row.End(start)
	default:
		a.row = a.spell(a.row.Begin(reference.Text), &f.Type, v).End(start)
		a.advance()
	}
}

// skip passes a null or an empty list, which is one entry in each leaf, all defined just short of def.
func (a *assembler) skip(f *writer.Field, def int) {
	for i := range f.Fields {
		a.skip(&f.Fields[i], def)
	}
	if f.Fields != nil {
		return
	}
	if a.peek().DefinitionLevel() != def-1 && a.err == nil {
		a.err = fmt.Errorf("the levels of column %s disagree with those beside it", a.cursors[a.leaf].leaf.Path)
	}
	a.advance()
}

// peek returns the next leaf's next entry. It lasts until the next peek.
func (a *assembler) peek() *parquet.Value {
	c := a.cursors[a.leaf]
	if c.more() {
		return &c.values[c.next]
	}
	a.err = errors.Join(fmt.Errorf("column %s ends early", c.leaf.Path), c.err)
	return &parquet.Value{}
}

func (a *assembler) advance() {
	a.cursors[a.leaf].next++
	a.leaf++
}

func (a *assembler) spell(row reference.Packed, t *writer.Type, value *parquet.Value) reference.Packed {
	v := &a.vector
	switch value.Kind() {
	case parquet.Boolean, parquet.Int32:
		v.Int32 = append(v.Int32[:0], value.Int32())
	case parquet.Int64:
		v.Int64 = append(v.Int64[:0], value.Int64())
	case parquet.Float:
		v.Float32 = append(v.Float32[:0], value.Float())
	case parquet.Double:
		v.Float64 = append(v.Float64[:0], value.Double())
	case parquet.FixedLenByteArray:
		b := value.ByteArray()
		v.Int128 = append(v.Int128[:0], writer.Int128{Hi: int64(binary.BigEndian.Uint64(b)), Lo: binary.BigEndian.Uint64(b[8:])})
	case parquet.ByteArray:
		if t.Kind != writer.Binary {
			return append(row, value.ByteArray()...)
		}
		return base64.StdEncoding.AppendEncode(row, value.ByteArray())
	default:
		return row // the column ended early, and a.err says so
	}
	return writer.AppendText(row, *t, v, 0)
}
