package writer

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

const (
	// levelRoom is left free before a page's values, so that short levels need no copy of them.
	levelRoom = 32
	// headerRoom is left free before compressed bytes, for the page header.
	headerRoom = 48
)

// page is filled in a column's turn, and encoded outside it.
type page struct {
	column       *column
	isDictionary bool
	number       int // in the column
	rows         int
	entries      int
	present      int
	def, rep     []byte // def is empty if no entry is null
	values       []byte // levelRoom, then ids, PLAIN byte arrays or fixed-width values
	valuesSize   int
	integers     integers // measured batch by batch, while the values are in the cache
	dict         entries
	indexWidth   int   // zero without a dictionary
	weight       int64 // see column.weigh
	expected     int64 // already counted in the file's stored bytes
	guide        *page // see trials

	once         sync.Once // sets what follows
	buffer       []byte
	encoded      []byte // header and compressed body, in buffer
	uncompressed int    // the size that encoded would have
	encoding     format.Encoding
	bounds       bounds
	// literalsSuffice is what a trial found.
	literalsSuffice bool
}

func (p *page) size() int   { return len(p.def) + len(p.rep) + len(p.values) }
func (p *page) memory() int { return cap(p.def) + cap(p.rep) + cap(p.values) }

// addLevels counts v's entries from..to, whose values have been added.
func (p *page) addLevels(v *Vector, from, to, rows, present int) {
	n, maxDef := to-from, p.column.MaxDef
	if len(v.Rep) > 0 {
		p.rep = append(reserve(p.rep, n), v.Rep[from:to]...)
	}
	if present < n {
		p.def = reserve(p.def, p.entries-len(p.def)+n)
		p.def = append(appendRepeated(p.def, maxDef, p.entries-len(p.def)), v.Def[from:to]...)
	} else if len(p.def) > 0 {
		p.def = appendRepeated(reserve(p.def, n), maxDef, n)
	}
	p.rows += rows
	p.entries += n
	p.present += present
}

// spellOut replaces ids with their values, so that a chunk needs no dictionary for its first few rows.
// It declines, and changes nothing, if the text would overfill the page.
func (p *page) spellOut(dict *entries) bool {
	ids, values := view[int32](p.values[levelRoom:]), newBuffer(levelRoom)[:levelRoom]
	if s := p.column.storage; s != inSpans {
		values = s.pushGathered(values, dict.data, ids)
	} else {
		for _, id := range ids {
			text := dict.text(id)
			if len(values)+len(text) > textPageSize {
				freeBuffer(values)
				return false
			}
			values = append(binary.LittleEndian.AppendUint32(reserve(values, 4+len(text)+spanSlack), uint32(len(text))), text...)
		}
	}
	freeBuffer(p.values)
	p.values = values
	return true
}

// finish encodes a sealed page, or waits for the goroutine that does.
func (p *page) finish() { p.once.Do(p.encode) }

// storedSize is about what the page adds to the file, its indexes included.
func (p *page) storedSize() int64 {
	return int64(len(p.encoded) + 28 + len(p.bounds.loText) + len(p.bounds.hiText))
}

func (p *page) encode() {
	c, f := p.column, p.column.file
	var sum totals
	if p.isDictionary {
		body := p.dict.data
		if c.storage == inInt128 {
			body = appendBigEndian(make([]byte, 0, len(body)), view[Int128](body))
		}
		p.compress(body)
	} else if c.storage == inSpans {
		p.encodeData() // first, as it reads the text straight through and leaves it in the cache
		p.measure(&sum)
	} else {
		p.measure(&sum)
		p.encodeData()
	}
	f.held.Add(int64(cap(p.buffer) - p.memory()))
	freeBuffer(p.def)
	freeBuffer(p.rep)
	freeBuffer(p.values)
	p.def, p.rep, p.values, p.dict = nil, nil, nil, entries{}

	c.done.Lock()
	c.totals.add(&sum)
	if p.number > c.ratioPage && p.weight >= 256 {
		c.ratioPage = p.number
		c.ratio.Store(ratioOf(int64(len(p.encoded)), p.weight))
	}
	c.done.Unlock()
	f.stored.Add(p.storedSize() - p.expected)
	c.waiting.Add(-p.weight)
}

// measure finds the page's bounds and totals.
func (p *page) measure(sum *totals) {
	c, values := p.column, p.values[levelRoom:]
	sum.nulls = int64(p.entries - p.present)
	switch {
	case p.present == 0:
	case c.storage.isInteger():
		p.bounds.lo, p.bounds.hi = sum.addIntegers(p.integers)
	case c.Type.Kind == JSON:
		p.bounds.unknown = true // no one filters by them, and cut JSON is not JSON
	case c.storage == inSpans && p.indexWidth > 0:
		lo, hi := p.dict.extremes(view[int32](values))
		p.bounds = textBounds(c.Type.Kind, lo, hi)
	case c.storage == inSpans:
		lo, hi := plainExtremes(values)
		p.bounds = textBounds(c.Type.Kind, lo, hi)
	case p.indexWidth > 0:
		values = c.storage.pushGathered(nil, p.dict.data, view[int32](values))
		p.bounds = sum.addFixed(c.storage, values)
		freeBuffer(values)
	default:
		p.bounds = sum.addFixed(c.storage, values)
	}
}

func (p *page) encodeData() {
	c := p.column
	levels := newBuffer(levelRoom + (len(p.def)+len(p.rep))*9/8)
	if c.MaxRep > 0 {
		levels = appendLevels(levels, p.rep, c.MaxRep, p.entries)
	}
	if c.MaxDef > 0 {
		levels = appendLevels(levels, p.def, c.MaxDef, p.entries)
	}
	values := p.values[levelRoom:]
	if packed := p.pack(values); packed != nil {
		levels = append(reserve(levels, len(packed)), packed...)
		freeBuffer(packed)
		p.compress(levels)
	} else if len(levels) <= levelRoom {
		body := p.values[levelRoom-len(levels):]
		copy(body, levels)
		p.compress(body)
	} else {
		levels = append(reserve(levels, len(values)), values...)
		p.compress(levels)
	}
	freeBuffer(levels)
}

// appendLevels encodes n levels. If levels is empty, all are the highest.
func appendLevels(dst, levels []byte, highest byte, n int) []byte {
	start := len(dst) + 4
	dst = append(dst, 0, 0, 0, 0)
	if len(levels) == 0 {
		dst = append(binary.AppendUvarint(dst, uint64(n)<<1), highest)
	} else {
		hybrid := rle.Encoding{BitWidth: bits.Len8(highest)}
		encoded, _ := hybrid.EncodeLevels(dst[start:], levels) // only a bad width fails
		dst = append(dst, encoded...)
	}
	binary.LittleEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

// pack chooses the encoding and returns the values in it, or nil if they stay as they are.
func (p *page) pack(values []byte) []byte {
	c := p.column
	p.encoding = format.Plain
	switch {
	case p.indexWidth > 0:
		p.encoding = format.RLEDictionary
		dst := append(newBuffer(len(values)+64), byte(p.indexWidth))
		hybrid := rle.Encoding{BitWidth: p.indexWidth}
		encoded, _ := hybrid.EncodeInt32(dst[1:], view[int32](values)) // only a bad width fails
		return append(dst, encoded...)
	case p.present == 0:
	case c.Type.Kind == Bool:
		dst := newBuffer(p.present/8 + 64)
		bitpack.Pack(dst[:cap(dst)], view[int32](values), 1)
		return dst[:(p.present+7)/8]
	case c.storage == inInt128:
		return appendBigEndian(newBuffer(len(values)), view[Int128](values))
	case c.mayUseDelta():
		return p.packDeltas(values)
	}
	return nil
}

// packDeltas declines where deltas save little, or could overflow, which not all readers get right.
func (p *page) packDeltas(values []byte) []byte {
	spread := bits.Len64(p.bounds.hi.Lo - p.bounds.lo.Lo)
	if spread > 8*p.column.storage.width()-2 {
		return nil
	}
	var deltas delta.BinaryPackedEncoding
	dst := newBuffer(len(values) + 2048)
	switch {
	case p.column.storage == inInt32:
		dst, _ = deltas.EncodeInt32(dst, view[int32](values)) // never fails
	case spread <= 30:
		dst = encodeCloseDeltas(dst, view[int64](values))
	default:
		dst, _ = deltas.EncodeInt64(dst, view[int64](values))
	}
	if len(dst) > len(values)*7/8 {
		freeBuffer(dst)
		return nil
	}
	p.encoding = format.DeltaBinaryPacked
	return dst
}

// encodeCloseDeltas uses the 32-bit encoder, which is about twice as fast, for values that lie close together.
// The deltas are the same, so only the first value, which ends the header, has to be put right.
func encodeCloseDeltas(dst []byte, values []int64) []byte {
	scratch, offsets := push[int32](nil, len(values))
	defer freeBuffer(scratch)
	for i, v := range values {
		offsets[i] = int32(v - values[0])
	}
	dst, _ = new(delta.BinaryPackedEncoding).EncodeInt32(dst, offsets) // never fails
	first := 0
	for range 3 { // the sizes of a block and its parts, and the count
		_, n := binary.Uvarint(dst[first:])
		first += n
	}
	var room [binary.MaxVarintLen64]byte
	return slices.Replace(dst, first, first+1, binary.AppendVarint(room[:0], values[0])...)
}

// maxPageBody leaves room, within Parquet's 32-bit sizes, for a body that compression enlarges.
const maxPageBody = math.MaxInt32 / 6 * 5

func (p *page) compress(body []byte) {
	f := p.column.file
	if len(body) > maxPageBody {
		_ = f.out.fail(fmt.Errorf("column %s: one row holds %d bytes, more than a Parquet page can: "+
			"map its repeating elements to a child table", p.column.Path, len(body)))
		return
	}
	compress := f.codec.compress
	if f.codec == Zstd {
		compress = p.appendZstd
	}
	p.buffer = shrink(compress(newBuffer(headerRoom + compressedRoom(len(body)))[:headerRoom], body))
	var room [headerRoom]byte
	header := p.appendHeader(room[:0], len(body), p.buffer[headerRoom:])
	p.encoded, p.uncompressed = p.buffer[headerRoom-len(header):], len(header)+len(body)
	copy(p.encoded, header)
}

// appendHeader writes a PageHeader in Thrift's compact protocol. format.PageHeader
// would add statistics, which the page index replaces, and drop a checksum of zero.
func (p *page) appendHeader(dst []byte, size int, compressed []byte) []byte {
	const nextInt32, structType, stop = 1<<4 | 5, 12, 0
	fields := func(values ...int32) {
		for _, v := range values {
			dst = binary.AppendVarint(append(dst, nextInt32), int64(v))
		}
	}
	crc := int32(crc32.ChecksumIEEE(compressed))
	if p.isDictionary {
		fields(int32(format.DictionaryPage), int32(size), int32(len(compressed)), crc)
		dst = append(dst, 3<<4|structType)
		fields(int32(p.entries), int32(format.Plain))
	} else {
		fields(int32(format.DataPage), int32(size), int32(len(compressed)), crc)
		dst = append(dst, 1<<4|structType)
		fields(int32(p.entries), int32(p.encoding), int32(format.RLE), int32(format.RLE))
	}
	return append(dst, stop, stop)
}
