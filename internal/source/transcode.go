package source

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/transform"
)

// decoder turns as much of src into UTF-8 as is complete and fits. It stops before a sequence that
// is invalid or unmapped, and then sets bad. Given minRoom bytes of each, it makes progress.
type decoder func(dst, src []byte, atEOF bool) (nDst, nSrc int, bad bool)

const minRoom = 16

// transcoder reads text as UTF-8.
type transcoder struct {
	name   string
	decode decoder
	in     *bufio.Reader
	offset int64
	err    error

	spare   [2 * minRoom]byte
	pending []byte // what a very short Read left of spare
}

func newTranscoder(set charset, from io.Reader) *transcoder {
	t := &transcoder{name: set.name, decode: set.newDecoder(), in: newBufio(from), offset: int64(set.bom)}
	_, t.err = t.in.Discard(set.bom)
	return t
}

func (t *transcoder) close() { releaseBufio(t.in) }

func (t *transcoder) Read(p []byte) (int, error) {
	if len(t.pending) == 0 {
		if len(p) >= len(t.spare) {
			return t.read(p)
		}
		n, err := t.read(t.spare[:])
		if t.pending = t.spare[:n]; n == 0 {
			return 0, err
		}
	}
	n := copy(p, t.pending)
	t.pending = t.pending[n:]
	return n, nil
}

func (t *transcoder) read(p []byte) (n int, _ error) {
	for n == 0 && t.err == nil {
		src, readErr := t.in.Peek(max(t.in.Buffered(), minRoom))
		atEOF := readErr == io.EOF
		var used int
		var bad bool
		n, used, bad = t.decode(p, src, atEOF)
		t.offset += int64(used)
		stuck := n == 0 && used == 0
		if bad || stuck && len(src) > 0 && (atEOF || readErr == nil) {
			t.err = fmt.Errorf("the bytes at offset %d (% X) are not valid %s; if the file is in another encoding, name it with --encoding",
				t.offset, src[used:min(used+4, len(src))], t.name)
		} else if stuck {
			t.err = readErr
		}
		_, _ = t.in.Discard(used)
	}
	return n, t.err
}

func newDecoder(enc encoding.Encoding) decoder {
	if codes, ok := enc.(*charmap.Charmap); ok {
		return tableOf(codes).decode
	}
	return strictDecoder(enc)
}

func decodeUTF16LE(dst, src []byte, _ bool) (int, int, bool) { return decodeUTF16(dst, src, 0) }
func decodeUTF16BE(dst, src []byte, _ bool) (int, int, bool) { return decodeUTF16(dst, src, 1) }

// decodeUTF16 is given the place, 0 or 1, of each unit's low byte.
func decodeUTF16(dst, src []byte, low int) (nDst, nSrc int, bad bool) {
	unit := func(at int) rune { return rune(src[at+low]) | rune(src[at+1-low])<<8 }
	for nSrc+2 <= len(src) && nDst+utf8.UTFMax <= len(dst) {
		r, size := unit(nSrc), 2
		if r < utf8.RuneSelf {
			dst[nDst] = byte(r)
			n := 1 + narrowASCII(dst[nDst+1:], src[nSrc+2:], low)
			nDst, nSrc = nDst+n, nSrc+2*n
			continue
		}
		if utf16.IsSurrogate(r) {
			if nSrc+4 > len(src) {
				break
			}
			if r, size = utf16.DecodeRune(r, unit(nSrc+2)), 4; r == utf8.RuneError {
				return nDst, nSrc, true
			}
		}
		nDst, nSrc = nDst+utf8.EncodeRune(dst[nDst:], r), nSrc+size
	}
	return nDst, nSrc, false
}

func decodeUTF32LE(dst, src []byte, _ bool) (int, int, bool) {
	return decodeUTF32(dst, src, binary.LittleEndian)
}

func decodeUTF32BE(dst, src []byte, _ bool) (int, int, bool) {
	return decodeUTF32(dst, src, binary.BigEndian)
}

func decodeUTF32(dst, src []byte, order binary.ByteOrder) (nDst, nSrc int, bad bool) {
	for ; nSrc+4 <= len(src) && nDst+utf8.UTFMax <= len(dst); nSrc += 4 {
		r := rune(order.Uint32(src[nSrc:]))
		if !utf8.ValidRune(r) {
			return nDst, nSrc, true
		}
		nDst += utf8.EncodeRune(dst[nDst:], r)
	}
	return nDst, nSrc, false
}

// strictDecoder adapts a decoder of x/text, which writes U+FFFD for what it cannot decode.
func strictDecoder(enc encoding.Encoding) decoder {
	replacement := []byte(string(utf8.RuneError))
	own, _ := enc.NewEncoder().Bytes(replacement) // only GB18030 has that character itself
	stateful := enc == japanese.ISO2022JP || enc == simplifiedchinese.HZGB2312
	lenient := enc.NewDecoder()
	return func(dst, src []byte, atEOF bool) (int, int, bool) {
		if stateful {
			dst = dst[:len(replacement)] // one character at a time, as there is no going back
		}
		if at := bytes.Index(src, own); len(own) > 0 && at >= 0 && at+minRoom < len(src) {
			src, atEOF = src[:at+minRoom], false // what follows it would be decoded in vain
		}
		nDst, nSrc, err := lenient.Transform(dst, src, atEOF)
		at := bytes.Index(dst[:nDst], replacement)
		switch {
		case at < 0:
			return nDst, nSrc, err != nil && !errors.Is(err, transform.ErrShortDst) && !errors.Is(err, transform.ErrShortSrc)
		case stateful:
			return 0, 0, true
		}
		_, nSrc, _ = lenient.Transform(dst[:at], src, atEOF) // stops for want of room, just before it
		if len(own) > 0 && bytes.HasPrefix(src[nSrc:], own) {
			return at + len(replacement), nSrc + len(own), false
		}
		return at, nSrc, true
	}
}
