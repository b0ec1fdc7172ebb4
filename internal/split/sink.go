package split

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/bulkshred/bulkshred/internal/store"
)

const (
	writeBuffer = 32 << 10 // gathers tags and small records
	// maxCopies bounds a batch whose chunk starts many pieces, each with large headers.
	maxCopies = 4 << 20
	// finishing is how many files may be in the midst of their last blocks, sync or upload.
	finishing = 4
)

// sink writes files to the staging folder. The ordered step only lists what goes where, in a batch.
// Its worker then writes the batch, once the one before is written, while the others scan.
type sink struct {
	ctx       context.Context // ends at the first failure
	fail      context.CancelCauseFunc
	store     store.Store
	codec     *codec
	buffers   sync.Pool
	finishers errgroup.Group

	batch   *batch
	written chan struct{} // closed when the latest batch is

	mu         sync.Mutex
	unfinished map[*file]bool
	files      int
	pieces     []*FileEntry
	envelope   *FileEntry
}

type batch struct {
	writes []write
	copies []byte
}

// write adds data to a file, or with none finishes it.
type write struct {
	file *file
	data []byte
}

// file is a file being written. Its entry has the staging name until it is published.
type file struct {
	sink       *sink
	entry      FileEntry
	buffer     *bufio.Writer
	compressor compressor
	object     store.Writer
	held       []byte // if it is not nil, data gathers here until release
}

func newSink(ctx context.Context, s store.Store, c *codec) *sink {
	k := &sink{store: s, codec: c, written: make(chan struct{}), unfinished: map[*file]bool{}}
	k.ctx, k.fail = context.WithCancelCause(ctx)
	k.buffers.New = func() any { return bufio.NewWriterSize(nil, writeBuffer) }
	k.finishers.SetLimit(finishing)
	close(k.written)
	return k
}

func (s *sink) create() *file {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files++
	f := &file{sink: s, entry: FileEntry{Name: fmt.Sprintf("%s/%d", stagingDir, s.files)}}
	s.unfinished[f] = true
	return f
}

// lend adds data that stays valid until the batch is written.
func (s *sink) lend(f *file, data []byte) {
	if len(data) == 0 {
		return
	}
	if f.entry.Size += int64(len(data)); f.held != nil {
		f.held = append(f.held, data...)
	} else {
		s.batch.writes = append(s.batch.writes, write{f, data})
	}
}

// release writes data in place of what a file holds.
func (s *sink) release(f *file, data []byte) {
	f.held, f.entry.Size = nil, 0
	s.write(f, data)
}

// write adds a copy of data.
func (s *sink) write(f *file, data []byte) {
	b := s.batch
	if len(b.copies) > maxCopies {
		_ = s.handOver()() // the next batch reports the failure too
	}
	b.copies = append(b.copies, data...)
	s.lend(f, b.copies[len(b.copies)-len(data):])
}

func (s *sink) finish(f *file) { s.batch.writes = append(s.batch.writes, write{file: f}) }

// handOver returns the work of writing the batch, which must be run.
func (s *sink) handOver() func() error {
	b, earlier, done := s.batch, s.written, make(chan struct{})
	s.written = done
	return func() error {
		defer close(done)
		<-earlier
		for _, w := range b.writes {
			switch {
			case s.ctx.Err() != nil:
			case w.data == nil:
				s.finishers.Go(func() error { s.check(w.file.commit()); return nil })
			default:
				s.check(w.file.add(w.data))
			}
		}
		clear(b.writes)
		b.writes, b.copies = b.writes[:0], b.copies[:0]
		return context.Cause(s.ctx)
	}
}

func (s *sink) check(err error) {
	if err != nil {
		s.fail(err)
	}
}

// stored waits for all that a file has been given, and returns its size. A failure is reported by the next batch.
func (s *sink) stored(f *file) int64 {
	if s.codec == nil || s.handOver()() != nil {
		return f.entry.Size
	}
	if s.check(f.buffer.Flush()); s.ctx.Err() == nil {
		s.check(f.compressor.Flush())
	}
	if s.ctx.Err() != nil {
		return f.entry.Size
	}
	return f.entry.Bytes
}

// close waits for the finished files, discards the others, and returns the first failure.
func (s *sink) close(cause error) error {
	s.check(cause)
	_ = s.finishers.Wait() // they report through fail
	for f := range s.unfinished {
		_ = f.commit()
	}
	defer s.fail(nil)
	return context.Cause(s.ctx)
}

func (f *file) add(data []byte) error {
	if f.buffer == nil {
		var below io.Writer = f
		if codec := f.sink.codec; codec != nil {
			f.compressor = codec.open(f)
			below = f.compressor
		}
		f.buffer = f.sink.buffers.Get().(*bufio.Writer)
		f.buffer.Reset(below)
	}
	if len(data) >= writeBuffer { // so that none of it is copied
		if err := f.buffer.Flush(); err != nil {
			return err
		}
	}
	_, err := f.buffer.Write(data)
	return err
}

// Write takes the bytes to be stored.
func (f *file) Write(p []byte) (n int, err error) {
	s := f.sink
	if err = context.Cause(s.ctx); err == nil && f.object == nil {
		f.object, err = s.store.Create(s.ctx, f.entry.Name, store.New)
	}
	if err != nil {
		s.fail(err)
		return 0, err
	}
	f.entry.Bytes += int64(len(p))
	_, _ = f.entry.CRC32C.Write(p) // it never fails
	n, err = f.object.Write(p)
	s.check(err)
	return n, err
}

// commit ends the file. After any failure it only frees what the file holds.
func (f *file) commit() error {
	s := f.sink
	if f.buffer != nil {
		s.check(f.buffer.Flush())
		f.buffer.Reset(nil)
		s.buffers.Put(f.buffer)
	}
	if f.compressor != nil {
		s.check(s.codec.close(f.compressor))
	}
	s.mu.Lock()
	delete(s.unfinished, f)
	s.mu.Unlock()

	object := f.object
	if f.buffer, f.compressor, f.object = nil, nil, nil; object == nil {
		return nil
	}
	defer object.Abort()
	if s.ctx.Err() != nil {
		return nil //nolint:nilerr // the sink has the cause
	}
	return object.Commit()
}
