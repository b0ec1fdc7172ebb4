package reference

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strings"
)

// input is a window on a text. The window ends just before a < or with the text. Tags and character
// data hold no <, so one that starts in the window ends in it.
type input struct {
	window string
	at     int   // the next byte of window
	base   int64 // the offset of window
	limit  int64 // reading stops here, as if the text ended

	source io.Reader    // nil if window is the whole text
	ahead  bytes.Buffer // read, and not yet in window
	err    error        // of source; it ends the text
}

const noLimit = math.MaxInt64

// blockSize is about the length of a window. Tests lower it.
var blockSize = 64 << 10

func (in *input) reset(source io.Reader) {
	in.ahead.Reset()
	*in = input{source: source, ahead: in.ahead}
}

func (in *input) offset() int64 { return in.base + int64(in.at) }
func (in *input) rest() string  { return in.window[in.at:] }
func (in *input) ended() bool   { return in.at == len(in.window) && !in.extend() }

// extend makes the rest of the window longer, unless the text has ended.
func (in *input) extend() bool {
	for in.source != nil && in.err == nil {
		// Doubling keeps the work linear in a long token.
		size := int64(max(blockSize, in.ahead.Len(), len(in.rest())))
		unread := in.limit - in.base - int64(len(in.window)+in.ahead.Len())
		var n int64
		n, in.err = in.ahead.ReadFrom(io.LimitReader(in.source, min(size, unread)))
		end := in.ahead.Len()
		if n == size {
			end = bytes.LastIndexByte(in.ahead.Bytes(), '<')
		}
		if end > 0 {
			in.window, in.base, in.at = in.rest()+string(in.ahead.Next(end)), in.offset(), 0
			return true
		}
		if n < size {
			break
		}
	}
	return false
}

// take returns the next n bytes of the window, and moves past them.
func (in *input) take(n int) string {
	in.at += n
	return in.window[in.at-n : in.at]
}

// accept moves past prefix, if that is next.
func (in *input) accept(prefix string) bool {
	found := strings.HasPrefix(in.rest(), prefix)
	if found {
		in.at += len(prefix)
	}
	return found
}

// after returns where in the rest the first end at or beyond from ends, or -1. It extends the window.
func (in *input) after(from int, end string) int {
	for {
		if i := strings.Index(in.rest()[from:], end); i >= 0 {
			return from + i + len(end)
		}
		if !in.extend() {
			return -1
		}
	}
}

// drop passes n bytes at the limit, and returns as many as a tag may take.
func (in *input) drop(n int64) (string, error) {
	const longestTag = 64 << 10
	var head strings.Builder
	_, err := io.CopyN(&head, in.source, min(n, longestTag))
	if err == nil {
		_, err = io.CopyN(io.Discard, in.source, n-int64(head.Len()))
	}
	if errors.Is(err, io.EOF) || in.offset() != in.limit {
		err = io.ErrUnexpectedEOF
	}
	in.base += n
	return head.String(), err
}
