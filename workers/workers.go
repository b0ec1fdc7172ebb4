// Package workers runs a sequence of jobs on several goroutines, with short steps that keep its order.
//
// No goroutine is set aside for making jobs. A worker makes the next when it has finished its last, so the
// data stays in that core's cache. Where making them is costly, as when a stream is inflated, one worker
// makes several in a row while the others do them, which keeps the decoder's window in one cache.
package workers

import (
	"context"
	"runtime"
	"runtime/pprof"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Pool is a sequence of jobs, and the workers for them. The memory of a J is used for one job after another.
type Pool[J any] struct {
	// Next fills in the next job, or reports that none is left. Calls never overlap. If the job was
	// costly to make, size is the bytes that it holds, and otherwise 0.
	Next func(*J) (more bool, size int, err error)
	// Workers each do one job at a time. Unless it fails, a job takes each of the Turns, in order.
	Workers []func(*J, *Ticket) error
	Turns   int
	// Ahead is how many bytes of costly jobs may wait for a worker.
	Ahead int
}

// spins is about 100 microseconds, which is what parking and waking a thread costs on a virtual machine.
const spins = 300_000

// run is what the workers of a Pool share.
type run struct {
	ctx    context.Context
	serial context.Context // labels, in profiles, the CPU that more cores would not share
	spins  int
	turns  []turn
}

type turn struct {
	next atomic.Uint64
	wake []chan struct{} // by ticket; those that wait are consecutive, and no more than the workers
	_    [32]byte        // a cache line of its own
}

// Ticket is a job's place in the order.
type Ticket struct {
	run    *run
	number uint64
}

// Run runs the workers until no job is left, one fails or ctx ends.
func (p Pool[J]) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	r := &run{ctx: ctx, serial: pprof.WithLabels(ctx, pprof.Labels("serial", "true")), turns: make([]turn, p.Turns)}
	if len(p.Workers) <= runtime.GOMAXPROCS(0) {
		r.spins = spins
	}
	for i := range r.turns {
		for range p.Workers {
			r.turns[i].wake = append(r.turns[i].wake, make(chan struct{}, 1))
		}
	}
	q := newQueue(r, p)
	defer context.AfterFunc(ctx, q.close)()
	for _, do := range p.Workers {
		group.Go(func() error {
			var job *J
			for ticket := (&Ticket{run: r}); ; {
				var err error
				if job, ticket.number, err = q.exchange(job); job == nil {
					return err
				}
				if err := do(job, ticket); err != nil {
					return err
				}
			}
		})
	}
	return group.Wait()
}

// Await returns once all earlier jobs have had this turn.
func (t *Ticket) Await(index int) error {
	r := t.run
	turn := &r.turns[index]
	for i := 0; turn.next.Load() != t.number; i++ {
		if i < r.spins {
			continue
		}
		select {
		case <-turn.wake[t.number%uint64(len(turn.wake))]:
		case <-r.ctx.Done():
			return r.ctx.Err()
		}
	}
	return nil
}

// Turn runs step once all earlier jobs have had this turn. If step fails, no later job gets it.
func (t *Ticket) Turn(index int, step func() error) error {
	if err := t.Await(index); err != nil {
		return err
	}
	r := t.run
	turn := &r.turns[index]
	pprof.SetGoroutineLabels(r.serial)
	err := step()
	pprof.SetGoroutineLabels(r.ctx)
	if err != nil {
		return err
	}
	turn.next.Add(1)
	select {
	case turn.wake[(t.number+1)%uint64(len(turn.wake))] <- struct{}{}:
	default:
	}
	return nil
}
