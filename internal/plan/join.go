package plan

import (
	"bytes"
	"slices"

	"github.com/bulkshred/bulkshred/internal/crc32c"
	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/pipeline"
	"github.com/bulkshred/bulkshred/internal/source"
)

// Note is what a task tells the commit, beside its rows.
type Note struct {
	Records      int64            `json:"records"`
	Rows         map[string]int64 `json:"rows,omitempty"` // by table
	XMLBytes     int64            `json:"xml_bytes"`
	Seconds      float64          `json:"seconds"`
	Warnings     []string         `json:"warnings,omitempty"`
	Skipped      []string         `json:"skipped,omitempty"`
	Rejects      int64            `json:"rejects,omitempty"` // those in Spool are not counted
	FirstRejects []string         `json:"first_rejects,omitempty"`

	// A range has a Doubt, has Dropped its source, or has ended in the state To or at the file's End.
	Doubt   string               `json:"doubt,omitempty"` // an error that a wrong cut may have caused
	Dropped bool                 `json:"dropped,omitempty"`
	To      *pipeline.Checkpoint `json:"to,omitempty"`
	End     *source.Summary      `json:"end,omitempty"`
	Spool   string               `json:"spool,omitempty"` // the object that has the range's rejects
}

// sameState reports whether the same text gives the same rows after a and b.
func sameState(a, b *pipeline.Checkpoint) bool {
	return a.Doctype == b.Doctype && bytes.Equal(a.State, b.State) && slices.EqualFunc(a.Envelope, b.Envelope, func(x, y pipeline.Part) bool {
		return x.Offset == y.Offset && x.Until == y.Until && x.Open == y.Open && bytes.Equal(x.Text, y.Text)
	})
}

// Chain follows the ranges of one file in order, and knows the true state between them.
type Chain struct {
	state *pipeline.Checkpoint // nil at the start
	crc   uint32
}

// From returns the state that the next range must start from.
func (c *Chain) From() *pipeline.Checkpoint { return c.state }

// Proves reports whether the next range was right to start from this state.
func (c *Chain) Proves(from *pipeline.Checkpoint) bool {
	if from == nil || c.state == nil {
		return from == c.state
	}
	return from.Offset == c.state.Offset && sameState(from, c.state)
}

// Advance moves past a proved range. It returns what must be added to the range's line numbers.
func (c *Chain) Advance(from *pipeline.Checkpoint, note *Note) (lines int64) {
	var start int64
	if from != nil {
		start, lines = from.Offset, c.state.Line-from.Line
	}
	if note.End != nil {
		if c.crc = crc32c.Combine(c.crc, note.End.CRC32C, note.End.Size-start); !note.End.Ranged {
			c.crc = note.End.CRC32C // a small file is read whole by each of its ranges
		}
		return lines
	}
	to := *note.To
	c.crc = crc32c.Combine(c.crc, to.CRC32C, to.Offset-start)
	to.Line, to.CRC32C, to.Envelope = to.Line+lines, 0, slices.Clone(to.Envelope)
	for i := range to.Envelope {
		if part := &to.Envelope[i]; part.Offset >= start {
			part.Line += lines
		}
	}
	c.state = &to
	return lines
}

// End describes the file, given the note of the last range that the chain has passed.
func (c *Chain) End(last *Note) dataset.SourceEnd {
	return dataset.SourceEnd{Size: last.End.Size, CRC32C: c.crc, SHA256: last.End.SHA256}
}
