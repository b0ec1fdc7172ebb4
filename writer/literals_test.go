package writer

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"
)

func TestFramesOfLiteralsDecode(t *testing.T) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	must(t, err)
	defer decoder.Close()
	sizes := rapid.OneOf(rapid.IntRange(1, 100), rapid.IntRange(64<<10-20, 64<<10+20), rapid.IntRange(1, 200<<10))
	rapid.Check(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		var src []byte
		for _, size := range rapid.SliceOfN(sizes, 1, 3).Draw(t, "sizes") {
			symbols := pick(r, 1, 2, 16, 200, 256)
			for range size {
				src = append(src, byte(r.IntN(symbols)))
			}
		}
		frame := appendLiterals([]byte("x"), src)
		if got, err := decoder.DecodeAll(frame[1:], nil); err != nil || !bytes.Equal(got, src) {
			t.Fatalf("%d bytes decode to %d: %v", len(src), len(got), err)
		}
	})
}

// textTable has one column of about 20 pages, which is enough for two trials.
func textTable(layout string) *table {
	r := rand.New(rand.NewPCG(1, 2))
	batches := make([][]any, 50)
	for i := range batches {
		for range 5000 {
			batches[i] = append(batches[i], fmt.Sprintf(layout, r.Uint64(), r.Uint64()))
		}
	}
	return flatTable(Type{}, false, batches...)
}

const hashLayout = "%016x%016x"

func TestOnlyTextWithoutMatchesSkipsThem(t *testing.T) {
	for layout, want := range map[string]bool{hashLayout: true, "/objects/%x/%x/latest.bin": false} {
		m := textTable(layout)
		var out bytes.Buffer
		f, err := NewFile(&out, m.schema, Options{})
		must(t, err)
		must(t, appendAll(f, m.batches, 1))
		pages := f.encoder.(*parquetFile).columns[0].pages
		if got := slices.ContainsFunc(pages, func(p *page) bool { return p.guide != nil && p.guide.literalsSuffice }); got != want {
			t.Errorf("%s: literals suffice: %v", layout, got)
		}
		summary, err := f.Close([]KeyValue{{"key", "value"}})
		must(t, err)
		m.check(t, Options{}, out.Bytes(), summary)
		if parallel, _ := m.write(t, Options{}, 4); !bytes.Equal(parallel, out.Bytes()) {
			t.Errorf("%s: the file depends on the number of workers", layout)
		}
	}
}
