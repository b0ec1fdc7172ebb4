package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/pprof"
	"slices"

	"github.com/bulkshred/bulkshred/internal/validtext"
)

// maxLayers bounds compression and archives within each other, which could otherwise be endless.
const maxLayers = 8

// Input is a source being read. Its errors do not repeat the source's name.
type Input struct {
	Source *Source
	Index  int // the source's place in the list

	reader   *Reader
	waiting  context.Context // if set, the source is decoded into a backlog until this ends
	workers  int             // for its decoders
	started  bool
	ahead    *Document // the first document, if it was read ahead
	err      error     // what Next returns from now on
	stored   *stored
	archives []*archive // those that are open, the outermost first
	cleanups []func()   // for the archives, and then for the latest document
	gave     bool       // a document was found
	skipped  []Skipped

	ranged   bool
	hashed   chan struct{} // closed when a ranged source's summary is ready
	finished bool
	summary  Summary
	finalErr error
}

// entry is a source or an archive member whose content is not known yet.
type entry struct {
	name     string
	size     int64 // a guess
	required bool  // it is read even if it does not look like XML
	packed   bool  // its name says that it is compressed or an archive
	included bool  // --include matched it or an archive around it
	layers   int
}

// Next returns the next document, or io.EOF. A source that is skipped has none.
// Any other error means that the rest of the source cannot be read. A fault within one document,
// such as a bad byte, comes from its Stream, and the next member can still be read.
func (in *Input) Next() (*Document, error) {
	if doc := in.ahead; doc != nil {
		in.ahead = nil
		return doc, nil
	}
	if in.err != nil {
		return nil, in.err
	}
	pprof.SetGoroutineLabels(in.reader.serial)
	defer pprof.SetGoroutineLabels(in.reader.ctx)
	return in.next()
}

func (in *Input) next() (doc *Document, err error) {
	if !in.started {
		in.started = true
		doc, err = in.open()
	}
	for doc == nil && err == nil {
		doc, err = in.nextMember()
	}
	in.gave = in.gave || doc != nil
	if errors.Is(err, io.EOF) && !in.gave && !in.Source.Found {
		err = errors.New("the archive holds no XML file")
		if len(in.skipped) > 0 {
			err = fmt.Errorf("%w: %d skipped, such as %s (%s)", err, len(in.skipped), in.skipped[0].Name, in.skipped[0].Reason)
		}
	}
	if in.err = err; err == nil && len(in.archives) == 0 {
		in.err = io.EOF
	}
	return doc, err
}

// readAhead gets the first document, and finishes the source if that is all of it.
// It returns about how much memory the Input then holds.
func (in *Input) readAhead() int {
	in.ahead, _ = in.next()
	in.waiting = nil
	if in.err == nil || in.ahead != nil && in.ahead.Bytes == nil {
		return batchLimit // an open archive or decoder
	}
	_, _ = in.finish()
	if in.ahead == nil {
		return 0
	}
	return cap(in.ahead.Bytes)
}

func (in *Input) open() (doc *Document, err error) {
	r, s := in.reader, in.Source
	if in.stored, err = openStored(r.ctx, s, &r.opts, &r.stores); err != nil {
		return nil, err
	}
	e := entry{name: s.Name, size: s.Size, required: !s.Found || namedXML(s.Name), included: s.Found && r.include.matches(s.Name)}
	e.packed = namedPacked(s.Name)
	file := in.stored.file
	if file == nil || file.size < smallSize {
		return in.decode(e, in.stored)
	}
	b := newBuffer(readSize)
	defer b.release()
	head := b.data[:readSize]
	if _, err := file.ReaderAt.ReadAt(head, 0); err != nil {
		return nil, cause(err)
	}
	switch recognise(head) {
	case formatZip:
		return nil, in.openZip(e, file, file.size)
	case formatText:
		if set, err := detectCharset(head, r.forced); err == nil && set.newDecoder == nil && startsWithMarkup(head) {
			return in.rangedDocument(set), nil
		}
	}
	return in.decode(e, in.stored)
}

func (in *Input) rangedDocument(set charset) *Document {
	file := in.stored.file
	file.users.Add(1)
	in.ranged = true
	if in.stored.sha != nil {
		in.stored.from = io.NewSectionReader(file.ReaderAt, 0, file.size) // not counted as progress
		in.hashed = make(chan struct{})
		go func() {
			defer close(in.hashed)
			in.summary, in.finalErr = in.stored.summary()
		}()
	}
	return &Document{Name: validtext.Escape(in.Source.Name), File: file, Size: file.size, charset: set, file: file}
}

// decode peels compression off r. It returns a document, or nil if it opened an archive or skipped.
func (in *Input) decode(e entry, r io.Reader) (*Document, error) {
	c := readContent(r, e.size)
	in.onClose(c.close)
	if len(c.head.data) == 0 && !c.whole() {
		return broken(e, c.err), nil
	}
	if waiting := in.waiting; waiting != nil && e.layers > 0 && c.err == nil {
		b := newBacklog(waiting, c.rest, in.reader.budget)
		in.onClose(b.close)
		in.waiting, c.rest = nil, b
	}
	format := recognise(c.head.data)
	if format == formatText {
		e.required = e.required || e.packed // probably a download that failed
		return in.text(e, c), nil
	}
	if e.layers++; e.layers > maxLayers {
		return broken(e, fmt.Errorf("more than %d layers of compression and archives; unpack it first", maxLayers)), nil
	}
	switch format {
	case formatTar:
		in.openTar(e, c)
		return nil, nil
	case formatZip:
		return nil, in.spoolZip(e, c)
	case formatGzip, formatZstd, formatBzip2, formatXz:
		e.size, e.packed = usualRatio*int64(len(c.head.data)), false
		return in.decode(e, in.decompress(format, c))
	}
	return broken(e, fmt.Errorf("the %s format is not supported; unpack it first, or pipe it in", format)), nil
}

func broken(e entry, err error) *Document {
	return &Document{Name: validtext.Escape(e.name), Size: -1, Stream: failing{err}}
}

// text makes a document of content that is not compressed, or skips it.
func (in *Input) text(e entry, c *content) *Document {
	set, err := detectCharset(c.head.data, in.reader.forced)
	if err != nil {
		return broken(e, err)
	}
	// Content that failed to read is never skipped: it may be XML that was garbled.
	if failed := c.err != nil && !c.whole(); !e.required && !failed && !set.looksLikeXML(c) {
		in.skipped = append(in.skipped, Skipped{e.name, reasonNotXML})
		return nil
	}
	if set.newDecoder != nil {
		t := newTranscoder(set, c)
		in.onClose(t.close)
		c = readContent(t, int64(len(c.head.data))*9/8)
		in.onClose(c.close)
	}
	doc := &Document{Name: validtext.Escape(e.name), Size: -1, charset: set}
	if c.whole() {
		doc.buffer = c.take()
		doc.Bytes, doc.Size = doc.buffer.data, int64(len(doc.buffer.data))
	} else {
		doc.Stream = &stream{in.reader, c}
	}
	return doc
}

// stream is a Document's Stream.
type stream struct {
	reader *Reader
	text   *content
}

func (s *stream) Read(p []byte) (int, error) {
	if s.text.head == nil {
		return 0, errors.New("read of a document after the next was asked for")
	}
	pprof.SetGoroutineLabels(s.reader.serial)
	defer pprof.SetGoroutineLabels(s.reader.ctx)
	return fill(s.text, p)
}

func startsWithMarkup(text []byte) bool {
	return bytes.HasPrefix(trimStart(text), []byte("<"))
}

func (in *Input) onClose(cleanup func()) { in.cleanups = append(in.cleanups, cleanup) }

// unwind runs the cleanups after the first keep, the latest first.
func (in *Input) unwind(keep int) {
	for _, cleanup := range slices.Backward(in.cleanups[keep:]) {
		cleanup()
	}
	in.cleanups = slices.Delete(in.cleanups, keep, len(in.cleanups))
}

// Finish reads, without decoding, whatever stored bytes are left, closes the source and describes it.
// It may follow an error, so that a bad source still gets its checksum. A File stays open.
func (in *Input) Finish() (Summary, error) {
	in.dropAhead()
	return in.finish()
}

func (in *Input) finish() (Summary, error) {
	if in.finished {
		return in.summary, in.finalErr
	}
	in.unwind(0) // first, since a decoder may be reading ahead
	if !in.started {
		in.started = true
		in.stored, in.err = openStored(in.reader.ctx, in.Source, &in.reader.opts, &in.reader.stores)
	}
	switch {
	case in.stored == nil:
		in.finalErr = in.err
	case in.hashed != nil:
		<-in.hashed
	case !in.ranged:
		in.summary, in.finalErr = in.stored.summary()
	}
	if in.ranged {
		in.summary.Size, in.summary.CRC32C, in.summary.Ranged = in.Source.Size, 0, true
	}
	in.summary.Skipped = in.skipped
	in.release()
	return in.summary, in.finalErr
}

func (in *Input) dropAhead() {
	if in.ahead != nil {
		_ = in.ahead.Close()
		in.ahead = nil
	}
}

// close abandons the source.
func (in *Input) close() {
	in.dropAhead()
	if !in.finished {
		in.unwind(0)
		if in.hashed != nil {
			<-in.hashed
		}
		in.release()
		in.finalErr = errors.New("the source was abandoned before its end")
	}
}

func (in *Input) release() {
	if in.stored != nil {
		in.stored.close()
	}
	in.finished, in.stored, in.archives = true, nil, nil
	if in.err == nil {
		in.err = io.EOF
	}
}
