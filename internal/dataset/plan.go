package dataset

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bulkshred/bulkshred/internal/validtext"
)

// Action is what a run does with a source.
type Action uint8

// The actions.
const (
	Start  Action = iota
	Resume        // from the Checkpoint
	Skip          // its rows are in the dataset
)

// Source is an input. The caller describes it, and Plan fills in the rest.
type Source struct {
	Name    string // for people
	Key     string // the same in every run, such as an absolute path
	Size    int64  // as stored; negative if unknown
	ModTime time.Time
	Stream  bool // it can be read only once, like stdin

	Action     Action
	Checkpoint json.RawMessage // for Resume
	Done       Records         // what earlier runs read of it
	// Its rows' ids must lie in [IDBase, IDBase+IDSpan).
	IDBase, IDSpan int64

	unrolled []int64 // for Resume: each table's staged bytes that fill no file yet
}

func (s *Source) entry() SourceEntry {
	return SourceEntry{
		Name: validtext.Escape(s.Name), Key: s.key(), Size: s.Size, ModTime: s.ModTime.UTC(), Stream: s.Stream,
		IDBase: s.IDBase, IDSpan: s.IDSpan,
	}
}

// key survives JSON, which a file name that is not UTF-8 would not.
func (s *Source) key() string { return validtext.Escape(s.Key) }

// looksLike reports whether s is unchanged as far as can be told without reading it.
func (s *Source) looksLike(e *SourceEntry) bool {
	return !s.Stream && !e.Stream && s.Size == e.Size && !s.ModTime.IsZero() && s.ModTime.Equal(e.ModTime)
}

// idSpan leaves room for text 16,384 times the stored size.
func idSpan(size int64) int64 {
	const smallest, largest, headroom = 36, 46, 14
	if size < 0 {
		return 1 << largest
	}
	return 1 << min(max(bits.Len64(uint64(max(size, 1)-1))+headroom, smallest), largest)
}

// Plan decides what to do with each source. A finished source that changed gives a *ChangedError.
//
// Where size and time cannot tell, Plan has checksum read all of sources[i] and give its Size and
// CRC32C; several calls may run at once. A Stream that was read so is skipped or refused.
func (d *Dataset) Plan(sources []*Source, checksum func(i int) (SourceEnd, error)) error {
	r := &record{}
	known, err := d.recognise(sources, checksum, r)
	_, changed := errors.AsType[*ChangedError](err)
	if d.state.replaced != nil && (changed || !d.resumable(sources)) {
		// What an earlier attempt staged is not the start of this replacement.
		r, known = &record{}, make([]*SourceEntry, len(sources))
		err = d.log(&record{Abandon: true, Begin: d.header()})
	}
	if err != nil {
		return err
	}
	l := d.state.current
	nextID := l.nextID
	d.plannedByKey = make(map[string]*Source, len(sources))
	for i, s := range sources {
		key, entry, span := s.key(), known[i], idSpan(s.Size)
		if d.plannedByKey[key] != nil {
			return fmt.Errorf("%s is among the inputs twice; name it once", s.Name)
		}
		d.plannedByKey[key] = s
		s.Action, s.Checkpoint, s.Done = Start, nil, Records{}
		// A mended source keeps its ids unless it has grown far beyond them.
		if entry != nil && (entry.Complete || entry.IDSpan >= span/16) {
			s.IDBase, s.IDSpan = entry.IDBase, entry.IDSpan
		} else if nextID > math.MaxInt64-span {
			return fmt.Errorf("the dataset has no ids left for %s; put the remaining sources in another output folder", s.Name)
		} else {
			s.IDBase, s.IDSpan = nextID, span
			nextID += span
		}
		switch p := l.progress[key]; {
		case entry != nil && entry.Complete:
			s.Action, s.Done = Skip, entry.Records
			if !entry.PassedOver() {
				d.summary.SourcesSkipped++
			}
		case p != nil && p.Checkpoint != nil && s.looksLike(&p.Source) && d.opts.Plan == "" && !d.opts.DryRun:
			s.Action, s.Checkpoint, s.Done = Resume, p.Checkpoint, p.Source.Records
			s.unrolled = make([]int64, len(d.tables))
			for _, pack := range p.Packs {
				s.unrolled[pack.Table] = unrolled(s.unrolled[pack.Table], pack.Segments)
			}
		case p != nil:
			r.Forget = append(r.Forget, key)
		}
	}
	for _, name := range d.opts.Skipped {
		if name = validtext.Escape(name); !l.skipped[name] {
			r.Skipped = append(r.Skipped, name)
		}
	}
	d.planned = slices.Clone(sources)
	if len(r.Forget) > 0 || r.changesManifest() {
		err = d.log(r)
	}
	d.prime()
	return err
}

// recognise finds each source's entry, and makes sure that the complete ones are unchanged.
func (d *Dataset) recognise(sources []*Source, checksum func(int) (SourceEnd, error), r *record) ([]*SourceEntry, error) {
	l := d.state.current
	known := make([]*SourceEntry, len(sources))
	for i, s := range sources {
		known[i] = l.sources[s.key()]
	}
	missing := missingOf(l.complete, known)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	same := make([]*SourceEntry, len(sources))
	for i, s := range sources {
		entry, moved := known[i], known[i] == nil
		if moved && !s.Stream {
			entry = missing.claim(s)
		}
		if entry == nil || !entry.Complete || !moved && s.looksLike(entry) {
			continue
		}
		if entry.PassedOver() { // looking at it again costs no more than its checksum
			known[i], r.Unlist = nil, append(r.Unlist, entry.Key)
			continue
		}
		if d.state.replaced != nil && s.Stream {
			continue // the replacement starts again, and needs the stream unread
		}
		group.Go(func() error {
			if s.Size < 0 || s.Stream || s.Size == entry.Size {
				end, err := checksum(i)
				if err != nil {
					return err
				}
				if end.Size == entry.Size && Checksum(end.CRC32C) == entry.CRC32C {
					same[i] = entry
					return nil
				}
			}
			if moved {
				return nil
			}
			return d.sourceChanged(s)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, entry := range same {
		if s := sources[i]; entry != nil && !s.Stream {
			known[i] = entry
			r.Touched = append(r.Touched, touch{entry.Key, s.key(), s.ModTime.UTC()})
		}
	}
	return known, nil
}

func (d *Dataset) sourceChanged(s *Source) error {
	difference := s.Name + " has changed since its rows were written"
	if s.Stream {
		difference = "it holds other data that was piped in as " + s.Name
	}
	return &ChangedError{Dataset: d.store.Location(""), Source: s.Name, Difference: difference, stream: s.Stream}
}

// resumable reports whether the sources that the current ledger has finished are the first of these.
func (d *Dataset) resumable(sources []*Source) bool {
	l, found := d.state.current, 0
	for _, s := range sources {
		entry := l.sources[s.key()]
		if entry == nil || s.Stream {
			break
		}
		if entry.Complete {
			found++
		}
	}
	return found == len(l.complete)
}

// prime tells the tables what earlier runs left them.
func (d *Dataset) prime() {
	for i, known := range d.state.current.tables {
		t := d.tables[i]
		if t.router != nil {
			t.router.prime(known)
		} else if q := known.pending[""]; q != nil {
			t.filled = unrolled(0, q.segments)
		}
	}
	d.firstComplete = len(d.state.current.complete)
}

// unrolled returns how much of a file is filled after the segments.
func unrolled(filled int64, segments []*segment) int64 {
	for _, s := range segments {
		if filled += s.Bytes; s.Last {
			filled = 0
		}
	}
	return filled
}
