package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"sync"

	"github.com/gofrs/flock"
)

// Lock holds an operating system lock on a hidden file, which a dead process gives up by itself.
func (f *folder) Lock(ctx context.Context) (func() error, error) {
	file, err := f.path(ctx, lockName)
	if err != nil {
		return nil, err
	}
	lock := flock.New(file, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	if err := f.inDir(f.root, func() error { return tryLock(lock) }); err != nil {
		return nil, &fs.PathError{Op: lockOp, Path: f.root, Err: withoutPath(err)}
	}
	return sync.OnceValue(func() error {
		defer f.prune(f.root)
		if runtime.GOOS == "windows" {
			defer os.Remove(file) // possible only once nobody has it open
		} else {
			os.Remove(file)
		}
		return lock.Unlock()
	}), nil
}

func tryLock(lock *flock.Flock) error {
	locked, err := lock.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return ErrLocked
	}
	// The last holder may have removed the file between our open and our lock.
	held, heldErr := lock.Stat()
	named, namedErr := os.Stat(lock.Path())
	if err = errors.Join(heldErr, namedErr); err == nil && !os.SameFile(held, named) {
		err = fs.ErrNotExist
	}
	if err != nil {
		_ = lock.Unlock()
	}
	return err
}
