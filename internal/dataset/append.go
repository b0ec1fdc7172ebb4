package dataset

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/bulkshred/bulkshred/internal/validtext"
	"github.com/bulkshred/bulkshred/writer"
)

const (
	// A source of this stored size gets packs of its own at once, without being held back first.
	largeSource = 32 << 20
	// Of a dropped source the manifest keeps this much text. The rest is still in the source.
	maxDroppedXML = 16 << 10
	// More commits than this in flight hold up the run, so that a kill loses little.
	maxCommits = 2
)

// Work is the heavy part of an Append. The zero Work does nothing.
type Work struct {
	d          *Dataset
	source     *Source
	piece      *Piece
	checkpoint json.RawMessage
	turn, done chan struct{}
}

// Append gives a piece its place. Calls come in source order, one at a time. Unless it fails, the
// caller must go on to the Work's Do, which later ones wait for, and leave the piece alone until then.
func (d *Dataset) Append(source *Source, piece *Piece) (Work, error) {
	if err := d.failed(); err != nil {
		return Work{}, err
	}
	w := Work{d: d, source: source, piece: piece, turn: d.lastTurn, done: make(chan struct{})}
	if piece.Checkpoint != nil && piece.End == nil && d.nearlyFull.Load() {
		w.checkpoint = piece.Checkpoint()
	}
	d.lastTurn = w.done
	return w, nil
}

// Do writes the piece. It may run beside Append and other Works. After an error, only Close is of use.
func (w Work) Do() error {
	d := w.d
	if d == nil {
		return nil
	}
	loads, err := d.prepare(w.source, w.piece)
	<-w.turn
	if d.halted = cmp.Or(d.halted, d.failed(), err); d.halted == nil {
		d.halted = d.take(&w, loads)
	}
	works, err := d.works, d.halted
	d.works = nil
	close(w.done)
	for _, work := range works {
		d.fail(work.do())
	}
	return cmp.Or(d.failed(), err)
}

// load is one table's share of a piece.
type load struct {
	batch *writer.Batch
	size  int64 // of a copy
	runs  []run // of a copy, one for each folder
}

// prepare does what needs no order: it routes rows, and copies those that must outlive the piece.
func (d *Dataset) prepare(source *Source, piece *Piece) ([]load, error) {
	loads := make([]load, len(d.tables))
	for i := range piece.Tables {
		loads[i].batch = &piece.Tables[i]
	}
	loads[len(loads)-1].batch = rejectsBatch(piece.Rejects)
	keep := !d.opts.DryRun && d.holding.Load() == source
	for i, t := range d.tables {
		l := &loads[i]
		if l.batch == nil || l.batch.Rows == 0 {
			l.batch = nil
			continue
		}
		if keep || t.router != nil {
			if err := t.own(l); err != nil {
				return nil, fmt.Errorf("%s: table %s: %w", source.Name, t.name, err)
			}
		}
	}
	return loads, nil
}

// feed is the source whose pieces are arriving.
type feed struct {
	source   *Source
	counts   *SourceEntry // since its last commit
	unmapped pathCounts
	// A source's rows are held back until it has ended, and may share packs, or has proved large.
	// From then on it is alone in the epoch, which can be thrown away if it fails.
	alone    bool
	held     [][]load
	heldSize int64
	filled   []int64 // each table's, when it began to be alone
}

// take is a piece's ordered turn.
func (d *Dataset) take(w *Work, loads []load) error {
	source, piece := w.source, w.piece
	if d.feed == nil {
		d.feed = &feed{source: source, counts: new(source.entry())}
		d.feed.counts.Rows = make([]int64, len(d.tables)-1)
		if source.Action == Resume || piece.End == nil && (len(d.epoch.sources) == 0 || source.Size >= largeSource) {
			d.isolate()
		}
	}
	f := d.feed
	if f.source != source {
		return fmt.Errorf("%s began before %s had ended", source.Name, f.source.Name)
	}
	rejected := int64(len(piece.Rejects))
	written := max(piece.Records-rejected, 0)
	f.counts.Records.add(Records{written + rejected, written, rejected})
	for i := range piece.Tables {
		f.counts.Rows[i] += int64(piece.Tables[i].Rows)
	}
	f.unmapped.add(piece.Unmapped)
	switch {
	case d.opts.DryRun:
	case f.alone || piece.End != nil:
		d.release()
		d.write(loads)
	default:
		d.hold(loads)
	}
	if piece.End != nil {
		d.finish(piece.End)
	}
	if d.due && (d.feed == nil || f.alone && w.checkpoint != nil) {
		d.commit(w.checkpoint)
	}
	d.nearlyFull.Store(d.due || d.near)
	return nil
}

func (d *Dataset) hold(loads []load) {
	f := d.feed
	d.holding.Store(f.source)
	for i := range loads {
		_ = d.tables[i].own(&loads[i]) // only routing fails, and prepare has done that
		f.heldSize += loads[i].size
	}
	if f.held = append(f.held, loads); f.heldSize >= d.opts.Memory/8 {
		d.isolate()
		d.release()
	}
}

func (d *Dataset) release() {
	for _, loads := range d.feed.held {
		d.write(loads)
	}
	d.feed.held = nil
	d.holding.Store(nil)
}

// isolate commits the finished sources, and leaves the next epoch to the feed.
func (d *Dataset) isolate() {
	d.commit(nil)
	f := d.feed
	f.alone = true
	for i, t := range d.tables {
		f.filled = append(f.filled, t.closedBytes())
		if f.source.Action == Resume {
			t.filled += f.source.unrolled[i]
		}
	}
}

func (d *Dataset) finish(end *SourceEnd) {
	entry := d.feed.counts
	entry.Complete, entry.Size, entry.CRC32C, entry.SHA256 = true, end.Size, Checksum(end.CRC32C), end.SHA256
	entry.Skipped = slices.Clone(end.Skipped)
	d.epoch.sources = append(d.epoch.sources, entry)
	d.epoch.unmapped.merge(d.feed.unmapped)
	d.feed = nil
}

// abandonFeed throws away what the feed gave since its last commit.
func (d *Dataset) abandonFeed() {
	f := d.feed
	if f != nil && f.alone {
		for i, t := range d.tables {
			t.routed = nil
			d.dropHeaps(t)
			d.cut(t, false)
			t.filled, t.closing = f.filled[i], nil
		}
		d.routedSize = 0
		d.submit(d.removePacks)
	}
	d.feed = nil
	d.holding.Store(nil)
}

// Drop gives up a source, begun or not: none of its rows stay, it has one row in the rejects, and the
// next run tries it again. It is called in order, like Append, and waits for the Works before it.
func (d *Dataset) Drop(source *Source, reject Reject) error {
	<-d.lastTurn
	if err := cmp.Or(d.failed(), d.halted); err != nil {
		return err
	}
	if d.feed != nil && d.feed.source != source {
		return errors.New("a source was dropped while another was being read")
	}
	d.abandonFeed()
	reject.File, reject.Path, reject.Reason = validtext.Escape(reject.File), validtext.Escape(reject.Path), validtext.Escape(reject.Reason)
	reject.XML = slices.Clone(reject.XML[:min(len(reject.XML), maxDroppedXML)])
	entry := source.entry()
	entry.Records, entry.Error, entry.Dropped = Records{Read: 1, Rejected: 1}, reject.Reason, &reject
	d.epoch.sources = append(d.epoch.sources, &entry)
	d.epoch.forget = append(d.epoch.forget, entry.Key)
	return nil
}
