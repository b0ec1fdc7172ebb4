package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bulkshred/bulkshred/internal/store"
)

// ErrInTheWay means that Save would replace something else than a plan.
var ErrInTheWay = errors.New("is in the way, and is not a plan; choose another name")

// Fetch returns the text of a plan in an object store.
func Fetch(ctx context.Context, url string) (data []byte, err error) {
	err = withObject(ctx, url, func(st store.Store, name string) (err error) {
		data, err = store.ReadAll(ctx, st, name)
		return err
	})
	return data, err
}

// Save writes the plan to a file or an object-store URL.
func (p *Plan) Save(ctx context.Context, location string) error {
	data, err := p.Encode()
	if err != nil {
		return err
	}
	return withObject(ctx, location, func(st store.Store, name string) error {
		if old, err := store.ReadAll(ctx, st, name); err == nil && len(old) > 0 {
			if _, err := Decode(old); err != nil {
				return fmt.Errorf("%s %w", st.Location(name), ErrInTheWay)
			}
		}
		return store.WriteAll(ctx, st, name, store.Replace, data)
	})
}

// withObject gives do the store that holds a file or an object, and its name there.
func withObject(ctx context.Context, location string, do func(st store.Store, name string) error) error {
	address, query := store.SplitQuery(location)
	folder, name := filepath.Split(address)
	if store.IsURL(location) {
		folder, name = path.Split(address)
	} else if info, err := os.Stat(location); err == nil && info.IsDir() {
		name = ""
	}
	if name == "" || strings.HasSuffix(folder, "://") {
		return store.LocationError("a plan is a file, not a folder or a bucket; add a name such as plan.json")
	}
	st, err := store.Open(ctx, strings.TrimSuffix(cmp.Or(folder, ".")+"?"+query, "?"))
	if err != nil {
		return err
	}
	return errors.Join(do(st, name), st.Close())
}
