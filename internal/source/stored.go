package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/bulkshred/bulkshred/internal/crc32c"
	"github.com/bulkshred/bulkshred/internal/store"
)

var errChanged = errors.New("the file changed while it was being read; run again when it is complete")

// storedFile is an open file or object of known size.
type storedFile struct {
	io.ReaderAt
	closer io.Closer
	size   int64
	local  *os.File    // nil if it cannot change
	opened fs.FileInfo // local's state at the start
	users  atomic.Int32

	progress *atomic.Int64
	counted  atomic.Int64
}

// ReadAt reads within the size that was listed.
func (f *storedFile) ReadAt(p []byte, off int64) (int, error) {
	want := int(min(int64(len(p)), max(f.size-off, 0)))
	n, err := f.ReaderAt.ReadAt(p[:want], off)
	f.count(int64(n))
	switch {
	case n == len(p):
		return n, nil
	case n == want:
		return n, io.EOF
	case errors.Is(err, io.EOF):
		return n, errChanged
	}
	return n, cause(err)
}

// count advances the progress, in all by no more than the size, though bytes may be read twice.
func (f *storedFile) count(n int64) {
	if f.progress != nil {
		total := f.counted.Add(n)
		f.progress.Add(min(total, f.size) - min(total-n, f.size))
	}
}

func (f *storedFile) unchanged() error {
	if f.local == nil {
		return nil
	}
	now, err := f.local.Stat()
	if err != nil {
		return cause(err)
	}
	if now.Size() != f.size || !now.ModTime().Equal(f.opened.ModTime()) {
		return errChanged
	}
	return nil
}

func (f *storedFile) release() {
	if f.users.Add(-1) == 0 {
		f.closer.Close()
	}
}

// cause drops the path from an error, since callers name the source as the user knows it.
func cause(err error) error {
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // only the outermost layer may go
		return pathErr.Err
	}
	return err
}

// stored reads the stored bytes of a source in order, and digests them.
type stored struct {
	ctx      context.Context
	from     io.Reader
	file     *storedFile // set if the source is large and has a size
	closer   io.Closer   // set otherwise, unless the source is not ours to close
	progress *atomic.Int64

	want, size int64
	crc        uint32
	sha        hash.Hash
	err        error
}

func openStored(ctx context.Context, source *Source, opts *Options, stores *buckets) (*stored, error) {
	s := &stored{ctx: ctx, want: source.Size, progress: opts.Progress}
	if opts.SHA256 {
		s.sha = sha256.New()
	}
	var err error
	switch kept := opts.Spool.copies[source.Key]; {
	case kept != nil:
		s.setFile(&storedFile{ReaderAt: kept, closer: io.NopCloser(nil)})
	case source.Key == Stdin:
		s.from = opts.Stdin
		if s.from == nil {
			s.from = os.Stdin
		}
		if file, ok := s.from.(*os.File); ok {
			s.from = newPipe(ctx, file)
		}
	case store.IsURL(source.Key):
		err = s.openObject(source, stores)
	case source.Size < 0:
		err = s.openPipe(source.Key)
	default:
		err = s.openFile(source)
	}
	if err != nil {
		return nil, cause(err)
	}
	return s, nil
}

func (s *stored) openFile(source *Source) error {
	// O_NONBLOCK means nothing to a regular file, and saves the os package four system calls.
	file, err := os.OpenFile(source.Key, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	if source.Size < smallSize {
		s.from, s.closer = file, file
		return nil
	}
	info, err := file.Stat()
	if err == nil && info.Size() != source.Size {
		err = errChanged
	}
	if err != nil {
		file.Close()
		return err
	}
	s.setFile(&storedFile{ReaderAt: file, closer: file, local: file, opened: info})
	return nil
}

func (s *stored) openObject(source *Source, stores *buckets) error {
	bucket, name := splitURL(source.Key)
	objects, err := stores.open(s.ctx, bucket, source.Query)
	if err != nil {
		return err
	}
	object, err := objects.Open(s.ctx, name)
	if err != nil {
		return err
	}
	if object.Size() != source.Size {
		object.Close()
		return errChanged
	}
	s.setFile(&storedFile{ReaderAt: object, closer: object})
	return nil
}

func (s *stored) setFile(f *storedFile) {
	f.size, f.progress, s.progress = s.want, s.progress, nil
	f.users.Store(1)
	s.file, s.from = f, io.NewSectionReader(f, 0, f.size)
}

// openPipe waits for the pipe's writer, or for the context.
func (s *stored) openPipe(name string) error {
	type result struct {
		file *os.File
		err  error
	}
	opened := make(chan result)
	go func() {
		file, err := os.Open(name)
		select {
		case opened <- result{file, err}:
		case <-s.ctx.Done():
			file.Close()
		}
	}()
	select {
	case r := <-opened:
		if r.err == nil {
			s.from, s.closer = newPipe(s.ctx, r.file), r.file
		}
		return r.err
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}

func (s *stored) Read(p []byte) (int, error) {
	if s.err == nil {
		s.err = s.ctx.Err()
	}
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.from.Read(p)
	s.size += int64(n)
	s.crc = crc32c.Update(s.crc, p[:n])
	if s.sha != nil {
		s.sha.Write(p[:n])
	}
	if s.progress != nil {
		s.progress.Add(int64(n))
	}
	ended := err == io.EOF //nolint:errorlint // readers never wrap io.EOF
	switch {
	case s.want >= 0 && (s.size > s.want || ended && s.size < s.want):
		err = errChanged
	case s.file == nil && s.size == s.want && n < len(p) && err == nil:
		err = io.EOF // a short read of a file means its end, so one more call would be wasted
	case ended && s.file != nil:
		if changed := s.file.unchanged(); changed != nil {
			err = changed
		}
	}
	if s.err = err; err != nil && err != io.EOF { //nolint:errorlint // as above
		s.err = &readError{cause(err)}
	}
	return n, s.err
}

// readError is a failure to get the stored bytes, which decoders pass on as it is.
type readError struct{ error }

func (e *readError) Unwrap() error { return e.error }

// summary reads what is left and returns the digests.
func (s *stored) summary() (Summary, error) {
	if s.err == nil {
		b := newBuffer(smallSize)
		for s.err == nil {
			_, _ = s.Read(b.data[:cap(b.data)])
		}
		b.release()
	}
	if s.err != io.EOF { //nolint:errorlint // readers never wrap io.EOF
		return Summary{}, s.err
	}
	summary := Summary{Size: s.size, CRC32C: s.crc}
	if s.sha != nil {
		summary.SHA256 = hex.EncodeToString(s.sha.Sum(nil))
	}
	return summary, nil
}

func (s *stored) close() {
	if s.file != nil {
		s.file.release()
	} else if s.closer != nil {
		s.closer.Close()
	}
}

// Checksum reads the stored bytes of a source, decoding nothing. Of opts it uses SHA256, Progress,
// Stdin and Spool. A source whose size is no longer the one given fails with an error that says so.
func Checksum(ctx context.Context, source Source, opts Options) (Summary, error) {
	var stores buckets
	defer stores.close()
	s, err := openStored(ctx, &source, &opts, &stores)
	if err != nil {
		return Summary{}, fmt.Errorf("%s: %w", source.Name, err)
	}
	defer s.close()
	summary, err := s.summary()
	if err != nil {
		return Summary{}, fmt.Errorf("%s: %w", source.Name, err)
	}
	return summary, nil
}
