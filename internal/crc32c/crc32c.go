// Package crc32c checksums sources and files. The sums of ranges can be made apart and then joined.
package crc32c

import (
	"hash/crc32"
	"sync"
)

var castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

// Update returns the CRC32C of the bytes that crc covers (0 for none), followed by p.
func Update(crc uint32, p []byte) uint32 {
	crc, p = fold(crc, p)
	return crc32.Update(crc, castagnoli(), p)
}

// Combine returns the CRC32C of two ranges joined, given each one's and the second's length.
func Combine(a, b uint32, lenB int64) uint32 {
	shifts := byteShifts()
	for digit := 0; lenB > 0; digit, lenB = digit+1, lenB>>4 {
		if lenB&15 != 0 {
			a = multiply(a, shifts[digit][lenB&15])
		}
	}
	return a ^ b
}

// byteShifts holds, at [i][n], the polynomial that moves a CRC past n*16^i bytes.
var byteShifts = sync.OnceValue(func() *[16][16]uint32 {
	const one = 1 << 31 // CRCs are bit-reflected
	var shifts [16][16]uint32
	step := uint32(one >> 8)
	for i := range shifts {
		power := uint32(one)
		for n := range shifts[i] {
			shifts[i][n] = power
			power = multiply(power, step)
		}
		step = power
	}
	return &shifts
})

// multiply returns a*b modulo the Castagnoli polynomial.
func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b & -(a >> 31)
		b = b>>1 ^ crc32.Castagnoli&-(b&1)
	}
	return product
}
