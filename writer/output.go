package writer

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/bulkshred/bulkshred/internal/crc32c"
)

// output counts and checksums what is written. Its first error sticks.
// Only fail and err may be called concurrently.
type output struct {
	w       io.Writer
	written int64
	crc     uint32
	small   []byte // short writes, joined
	failure atomic.Pointer[error]
}

const joinedWriteSize = 32 << 10

func (o *output) write(b []byte) {
	o.written += int64(len(b))
	o.crc = crc32c.Update(o.crc, b)
	if len(o.small)+len(b) > joinedWriteSize {
		_ = o.flush() // the error sticks
	}
	if len(b) > joinedWriteSize/2 && len(o.small) == 0 {
		o.send(b)
	} else {
		o.small = append(reserve(o.small, len(b)), b...)
	}
}

func (o *output) flush() error {
	o.send(o.small)
	freeBuffer(o.small)
	o.small = nil
	return o.err()
}

func (o *output) send(b []byte) {
	if len(b) == 0 || o.err() != nil {
		return
	}
	if n, err := o.w.Write(b); err != nil {
		_ = o.fail(err)
	} else if n < len(b) {
		_ = o.fail(io.ErrShortWrite)
	}
}

// fail records err unless there is an earlier error, and returns the one that counts.
func (o *output) fail(err error) error {
	o.failure.CompareAndSwap(nil, &err)
	return o.err()
}

func (o *output) err() error {
	if err := o.failure.Load(); err != nil {
		return *err
	}
	return nil
}

var errPartChanged = errors.New("a file to be merged has changed since it was written: its checksum is wrong")

// copyPart checks all of p against its checksum, and writes the bytes from start to end.
func (o *output) copyPart(p Part, start, end int64) error {
	size := p.Mark.Bytes
	buf := newBuffer(int(min(size, 256<<10)))
	defer freeBuffer(buf)
	var crc uint32
	for at := int64(0); at < size && o.err() == nil; at += int64(len(buf)) {
		buf = buf[:min(int64(cap(buf)), size-at)]
		if err := p.read(buf, at); err != nil {
			return err
		}
		crc = crc32c.Update(crc, buf)
		if from, to := max(start-at, 0), min(end-at, int64(len(buf))); from < to {
			o.write(buf[from:to])
		}
	}
	if err := o.flush(); err != nil {
		return err
	}
	if crc != p.Mark.CRC32C {
		return errPartChanged
	}
	return nil
}

func (p Part) read(b []byte, at int64) error {
	if n, err := p.Data.ReadAt(b, at); n < len(b) {
		return fmt.Errorf("reading a file to be merged: %w", err)
	}
	return nil
}
