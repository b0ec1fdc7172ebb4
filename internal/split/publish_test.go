package split

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/internal/store/storetest"
)

func contents(dir string) map[string]string {
	files := map[string]string{}
	for _, name := range filesIn(dir) {
		files[name] = string(must(os.ReadFile(filepath.Join(dir, name))))
	}
	return files
}

func splitOrders(ctx context.Context, out store.Store, n int, o Options) (*Manifest, error) {
	o.Record, o.MaxRecords = recordPath("/orders/order"), 4
	return runInto(ctx, out, piped(o, orders(n)), "-")
}

func TestOverwriteReplacesOnlyItsOwn(t *testing.T) {
	dir := t.TempDir()
	out := must(store.Open(t.Context(), dir))
	writeFile(t, filepath.Join(dir, "notes.xml"), "<mine/>")
	must(splitOrders(t.Context(), out, 12, Options{Flat: true, Compression: Gzip}))
	before := contents(dir)

	refused := func(want string, o Options, inputs ...string) {
		t.Helper()
		_, err := runInto(t.Context(), out, o, inputs...)
		if err == nil || !strings.Contains(err.Error(), want) || !maps.Equal(contents(dir), before) {
			t.Fatalf("got %v and %v, want %q", err, filesIn(dir), want)
		}
	}
	refused("--overwrite", piped(Options{}, orders(1)), "-")
	refused("truncated", piped(Options{Overwrite: true, Record: recordPath("//order"), MaxRecords: 1}, orders(9)[:400]), "-")
	refused("is an input", Options{Overwrite: true}, filepath.Join(dir, "part-000002.xml.gz"))

	must(splitOrders(t.Context(), out, 5, Options{Overwrite: true}))
	if got, want := filesIn(dir), []string{"_manifest.json", "notes.xml", "part-000001.xml", "part-000002.xml"}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	for name, want := range map[string]string{"part-000002.xml": "no split wrote it", "part-000009.xml.gz": "no split wrote it", dataset.ManifestName: "not written by split"} {
		was, existed := contents(dir)[name]
		writeFile(t, filepath.Join(dir, name), "{}")
		before = contents(dir)
		if refused(want, piped(Options{Overwrite: true}, orders(1)), "-"); existed {
			writeFile(t, filepath.Join(dir, name), was)
		} else {
			must(0, os.Remove(filepath.Join(dir, name)))
		}
	}
}

// onEnd calls a function when the reader before it has been read.
type onEnd func()

func (f onEnd) Read([]byte) (int, error) {
	f()
	return 0, io.EOF
}

func TestWhatHappensDuringARun(t *testing.T) {
	dir := t.TempDir()
	out := must(store.Open(t.Context(), dir))
	during := func(ctx context.Context, event func()) error {
		o := Options{Record: recordPath("//order"), MaxRecords: 1000}
		o.Pipeline.Source.Stdin = io.MultiReader(strings.NewReader(orders(40_000)), onEnd(event))
		_, err := runInto(ctx, out, o, "-")
		return err
	}
	ctx, cancel := context.WithCancel(t.Context())
	if err := during(ctx, cancel); !errors.Is(err, context.Canceled) || len(filesIn(dir)) > 0 {
		t.Errorf("an interrupt gives %v and leaves %v", err, filesIn(dir))
	}
	var second error
	err := during(t.Context(), func() {
		_, second = splitOrders(t.Context(), must(store.Open(t.Context(), dir)), 1, Options{Overwrite: true})
		writeFile(t, filepath.Join(dir, "part-000002.xml"), "mine")
	})
	if !errors.Is(second, store.ErrLocked) || err == nil || !maps.Equal(contents(dir), map[string]string{"part-000002.xml": "mine"}) {
		t.Errorf("a second run gives %v; a foreign file gives %v and leaves %v", second, err, filesIn(dir))
	}
}

func TestEveryStoreFault(t *testing.T) {
	options := []Options{{Overwrite: true}, {Compression: Gzip}, {Flat: true, Compression: Zstd, FileSize: 400}}
	if testing.Short() {
		options = options[:1]
	}
	for _, fault := range storetest.Faults {
		for _, o := range options {
			t.Run(fault.String(), func(t *testing.T) {
				n := 0
				for meetFault(t, fault, n, o) {
					n++
				}
				if n == 0 {
					t.Error("no operation met the fault")
				}
			})
		}
	}
}

// meetFault reports whether a run had an nth operation.
func meetFault(t *testing.T, fault storetest.Fault, n int, o Options) bool {
	dir := scratch()
	defer os.RemoveAll(dir)
	out := must(store.Open(t.Context(), dir))
	if o.Overwrite {
		must(splitOrders(t.Context(), out, 16, o))
	}
	faulty := storetest.NewFaulty(out, fault, n)
	_, err := splitOrders(t.Context(), faulty, 10, o)
	if err != nil && !errors.Is(err, storetest.ErrInjected) {
		t.Fatalf("%s: %v", faulty.Fired(), err)
	}

	// A manifest is always true. Without one, only a crash leaves pieces.
	var m Manifest
	hasManifest := must((&output{store: out}).readJSON(t.Context(), dataset.ManifestName, &m))
	readBack(t, out, &m, o)
	crashed := fault == storetest.Crash || fault == storetest.CrashAfter
	pieces := slices.DeleteFunc(filesIn(dir), func(name string) bool { return !isOutputName()(name) })
	if (hasManifest || !crashed) && len(pieces) != len(m.files()) || !crashed && (err == nil) != (m.Records == 10) {
		t.Fatalf("%s: %v, with %v and %d records", faulty.Fired(), err, pieces, m.Records)
	}

	// The old pieces outlive any failure: after a crash, the next run puts them back.
	if o.Overwrite && m.Records != 10 {
		if crashed {
			_, _ = runInto(t.Context(), out, piped(Options{Overwrite: true}, "<truncated>"), "-")
			hasManifest = must((&output{store: out}).readJSON(t.Context(), dataset.ManifestName, &m))
		}
		if readBack(t, out, &m, o); m.Records != 16 {
			t.Fatalf("after %s, the folder has %v", faulty.Fired(), filesIn(dir))
		}
	}

	o.Overwrite = hasManifest
	next, err := splitOrders(t.Context(), out, 7, o)
	if err != nil {
		t.Fatalf("after %s: %v", faulty.Fired(), err)
	}
	if left := filesIn(dir); len(left) != len(next.files())+1 {
		t.Fatalf("after %s, a new run leaves %v", faulty.Fired(), left)
	}
	readBack(t, out, next, o)
	return faulty.Fired() != ""
}

func TestBucket(t *testing.T) {
	out := must(store.Open(t.Context(), storetest.MinIO(t).Bucket+"/pieces"))
	defer out.Close()
	must(splitOrders(t.Context(), out, 20, Options{}))
	if _, err := splitOrders(t.Context(), out, 10, Options{}); err == nil {
		t.Error("a second run was not refused")
	}
	o := Options{Overwrite: true, Compression: Gzip}
	checkRecords(t, orders(10), "", readBack(t, out, must(splitOrders(t.Context(), out, 10, o)), o))
	var names []string
	for info, err := range out.List(t.Context(), "") {
		names = append(names, must(info, err).Name)
	}
	if want := []string{"_manifest.json", "part-000001.xml.gz", "part-000002.xml.gz", "part-000003.xml.gz"}; !slices.Equal(names, want) {
		t.Errorf("got %v, want %v", names, want)
	}
}

func TestOtherFoldersAreNotEntered(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink("loop", filepath.Join(dir, "loop")); err != nil { // like a folder that may not be read, for root too
		t.Skip(err)
	}
	out := must(store.Open(t.Context(), dir))
	for range 2 {
		if m, err := splitOrders(t.Context(), out, 5, Options{Overwrite: true}); err != nil || m.Records != 5 {
			t.Fatal(m, err)
		}
	}
}

func TestAnInputIsKnownByAnyName(t *testing.T) {
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "link.xml")
	out := must(store.Open(t.Context(), dir))
	must(splitOrders(t.Context(), out, 5, Options{}))
	if err := os.Symlink(filepath.Join(dir, "part-000002.xml"), link); err != nil {
		t.Skip(err)
	}
	if _, err := runInto(t.Context(), out, Options{Overwrite: true}, link); err == nil || !strings.Contains(err.Error(), "is an input") {
		t.Errorf("got %v", err)
	}
}
