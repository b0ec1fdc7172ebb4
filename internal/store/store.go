// Package store reads and writes named objects in a local folder or a bucket.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"strings"
	"time"
)

// ErrLocked means that a live process holds the lock.
var ErrLocked = errors.New("another run is writing there; wait for it to end, or choose another output folder")

// lockOp begins the errors of Lock, which is the first write of a run.
const lockOp = "cannot write to"

// Open returns the store at a folder's path or at an s3://, gs:// or az:// URL. It creates nothing.
func Open(ctx context.Context, location string) (Store, error) {
	if IsURL(location) {
		return openBucket(ctx, location)
	}
	return openFolder(location)
}

// checkName refuses a name that could leave the store.
func checkName(name string) error {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." {
			return fmt.Errorf("object name %q: %w", name, fs.ErrInvalid)
		}
	}
	return nil
}

// Store is a folder or a bucket prefix. Names are relative and use forward slashes.
// A missing object is fs.ErrNotExist, and one that is in the way is fs.ErrExist.
type Store interface {
	// Location names an object for people. It holds no secret.
	Location(name string) string
	Stat(ctx context.Context, name string) (Info, error)
	// List gives every object below dir ("" for all), in name order. A missing dir is empty.
	// Locks and uncommitted objects are left out.
	List(ctx context.Context, dir string) iter.Seq2[Info, error]
	// ListPrefix is List for the names that start with prefix. It looks into no other folder.
	ListPrefix(ctx context.Context, prefix string) iter.Seq2[Info, error]
	Open(ctx context.Context, name string) (Object, error)
	// Create starts an object, which appears whole at Commit or not at all.
	Create(ctx context.Context, name string, mode Mode) (Writer, error)
	// Move gives an object a name that must be free.
	Move(ctx context.Context, from, to string) error
	// Remove deletes an object, and the folders that this leaves empty. A missing one is no error.
	Remove(ctx context.Context, name string) error
	// Lock takes the one writer's lock or fails at once with ErrLocked. A dead holder's lock is free.
	Lock(ctx context.Context) (unlock func() error, err error)
	// Sweep deletes what writers that died before Commit left of these objects, or below these folders.
	// The caller holds the lock. Other programs may be writing elsewhere in the store.
	Sweep(ctx context.Context, names ...string) error
	Close() error
}

// Mode says what Commit does when the name is taken.
type Mode uint8

// The modes.
const (
	New     Mode = iota // fail with fs.ErrExist
	Replace             // replace it atomically
)

// Info describes an object.
type Info struct {
	Name    string
	Size    int64
	ModTime time.Time
}

// Object is an open object. ReadAt is safe for concurrent use.
type Object interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Writer is an object being written.
type Writer interface {
	io.Writer
	// Commit makes the object durable and visible.
	Commit() error
	// Abort discards the object. After Commit it does nothing.
	Abort()
}

// dirPrefix returns what the names below a folder start with.
func dirPrefix(dir string) string {
	if dir == "" {
		return ""
	}
	return strings.TrimSuffix(dir, "/") + "/"
}
