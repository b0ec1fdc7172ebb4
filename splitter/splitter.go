// Package splitter cuts a document into chunks that can be scanned at the same time.
//
// A cut is a guess: the place of a start tag like one that followed an earlier cut. A Proof accepts a
// chunk only if the one before ended exactly there, in the guessed element. Otherwise the chunk is
// scanned again from the true state, so a wrong guess costs time and never a record.
package splitter

import (
	"errors"
	"io"
	"slices"

	"github.com/bulkshred/bulkshred/scanner"
)

// DefaultChunkSize keeps a chunk, its tape and its columns in a core's second-level cache.
const DefaultChunkSize = 256 << 10

const (
	firstWindow = 2 << 10 // searched for a start tag; it doubles
	maxWindow   = 64 << 10
)

// Chunk is a stretch of a document.
type Chunk struct {
	Text    []byte
	Follows scanner.Follows
	Last    bool
	Endless bool // see scanner.Input
	// Unclosed says that the Endless record was seen to have no end tag, so it is not merely too large.
	Unclosed bool
	// Guessed says that the chunk can be scanned before its turn, as starting in the element In.
	Guessed bool
	In      *scanner.Node

	landmark *landmark // that it starts at
	endsAt   *landmark
	file     io.ReaderAt
	offset   int64
}

// Load reads the text, if the Splitter left that to be done in parallel.
func (c *Chunk) Load() error {
	if c.file == nil {
		return nil
	}
	return readAt(c.file, c.Text, c.offset)
}

func readAt(file io.ReaderAt, buf []byte, offset int64) error {
	n, err := file.ReadAt(buf, offset)
	if n == len(buf) {
		return nil
	}
	if errors.Is(err, io.EOF) {
		return errors.New("it became shorter while it was read")
	}
	return err
}

// Splitter cuts one document.
type Splitter struct {
	guide *Guide
	next  Chunk // how the next chunk starts

	file       io.ReaderAt
	stop, size int64

	stream io.Reader
	ended  bool
	ahead  []byte // read past the last cut, or the window of a file
}

// File returns a Splitter of the range from start to stop, which begins in the element in.
// If the file goes on after stop, a start tag is taken to stand there.
func (g *Guide) File(file io.ReaderAt, start, stop, size int64, in *scanner.Node) *Splitter {
	return &Splitter{guide: g, file: file, stop: stop, size: size, next: Chunk{Guessed: true, In: in, offset: start}}
}

// Stream returns a Splitter of the rest of a stream, which begins in the element in.
func (g *Guide) Stream(stream io.Reader, in *scanner.Node) *Splitter {
	return &Splitter{guide: g, stream: stream, next: Chunk{Guessed: true, In: in}}
}

// Next fills c, reusing its memory. It is not called again after the Last chunk or an error.
func (s *Splitter) Next(c *Chunk) error {
	text := c.Text[:0]
	if *c = s.next; s.stream != nil {
		text = append(text, s.ahead...)
	}
	c.Text, c.file = text, s.file

	advice := s.guide.advice.Load()
	cut, found, err := s.search(c, advice)
	if err != nil {
		return err
	}
	s.next = Chunk{offset: c.offset + int64(cut)}
	if found != nil {
		c.Follows, c.endsAt = scanner.StartTag, found
		s.next.Guessed, s.next.In, s.next.landmark = true, found.in, found
	}
	if s.stream != nil {
		s.ahead = append(s.ahead[:0], c.Text[cut:]...)
		c.Text, c.Last = c.Text[:cut], s.ended && len(s.ahead) == 0
	} else {
		c.Text, c.Last = resize(c.Text, cut), s.next.offset == s.stop
	}
	if c.Last {
		if c.Follows = scanner.Nothing; s.stop < s.size {
			c.Follows = scanner.StartTag
		}
	}
	return nil
}

// search returns the length of the chunk: up to a landmark, the end, or else a blind cut.
func (s *Splitter) search(c *Chunk, advice *advice) (cut int, found *landmark, err error) {
	from := advice.size
	for size := min(firstWindow, advice.reach); ; size = min(2*size, maxWindow) {
		window, length, err := s.window(c, from, size+maxLandmark)
		if err != nil {
			return 0, nil, err
		}
		if i, found := advice.find(window); found != nil && from+i > 0 {
			return from + i, found, nil
		}
		if length >= 0 && length <= advice.size+advice.reach {
			return length, nil, nil
		}
		if len(advice.landmarks) == 0 {
			return advice.size, nil, nil
		}
		// The chunk takes all that was searched in vain, so that nothing is searched twice.
		if from += size; from >= advice.size+advice.reach {
			return advice.size + advice.reach, nil, nil
		}
	}
}

// window returns up to size bytes from a position in the chunk. If the document ends before they do,
// length is the chunk's length up to that end, and otherwise negative.
func (s *Splitter) window(c *Chunk, from, size int) (window []byte, length int, err error) {
	if s.stream == nil {
		length = -1
		if left := s.stop - c.offset; left < int64(from+size) {
			length = int(left)
			size = max(0, length-from)
		}
		if s.ahead = resize(s.ahead, size); size > 0 {
			err = readAt(s.file, s.ahead, c.offset+int64(from))
		}
		return s.ahead, length, err
	}
	for !s.ended && len(c.Text) < from+size {
		// Growing by steps keeps a huge chunk size from costing more than the stream holds.
		have := len(c.Text)
		c.Text = resize(c.Text, min(from+size, 2*have+4*DefaultChunkSize))
		n, err := s.stream.Read(c.Text[have:])
		if c.Text, s.ended = c.Text[:have+n], err == io.EOF; err != nil && !s.ended { // a wrapped EOF is a failure
			return nil, 0, err
		}
	}
	if length = -1; s.ended {
		length = len(c.Text)
	}
	return c.Text[min(from, len(c.Text)):min(from+size, len(c.Text))], length, nil
}

// resize leaves room for the scanner's padding, and for some decoded values after it.
func resize(buf []byte, size int) []byte {
	if cap(buf) < size+2*scanner.Padding {
		buf = slices.Grow(buf, size+size/8+2*scanner.Padding-len(buf))
	}
	return buf[:size]
}
