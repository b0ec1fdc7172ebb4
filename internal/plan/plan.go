// Package plan divides a backfill into tasks that run anywhere, and holds what joins them again.
//
// A task is some whole sources, or a byte range of one plain file. A range starts from a state that is
// exact or guessed (cut.go). Each notes the state in which it ended, which proves the next (join.go).
package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/linejson"
	"github.com/bulkshred/bulkshred/internal/pipeline"
	"github.com/bulkshred/bulkshred/internal/source"
	"github.com/bulkshred/bulkshred/scanner"
)

// Kind and FormatVersion identify a plan.
const (
	Kind          = "bulkshred-plan"
	FormatVersion = 1
)

// Plan is all that tasks and their commit need, except credentials.
type Plan struct {
	Kind          string    `json:"kind"`
	FormatVersion int       `json:"format_version"`
	ID            string    `json:"id"`
	Version       string    `json:"version"` // of the program
	Time          time.Time `json:"time"`
	Output        string    `json:"output"`

	Mapping  string            `json:"mapping"` // as YAML
	Inferred bool              `json:"mapping_inferred,omitempty"`
	Options  Options           `json:"options"`
	DTD      string            `json:"dtd,omitempty"` // its text
	Settings map[string]string `json:"settings,omitempty"`

	AlreadyDone int      `json:"already_done"`      // sources that were left out
	Skipped     []string `json:"skipped,omitempty"` // files that are not XML
	Sources     []Source `json:"sources,omitempty"`
	// States are those that ranges start from, without the place. Guessed ranges share one.
	States []pipeline.Checkpoint `json:"states,omitempty"`
	Tasks  []Task                `json:"tasks,omitempty"`
}

// Options are those that all tasks must agree on.
type Options struct {
	OnError        string         `json:"on_error,omitempty"`
	MaxErrors      int64          `json:"max_errors,omitempty"`
	Strict         bool           `json:"strict,omitempty"`
	Overwrite      bool           `json:"overwrite,omitempty"`
	SHA256         bool           `json:"sha256,omitempty"`
	Format         string         `json:"format,omitempty"`
	Compression    string         `json:"compression,omitempty"`
	FileSize       int64          `json:"file_size,omitempty"`
	RowGroupSize   int64          `json:"row_group_size,omitempty"`
	PlainEncodings bool           `json:"plain_encodings,omitempty"`
	RawCSV         bool           `json:"raw_csv,omitempty"`
	Encoding       string         `json:"encoding,omitempty"`
	Include        []string       `json:"include,omitempty"`
	Limits         scanner.Limits `json:"limits,omitzero"`
}

// Source is an input, with the ids that its rows get.
type Source struct {
	source.Source
	IDBase int64 `json:"id_base"`
	IDSpan int64 `json:"id_span"`
}

// entry returns the source as a dataset knows it.
func (s *Source) entry() *dataset.Source {
	return &dataset.Source{Name: s.Name, Key: s.Key, Size: s.Size, ModTime: s.ModTime, IDBase: s.IDBase, IDSpan: s.IDSpan}
}

// Task is Count sources from the index Source on, or a Range of that one.
type Task struct {
	Source int    `json:"source"`
	Count  int    `json:"count"`
	Bytes  int64  `json:"bytes"` // as stored
	Range  *Range `json:"range,omitempty"`
}

// Range is part of a plain file.
type Range struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	State int   `json:"state,omitempty"` // its index in States, unless Start is 0
	Line  int64 `json:"line,omitempty"`  // 0 if the state is a guess
}

// Guessed reports whether the range may begin in another state than it assumes.
func (r *Range) Guessed() bool { return r.Start > 0 && r.Line == 0 }

// from returns the state that a range starts from, which is nil for the first of a file.
// Its checksum starts anew, and so do the lines of a guess.
func (p *Plan) from(r *Range) *pipeline.Checkpoint {
	if r.Start == 0 {
		return nil
	}
	from := p.States[r.State]
	from.Offset, from.Line = r.Start, max(r.Line, 1)
	return &from
}

// Encode returns the plan as JSON, with a line for each source, state and task.
func (p *Plan) Encode() ([]byte, error) {
	head := *p
	head.Sources, head.States, head.Tasks = nil, nil, nil
	var text bytes.Buffer
	err := linejson.Write(&text, &head, linejson.Of("sources", p.Sources), linejson.Of("states", p.States), linejson.Of("tasks", p.Tasks))
	return text.Bytes(), err
}

// Decode reads a plan, and makes sure that its tasks cover each source exactly once.
func Decode(data []byte) (*Plan, error) {
	var p Plan
	err := json.Unmarshal(data, &p)
	switch {
	case p.Kind == Kind && p.FormatVersion > FormatVersion:
		return nil, fmt.Errorf("it has format version %d, and this bulkshred knows only %d; use a newer one", p.FormatVersion, FormatVersion)
	case err != nil:
		return nil, fmt.Errorf("it is not a whole plan (%w); save the output of `bulkshred plan` again", err)
	case p.Kind != Kind || p.ID == "" || p.Output == "":
		return nil, errors.New("it is not a plan; save the output of `bulkshred plan`")
	}
	next, offset := 0, int64(0)
	for i, t := range p.Tasks {
		ok := t.Source == next && t.Count > 0 && t.Count <= len(p.Sources)-next
		if r := t.Range; r == nil {
			ok, next = ok && offset == 0, next+t.Count
		} else if ok {
			size := p.Sources[next].Size
			ok = t.Count == 1 && r.Start == offset && r.Start < r.End && r.End <= size && (r.Start == 0 || r.State >= 0 && r.State < len(p.States))
			if offset = r.End; offset == size {
				next, offset = next+1, 0
			}
		}
		if !ok {
			return nil, fmt.Errorf("its task %d does not begin where the one before it ends; plan again", i)
		}
	}
	if next != len(p.Sources) {
		return nil, fmt.Errorf("its tasks do not cover %s; plan again", p.Sources[next].Name)
	}
	return &p, nil
}
