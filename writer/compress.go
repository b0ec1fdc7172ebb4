package writer

import (
	"bytes"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
)

// Pages have their own checksum; CSV frames need zstd's.
var zstdPages, zstdFrames = newZstdEncoders(false), newZstdEncoders(true)

// zstdEncoders keeps a state for each core. A shared zstd.Encoder hands its states round in turn, and moving
// their tables between caches costs text-heavy feeds about 5%.
type zstdEncoders struct{ pool sync.Pool }

func newZstdEncoders(checksum bool) *zstdEncoders {
	return &zstdEncoders{sync.Pool{New: func() any {
		e, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(checksum),
			zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true), zstd.WithEncoderConcurrency(1))
		if err != nil {
			panic(err) // the options are constant
		}
		return e
	}}}
}

func (z *zstdEncoders) compress(dst, src []byte) []byte {
	e := z.pool.Get().(*zstd.Encoder)
	defer z.pool.Put(e)
	return e.EncodeAll(src, dst)
}

var gzipWriters = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, 3) // the level is valid
	return w
}}

// compressedRoom is the room to give for n bytes. Huge values usually shrink, so their buffer grows as needed.
func compressedRoom(n int) int { return min(n+n/6+64, 1<<maxPooledLog-1<<10) }

// compress appends src as one frame, member or block.
func (c Compression) compress(dst, src []byte) []byte {
	switch c {
	case Zstd:
		return zstdPages.compress(dst, src)
	case Snappy:
		dst = slices.Grow(dst, snappy.MaxEncodedLen(len(src)))
		return dst[:len(dst)+len(snappy.Encode(dst[len(dst):cap(dst)], src))]
	case Gzip:
		out := bytes.NewBuffer(dst)
		w := gzipWriters.Get().(*gzip.Writer)
		w.Reset(out)
		_, _ = w.Write(src) // a bytes.Buffer does not fail
		_ = w.Close()
		gzipWriters.Put(w)
		dst, *out = out.Bytes(), bytes.Buffer{}
		return dst
	}
	return append(dst, src...)
}

func (c Compression) parquetCodec() format.CompressionCodec {
	switch c {
	case Zstd:
		return format.Zstd
	case Snappy:
		return format.Snappy
	case Gzip:
		return format.Gzip
	}
	return format.Uncompressed
}

// ratio is a compressed size over a raw one, in 65536ths.
type ratio = int64

const ratioOne ratio = 1 << 16

func ratioOf(compressed, raw int64) ratio { return compressed * ratioOne / max(raw, 1) }
func scale(raw int64, r ratio) int64      { return raw * r / ratioOne }

// sampleRatio measures how the end of data compresses.
func (c Compression) sampleRatio(data []byte) ratio {
	data = data[max(len(data)-32<<10, 0):]
	out := c.compress(newBuffer(compressedRoom(len(data))), data)
	defer freeBuffer(out)
	return ratioOf(int64(len(out)), int64(len(data)))
}
