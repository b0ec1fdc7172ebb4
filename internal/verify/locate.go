package verify

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/source"
	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/internal/validtext"
)

// locator finds the manifest's sources.
type locator struct {
	dataset string
	// given holds the files of Options.Inputs by each ending of their paths, and by size.
	// Where two share a key, the value is nil.
	given map[string]*source.Source
}

func newLocator(ctx context.Context, location string, inputs []string) (*locator, error) {
	l := &locator{dataset: location, given: map[string]*source.Source{}}
	sources, _, err := source.List(ctx, inputs, source.Options{Exclude: location})
	if err != nil {
		return nil, err
	}
	for i := range sources {
		s := &sources[i]
		if s.Size < 0 {
			return nil, fmt.Errorf("%s can be read only once, and verify reads a source twice; save it to a file", s.Name)
		}
		for _, key := range append(endings(validtext.Escape(s.Key)), sizeKey(s.Size)) {
			if _, taken := l.given[key]; taken {
				l.given[key] = nil
			} else {
				l.given[key] = s
			}
		}
	}
	return l, nil
}

func sizeKey(size int64) string { return "\x00" + strconv.FormatInt(size, 10) }

// endings returns a path and what follows each of its slashes, longest first.
func endings(key string) []string {
	var all []string
	for rest, found := filepath.ToSlash(key), true; found; _, rest, found = strings.Cut(rest, "/") {
		all = append(all, rest)
	}
	return all
}

// find returns a source under the name that its rows have, or why it is not at hand.
func (l *locator) find(ctx context.Context, entry *dataset.SourceEntry) (source.Source, error) {
	s, err := l.locate(ctx, entry)
	// A file that gave no record may have been passed over as not XML.
	s.Name, s.Found = entry.Name, entry.Records.Read == 0
	return s, err
}

func (l *locator) locate(ctx context.Context, entry *dataset.SourceEntry) (source.Source, error) {
	keys := endings(entry.Key)
	if entry.Stream {
		keys = []string{sizeKey(entry.Size)}
	}
	for _, key := range keys {
		if s := l.given[key]; s != nil {
			return *s, nil
		}
	}
	if entry.Stream {
		return source.Source{}, errors.New("it came through a pipe; name a file that holds the same bytes after the dataset")
	}
	if store.IsURL(entry.Key) {
		return l.locateURL(ctx, entry.Key)
	}
	path := localPath(entry.Key)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		err = errMoved(entry.Key)
	}
	if err != nil {
		return source.Source{}, err
	}
	return source.Source{Key: path, Size: info.Size(), ModTime: info.ModTime().UTC()}, nil
}

func errMoved(key string) error {
	return fmt.Errorf("it is no longer at %s; name its new place after the dataset", key)
}

// localPath undoes validtext.Escape, which a manifest's paths have been through, unless a file has the very name.
func localPath(escaped string) string {
	if !strings.Contains(escaped, `\x`) {
		return escaped
	}
	if _, err := os.Stat(escaped); err == nil {
		return escaped
	}
	return regexp.MustCompile(`\\x[89A-F][0-9A-F]`).ReplaceAllStringFunc(escaped, func(code string) string {
		b, _ := hex.DecodeString(code[2:])
		return string(b)
	})
}

// locateURL borrows the dataset's settings for a store of the same kind, since a manifest holds none.
func (l *locator) locateURL(ctx context.Context, key string) (source.Source, error) {
	url := key
	scheme, _, _ := strings.Cut(key, "://")
	if _, query := store.SplitQuery(l.dataset); query != "" && strings.HasPrefix(l.dataset, scheme+"://") {
		url += "?" + query
	}
	found, _, err := source.List(ctx, []string{url}, source.Options{})
	if err != nil {
		return source.Source{}, err
	}
	if found[0].Key != key {
		return source.Source{}, errMoved(key)
	}
	return found[0], nil
}
