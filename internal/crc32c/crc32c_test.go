package crc32c

import (
	"hash/crc32"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/bulkshred/bulkshred/internal/testenv" // seeds the property test
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestUpdateIsTheLibrarys(t *testing.T) {
	data := noise(20_000)
	for size := 0; size < len(data)-100; size += 97 {
		p, before := data[size%100:][:size], uint32(size)*0x9E3779B1
		if got, want := Update(before, p), crc32.Update(before, castagnoli(), p); got != want {
			t.Fatalf("%d bytes give %08x, want %08x", size, got, want)
		}
	}
}

func TestCombine(t *testing.T) {
	data, table := noise(100_000), crc32.MakeTable(crc32.Castagnoli)
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.IntRange(0, 100).Draw(t, "start")
		cut := rapid.IntRange(start, len(data)).Draw(t, "cut")
		end := rapid.IntRange(cut, len(data)).Draw(t, "end")
		a, b, want := Update(0, data[start:cut]), data[cut:end], crc32.Checksum(data[start:end], table)
		if combined, updated := Combine(a, Update(0, b), int64(len(b))), Update(a, b); combined != want || updated != want {
			t.Fatalf("combined %x, updated %x, want %x", combined, updated, want)
		}
		x, y := rapid.Int64Range(0, 1<<61).Draw(t, "x"), rapid.Int64Range(0, 1<<61).Draw(t, "y")
		if Combine(Combine(a, 0, x), 0, y) != Combine(a, 0, x+y) {
			t.Fatal("long lengths do not add up")
		}
	})
}

func BenchmarkUpdate(b *testing.B) {
	data := noise(256 << 10)
	b.SetBytes(int64(len(data)))
	for crc := uint32(0); b.Loop(); {
		crc = Combine(crc, Update(0, data), int64(len(data)))
	}
}
