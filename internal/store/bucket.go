package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// bucket is a Store below a prefix of a bucket.
type bucket struct {
	service service
	client  *client
	url     string // scheme://bucket
	prefix  string // empty, or ending in a slash
	sending chan struct{}
	lease   atomic.Pointer[lease] // nil without the lock
}

func (b *bucket) Location(name string) string {
	return strings.TrimSuffix(b.url+"/"+b.prefix+name, "/")
}

func (b *bucket) named(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: b.Location(name), Err: err}
}

func (b *bucket) head(ctx context.Context, name string) (objectState, error) {
	// Others' keys may hold anything, and at the top of a bucket there is no prefix to leave.
	if err := checkName(name); err != nil && (b.prefix != "" || name == "") {
		return objectState{}, err
	}
	return b.service.head(ctx, b.prefix+name)
}

func (b *bucket) Stat(ctx context.Context, name string) (Info, error) {
	state, err := b.head(ctx, name)
	return Info{Name: name, Size: state.size, ModTime: state.modified.Truncate(time.Second)}, b.named("stat", name, err)
}

func (b *bucket) List(ctx context.Context, dir string) iter.Seq2[Info, error] {
	return b.ListPrefix(ctx, dirPrefix(dir))
}

func (b *bucket) ListPrefix(ctx context.Context, prefix string) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		for token := ""; ; {
			page, next, err := b.service.list(ctx, b.prefix+prefix, token)
			if err != nil {
				yield(Info{}, b.named("list", prefix, err))
				return
			}
			for _, info := range page {
				if strings.HasSuffix(info.Name, "/") || path.Base(info.Name) == lockName {
					continue
				}
				// Times are whole seconds, so that they agree with those of Stat.
				if !yield(Info{strings.TrimPrefix(info.Name, b.prefix), info.Size, info.ModTime.Truncate(time.Second)}, nil) {
					return
				}
			}
			if token = next; token == "" {
				return
			}
		}
	}
}

func (b *bucket) Open(ctx context.Context, name string) (Object, error) {
	state, err := b.head(ctx, name)
	if err != nil {
		return nil, b.named("open", name, err)
	}
	return b.open(ctx, name, state), nil
}

func (b *bucket) open(ctx context.Context, name string, state objectState) Object {
	return newRemoteObject(ctx, state.size, func(ctx context.Context, p []byte, off int64) error {
		err := b.service.get(ctx, b.prefix+name, state.version, p, off)
		if errors.Is(err, errPrecondition) || errors.Is(err, fs.ErrNotExist) {
			err = errors.New("the object changed while it was being read; run again when it is complete")
		}
		return b.named("read", name, err)
	})
}

func (b *bucket) target(name string, mode Mode) target {
	return target{key: b.prefix + name, ifAbsent: mode == New, stamp: rand.Text()}
}

// settle returns how a write really ended, given the reply to its last attempt.
func (b *bucket) settle(ctx context.Context, to target, err error) error {
	if !errors.Is(err, errPrecondition) && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	state, headErr := b.service.head(ctx, to.key)
	switch {
	case headErr == nil && state.stamp == to.stamp:
		return nil
	case headErr != nil && !errors.Is(headErr, fs.ErrNotExist):
		return headErr
	case errors.Is(err, errPrecondition):
		return fs.ErrExist
	}
	return err
}

func (b *bucket) Create(ctx context.Context, name string, mode Mode) (Writer, error) {
	if err := errors.Join(checkName(name), ctx.Err()); err != nil {
		return nil, err
	}
	return newBucketWriter(ctx, b, name, b.target(name, mode)), nil
}

// Move copies and then removes, so a crash can leave both names.
func (b *bucket) Move(ctx context.Context, from, to string) error {
	if err := errors.Join(checkName(from), checkName(to)); err != nil {
		return err
	}
	state, err := b.head(ctx, from)
	if err != nil {
		return b.named("move", from, err)
	}
	// Some services that speak S3 ignore the condition on a copy.
	if _, err := b.head(ctx, to); err == nil {
		return b.named("move to", to, fs.ErrExist)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return b.named("move to", to, err)
	}
	dest := b.target(to, New)
	if err = b.service.copy(ctx, b.prefix+from, state, dest); errors.Is(err, errors.ErrUnsupported) {
		err = b.copyThrough(ctx, from, state, to)
	} else {
		err = b.named("move to", to, b.settle(ctx, dest, err))
	}
	if err != nil {
		return err
	}
	return b.Remove(ctx, from)
}

func (b *bucket) copyThrough(ctx context.Context, from string, state objectState, to string) error {
	object := b.open(ctx, from, state)
	defer object.Close()
	w := newBucketWriter(ctx, b, to, b.target(to, New))
	defer w.Abort()
	if _, err := io.Copy(w, io.NewSectionReader(object, 0, state.size)); err != nil {
		return err
	}
	return w.Commit()
}

func (b *bucket) Remove(ctx context.Context, name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	if err := b.service.remove(ctx, b.prefix+name); !errors.Is(err, fs.ErrNotExist) {
		return b.named("remove", name, err)
	}
	return nil
}

func (b *bucket) Sweep(ctx context.Context, names ...string) error {
	ours := func(key string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(key+"/", b.prefix+name+"/") })
	}
	return b.named("end unfinished uploads in", "", b.service.sweep(ctx, b.prefix, ours))
}

func (b *bucket) Close() error {
	b.client.http.CloseIdleConnections()
	return nil
}
