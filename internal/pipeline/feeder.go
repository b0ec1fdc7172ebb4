package pipeline

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/bulkshred/bulkshred/internal/source"
	"github.com/bulkshred/bulkshred/splitter"
)

const (
	// spareBuffer is the largest buffer that is kept for another chunk, beyond what chunks need.
	spareBuffer = 16 << 20
	// decodeAhead is how much of a stream is decoded in one go, for each worker. On two cores, none costs
	// gzip 13% in waits, and 4 MiB costs zstd 7% in fresh memory and cache misses.
	decodeAhead = 768 << 10
)

// feeder walks over sources, their documents and their chunks, for one worker at a time.
type feeder struct {
	options Options
	reader  *source.Reader
	sources []*Source
	guide   *splitter.Guide

	input    *source.Input // nil between sources
	members  int
	document *Document
	splitter *splitter.Splitter
	failure  error // of the source, for its next chunk
}

// next fills in the next chunk, which may be only a failure or the end of a source.
func (f *feeder) next(j *job) (more bool, size int, err error) {
	if cap(j.text.Text) > spareBuffer+4*f.options.ChunkSize {
		f.guide.Recycle(j.text.Text)
		j.text.Text = nil
	}
	if f.input == nil {
		if f.input, err = f.reader.Next(); errors.Is(err, io.EOF) {
			return false, 0, nil
		} else if err != nil {
			return false, 0, err
		}
		f.members = 0
		f.failure = f.open(f.sources[f.input.Index])
	}
	c := &j.chunk
	*c = Chunk{Source: f.sources[f.input.Index], Document: f.document}
	j.err, j.ends = nil, nil

	abandoned := c.Source.abandoned.Load()
	if f.failure == nil && f.document != nil && !abandoned {
		if f.failure = f.splitter.Next(&j.text); f.document.text.Stream != nil {
			size = len(j.text.Text)
		}
	}
	if f.failure != nil || abandoned {
		if f.failure != nil {
			j.fail(f.failure)
		}
		j.ends, f.input = f.document, nil
		return true, 0, nil
	}

	// What fails from here on lies after this chunk, so it waits for the next.
	if f.document != nil && j.text.Last {
		c.Last, j.ends = true, f.document
		f.failure = f.open(c.Source)
	}
	if f.failure == nil && f.document == nil {
		if c.End, f.failure = f.finish(c.Source); f.failure == nil {
			f.input = nil
		}
	}
	return true, size, nil
}

// finish describes a source that has been read to its end.
func (f *feeder) finish(s *Source) (*source.Summary, error) {
	if s.Stop != 0 {
		return nil, nil
	}
	summary, err := f.input.Finish()
	if err != nil {
		return nil, err
	}
	return &summary, nil
}

var errShorter = errors.New("it is shorter than when it was last read")

// open moves to the source's next document, if it has one.
func (f *feeder) open(s *Source) error {
	f.document = nil
	text, err := f.input.Next()
	for ; err == nil && s.From != nil && f.members < s.From.Member; f.members++ {
		if err = text.Close(); err == nil {
			text, err = f.input.Next()
		}
	}
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		if s.From != nil && f.members <= s.From.Member {
			return errShorter
		}
		return nil
	} else if err != nil {
		return err
	}

	d := &Document{Name: text.Name, Source: s, Member: f.members, text: text, presumed: map[string]*Error{}}
	start := splitter.Position{Line: 1}
	if from := s.From; from != nil && from.Member == d.Member {
		if start, err = from.position(f.options.Scanner); err != nil {
			return errors.Join(err, text.Close())
		}
		s.base, s.crc = from.Base, from.CRC32C
		d.envelope, d.Resumed, d.hasElement = from.Envelope, from.State, true
	}
	d.proof = f.guide.Proof(start, f.options.Scanner)
	f.document = d
	f.members++

	switch stop := cmp.Or(s.Stop, text.Size); {
	case text.Stream != nil:
		f.splitter = f.guide.Stream(text.Stream, start.In)
		if _, err = io.CopyN(io.Discard, text.Stream, start.Offset); err == io.EOF { //nolint:errorlint // as above
			err = errShorter
		}
	case start.Offset > stop || stop > text.Size:
		err = errShorter
	case text.File != nil:
		f.splitter = f.guide.File(text.File, start.Offset, stop, text.Size, start.In)
	default:
		f.splitter = f.guide.File(bytes.NewReader(text.Bytes), start.Offset, stop, text.Size, start.In)
	}
	return err
}
