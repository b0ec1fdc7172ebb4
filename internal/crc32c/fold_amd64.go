//go:build !purego

package crc32c

import (
	"encoding/binary"
	"hash/crc32"

	"golang.org/x/sys/cpu"
)

// foldSize is the bytes that foldAVX512 takes at a time.
const foldSize = 256

var canFold = cpu.X86.HasAVX512F && cpu.X86.HasAVX512VPCLMULQDQ

// foldAVX512 makes state a block that leaves the same remainder as state followed by blocks.
//
//go:noescape
func foldAVX512(state *[foldSize]byte, blocks []byte)

// fold advances crc over the whole blocks of p, and returns the rest. Carry-less multiplication is
// about three times as fast as the CRC instruction, which hash/crc32 uses.
func fold(crc uint32, p []byte) (uint32, []byte) {
	if !canFold || len(p) < 16*foldSize {
		return crc, p
	}
	state, whole := [foldSize]byte(p), len(p)/foldSize*foldSize
	binary.LittleEndian.PutUint32(state[:], binary.LittleEndian.Uint32(p)^^crc)
	foldAVX512(&state, p[foldSize:whole])
	return crc32.Update(^uint32(0), castagnoli(), state[:]), p[whole:]
}
