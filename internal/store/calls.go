package store

import (
	"context"
	"io"

	"golang.org/x/sync/errgroup"
)

// Calls is how many operations are worth running at once. They wait for syncs or replies, not for cores.
const Calls = 16

// Each runs do on the items, several at once, and starts no more after an error.
func Each[T any](items []T, do func(T) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(Calls)
	for _, item := range items {
		if failed.Err() != nil {
			break
		}
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}

// ReadAll returns the whole of an object.
func ReadAll(ctx context.Context, s Store, name string) ([]byte, error) {
	object, err := s.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	data := make([]byte, object.Size())
	if _, err := io.ReadFull(io.NewSectionReader(object, 0, object.Size()), data); err != nil {
		return nil, err
	}
	return data, nil
}

// WriteAll creates and commits an object that holds data.
func WriteAll(ctx context.Context, s Store, name string, mode Mode, data []byte) error {
	w, err := s.Create(ctx, name, mode)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := w.Write(data); err != nil {
		return err
	}
	return w.Commit()
}

// RemoveAll deletes the named objects.
func RemoveAll(ctx context.Context, s Store, names []string) error {
	return Each(names, func(name string) error { return s.Remove(ctx, name) })
}

// Clear deletes the objects below dir, except those to keep.
func Clear(ctx context.Context, s Store, dir string, keep map[string]bool) error {
	var names []string
	for info, err := range s.List(ctx, dir) {
		if err != nil {
			return err
		}
		if !keep[info.Name] {
			names = append(names, info.Name)
		}
	}
	return RemoveAll(ctx, s, names)
}
