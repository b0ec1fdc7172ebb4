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
	// best holds the closest match of any source with each file. A namesake that matches less well is not that file.
	best map[*source.Source]int
}

func newLocator(ctx context.Context, location string, inputs []string, entries []dataset.SourceEntry) (*locator, error) {
	l := &locator{dataset: location, given: map[string]*source.Source{}, best: map[*source.Source]int{}}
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
	for i := range entries {
		if s, closeness := l.match(&entries[i]); s != nil {
			l.best[s] = max(l.best[s], closeness)
		}
	}
	return l, nil
}

// match returns the given file that alone has the longest ending of a source's path. Size breaks ties in closeness.
func (l *locator) match(entry *dataset.SourceEntry) (s *source.Source, closeness int) {
	for _, ending := range endings(entry.Key) {
		if s = l.given[ending]; s == nil || entry.Stream {
			continue
		}
		if closeness = 2 * len(ending); s.Size == entry.Size {
			closeness++
		}
		return s, closeness
	}
	return nil, 0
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
	if entry.Stream {
		if s := l.given[sizeKey(entry.Size)]; s != nil {
			return *s, nil
		}
		return source.Source{}, l.notAtHand("it came through a pipe", "size")
	}
	if s, closeness := l.match(entry); s != nil && closeness == l.best[s] {
		return *s, nil
	}
	if store.IsURL(entry.Key) {
		return l.locateURL(ctx, entry.Key)
	}
	path := localPath(entry.Key)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		err = l.notAtHand("it is no longer at "+entry.Key, "name")
	}
	if err != nil {
		return source.Source{}, err
	}
	return source.Source{Key: path, Size: info.Size(), ModTime: info.ModTime().UTC()}, nil
}

func (l *locator) notAtHand(why, matchedBy string) error {
	if len(l.given) == 0 {
		return fmt.Errorf("%s; say where it is now: bulkshred verify OUT INPUT", why)
	}
	return fmt.Errorf("%s, and its %s does not pick out one of the files given", why, matchedBy)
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
		return source.Source{}, l.notAtHand("it is no longer at "+key, "name")
	}
	return found[0], nil
}
