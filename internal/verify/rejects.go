package verify

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"strconv"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/reference"
	"github.com/bulkshred/bulkshred/writer"
)

// reject is a stretch of a document that gave no rows.
type reject struct {
	reference.Range
	checksum uint32 // of the text that the rejects table has for it
}

// readRejects returns the rejects of each document, in order. Those of dropped sources are left out.
func (v *verifier) readRejects(ctx context.Context) (map[string][]reject, error) {
	if !v.rejects.isWhole() {
		return nil, errors.New("a file of theirs is missing or damaged")
	}
	schema := v.rejects.schema
	column := func(name string) int {
		return slices.IndexFunc(schema, func(f writer.Field) bool { return f.Name == name })
	}
	file, offset, xml, xmlBytes := column("file"), column("offset"), column("xml"), column("xml_bytes")
	byDocument := map[string][]reject{}
	add := func(packed reference.Packed) error {
		row := packed.Unpack()
		name, _ := row[file].(string)
		digits, _ := row[offset].(string)
		shown, _ := row[xml].(string)
		text := []byte(shown)
		at, err := strconv.ParseInt(digits, 10, 64)
		if encoded, ok := row[xmlBytes].(string); ok && err == nil {
			text, err = base64.StdEncoding.DecodeString(encoded)
		}
		byDocument[name] = append(byDocument[name], reject{reference.Range{Offset: at, Length: int64(len(text))}, crc32.ChecksumIEEE(text)})
		return err
	}
	for _, entry := range v.rejects.sound {
		if entry.Role == dataset.RoleDropped {
			continue
		}
		if err := v.readRows(ctx, v.rejects, entry, reference.Share{}, add); err != nil {
			return nil, err
		}
	}
	for _, rejects := range byDocument {
		slices.SortFunc(rejects, func(a, b reject) int {
			return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Length, b.Length))
		})
	}
	return byDocument, nil
}

// rejectWatcher passes a document on, and checks that each reject holds the text at its place.
type rejectWatcher struct {
	ctx      context.Context
	text     io.Reader
	rejects  []reject // not yet passed
	differs  func(offset int64)
	offset   int64
	checksum uint32
}

func (w *rejectWatcher) Read(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := w.text.Read(p)
	start := w.offset
	w.offset += int64(n)
	for len(w.rejects) > 0 && w.rejects[0].Offset < w.offset {
		r := w.rejects[0]
		from, to := max(r.Offset-start, 0), r.Offset+r.Length-start
		w.checksum = crc32.Update(w.checksum, crc32.IEEETable, p[from:max(from, min(to, int64(n)))])
		if to > int64(n) {
			break
		}
		if w.checksum != r.checksum {
			w.differs(r.Offset)
		}
		w.rejects, w.checksum = w.rejects[1:], 0
	}
	return n, err
}
