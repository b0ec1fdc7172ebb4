package writer

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"unsafe"
)

// key is a number, or a string of up to maxShort bytes with its length in the
// top byte, or a longer string's hash with longKey.
type key struct{ a, b uint64 }

const (
	maxShort = 15
	longKey  = 0xff << 56
	golden   = 0x9e3779b97f4a7c15
)

// The seeds change no output. They keep input from being made to collide.
var (
	longSeed  = maphash.MakeSeed()
	shortSeed = key{rand.Uint64(), rand.Uint64()}
)

func (k key) textHash(seed key) uint64 {
	hi, lo := bits.Mul64(k.a^seed.a, k.b^seed.b)
	return hi ^ lo
}

// numberHash spreads a run of numbers without any collision.
func numberHash(n uint64) uint64 { return n * golden }

// entries is a dictionary's content. It is only appended to, so a copy stays valid.
type entries struct {
	data    []byte   // PLAIN, except that Int128s are as in memory
	offsets []uint32 // of each string's length prefix
	// least and greatest are the ids of the extreme strings.
	least, greatest int32
}

func (e *entries) text(id int32) []byte {
	b := e.data[e.offsets[id]:]
	return b[4 : 4+binary.LittleEndian.Uint32(b)]
}

// extremes returns the least and greatest of the strings that ids name.
func (e *entries) extremes(ids []int32) (lo, hi []byte) {
	if slices.Contains(ids, e.least) && slices.Contains(ids, e.greatest) {
		return e.text(e.least), e.text(e.greatest)
	}
	buf, seen := push[bool](nil, len(e.offsets))
	defer freeBuffer(buf)
	clear(seen)
	lo, hi = e.text(ids[0]), e.text(ids[0])
	for _, id := range ids {
		seen[id] = true
	}
	for id, used := range seen {
		if !used {
			continue
		}
		if text := e.text(int32(id)); bytes.Compare(text, lo) < 0 {
			lo = text
		} else if bytes.Compare(text, hi) > 0 {
			hi = text
		}
	}
	return lo, hi
}

// dictionary numbers the distinct values of a column chunk.
type dictionary struct {
	entries
	storage storage
	fewKeys int
	keys    []key   // by id
	slots   []int32 // id + 1, or 0 if free; probed linearly
	shift   uint    // from a hash to a slot
	// dense is a shortcut for integers that lie close together: the id of
	// denseBase + i, or -1 if only the slots know.
	dense     []int32
	denseBase int64
}

func (d *dictionary) memory() int {
	return cap(d.data) + 4*cap(d.offsets) + 16*cap(d.keys) + 4*cap(d.slots) + 4*cap(d.dense)
}

// forget keeps only the entries.
func (d *dictionary) forget() {
	freeBuffer(view[byte](d.keys))
	freeBuffer(view[byte](d.slots))
	*d = dictionary{entries: d.entries}
}

func (d *dictionary) hash(k key) uint64 {
	if d.storage == inSpans || d.storage == inInt128 {
		return k.textHash(shortSeed)
	}
	return numberHash(k.a)
}

// resize keeps the table sparse, since a second probe is a mispredicted branch.
// With many keys or columns, cache misses cost more than that.
func (d *dictionary) resize() {
	if n := len(d.keys); max(3*n, 8*min(n, d.fewKeys)) < len(d.slots) {
		return
	}
	size := max(2*len(d.slots), 32)
	freeBuffer(view[byte](d.slots))
	_, d.slots = push[int32](nil, size)
	clear(d.slots) // also when fresh: reading a new page before writing it costs an interrupt on every core
	d.shift = uint(64 - bits.TrailingZeros(uint(len(d.slots))))
	for id, k := range d.keys {
		at := int(d.hash(k) >> d.shift)
		for d.slots[at] != 0 {
			at = (at + 1) & (len(d.slots) - 1)
		}
		d.slots[at] = int32(id + 1)
	}
}

// intern returns the id of a value, and adds it if it is new.
func (d *dictionary) intern(k key, value []byte) int32 {
	long := d.storage == inSpans && k.b == longKey
	at := int(d.hash(k) >> d.shift)
	for ; d.slots[at] != 0; at = (at + 1) & (len(d.slots) - 1) {
		if id := d.slots[at] - 1; d.keys[id] == k && (!long || bytes.Equal(d.text(id), value)) {
			return id
		}
	}
	id := int32(len(d.keys))
	if len(d.keys) == cap(d.keys) {
		d.keys = view[key](reserve(view[byte](d.keys), 1))
	}
	d.keys, d.slots[at] = append(d.keys, k), id+1
	if d.storage == inSpans {
		d.offsets = append(d.offsets, uint32(len(d.data)))
		d.data = append(binary.LittleEndian.AppendUint32(d.data, uint32(len(value))), value...)
		if bytes.Compare(value, d.text(d.least)) < 0 {
			d.least = id
		} else if bytes.Compare(value, d.text(d.greatest)) > 0 {
			d.greatest = id
		}
	} else {
		if cap(d.data) == 0 {
			d.data = make([]byte, 0, 16) // smaller allocations are not aligned
		}
		d.data = append(d.data, value...)
	}
	d.resize()
	return id
}

// lookUp sets ids to those of v's stored values, starting with the one at from.
func (d *dictionary) lookUp(ids []int32, v *Vector, from int) {
	if d.slots == nil {
		d.resize()
	}
	switch memory := v.memory(d.storage); {
	case d.storage == inSpans:
		d.lookUpSpans(ids, v.Spans[from:], v.Bytes)
	case d.dense != nil && d.storage == inInt32:
		lookUpDense(d, ids, v.Int32[from:], mapInt32)
	case d.dense != nil:
		lookUpDense(d, ids, v.Int64[from:], mapPortable)
	case d.storage == inInt128:
		for i := range ids {
			n := v.Int128[from+i]
			ids[i] = d.intern(key{n.Lo, uint64(n.Hi)}, memory[16*(from+i):][:16])
		}
	case d.storage.width() == 4:
		lookUpNumbers(d, ids, view[uint32](memory)[from:])
	default:
		lookUpNumbers(d, ids, view[uint64](memory)[from:])
	}
}

// maxDense is the widest range of integers that gets a table.
const maxDense = 16 << 10

// expect says that the next lookups are of integers from lo to hi.
func (d *dictionary) expect(lo, hi int64, lookups int) {
	if d.dense != nil && d.denseBase <= lo && uint64(hi-d.denseBase) < uint64(len(d.dense)) {
		return
	}
	// The table is paid for by the lookups, and has room for values to stray.
	width := uint64(hi - lo)
	margin := int64(width/2 + 8)
	if width > uint64(min(maxDense, 2*lookups)) || lo < math.MinInt32+margin || hi > math.MaxInt32-margin {
		d.dense = nil
		return
	}
	d.dense, _ = extend(d.dense[:0], int(width)+int(2*margin))
	d.denseBase = lo - margin
	for i := range d.dense {
		d.dense[i] = -1
	}
}

func lookUpDense[T int32 | int64](d *dictionary, ids []int32, values []T, known func(ids []int32, values []T, table []int32, base T) int) {
	for i := 0; ; i++ {
		if i += known(ids[i:], values[i:], d.dense, T(d.denseBase)); i == len(ids) {
			return
		}
		k := key{a: uint64(values[i])}
		if d.storage == inInt32 {
			k.a = uint64(uint32(k.a))
		}
		ids[i] = d.intern(k, view[byte](values[i:i+1]))
		d.dense[int64(values[i])-d.denseBase] = ids[i]
	}
}

// mapPortable sets ids from a table for as long as it has them, and returns how many.
func mapPortable[T int32 | int64](ids []int32, values []T, table []int32, base T) int {
	for i, v := range values[:len(ids)] {
		id := table[v-base]
		if id < 0 {
			return i
		}
		ids[i] = id
	}
	return len(ids)
}

func lookUpNumbers[T uint32 | uint64](d *dictionary, ids []int32, values []T) {
	for i := 0; ; i++ {
		if i += knownNumbers(d, ids[i:], values[i:]); i == len(ids) {
			return
		}
		ids[i] = d.intern(key{a: uint64(values[i])}, view[byte](values[i:i+1]))
	}
}

// knownNumbers sets ids for as long as the first probe finds them, and returns how many.
func knownNumbers[T uint32 | uint64](d *dictionary, ids []int32, values []T) int {
	slots, keys, shift := d.slots, d.keys, d.shift&63
	for i, v := range values[:len(ids)] {
		id := slots[numberHash(uint64(v))>>shift] - 1
		if uint(id) >= uint(len(keys)) || keys[id].a != uint64(v) {
			return i
		}
		ids[i] = id
	}
	return len(ids)
}

func (d *dictionary) lookUpSpans(ids []int32, spans []Span, buf []byte) {
	for i := 0; ; i++ {
		if i += d.knownShort(ids[i:], spans[i:], buf); i == len(ids) {
			return
		}
		value := buf[spans[i].Start:spans[i].End]
		ids[i] = d.intern(textKey(value), value)
	}
}

func textKey(value []byte) key {
	if len(value) > maxShort {
		return key{maphash.Bytes(longSeed, value), longKey}
	}
	if cap(value) < 16 {
		value = append(make([]byte, 0, 16), value...)
	}
	return shortKey((*[16]byte)(value[:16]), uint32(len(value)))
}

func shortKey(b *[16]byte, n uint32) key {
	mask := &shortMasks[n&maxShort]
	return key{binary.LittleEndian.Uint64(b[:]) & mask.a, binary.LittleEndian.Uint64(b[8:])&mask.b | uint64(n)<<56}
}

var shortMasks = func() (masks [maxShort + 1]key) {
	for n := range masks {
		masks[n] = key{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// knownShortPortable sets ids for as long as the strings are short and already
// there, and returns how many.
func (d *dictionary) knownShortPortable(ids []int32, spans []Span, buf []byte) int {
	slots, keys, shift, seed := d.slots, d.keys, d.shift&63, shortSeed
	base, lastStart := unsafe.Pointer(unsafe.SliceData(buf)), cap(buf)-16
	for i, s := range spans[:len(ids)] {
		n := s.End - s.Start
		if n > maxShort || int(s.Start) > lastStart {
			return i
		}
		k := shortKey((*[16]byte)(unsafe.Add(base, s.Start)), n)
		for at := int(k.textHash(seed) >> shift); ; at = (at + 1) & (len(slots) - 1) {
			id := slots[at] - 1
			if uint(id) >= uint(len(keys)) {
				return i
			}
			if keys[id] == k {
				ids[i] = id
				break
			}
		}
	}
	return len(ids)
}
