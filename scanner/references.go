package scanner

import "encoding/binary"

// commonReference is a reference of at most eight bytes, as a word.
type commonReference struct {
	word, mask uint64
	size       int
	written    uint32 // 1, but 0 after the last slot
	char       byte
}

const (
	referenceSlots      = 32
	referenceMultiplier = 0x6EC9D287
)

// The references that fill escaped HTML. The multiplier gives the first four bytes of each a slot of its own.
// After the slots comes an entry that does nothing, which the AVX2 twin takes at the end of a block.
var commonReferences = func() (table [referenceSlots + 1]commonReference) {
	for i := range referenceSlots {
		table[i].word = 1 // which nothing gives under an empty mask
	}
	for text, char := range map[string]byte{
		"&lt;": '<', "&gt;": '>', "&amp;": '&', "&quot;": '"', "&apos;": '\'', "&#34;": '"', "&#39;": '\'', "&#x9;": '\t',
		"&#xA;": '\n', "&#xa;": '\n', "&#10;": '\n', "&#xD;": '\r', "&#xd;": '\r', "&#13;": '\r',
	} {
		word := binary.LittleEndian.Uint64(append([]byte(text), 0, 0, 0, 0))
		table[referenceSlot(word)] = commonReference{word, 1<<(8*len(text)) - 1, len(text), 1, char}
	}
	return table
}()

func referenceSlot(word uint64) uint32 { return uint32(word) * referenceMultiplier >> 27 }

// unescapeRoom is what unescape needs after the bytes that it has written: it copies whole blocks.
const unescapeRoom = block + 1

// unescapePortable copies text from pos with its common references replaced, up to the first stop that
// is neither one of them nor the harmless byte, or until dst is short of room. It returns how much it
// wrote, and where in text it ended.
func unescapePortable(dst, text, stops []byte, pos int, harmless byte) (n, end int) {
	for {
		stop := nextStop(stops, pos)
		for text[stop] == harmless {
			stop = nextStop(stops, stop+1)
		}
		if n+stop-pos+unescapeRoom > len(dst) {
			return n, pos
		}
		if stop-pos <= 16 {
			*(*[16]byte)(dst[n:]) = *(*[16]byte)(text[pos:])
		} else {
			copy(dst[n:], text[pos:stop])
		}
		n += stop - pos
		word := binary.LittleEndian.Uint64(text[stop:])
		r := &commonReferences[referenceSlot(word)]
		if word&r.mask != r.word {
			return n, stop
		}
		dst[n], n, pos = r.char, n+1, stop+r.size
	}
}

// commonReferences replaces a run of common references, from the one at pos. It returns how far it got,
// which is pos if it declines. The quote is that of the attribute, or 0 in text.
func (d *decoder) commonReferences(in *input, pos int, quote byte) int {
	stops, otherQuote := in.stops, byte('"') // which is no stop in text
	if quote != 0 {
		stops, otherQuote = stops[in.attrStops:], quote^'"'^'\''
	}
	d.replace(in, pos, pos)
	n, end := unescape(d.buf[len(d.buf):cap(d.buf)], in.text, stops, pos, otherQuote)
	d.buf, d.plain = d.buf[:len(d.buf)+n], end
	return end
}
