package readback

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/reference"
	"github.com/bulkshred/bulkshred/writer"
)

func csvRows(ctx context.Context, stored io.Reader, d dataset.Definition, schema writer.Schema, visit func(reference.Packed) error) error {
	text := io.Reader(bufio.NewReaderSize(stored, 256<<10))
	switch d.Extension {
	case ".csv.gz":
		inflated, err := gzip.NewReader(text)
		if err != nil {
			return err
		}
		text = inflated
	case ".csv.zst":
		decoded, err := zstd.NewReader(text, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		defer decoded.Close()
		text = decoded
	}
	r := csvReader{text: bufio.NewReaderSize(text, 64<<10), guarded: !d.RawCSV}
	err := r.record(nil)
	if err != nil {
		return fmt.Errorf("the header: %w", err)
	}
	if header := r.row.Unpack(); !slices.EqualFunc(header, schema, func(name any, f writer.Field) bool { return name == f.Name }) {
		return fmt.Errorf("its columns are %q, which are not the table's", header)
	}
	for n := 1; ctx.Err() == nil; n++ {
		err := r.record(schema)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("row %d: %w", n, err)
		}
		if err := visit(r.row); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// csvReader is here because encoding/csv tells neither null from "" nor CRLF from LF inside a value.
type csvReader struct {
	text    *bufio.Reader
	guarded bool // text that a spreadsheet would run starts with an apostrophe
	cell    []byte
	row     reference.Packed
}

// record reads the next row. Without a schema, it takes any number of cells as text.
func (r *csvReader) record(schema writer.Schema) error {
	if _, err := r.text.Peek(1); err != nil {
		return err
	}
	r.row = r.row[:0]
	for i := 0; ; i++ {
		quoted, last, err := r.readCell()
		if err != nil {
			return err
		}
		f := &writer.Field{}
		if i < len(schema) {
			f = &schema[i]
		}
		if err := r.addCell(f, quoted); err != nil {
			return fmt.Errorf("column %s: %w", f.Name, err)
		}
		if last && schema != nil && i+1 != len(schema) {
			return fmt.Errorf("it has %d cells, not %d", i+1, len(schema))
		}
		if last {
			return nil
		}
	}
}

func (r *csvReader) readCell() (quoted, last bool, err error) {
	cell, quotes := r.cell[:0], 0
	for {
		if _, err := r.text.Peek(1); errors.Is(err, io.EOF) {
			return false, false, io.ErrUnexpectedEOF
		} else if err != nil {
			return false, false, err
		}
		buffered, _ := r.text.Peek(r.text.Buffered())
		for i, b := range buffered {
			switch {
			case b == '"':
				// Of a doubled quote, the second one counts.
				if quotes++; quotes%2 == 1 && quotes > 1 {
					cell = append(cell, b)
				}
			case quotes%2 == 1 || b != ',' && b != '\r' && b != '\n':
				cell = append(cell, b)
			case b != '\r':
				r.cell = cell
				_, err = r.text.Discard(i + 1)
				return quotes > 0, b == '\n', err
			}
		}
		_, _ = r.text.Discard(len(buffered)) // they are in the buffer
	}
}

// addCell takes the cell of a list or a struct as JSON.
func (r *csvReader) addCell(f *writer.Field, quoted bool) (err error) {
	text := r.cell
	if r.guarded {
		text = bytes.TrimPrefix(text, []byte("'"))
	}
	switch {
	case len(r.cell) == 0 && !quoted && !f.List:
		r.row = r.row.Begin(reference.Null)
	case f.List || f.Fields != nil:
		r.row, err = appendJSON(r.row, f, f.List, text)
	default:
		r.row = r.row.Append(reference.Text, text)
	}
	return err
}

func appendJSON(row reference.Packed, f *writer.Field, list bool, text json.RawMessage) (_ reference.Packed, err error) {
	start := len(row)
	switch {
	case list:
		var items []json.RawMessage
		row, err = row.Begin(reference.Group), json.Unmarshal(text, &items)
		for i := 0; i < len(items) && err == nil; i++ {
			row, err = appendJSON(row, f, false, items[i])
		}
	case string(text) == "null":
		row = row.Begin(reference.Null)
	case f.Fields != nil:
		var object map[string]json.RawMessage
		row, err = row.Begin(reference.Group), json.Unmarshal(text, &object)
		for i := 0; i < len(f.Fields) && err == nil; i++ {
			row, err = appendJSON(row, &f.Fields[i], f.Fields[i].List, object[f.Fields[i].Name])
		}
	case len(text) == 0:
		return row, fmt.Errorf("%s is missing", f.Name)
	case text[0] == '"' && f.Type.Kind != writer.JSON:
		var s string
		err = json.Unmarshal(text, &s)
		row = append(row.Begin(reference.Text), s...)
	default:
		row = row.Append(reference.Text, text)
	}
	return row.End(start), err
}
