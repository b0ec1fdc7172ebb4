package splitter

import (
	"bytes"
	"slices"
	"sync/atomic"
	"weak"

	"github.com/bulkshred/bulkshred/scanner"
)

const (
	maxLandmarks = 8
	maxLandmark  = 256 // bytes
	maxIndent    = 64

	// MaxChunkSize keeps a chunk that is joined to the largest record within the scanner's 32-bit positions.
	MaxChunkSize = 64 << 20
)

// landmark is a start tag that followed a proved cut.
type landmark struct {
	text []byte // the indentation, "<" and the name; the indentation tells it from nested namesakes
	tag  int    // where its "<" is
	in   *scanner.Node
}

// advice is what proved cuts have taught. It is replaced, never changed.
type advice struct {
	landmarks []*landmark
	size      int // of a chunk
	reach     int // how much longer a chunk may get in search of a landmark
}

// Guide carries what Proofs learn to Splitters, from one document to the next.
// One Proof and one Splitter may use it at the same time.
type Guide struct {
	advice   atomic.Pointer[advice]
	size     int
	maxReach int
	spare    atomic.Pointer[weak.Pointer[[]byte]]
}

// NewGuide returns a Guide for chunks of about size bytes, which large records may stretch by maxReach.
// With a maxReach of zero no cut is guessed, and chunks have exactly that size, up to 64 MiB.
func NewGuide(size, maxReach int) *Guide {
	size, maxReach = min(max(size, 1), MaxChunkSize), min(maxReach, MaxChunkSize)
	g := &Guide{size: size, maxReach: maxReach}
	g.advice.Store(&advice{size: size, reach: min(size, maxReach)})
	return g
}

// AtLeast makes chunks larger for as long as each costs a fixed amount of work, given in bytes.
func (g *Guide) AtLeast(size int) {
	if g.size >= DefaultChunkSize {
		size = max(g.size, min(size, g.maxReach))
		if a := *g.advice.Load(); a.size != size {
			g.advice.Store(&advice{landmarks: a.landmarks, size: size, reach: a.reach})
		}
	}
}

// Recycle offers a huge record's buffer to the next one, unless the collector gets to it first.
func (g *Guide) Recycle(buf []byte) { g.spare.Store(new(weak.Make(&buf))) }

func (g *Guide) takeSpare() []byte {
	if spare := g.spare.Swap(nil); spare != nil {
		if buf := spare.Value(); buf != nil {
			return *buf
		}
	}
	return nil
}

// find returns the first landmark in the window, and the position of its tag.
func (a *advice) find(window []byte) (pos int, found *landmark) {
	for _, l := range a.landmarks {
		for from := 0; ; {
			i := bytes.Index(window[from:], l.text)
			if from += i + len(l.text); i < 0 || from >= len(window) {
				break
			}
			if endsName(window[from]) {
				pos, found, window = from-len(l.text)+l.tag, l, window[:from]
				break
			}
		}
	}
	return pos, found
}

func endsName(c byte) bool { return scanner.IsSpace(c) || c == '>' || c == '/' }

// learn notes a landmark and forgets one that misled; either may be nil. A cut missed by this many bytes.
func (g *Guide) learn(l, misled *landmark, missed int) {
	old := g.advice.Load()
	next := &advice{size: old.size, reach: max(old.reach, min(4*missed, g.maxReach))}
	if l != nil && g.maxReach > 0 {
		next.landmarks = append(next.landmarks, l)
	}
	next.landmarks = append(next.landmarks, slices.DeleteFunc(slices.Clone(old.landmarks), func(other *landmark) bool {
		return other == misled || l != nil && bytes.Equal(other.text, l.text)
	})...)
	next.landmarks = next.landmarks[:min(len(next.landmarks), maxLandmarks)]
	g.advice.Store(next)
}

// landmarkAt returns the start tag that follows pos, if its name is there.
func landmarkAt(text []byte, pos int, in *scanner.Node) *landmark {
	for pos < len(text) && scanner.IsSpace(text[pos]) {
		pos++
	}
	start, end := pos, pos
	for start > 0 && pos-start < maxIndent && scanner.IsSpace(text[start-1]) {
		if start--; text[start] == '\n' {
			break
		}
	}
	for end < len(text) && end-start < maxLandmark && !endsName(text[end]) {
		end++
	}
	if end == len(text) || end < pos+2 || !endsName(text[end]) || text[pos] != '<' || text[pos+1] == '!' || text[pos+1] == '?' {
		return nil
	}
	return &landmark{text: bytes.Clone(text[start:end]), tag: pos - start, in: in}
}
