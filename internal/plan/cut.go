package plan

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/bulkshred/bulkshred/internal/crc32c"
	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/pipeline"
	"github.com/bulkshred/bulkshred/internal/shred"
	"github.com/bulkshred/bulkshred/internal/source"
)

// headStates is how many states in a row must be the same for the rest of a file to be guessed.
const headStates = 4

var (
	errNoGuess = errors.New("the state changes along the file")
	errEnough  = errors.New("the head has been read")
)

// Cutter finds where plain files can be cut.
type Cutter struct {
	Mapping  *mapping.Mapping
	Pipeline pipeline.Options
	Workers  int
	TaskSize int64
	// Exact has every file that is cut scanned to its end.
	Exact bool
	// Scanning is called before a file is scanned to its end.
	Scanning func(source.Source)
}

// cut is where a range begins.
type cut struct {
	offset, line int64 // the line is 0 for a guess
	state        *pipeline.Checkpoint
}

// targets returns the offsets that would give ranges of one size.
func (c *Cutter) targets(size int64) (offsets []int64) {
	n := shares(size, c.TaskSize)
	for i := int64(1); i < n; i++ {
		offsets = append(offsets, size/n*i+size%n*i/n)
	}
	return offsets
}

// guess cuts a file after reading its head and a window at each cut, or returns errNoGuess.
// A source that is not plain UTF-8 gets no cuts.
func (c *Cutter) guess(ctx context.Context, s *Source) ([]cut, error) {
	options := c.Pipeline.Source
	options.SHA256, options.Progress, options.Workers = false, nil, 1
	reader, err := source.NewReader(ctx, []source.Source{s.Source}, options)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	input, err := reader.Next()
	if err != nil {
		return nil, err
	}
	text, err := input.Next()
	if err != nil {
		return nil, nil // what is wrong with the source is for its task to say
	}
	defer text.Close()
	file := plainText(input, text)
	if file == nil {
		return nil, nil
	} else if c.Exact {
		return nil, errNoGuess
	}

	var head []*pipeline.Checkpoint
	err = c.scan(ctx, s, 1, func(int64) bool { return true }, func(state *pipeline.Checkpoint) error {
		if head = append(head, state); !sameState(head[0], state) || hasGroupValues(state.Envelope) {
			return errNoGuess
		} else if len(head) == headStates {
			return errEnough
		}
		return nil
	})
	if err == nil && len(head) > 0 {
		return nil, errNoGuess // so short a file is as quickly scanned again
	} else if !errors.Is(err, errEnough) {
		return nil, err
	}
	return c.probeAll(ctx, s, file, head[0])
}

// plainText returns the text of a source that is stored as it is read, or else nil.
func plainText(input *source.Input, text *source.Document) io.ReaderAt {
	if text.Bytes == nil || text.Size != input.Source.Size {
		return text.File
	}
	if summary, err := input.Finish(); err != nil || summary.CRC32C != crc32c.Update(0, text.Bytes) {
		return nil
	}
	return bytes.NewReader(text.Bytes)
}

// hasGroupValues reports whether an element between the root and the records has attributes, or children
// that columns read. Such an element is likely to repeat, however long its first instance is.
func hasGroupValues(envelope pipeline.Envelope) bool {
	return slices.ContainsFunc(envelope, func(p pipeline.Part) bool {
		return p.Open == 0 && p.Until > 1 || p.Open > 1 && bytes.Count(p.Text, []byte("=")) > bytes.Count(p.Text, []byte("xmlns"))
	})
}

// exact cuts a file by scanning all of it.
func (c *Cutter) exact(ctx context.Context, s *Source) (cuts []cut, err error) {
	c.Scanning(s.Source)
	targets := c.targets(s.Size)
	wanted := func(offset int64) bool { return offset >= targets[0] }
	err = c.scan(ctx, s, c.Workers, wanted, func(state *pipeline.Checkpoint) error {
		cuts = append(cuts, cut{state.Offset, state.Line, state})
		passed, _ := slices.BinarySearch(targets, state.Offset+1)
		if targets = targets[passed:]; len(targets) == 0 {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return cuts, err
}

// scan gives visit the wanted states that follow the first record, until the file ends or has a fault.
func (c *Cutter) scan(ctx context.Context, s *Source, workers int, wanted func(offset int64) bool, visit func(*pipeline.Checkpoint) error) error {
	hasRecords := false
	run, err := c.newRun(s, workers, func(chunk *pipeline.Chunk, piece *dataset.Piece) (func() error, error) {
		hasRecords = hasRecords || piece.Records > 0
		if place, _ := chunk.Checkpoint(); !hasRecords || piece.Checkpoint == nil || !wanted(place.Offset) {
			return nil, nil
		}
		state := new(pipeline.Checkpoint)
		if err := json.Unmarshal(piece.Checkpoint(), state); err != nil {
			return nil, err
		}
		return nil, visit(state)
	})
	if err != nil {
		return err
	}
	options := c.Pipeline
	options.Source.SHA256 = false
	options.ChunkSize = int(min(int64(options.ChunkSize), max(c.TaskSize/8, 1)))
	err = pipeline.Run(ctx, []*pipeline.Source{{Source: s.Source}}, run.Consumers(), options)
	if fault, ok := errors.AsType[*pipeline.Error](err); ok && !fault.Transient {
		return nil // the last range has the fault, and deals with it as the policy says
	}
	return err
}

func (c *Cutter) newRun(s *Source, workers int, deliver func(*pipeline.Chunk, *dataset.Piece) (func() error, error)) (*shred.Run, error) {
	return shred.NewRun(shred.Options{
		Mapping: c.Mapping, Workers: workers, Sources: []*dataset.Source{s.entry()}, HasRecords: true, NoRows: true, Deliver: deliver,
	})
}
