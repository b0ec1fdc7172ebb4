package pipeline

import (
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/bulkshred/bulkshred/internal/source"
	"github.com/bulkshred/bulkshred/scanner"
	"github.com/bulkshred/bulkshred/splitter"
)

// counter is a Consumer that allocates nothing.
type counter struct {
	layout
	scanned, skipped int
}

func (*counter) Forget()                              {}
func (*counter) Trim(*scanner.Tape)                   {}
func (*counter) Deliver(*Chunk) (func() error, error) { return nil, nil }

func (k *counter) Process(c *Chunk) error {
	k.scanned, k.skipped = k.scanned+c.Tape.Scanned, k.skipped+len(c.Tape.Faults)
	return nil
}

func TestSearchForAnEndTagHoldsItsTextOnceAtMost(t *testing.T) {
	const limit, fixed = 64 << 20, 48 << 20
	run := func(size int) string { return strings.Repeat("<r><v>0123456789</v></r>", size/24) }
	for name, c := range map[string]struct {
		text    string
		skipped int
	}{
		"until the limit":        {"<a><r>" + run(limit+limit/8) + "</a>", 1},
		"until the parent's end": {"<a><r>" + run(limit/4) + "<r>" + run(limit/2) + "</a>", 2},
		"a record too large":     {"<a><r>" + strings.Repeat("x", limit+limit/8) + "</r></a>", 0},
	} {
		file := &Source{Source: save(t, t.TempDir(), "x", []byte(c.text))}
		for in, most := range map[*Source]uint64{file: fixed, pipe(): limit + fixed} {
			options := Options{
				ChunkSize: splitter.DefaultChunkSize, MaxReach: splitter.DefaultChunkSize,
				Source:  source.Options{Stdin: struct{ io.Reader }{strings.NewReader(c.text)}},
				Scanner: scanner.Options{Limits: scanner.DefaultLimits, Recover: true},
			}
			options.Scanner.Limits.RecordSize = limit
			k := &counter{layout: layout{2, 0}}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			err := Run(t.Context(), []*Source{in}, []Consumer{k}, options)
			runtime.ReadMemStats(&after)
			if refused := c.skipped == 0; (err != nil) != refused || !refused && (k.scanned != len(c.text) || k.skipped != c.skipped) {
				t.Errorf("%s, from %s: %+v, %v", name, in.Key, k, err)
			}
			if got := after.TotalAlloc - before.TotalAlloc; got > most {
				t.Errorf("%s, from %s: %d MiB were allocated, want at most %d", name, in.Key, got>>20, most>>20)
			}
		}
	}
}
