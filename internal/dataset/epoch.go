package dataset

import (
	"encoding/json"
	"sync/atomic"
	"time"

	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/writer"
)

// sequencer is what the ordered turns share.
type sequencer struct {
	feed    *feed
	holding atomic.Pointer[Source] // the feed's, while it is held back
	epoch   epoch
	works   []packWork // that the present turn leaves for its Do
	halted  error      // a piece was refused, so those after it are too

	due, near  bool  // a file's worth of work, or nearly that, waits for a commit
	written    int   // pieces
	routedSize int64 // of the partitioned tables' rows in memory

	closeSlots, spillSlots, commitSlots chan struct{}
	lastCommit                          chan struct{}
	firstComplete                       int // of the ledger's complete sources, the first that this run added
}

func newSequencer(tables int) sequencer {
	return sequencer{
		closeSlots: make(chan struct{}, tables), spillSlots: make(chan struct{}, 1),
		commitSlots: make(chan struct{}, maxCommits), lastCommit: closedChannel(),
	}
}

// epoch is the work since the last commit.
type epoch struct {
	sources  []*SourceEntry // that ended or were dropped
	forget   []string
	unmapped pathCounts
	packs    []*futurePack
}

// futurePack is a pack that is being written in the background.
type futurePack struct {
	pack
	bytes atomic.Int64 // an estimate until done
	ended atomic.Bool  // no more rows come
	done  chan struct{}
}

type packWork struct {
	work writer.Work
	pack *futurePack
}

// do leaves errors to the file's Close once that is due, since it may overtake the work.
func (w packWork) do() error {
	if err := w.work.Do(); err != nil && !w.pack.ended.Load() {
		return err
	}
	return nil
}

func (f *futurePack) isDone() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

func (d *Dataset) newPack(t *table) *futurePack {
	f := &futurePack{pack: pack{Name: d.stageName(), Table: t.index, Sources: t.sources}, done: make(chan struct{})}
	t.sources = sourceList{}
	d.epoch.packs = append(d.epoch.packs, f)
	return f
}

// spawn runs job in the background once a slot is free, and closes done after it.
func (d *Dataset) spawn(slots, done chan struct{}, job func() error) {
	slots <- struct{}{}
	d.background.Go(func() {
		d.fail(job())
		close(done)
		<-slots
	})
}

// write adds a piece's rows to the epoch.
func (d *Dataset) write(loads []load) {
	for i, l := range loads {
		switch t := d.tables[i]; {
		case l.batch == nil:
		case t.router == nil:
			d.add(t, l.batch)
		default:
			t.sources.add(d.feed.counts.Name)
			t.routed = append(t.routed, l)
			d.routedSize += l.size
		}
	}
	if d.routedSize >= d.opts.Memory/4 {
		d.spill(false)
	}
	// Adding up every column's memory is too slow to do for each piece.
	if d.written++; d.written%8 == 0 {
		d.relieve()
	}
}

// commit closes the epoch's packs and has them recorded: as the feed's progress if it is alone,
// else as rows of finished sources.
func (d *Dataset) commit(checkpoint json.RawMessage) {
	r := &record{Forget: d.epoch.forget, Sources: d.epoch.sources, Unmapped: d.epoch.unmapped}
	if f := d.feed; f != nil && f.alone {
		r.Progress = &progress{Source: *f.counts, Checkpoint: checkpoint, Unmapped: f.unmapped}
		f.counts.Records, f.counts.Rows, f.unmapped = Records{}, make([]int64, len(f.counts.Rows)), nil
	} else if len(r.Sources) == 0 {
		return
	}
	d.spill(true)
	for _, t := range d.tables {
		d.cut(t, false)
	}
	closing := d.feed == nil && !d.due
	d.submit(func(packs []*pack) error {
		if r.Progress != nil {
			r.Progress.Packs = packs
		} else {
			r.Packs = packs
		}
		r.Elapsed = d.lap()
		if err := d.record(r); err != nil {
			return err
		}
		if closing || d.opts.DryRun || d.task != nil || d.opts.Plan != "" {
			return nil
		}
		if err := d.assemble(false); err != nil {
			return err
		}
		return d.settle()
	})
}

// submit ends the epoch. Its packs go to job when they are written and earlier jobs are done.
func (d *Dataset) submit(job func([]*pack) error) {
	futures, previous := d.epoch.packs, d.lastCommit
	d.epoch, d.due, d.near, d.lastCommit = epoch{}, false, false, make(chan struct{})
	d.spawn(d.commitSlots, d.lastCommit, func() error {
		<-previous
		packs := make([]*pack, len(futures))
		for i, f := range futures {
			<-f.done
			packs[i] = &f.pack
		}
		if d.failed() != nil {
			return nil
		}
		return job(packs)
	})
}

// record logs what sources gave, and counts what the ledger does not keep apart by run.
func (d *Dataset) record(r *record) error {
	s, l := &d.summary, d.state.current
	for _, entry := range r.Sources {
		if entry.Dropped != nil {
			d.dropped[entry.Key] = true
			s.Records.add(entry.Records)
		} else if p := l.progress[entry.Key]; p != nil && entry.Complete {
			s.unmapped.merge(p.Unmapped)
		}
	}
	s.unmapped.merge(r.Unmapped)
	return d.log(r)
}

// lap returns the seconds that no record accounts for yet.
func (d *Dataset) lap() float64 {
	since := d.clock
	d.clock = time.Now()
	return d.clock.Sub(since).Seconds()
}

func (d *Dataset) removePacks(packs []*pack) error {
	return store.Each(packs, func(p *pack) error { return d.store.Remove(d.ctx, p.Name) })
}
