package bulkshred

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/bulkshred/bulkshred/internal/crc32c"
	"github.com/bulkshred/bulkshred/internal/pipeline"
	"github.com/bulkshred/bulkshred/internal/source"
	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/internal/verify"
	"github.com/bulkshred/bulkshred/scanner"
	"github.com/bulkshred/bulkshred/splitter"
)

// ReadOptions say how inputs are read. All commands share them.
type ReadOptions struct {
	// Workers is how many chunks are handled at once. The default is one for each core.
	Workers int
	// ChunkSize is how much XML a worker takes at a time. It never changes the rows.
	ChunkSize int64
	// Memory is the budget for data in flight. The default is 256 MiB, or 16 MiB a worker if that is more.
	// A record that is larger than a chunk comes on top.
	Memory int64
	// Encoding replaces the one that documents declare.
	Encoding string
	// DTD is a local file whose entities and attribute defaults apply to every document.
	DTD string
	// Include, if not empty, holds globs that choose among the files of folders and archives.
	Include []string
	// Limits replaces the default limits with those of its fields that are not zero.
	Limits Limits
	// Stdin is read for the input "-". The default is os.Stdin.
	Stdin io.Reader
	// Progress, if set, is kept up to date during the call.
	Progress *Progress
}

// Limits bound the RecordSize, Depth, Attributes, entity Expansion and distinct Names of the input.
// See docs/xml.md.
type Limits = scanner.Limits

// DefaultLimits returns the limits that apply unless others are given.
func DefaultLimits() Limits { return scanner.DefaultLimits }

const (
	defaultMemory   = 256 << 20
	memoryPerWorker = 16 << 20 // by default; half of it is the least that a worker is started with
	maxWorkers      = 1024
)

// Progress can be read from any goroutine while a call runs.
type Progress struct {
	done, total atomic.Int64
	stage       atomic.Pointer[string]
}

// Now returns what is being done, such as "shredding", and how many stored bytes of how many have been
// read for it. The total is negative if it is unknown.
func (p *Progress) Now() (stage string, done, total int64) {
	if s := p.stage.Load(); s != nil {
		stage = *s
	}
	return stage, p.done.Load(), p.total.Load()
}

// reading is ReadOptions, checked and with defaults.
type reading struct {
	pipeline.Options
	workers  int
	memory   int64
	progress *Progress
	settings map[string]string // those that change rows
}

func (o ReadOptions) check() (*reading, error) {
	l, d := o.Limits, scanner.DefaultLimits
	switch {
	case o.Workers < 0 || o.Workers > maxWorkers:
		return nil, usagef("--workers must be from 1 to %d", maxWorkers)
	case o.ChunkSize < 0 || o.Memory < 0 || min(l.RecordSize, l.Depth, l.Attributes, l.Expansion, l.Names) < 0:
		return nil, usagef("a size or limit cannot be negative")
	case l.RecordSize > scanner.MaxRecordSize:
		return nil, usagef("--max-record-size can be at most 1GiB; name a smaller `record:` in the mapping")
	case o.Memory > 0 && o.Memory < memoryPerWorker:
		return nil, usagef("--memory must be at least %dMiB", memoryPerWorker>>20)
	}
	r := &reading{workers: cmp.Or(o.Workers, runtime.GOMAXPROCS(0)), progress: cmp.Or(o.Progress, new(Progress))}
	r.memory = cmp.Or(o.Memory, max(defaultMemory, int64(r.workers)*memoryPerWorker))
	r.workers = min(r.workers, int(r.memory/(memoryPerWorker/2)))
	r.ChunkSize = int(min(cmp.Or(o.ChunkSize, splitter.DefaultChunkSize), splitter.MaxChunkSize))
	r.MaxReach = int(min(r.memory/int64(16*r.workers), splitter.MaxChunkSize))
	r.Source = source.Options{
		Include: o.Include, Stdin: o.Stdin, Encoding: o.Encoding, Workers: r.workers, Ahead: r.memory / 4, Progress: &r.progress.done,
	}
	r.Scanner.Limits = Limits{
		RecordSize: cmp.Or(l.RecordSize, d.RecordSize), Depth: cmp.Or(l.Depth, d.Depth), Attributes: cmp.Or(l.Attributes, d.Attributes),
		Expansion: cmp.Or(l.Expansion, d.Expansion), Names: cmp.Or(l.Names, d.Names),
	}
	r.settings = map[string]string{verify.SettingEncoding: strings.ToLower(o.Encoding), verify.SettingInclude: strings.Join(o.Include, "\n")}

	reader, err := source.NewReader(context.Background(), nil, r.Source)
	if err != nil {
		return nil, &UsageError{err}
	}
	reader.Close()
	if o.DTD != "" {
		err = r.loadDTD(o.DTD)
	}
	return r, err
}

func (r *reading) loadDTD(path string) error {
	text, err := source.ReadText(path)
	if err != nil {
		return usagef("cannot read the DTD: %w", err)
	}
	r.Scanner.DTD, err = scanner.ParseDTD(text, r.Scanner.Limits)
	if fault, ok := errors.AsType[*scanner.Error](err); ok {
		line := 1 + bytes.Count(text[:min(fault.Pos, len(text))], []byte{'\n'})
		return &UsageError{&DataError{File: path, Line: int64(line), Offset: int64(fault.Pos), Err: fault}}
	}
	r.settings["dtd_crc32c"] = fmt.Sprintf("%08x", crc32c.Update(0, text))
	r.settings[verify.SettingDTD], err = filepath.Abs(path)
	return err
}

// list finds the sources, and the names of the files that are not XML. It does not look inside out.
func (r *reading) list(ctx context.Context, inputs []string, out string) (sources []*pipeline.Source, skipped []string, err error) {
	if len(inputs) == 0 {
		return nil, nil, usagef("name an input: a file, a folder, a glob, a URL, or - for standard input")
	}
	r.Source.Exclude = out
	found, passed, err := source.List(ctx, inputs, r.Source)
	if _, bad := errors.AsType[store.LocationError](err); bad || errors.Is(err, fs.ErrNotExist) {
		return nil, nil, &UsageError{err}
	}
	for _, s := range found {
		sources = append(sources, &pipeline.Source{Source: s})
	}
	for _, file := range passed {
		skipped = append(skipped, file.Name)
	}
	return sources, skipped, err
}

// begin starts a stage of the progress.
func (r *reading) begin(stage string, sources []*pipeline.Source) {
	total := int64(0)
	for _, s := range sources {
		if total += s.Size; s.Size < 0 {
			total = -1
			break
		}
	}
	r.progress.done.Store(0)
	r.progress.total.Store(total)
	r.progress.stage.Store(&stage)
}

// spool keeps a copy of each source that can be read only once.
func (r *reading) spool(ctx context.Context, sources []*pipeline.Source) (remove func(), err error) {
	spool := &r.Source.Spool
	for _, s := range sources {
		if err := spool.Keep(ctx, &s.Source, r.Source); err != nil {
			spool.Close()
			return nil, err
		}
	}
	return spool.Close, nil
}
