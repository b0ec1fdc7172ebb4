//go:build !purego

package source

import "golang.org/x/sys/cpu"

var canWiden = cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI && cpu.X86.HasAVX512VBMI2 && cpu.X86.HasPOPCNT

// thirds holds three permutations, each of which gives 21 characters of a block three bytes apiece.
// Bit 6 picks a character's second byte in place of its first.
var thirds = func() (places [3][64]byte) {
	for i := range 3 * 63 {
		places[i/63][i%63] = byte(i/3 | i%3&1<<6)
	}
	return places
}()

//go:noescape
func widenAVX512(dst, src []byte, planes *[3][128]byte, thirds *[3][64]byte) (nDst, nSrc int)

// widen decodes blocks of 63 bytes. It stops near the end of either slice, or of the mapped bytes.
func widen(dst, src []byte, planes *[3][128]byte) (nDst, nSrc int) {
	if !canWiden {
		return 0, 0
	}
	return widenAVX512(dst, src, planes, &thirds)
}
