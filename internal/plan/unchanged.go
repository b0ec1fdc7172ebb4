package plan

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/bulkshred/bulkshred/internal/pipeline"
	"github.com/bulkshred/bulkshred/internal/store"
)

// Unchanged fails unless each source still has the size and the time that the plan gives.
func Unchanged(ctx context.Context, sources []Source) error {
	buckets := map[string]store.Store{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(store.Calls)
	defer func() {
		_ = group.Wait() // only an early return leaves it an error to give
		for _, bucket := range buckets {
			bucket.Close()
		}
	}()
	for i := range sources {
		s := &sources[i]
		if !store.IsURL(s.Key) {
			group.Go(func() error {
				info, err := os.Stat(s.Key)
				return s.compare(err, err == nil && info.Size() == s.Size && info.ModTime().Equal(s.ModTime))
			})
			continue
		}
		parts := strings.SplitN(s.Key, "/", 4) // scheme:, nothing, the bucket and the name
		url := strings.TrimSuffix(strings.Join(parts[:3], "/")+"?"+s.Query, "?")
		if buckets[url] == nil {
			bucket, err := store.Open(ctx, url)
			if err != nil {
				return err
			}
			buckets[url] = bucket
		}
		bucket := buckets[url]
		group.Go(func() error {
			info, err := bucket.Stat(ctx, parts[len(parts)-1])
			return s.compare(err, info.Size == s.Size && info.ModTime.Equal(s.ModTime))
		})
	}
	return group.Wait()
}

func (s *Source) compare(err error, same bool) error {
	switch {
	case err != nil:
		err = fmt.Errorf("%w; every machine must find it where the plan did", err)
	case !same:
		err = errors.New("it has changed since the plan was made; plan again")
	default:
		return nil
	}
	return &pipeline.Error{File: s.Name, Err: err, Transient: true}
}
