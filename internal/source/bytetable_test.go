package source

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

func TestByteTablesAgreeWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, enc := range charmap.All {
		codes, ok := enc.(*charmap.Charmap)
		if !ok {
			continue
		}
		for range 200 {
			src, rarity := make([]byte, random.IntN(600)), 1+random.IntN(50)
			for i := range src {
				if src[i] = byte(random.Uint32()); random.IntN(rarity) > 0 {
					src[i] %= utf8.RuneSelf
				}
			}
			const guard = "........"
			room := random.IntN(4 * 600)
			dst := append(make([]byte, room), guard...)
			nDst, nSrc, bad := tableOf(codes).decode(dst[:room], src, true)
			want, err := codes.NewDecoder().Bytes(src[:nSrc])
			must(t, err)
			unmapped := nSrc < len(src) && codes.DecodeByte(src[nSrc]) == utf8.RuneError
			stopped := nSrc == len(src) || room-nDst < 4
			if !bytes.Equal(dst[:nDst], want) || bytes.ContainsRune(want, utf8.RuneError) || string(dst[room:]) != guard ||
				bad && !unmapped || !bad && !stopped {
				t.Fatalf("%s: %d bytes of %q gave %q, %v", codes, nSrc, src, dst[:nDst], bad)
			}
		}
	}
}

func BenchmarkByteTable(b *testing.B) {
	for _, label := range []string{"ISO-8859-1", "windows-1252", "KOI8-R"} {
		src := encode(b, label, sampleText(label, readSize))
		set, _ := lookupCharset(label)
		decode, dst := set.newDecoder(), make([]byte, 4*len(src))
		b.Run(label, func(b *testing.B) {
			b.SetBytes(int64(len(src)))
			for b.Loop() {
				decode(dst, src, true)
			}
		})
	}
}
