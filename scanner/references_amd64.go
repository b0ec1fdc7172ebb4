//go:build !purego

package scanner

import "golang.org/x/sys/cpu"

var useAVX512 = useAVX2 && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI && cpu.X86.HasAVX512VBMI2

// referenceBytes is the common references for unescapeAVX512: the character of each, and then its bytes after
// the "&". The sum of the first three of those gives each a lane of its own.
var referenceBytes [6][block]byte

func init() {
	for lane := range byte(block) {
		referenceBytes[1][lane] = lane + 1 // belongs in another lane, so it matches nothing
	}
	for _, r := range commonReferences {
		if lane := byte(r.word>>8&0xFF+r.word>>16&0xFF+r.word>>24&0xFF) % block; r.size > 0 {
			referenceBytes[0][lane] = r.char
			for i := 1; i < r.size; i++ {
				referenceBytes[i][lane] = byte(r.word >> (8 * i))
			}
		}
	}
}

//go:noescape
func unescapeAVX2(dst, text, stops []byte, pos int, harmless byte) (n, end int)

//go:noescape
func unescapeAVX512(dst, text, stops []byte, pos int, harmless byte) (n, end int)

func unescape(dst, text, stops []byte, pos int, harmless byte) (n, end int) {
	switch {
	case useAVX512:
		return unescapeAVX512(dst, text, stops, pos, harmless)
	case useAVX2:
		return unescapeAVX2(dst, text, stops, pos, harmless)
	}
	return unescapePortable(dst, text, stops, pos, harmless)
}
