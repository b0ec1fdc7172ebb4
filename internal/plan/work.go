package plan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/pipeline"
	"github.com/bulkshred/bulkshred/internal/store"
)

// Work is a task of the plan, or a repair that takes the place of some.
type Work struct {
	Name    string
	Sources []Source
	// LastHope says that no other task has found a record.
	LastHope bool

	Ranged, Guessed bool
	From            *pipeline.Checkpoint
	Stop            int64 // 0 for the file's end
}

// Work returns what task n does.
func (p *Plan) Work(n int) Work {
	task := p.Tasks[n]
	w := Work{Name: strconv.Itoa(n), Sources: p.Sources[task.Source:][:task.Count]}
	if r := task.Range; r != nil {
		w.Ranged, w.Guessed, w.From = true, r.Guessed(), p.from(r)
		if r.End < w.Sources[0].Size {
			w.Stop = r.End
		}
	}
	return w
}

// Unpack returns sources as the pipeline and a dataset know them.
func Unpack(planned []Source) (sources []*pipeline.Source, entries []*dataset.Source) {
	for i := range planned {
		sources, entries = append(sources, &pipeline.Source{Source: planned[i].Source}), append(entries, planned[i].entry())
	}
	return sources, entries
}

// Staged is the stored result of some Work. It is zero if no attempt has finished.
type Staged struct {
	Result *dataset.Result
	Note   *Note
}

// IsMissing reports whether no attempt has finished.
func (s Staged) IsMissing() bool { return s.Result == nil }

// Read returns what the Work of this name has staged.
func (p *Plan) Read(ctx context.Context, st store.Store, name string) (Staged, error) {
	result, err := dataset.ReadResult(ctx, st, p.ID, name)
	if errors.Is(err, fs.ErrNotExist) {
		return Staged{}, nil
	} else if err != nil {
		return Staged{}, err
	}
	s := Staged{result, new(Note)}
	return s, json.Unmarshal(result.Note, s.Note)
}

// ReadAll returns what each task has staged, and the numbers of those that are missing.
func (p *Plan) ReadAll(ctx context.Context, st store.Store) (results []Staged, missing []int, err error) {
	results = make([]Staged, len(p.Tasks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(store.Calls)
	for n := range results {
		group.Go(func() (err error) {
			results[n], err = p.Read(ctx, st, strconv.Itoa(n))
			return err
		})
	}
	err = group.Wait()
	for n, result := range results {
		if result.IsMissing() {
			missing = append(missing, n)
		}
	}
	return results, missing, err
}

// IsCommitted only saves a late attempt its work, so a failure to tell is no error.
// A manifest may be large, and one that is older than the plan need not be read by every task.
func (p *Plan) IsCommitted(ctx context.Context, st store.Store) bool {
	if info, err := st.Stat(ctx, dataset.ManifestName); err != nil || info.ModTime.Before(p.Time.Add(-time.Minute)) {
		return false
	}
	manifest, err := dataset.ReadManifest(ctx, st)
	return err == nil && slices.Contains(manifest.Plans, p.ID)
}

// MissingError names the tasks that no attempt has finished.
type MissingError struct{ Tasks []int }

// Error lists the tasks as schedulers take them, such as 3,7-9.
func (e *MissingError) Error() string {
	var spans []string
	for rest := e.Tasks; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n] == rest[0]+n {
			n++
		}
		span := strconv.Itoa(rest[0])
		if n > 1 {
			span += "-" + strconv.Itoa(rest[n-1])
		}
		spans, rest = append(spans, span), rest[n:]
	}
	return fmt.Sprintf("missing tasks: %s; run each with `bulkshred shred --plan FILE --task N`, then commit again, or give up their sources with --skip-failed", strings.Join(spans, ","))
}
