// Package storetest helps to test code that uses a store: injected faults, and a real S3 server.
package storetest

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"syscall"

	"github.com/bulkshred/bulkshred/internal/store"
)

// ErrInjected is wrapped by every error that a Faulty makes.
var ErrInjected = errors.New("injected fault")

// Fault says how an operation goes wrong.
type Fault uint8

// The faults.
const (
	Fail       Fault = iota // the operation has no effect and fails; later ones work
	FailAfter               // the operation takes effect and still fails, as when a reply is lost
	Crash                   // it and all later ones have no effect, Abort included; locks come free
	CrashAfter              // like Crash, but that one operation takes effect
	DiskFull                // from then on, create, write and commit fail with ENOSPC
)

// Faults lists every fault, for sweeps.
var Faults = []Fault{Fail, FailAfter, Crash, CrashAfter, DiskFull}

func (f Fault) String() string {
	return [...]string{"fail", "fail-after", "crash", "crash-after", "disk-full"}[f]
}

// Faulty is a store whose nth operation goes wrong. A sweep raises n from 0 until Fired is empty.
type Faulty struct {
	store.Store
	fault Fault
	at    int

	mu      sync.Mutex
	ops     int
	fired   string
	unlocks []func() error
}

// NewFaulty wraps s so that operation n, counted from 0, meets the fault. A negative n only counts.
func NewFaulty(s store.Store, fault Fault, n int) *Faulty {
	return &Faulty{Store: s, fault: fault, at: n}
}

// Fired describes the first operation that met the fault, or is empty if none has.
func (f *Faulty) Fired() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.fired
}

// Ops returns the number of operations so far.
func (f *Faulty) Ops() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.ops
}

func (f *Faulty) crashed() bool {
	return f.fired != "" && (f.fault == Crash || f.fault == CrashAfter)
}

// do runs one operation. Operations run one at a time, so none is under way at a crash.
func (f *Faulty) do(op, name string, run func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	n := f.ops
	f.ops++
	hit := n == f.at || f.crashed()
	if f.fault == DiskFull {
		hit = f.at >= 0 && n >= f.at && (op == "create" || op == "write" || op == "commit")
	}
	if !hit {
		return run()
	}
	err := fmt.Errorf("%s %s: %w", op, f.Location(name), ErrInjected)
	if f.fault == DiskFull {
		err = fmt.Errorf("%w: %w", err, syscall.ENOSPC)
	}
	if f.fired != "" {
		return err
	}
	f.fired = op + " " + name
	// What these three give must be released, which the caller of a failed call cannot do.
	acquires := op == "open" || op == "create" || op == "lock"
	if (f.fault == FailAfter || f.fault == CrashAfter) && !acquires {
		_ = run()
	}
	if f.crashed() {
		for _, unlock := range f.unlocks {
			_ = unlock()
		}
	}
	return err
}

// Stat implements store.Store.
func (f *Faulty) Stat(ctx context.Context, name string) (info store.Info, err error) {
	err = f.do("stat", name, func() (err error) {
		info, err = f.Store.Stat(ctx, name)
		return err
	})
	return info, err
}

// List implements store.Store.
func (f *Faulty) List(ctx context.Context, dir string) iter.Seq2[store.Info, error] {
	return f.list(dir, f.Store.List(ctx, dir))
}

// ListPrefix implements store.Store.
func (f *Faulty) ListPrefix(ctx context.Context, prefix string) iter.Seq2[store.Info, error] {
	return f.list(prefix, f.Store.ListPrefix(ctx, prefix))
}

func (f *Faulty) list(name string, all iter.Seq2[store.Info, error]) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) {
		if err := f.do("list", name, func() error { return nil }); err != nil {
			yield(store.Info{}, err)
			return
		}
		all(yield)
	}
}

// Open implements store.Store.
func (f *Faulty) Open(ctx context.Context, name string) (store.Object, error) {
	o := &faultyObject{faulty: f, name: name}
	if err := f.do("open", name, func() (err error) {
		o.Object, err = f.Store.Open(ctx, name)
		return err
	}); err != nil {
		return nil, err
	}
	return o, nil
}

// Create implements store.Store.
func (f *Faulty) Create(ctx context.Context, name string, mode store.Mode) (store.Writer, error) {
	w := &faultyWriter{faulty: f, name: name}
	if err := f.do("create", name, func() (err error) {
		w.inner, err = f.Store.Create(ctx, name, mode)
		return err
	}); err != nil {
		return nil, err
	}
	return w, nil
}

// Move implements store.Store.
func (f *Faulty) Move(ctx context.Context, from, to string) error {
	return f.do("move", from, func() error { return f.Store.Move(ctx, from, to) })
}

// Remove implements store.Store.
func (f *Faulty) Remove(ctx context.Context, name string) error {
	return f.do("remove", name, func() error { return f.Store.Remove(ctx, name) })
}

// Lock implements store.Store.
func (f *Faulty) Lock(ctx context.Context) (unlock func() error, err error) {
	err = f.do("lock", "", func() (err error) {
		if unlock, err = f.Store.Lock(ctx); err == nil {
			f.unlocks = append(f.unlocks, unlock)
		}
		return err
	})
	return unlock, err
}

// Sweep implements store.Store.
func (f *Faulty) Sweep(ctx context.Context, names ...string) error {
	return f.do("sweep", "", func() error { return f.Store.Sweep(ctx, names...) })
}

type faultyObject struct {
	store.Object
	faulty *Faulty
	name   string
}

func (o *faultyObject) ReadAt(p []byte, off int64) (n int, err error) {
	err = o.faulty.do("read", o.name, func() (err error) {
		n, err = o.Object.ReadAt(p, off)
		return err
	})
	if errors.Is(err, ErrInjected) {
		n = 0
	}
	return n, err
}

type faultyWriter struct {
	inner  store.Writer
	faulty *Faulty
	name   string
}

func (w *faultyWriter) Write(p []byte) (n int, err error) {
	err = w.faulty.do("write", w.name, func() (err error) {
		n, err = w.inner.Write(p)
		return err
	})
	return n, err
}

func (w *faultyWriter) Commit() error {
	err := w.faulty.do("commit", w.name, w.inner.Commit)
	if err != nil {
		w.Abort() // as a real store does when Commit fails
	}
	return err
}

func (w *faultyWriter) Abort() {
	w.faulty.mu.Lock()
	defer w.faulty.mu.Unlock()
	if !w.faulty.crashed() {
		w.inner.Abort()
	}
}
