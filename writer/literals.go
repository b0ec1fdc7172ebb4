package writer

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/klauspost/compress/huff0"
)

// In UUIDs and hashes, zstd finds many short matches that save nothing. A frame of literals alone is as
// small, and five times as fast to make. Now and then a page is tried both ways, and guides those after it.

const (
	trialEvery = 16 // pages
	firstTrial = 3  // earlier pages are too short to tell
	trialLead  = 2  // pages between a trial and the first that it guides, so that those seldom wait for it
	trialSize  = 32 << 10

	minLiterals = 4 << 10
	maxLiterals = 4 << 20 // the frame is its own window
)

// trials gives each page of a column its guide, by number alone, so that the file does not depend on timing.
type trials struct{ latest, guide *page }

func (t *trials) assign(p *page) {
	if p.isTrial() {
		t.latest = p
		return
	}
	if p.number%trialEvery == firstTrial+trialLead {
		t.guide = t.latest
	}
	p.guide = t.guide
}

func (p *page) isTrial() bool { return p.number%trialEvery == firstTrial }

// appendZstd appends the page's body as one frame.
func (p *page) appendZstd(dst, body []byte) []byte {
	fits := minLiterals <= len(body) && len(body) <= maxLiterals
	if guide := p.guide; guide != nil && fits {
		if guide.finish(); guide.literalsSuffice && guide.encoding == p.encoding {
			return appendLiterals(dst, body)
		}
	}
	start := len(dst)
	dst = zstdPages.compress(dst, body)
	// zstd passes quickly over what it cannot shrink.
	if matched := ratioOf(int64(len(dst)-start), int64(len(body))); p.isTrial() && fits && matched < ratioOne*9/10 {
		sample := body[max(len(body)-trialSize, 0):]
		coded := appendLiterals(newBuffer(compressedRoom(len(sample))), sample)
		p.literalsSuffice = ratioOf(int64(len(coded)), int64(len(sample))) <= matched+matched/100
		freeBuffer(coded)
	}
	return dst
}

var huffmanCoders = sync.Pool{New: func() any { return &huff0.Scratch{Reuse: huff0.ReusePolicyNone} }}

// appendLiterals appends a zstd frame without matches (RFC 8878, section 3.1.1).
func appendLiterals(dst, src []byte) []byte {
	const (
		magic         = 0xFD2FB528
		singleSegment = 0xA0 // with a content size of four bytes
		blockSize     = 64 << 10
		rawBlock      = 0 << 1
		codedBlock    = 2 << 1
		fourStreams   = 2 | 3<<2 // of Huffman-coded literals, with 18 bits for each size
		overhead      = 5 + 1    // the literals' header, and a count of no sequences
	)
	// appendField appends n bytes of a header whose upper part begins at a bit.
	appendField := func(n, lower, upper, bit int) {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(lower)|uint64(upper)<<bit)[:len(dst)+n]
	}
	coder := huffmanCoders.Get().(*huff0.Scratch)
	defer huffmanCoders.Put(coder)

	dst = append(binary.LittleEndian.AppendUint32(dst, magic), singleSegment)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(src)))
	left := len(src)
	for block := range slices.Chunk(src, blockSize) {
		last := 0
		if left -= len(block); left == 0 {
			last = 1
		}
		// The coder declines a block that is short, random or all one byte.
		if coded, _, err := huff0.Compress4X(block, coder); err != nil || len(coded)+overhead >= len(block) {
			appendField(3, last|rawBlock, len(block), 3)
			dst = append(dst, block...)
		} else {
			appendField(3, last|codedBlock, len(coded)+overhead, 3)
			appendField(5, fourStreams|len(block)<<4, len(coded), 22)
			dst = append(append(dst, coded...), 0)
		}
	}
	return dst
}
