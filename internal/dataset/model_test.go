package dataset_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/store/storetest"
	"github.com/bulkshred/bulkshred/writer"
)

func drawInput(t *rapid.T, name string) *input {
	in := &input{
		name:    name,
		pieces:  rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 5, 40, 150}), 1, 6).Draw(t, "pieces"),
		kinds:   []string{"a", "null", "007", "A", "x/y"}[:rapid.IntRange(0, 5).Draw(t, "kinds")],
		rejects: rapid.Bool().Draw(t, "rejects"),
	}
	if rapid.IntRange(0, 3).Draw(t, "bad") == 3 {
		in.badAt = rapid.IntRange(1, len(in.pieces)).Draw(t, "badAt")
	}
	return in
}

// noneTwice checks what must hold at any moment: files are whole, and no row is in two of them.
func noneTwice(t tester, dir string) {
	t.Helper()
	for _, table := range tableNames {
		seen := map[string]bool{}
		for _, r := range readTable(t, dir, table) {
			if seen[r.Text] {
				t.Fatalf("%s has %v twice", table, r)
			}
			seen[r.Text] = true
		}
	}
}

func TestAnyHistoryEndsWithEachRowOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dir := scratch(t)
		j := &job{Options: dataset.Options{
			Mapping:  testMapping(t, rapid.SampledFrom([]string{"", "kind"}).Draw(t, "partition")),
			FileSize: rapid.SampledFrom([]int64{0, 4000, 9000}).Draw(t, "fileSize"),
			Memory:   rapid.SampledFrom([]int64{0, 30_000}).Draw(t, "memory"),
			Writer:   writer.Options{Format: rapid.SampledFrom([]writer.Format{writer.Parquet, writer.Parquet, writer.CSV}).Draw(t, "format")},
		}}
		var held []*input // what the dataset must hold, if a run has told
		known := true
		for step := range rapid.IntRange(1, 5).Draw(t, "runs") {
			for i := range rapid.IntRange(0, 3).Draw(t, "added") {
				at := rapid.IntRange(0, len(j.inputs)).Draw(t, "at")
				j.inputs = slices.Insert(j.inputs, at, drawInput(t, fmt.Sprint("s", step, i)))
			}
			for _, in := range j.inputs {
				if in.badAt > 0 && rapid.Bool().Draw(t, "mend") {
					in.badAt, in.version = 0, in.version+1
				} else if rapid.IntRange(0, 5).Draw(t, "touch") == 5 {
					in.touched++
				}
			}
			j.Overwrite = rapid.IntRange(0, 3).Draw(t, "overwrite") == 3
			j.skipFile = rapid.Bool().Draw(t, "skipFile")
			j.interruptAt = rapid.SampledFrom([]int{0, 0, 0, 2, 4, 7}).Draw(t, "interruptAt")
			faultAt := rapid.OneOf(rapid.Just(-1), rapid.IntRange(0, 150)).Draw(t, "faultAt")
			st := storetest.NewFaulty(openStore(t, dir), rapid.SampledFrom(storetest.Faults).Draw(t, "fault"), faultAt)
			before := readTable(t, dir, "big")
			summary, err := j.run(st)
			noneTwice(t, dir)
			good := slices.DeleteFunc(slices.Clone(j.inputs), func(in *input) bool { return in.badAt > 0 })
			switch {
			case st.Fired() != "":
				if known = false; err == nil {
					t.Fatalf("no error from %s", st.Fired())
				}
			case err == nil:
				held, known = good, true
				audit(t, dir, held)
				if summary.SourcesDone+summary.SourcesSkipped != len(good) || summary.SourcesDropped != len(j.inputs)-len(good) {
					t.Fatalf("%+v for %d good sources of %d", summary, len(good), len(j.inputs))
				}
			case !errors.Is(err, errBadInput) && !errors.Is(err, errInterrupted):
				t.Fatalf("%v", err)
			case summary.Manifest == nil:
				if known {
					sameRows(t, "after a failed overwrite", readTable(t, dir, "big"), before)
				}
			default:
				finished := slices.DeleteFunc(good, func(in *input) bool {
					return !slices.ContainsFunc(readManifest(t, dir).Sources, func(s dataset.SourceEntry) bool { return s.Name == in.name && s.Complete })
				})
				if known && len(finished) != len(held)+summary.SourcesDone {
					t.Fatalf("%d sources finished after %d and %+v", len(finished), len(held), summary)
				}
				held, known = finished, true
				audit(t, dir, held)
			}
		}
		for _, in := range j.inputs {
			if in.badAt > 0 {
				in.badAt, in.version = 0, in.version+1
			}
		}
		j.interruptAt = 0
		_, err := j.run(openStore(t, dir))
		check(t, err)
		if m := audit(t, dir, j.inputs); !m.Complete {
			t.Fatalf("incomplete: %+v", m.Sources)
		}
	})
}

func TestEveryFaultAtEveryOperation(t *testing.T) {
	kinds := []string{"a", "null"}
	inputs := []*input{
		{name: "a", pieces: []int{3}, kinds: kinds, rejects: true},
		{name: "b", pieces: repeat(110, 4), kinds: kinds},
		{name: "c", pieces: []int{20, 5}, kinds: kinds, badAt: 2},
		{name: "d", pieces: []int{2, 9}, kinds: kinds, rejects: true},
	}
	good := []*input{inputs[0], inputs[1], inputs[3]}
	for _, scene := range []string{"new", "partitioned", "overwrite"} {
		t.Run(scene, func(t *testing.T) {
			t.Parallel()
			j := &job{inputs: inputs, skipFile: true, Options: dataset.Options{Mapping: testMapping(t, ""), FileSize: 4000, Memory: 50_000}}
			clean, start := scratch(t), scratch(t)
			check(t, os.Mkdir(start, 0o777))
			if j.Overwrite = scene == "overwrite"; j.Overwrite {
				old := &job{inputs: []*input{{name: "old", pieces: []int{9}, kinds: kinds}}, Options: dataset.Options{Mapping: testMapping(t, "kind")}}
				_, err := old.run(openStore(t, start))
				check(t, err)
			} else if scene == "partitioned" {
				j.Mapping = testMapping(t, "kind")
			}
			_, err := j.run(openStore(t, clean))
			check(t, err)
			want := readTable(t, clean, "big")
			for n := 0; ; n += sweepStep {
				// Every operation meets a crash, and one of the other faults in turn.
				for _, fault := range []storetest.Fault{storetest.Crash, slices.Delete(slices.Clone(storetest.Faults), 2, 3)[n%4]} {
					dir := scratch(t)
					check(t, os.CopyFS(dir, os.DirFS(start)))
					st := storetest.NewFaulty(openStore(t, dir), fault, n)
					_, err := j.run(st)
					if st.Fired() == "" && fault == storetest.Crash {
						return
					}
					if st.Fired() != "" && !errors.Is(err, storetest.ErrInjected) {
						t.Fatalf("%v at %s gave %v", fault, st.Fired(), err)
					}
					noneTwice(t, dir)
					if _, err := dataset.ReadManifest(context.Background(), openStore(t, dir)); err == nil && !j.Overwrite {
						sameRows(t, "with a manifest", readTable(t, dir, "big"), want)
					}
					if _, err := j.run(openStore(t, dir)); err != nil {
						t.Fatalf("after %v at %s: %v", fault, st.Fired(), err)
					}
					audit(t, dir, good)
					sameRows(t, st.Fired(), readTable(t, dir, "big"), want)
					if left := filesIn(t, filepath.Join(dir, "_bulkshred")); len(left) > 0 {
						t.Fatalf("after %v at %s, %v is left", fault, st.Fired(), left)
					}
				}
			}
		})
	}
}
