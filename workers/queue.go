package workers

import (
	"runtime/pprof"
	"slices"
	"sync"
	"sync/atomic"
)

// maxWaiting bounds the jobs that are made ahead, however small they are.
const maxWaiting = 64

// queue hands out jobs in order, and has whichever worker finds it running low make more.
type queue[J any] struct {
	*run
	next  func(*J) (bool, int, error)
	ahead int

	mutex   sync.Mutex
	changed sync.Cond
	changes atomic.Uint64 // for the one worker that spins
	waiting []sized[J]
	bytes   int // in the waiting jobs
	spare   []*J
	taken   uint64

	making, spinning, closed bool
}

type sized[J any] struct {
	job  *J
	size int
}

func newQueue[J any](r *run, p Pool[J]) *queue[J] {
	q := &queue[J]{run: r, next: p.Next}
	if q.changed.L = &q.mutex; len(p.Workers) > 1 {
		q.ahead = p.Ahead
	}
	return q
}

// exchange takes back a finished job, if not nil, and returns the next with its number, or nil at the end.
func (q *queue[J]) exchange(finished *J) (job *J, number uint64, err error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if finished != nil {
		q.spare = append(q.spare, finished)
	}
	for spun := false; err == nil; {
		low := len(q.waiting) == 0 || q.bytes > 0 && q.bytes <= q.ahead/2 && len(q.waiting) <= maxWaiting/2
		switch err = q.ctx.Err(); {
		case err != nil:
		case low && !q.making && !q.closed:
			if err = q.make(); err == nil && len(q.waiting) > 0 {
				job, number = q.pop()
				return job, number, nil
			}
		case len(q.waiting) > 0:
			job, number = q.pop()
			return job, number, nil
		case q.closed:
			return nil, 0, nil
		case !spun && !q.spinning:
			q.spin()
			spun = true
		default:
			q.changed.Wait()
		}
	}
	return nil, 0, err
}

func (q *queue[J]) pop() (job *J, number uint64) {
	first := q.waiting[0]
	q.waiting, q.bytes = slices.Delete(q.waiting, 0, 1), q.bytes-first.size
	q.taken++
	return first.job, q.taken - 1
}

// make makes one job, or costly ones until enough are waiting. The mutex is free meanwhile.
func (q *queue[J]) make() error {
	q.making = true
	defer func() {
		q.making = false
		q.signal()
	}()
	for {
		var job *J
		if n := len(q.spare); n > 0 {
			job, q.spare = q.spare[n-1], q.spare[:n-1]
		} else {
			job = new(J)
		}
		q.mutex.Unlock()
		pprof.SetGoroutineLabels(q.serial)
		more, size, err := q.next(job)
		pprof.SetGoroutineLabels(q.ctx)
		q.mutex.Lock()
		if !more || err != nil {
			q.closed = true
			q.changed.Broadcast()
			return err
		}
		q.waiting, q.bytes = append(q.waiting, sized[J]{job, size}), q.bytes+size
		if size == 0 || q.bytes >= q.ahead || len(q.waiting) >= maxWaiting || q.closed {
			return nil
		}
		q.signal()
	}
}

func (q *queue[J]) signal() {
	if q.changes.Add(1); !q.spinning {
		q.changed.Signal()
	}
}

// spin waits a moment for a change without parking. A parked worker is woken if there was more than one.
func (q *queue[J]) spin() {
	seen := q.changes.Load()
	q.spinning = true
	q.mutex.Unlock()
	for i := 0; i < q.spins && q.changes.Load() == seen; {
		i++
	}
	q.mutex.Lock()
	if q.spinning = false; q.changes.Load() > seen+1 {
		q.changed.Signal()
	}
}

func (q *queue[J]) close() {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.closed = true
	q.changed.Broadcast()
}
