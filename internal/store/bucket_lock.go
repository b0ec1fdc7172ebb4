package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"
)

// A lock in a bucket is a lease: an object that its holder rewrites every leaseRenewal, on condition
// that nobody else has. One that stays the same for leaseTerm is taken over. A holder whose last
// renewal is older than leaseTrust changes nothing until it has renewed. No two clocks are compared.
var (
	leaseRenewal = 2 * time.Second
	leaseTrust   = 6 * time.Second
	leaseTerm    = 12 * time.Second
)

var errLeaseLost = fmt.Errorf("this process stalled and lost its lock: %w", ErrLocked)

type lease struct {
	bucket *bucket

	renewing chan struct{} // held while version is used
	version  string
	stamps   []string // of the writes since version that may have got through

	mu      sync.Mutex
	renewed time.Time
	lost    bool
}

type unguardedKey struct{}

// unguarded marks requests that need no lock.
func unguarded(ctx context.Context) context.Context {
	return context.WithValue(ctx, unguardedKey{}, true)
}

// checkLease fails if the lock was taken and is no longer held.
func (b *bucket) checkLease(ctx context.Context) error {
	if l := b.lease.Load(); l != nil && ctx.Value(unguardedKey{}) == nil {
		return l.renew(ctx, leaseTrust)
	}
	return nil
}

func (b *bucket) Lock(ctx context.Context) (func() error, error) {
	l := &lease{bucket: b, renewing: make(chan struct{}, 1)}
	if err := l.acquire(unguarded(ctx)); err != nil {
		return nil, b.named(lockOp, "", err)
	}
	b.lease.Store(l)

	ctx = unguarded(context.WithoutCancel(ctx))
	keeping, stop := context.WithCancel(ctx)
	var keeper sync.WaitGroup
	keeper.Go(func() {
		for sleep(keeping, leaseRenewal) == nil && !errors.Is(l.renew(keeping, 0), errLeaseLost) { //nolint:revive // the condition does the work
		}
	})
	return sync.OnceValue(func() error {
		stop()
		keeper.Wait()
		ctx, cancel := context.WithTimeout(ctx, cleanupTime)
		defer cancel()
		if err := l.renew(ctx, leaseTrust); err != nil {
			return b.named("unlock", "", err) // the lease stays, so later writes fail too
		}
		b.lease.Store(nil)
		return b.Remove(ctx, lockName)
	}), nil
}

// acquire takes the lease. It watches one that exists until that is renewed, given up or overdue.
func (l *lease) acquire(ctx context.Context) error {
	var watched string
	var overdue time.Time
	for {
		state, err := l.bucket.head(ctx, lockName)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return l.take(ctx, "")
		case err != nil:
			return err
		case watched == "":
			watched, overdue = state.version, time.Now().Add(leaseTerm)
			// Both times are the service's, in whole seconds.
			if age := state.now.Sub(state.modified) - time.Second; age > 0 && !state.modified.IsZero() {
				overdue = overdue.Add(-age)
			}
		case state.version != watched:
			return ErrLocked
		}
		if time.Now().After(overdue) {
			return l.take(ctx, watched)
		}
		if err := sleep(ctx, leaseRenewal/8); err != nil {
			return err
		}
	}
}

func (l *lease) take(ctx context.Context, version string) error {
	l.version = version
	if err := l.write(ctx); !errors.Is(err, errLeaseLost) {
		return err
	}
	return ErrLocked
}

// renew rewrites the lease, unless that was done within maxAge.
func (l *lease) renew(ctx context.Context, maxAge time.Duration) error {
	if fresh, err := l.fresh(maxAge); fresh || err != nil {
		return err
	}
	select {
	case l.renewing <- struct{}{}:
		defer func() { <-l.renewing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for { // again if it took so long that it proves nothing
		if fresh, err := l.fresh(maxAge); fresh || err != nil {
			return err
		}
		if err := l.write(unguarded(ctx)); err != nil || maxAge == 0 {
			return err
		}
	}
}

func (l *lease) fresh(maxAge time.Duration) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lost {
		return false, errLeaseLost
	}
	// The monotonic clock stands still while a machine sleeps.
	return max(time.Since(l.renewed), time.Since(l.renewed.Round(0))) < maxAge, nil
}

func (l *lease) write(ctx context.Context) error {
	started := time.Now()
	to := l.bucket.target(lockName, New)
	to.ifAbsent, to.ifVersion = l.version == "", l.version
	l.stamps = append(l.stamps, to.stamp)
	// The content differs each time, since on S3 the version is its digest.
	version, err := l.bucket.service.put(ctx, to, []byte(to.stamp))
	refused := errors.Is(err, errPrecondition) || errors.Is(err, fs.ErrNotExist) && !to.ifAbsent
	var state objectState
	if refused {
		if state, err = l.bucket.head(ctx, lockName); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		version = state.version
	}
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case !refused || state.stamp == to.stamp:
		l.renewed = started
	case !slices.Contains(l.stamps, state.stamp):
		l.lost = true
		return errLeaseLost
	}
	l.version, l.stamps = version, nil
	return nil
}
