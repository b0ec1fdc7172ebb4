package splitter

import (
	"io"
	"slices"
)

const (
	pieceSize = 1 << 20
	// keptText is how much of a file a backlog holds. The rest is read again when it is needed.
	keptText = 16 << 20
)

// backlog is text that waits for a scan. It is in pieces, so that growing moves nothing.
type backlog struct {
	pieces []piece
	size   int
}

type piece struct {
	text []byte // nil if it is left in the file
	size int
}

func (b *backlog) add(text []byte, inFile bool) {
	if inFile && b.size >= keptText {
		if b.pieces[len(b.pieces)-1].text != nil {
			b.pieces = append(b.pieces, piece{})
		}
		b.pieces[len(b.pieces)-1].size += len(text)
		b.size += len(text)
		return
	}
	for b.size += len(text); len(text) > 0; {
		if n := len(b.pieces); n == 0 || b.pieces[n-1].size == pieceSize {
			b.pieces = append(b.pieces, piece{text: make([]byte, 0, pieceSize)})
		}
		last := &b.pieces[len(b.pieces)-1]
		n := min(len(text), pieceSize-last.size)
		last.text, last.size, text = append(last.text, text[:n]...), last.size+n, text[n:]
	}
}

// take fills dst with the first bytes, which stand at offset in the file, and drops them.
func (b *backlog) take(dst []byte, file io.ReaderAt, offset int64) error {
	for b.size -= len(dst); len(dst) > 0; {
		first := &b.pieces[0]
		n := min(len(dst), first.size)
		if first.text != nil {
			first.text = first.text[copy(dst, first.text):]
		} else if err := readAt(file, dst[:n], offset); err != nil {
			return err
		}
		if first.size -= n; first.size == 0 {
			*first, b.pieces = piece{}, b.pieces[1:]
		}
		dst, offset = dst[n:], offset+int64(n)
	}
	return nil
}

// prepend moves all of another backlog to the front.
func (b *backlog) prepend(other *backlog) {
	b.pieces, b.size = slices.Concat(other.pieces, b.pieces), other.size+b.size
	*other = backlog{}
}
