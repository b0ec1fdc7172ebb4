package source

import (
	"encoding/binary"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// byteTable decodes an encoding of one byte to a character.
type byteTable struct {
	utf8   [256]uint32  // up to three bytes, and their count in the top byte; 0 if unmapped
	planes [3][128]byte // the first, second and third bytes of utf8[128:]
	ascii  bool         // bytes below 128 stand for themselves
}

var byteTables sync.Map // *charmap.Charmap to *byteTable

func tableOf(codes *charmap.Charmap) *byteTable {
	if known, ok := byteTables.Load(codes); ok {
		return known.(*byteTable)
	}
	t := &byteTable{ascii: true}
	for b := range t.utf8 {
		r := codes.DecodeByte(byte(b))
		t.ascii = t.ascii && (b >= utf8.RuneSelf || r == rune(b))
		if r == utf8.RuneError {
			continue
		}
		var entry [4]byte
		entry[3] = byte(utf8.EncodeRune(entry[:], r))
		t.utf8[b] = binary.LittleEndian.Uint32(entry[:])
		if high := b - utf8.RuneSelf; high >= 0 {
			t.planes[0][high], t.planes[1][high], t.planes[2][high] = entry[0], entry[1], entry[2]
		}
	}
	byteTables.Store(codes, t)
	return t
}

func (t *byteTable) decode(dst, src []byte, _ bool) (nDst, nSrc int, bad bool) {
	if t.ascii {
		nDst, nSrc = widen(dst, src, &t.planes)
	}
	moreDst, moreSrc, bad := t.decodePortable(dst[nDst:], src[nSrc:])
	return nDst + moreDst, nSrc + moreSrc, bad
}

func (t *byteTable) decodePortable(dst, src []byte) (nDst, nSrc int, bad bool) {
	for nSrc < len(src) && nDst+4 <= len(dst) {
		if t.ascii {
			n := copyASCII(dst[nDst:], src[nSrc:])
			nDst, nSrc = nDst+n, nSrc+n
		}
		for nSrc < len(src) && nDst+4 <= len(dst) {
			b := src[nSrc]
			entry := t.utf8[b]
			if entry == 0 {
				return nDst, nSrc, true
			}
			binary.LittleEndian.PutUint32(dst[nDst:], entry)
			nDst, nSrc = nDst+int(entry>>24), nSrc+1
			if b < utf8.RuneSelf {
				break
			}
		}
	}
	return nDst, nSrc, false
}
