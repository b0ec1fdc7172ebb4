package dataset

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sort"
	"unsafe"

	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/writer"
)

// heap is a staged object with rows as they were in memory, sorted by folder. Where the rows that fit in
// memory are too few to give each folder a row group worth having, several heaps are encoded together.
// No journal entry names a heap, and only the process that wrote it reads it.
type heap struct {
	name   string
	size   int64
	slices []heapSlice
	object store.Object // while it is read
}

// heapSlice is one batch of one folder.
type heapSlice struct {
	offset, size int64
	folder       int32
	checksum     uint32
}

func (h *heap) add(out io.Writer, folder int, data []byte) error {
	h.slices = append(h.slices, heapSlice{h.size, int64(len(data)), int32(folder), crc32.ChecksumIEEE(data)})
	h.size += int64(len(data))
	_, err := out.Write(data)
	return err
}

func (h *heap) sort() {
	slices.SortStableFunc(h.slices, func(a, b heapSlice) int { return cmp.Compare(a.folder, b.folder) })
}

// of returns a folder's slices, in order.
func (h *heap) of(folder int) []heapSlice {
	start := func(folder int) int {
		return sort.Search(len(h.slices), func(i int) bool { return int(h.slices[i].folder) >= folder })
	}
	return h.slices[start(folder):start(folder+1)]
}

// The columns of one parent have the same Index, which is stored once.
const (
	ownIndex = iota
	sameIndex
)

// read fills b, which must have the table's columns, and returns buf for the next call.
func (h *heap) read(s heapSlice, b *writer.Batch, buf []byte) ([]byte, error) {
	buf = slices.Grow(buf[:0], int(s.size))[:s.size]
	if _, err := io.ReadFull(io.NewSectionReader(h.object, s.offset, s.size), buf); err != nil {
		return buf, err
	}
	if crc32.ChecksumIEEE(buf) != s.checksum {
		return buf, fmt.Errorf("%s changed after it was written; repeat the command", h.name)
	}
	rest := buf
	b.Rows = takeCount(&rest)
	for i := range b.Columns {
		v := &b.Columns[i]
		v.Def, v.Rep = takeRaw(v.Def, &rest), takeRaw(v.Rep, &rest)
		if takeCount(&rest) == sameIndex {
			v.Index = append(v.Index[:0], b.Columns[i-1].Index...)
		} else {
			v.Index = takeRaw(v.Index, &rest)
		}
		v.Int32, v.Int64, v.Int128 = takeRaw(v.Int32, &rest), takeRaw(v.Int64, &rest), takeRaw(v.Int128, &rest)
		v.Float32, v.Float64 = takeRaw(v.Float32, &rest), takeRaw(v.Float64, &rest)
		v.Spans, v.Bytes = takeRaw(v.Spans, &rest), takeRaw(v.Bytes, &rest)
	}
	return buf, nil
}

// appendBatch is the inverse of read, for a batch that a Picker filled.
func appendBatch(data []byte, b *writer.Batch) []byte {
	data = binary.AppendUvarint(data, uint64(b.Rows))
	for i := range b.Columns {
		v := &b.Columns[i]
		data = appendRaw(appendRaw(data, v.Def), v.Rep)
		if i > 0 && bytes.Equal(bytesOf(v.Index), bytesOf(b.Columns[i-1].Index)) {
			data = append(data, sameIndex)
		} else {
			data = appendRaw(append(data, ownIndex), v.Index)
		}
		data = appendRaw(appendRaw(appendRaw(data, v.Int32), v.Int64), v.Int128)
		data = appendRaw(appendRaw(data, v.Float32), v.Float64)
		data = appendRaw(appendRaw(data, v.Spans), v.Bytes)
	}
	return data
}

// plain is what has no pointers, and so can be copied as bytes.
type plain interface {
	byte | int32 | int64 | float32 | float64 | writer.Int128 | writer.Span
}

func bytesOf[T plain](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}

func appendRaw[T plain](data []byte, values []T) []byte {
	return append(binary.AppendUvarint(data, uint64(len(values))), bytesOf(values)...)
}

func takeCount(data *[]byte) int {
	n, size := binary.Uvarint(*data)
	*data = (*data)[size:]
	return int(n)
}

func takeRaw[T plain](values []T, data *[]byte) []T {
	n := takeCount(data)
	values = slices.Grow(values[:0], n)[:n]
	*data = (*data)[copy(bytesOf(values), *data):]
	return values
}
