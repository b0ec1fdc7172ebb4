package store_test

import (
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/internal/store/storetest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantIs(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func open(t testing.TB, location string) store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), location)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func put(t testing.TB, s store.Store, name, text string) {
	t.Helper()
	must(t, store.WriteAll(t.Context(), s, name, store.New, []byte(text)))
}

func wantText(t testing.TB, s store.Store, name, want string) {
	t.Helper()
	got, err := store.ReadAll(t.Context(), s, name)
	must(t, err)
	if string(got) != want {
		t.Fatalf("%s holds %d bytes, %.20q; want %d, %.20q", name, len(got), got, len(want), want)
	}
}

func wantNames(t testing.TB, s store.Store, dir string, want ...string) {
	t.Helper()
	var got []string
	for info, err := range s.List(t.Context(), dir) {
		must(t, err)
		got = append(got, info.Name)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("List(%q) = %q, want %q", dir, got, want)
	}
}

// large takes three parts to write and five blocks to read.
var large = sync.OnceValue(func() string {
	data := make([]byte, 2*store.PartSize+12345)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
})

// conformance is what every store must do. Each case gets the location of an empty store.
var conformance = map[string]func(t *testing.T, location string){
	"missing": func(t *testing.T, location string) {
		s := open(t, location)
		_, err := s.Stat(t.Context(), "a")
		wantIs(t, err, fs.ErrNotExist)
		_, err = s.Open(t.Context(), "a/b")
		wantIs(t, err, fs.ErrNotExist)
		wantIs(t, s.Move(t.Context(), "a", "b"), fs.ErrNotExist)
		must(t, s.Remove(t.Context(), "a"))
		must(t, s.Sweep(t.Context(), "a"))
		wantNames(t, s, "")
	},
	"names": func(t *testing.T, location string) {
		s := open(t, location)
		names := []string{"a/b", "a/c/d", "k=a%2Fb c+d&e#f~/é😀(1)'.x", "z"}
		for _, name := range slices.Backward(names) {
			put(t, s, name, name)
			wantText(t, s, name, name)
		}
		wantNames(t, s, "", names...)
		put(t, s, "ab", "")
		wantText(t, s, "ab", "")
		wantNames(t, s, "a", "a/b", "a/c/d")
		var started []string
		for info, err := range s.ListPrefix(t.Context(), "a") {
			must(t, err)
			started = append(started, info.Name)
		}
		if want := []string{"a/b", "a/c/d", "ab"}; !slices.Equal(started, want) {
			t.Errorf("ListPrefix gives %q, want %q", started, want)
		}
		_, err := s.Stat(t.Context(), "a")
		wantIs(t, err, fs.ErrNotExist)
		for listed, err := range s.List(t.Context(), "a/c") {
			must(t, err)
			info, err := s.Stat(t.Context(), listed.Name)
			if err != nil || info.Size != 5 || listed.Size != 5 || !info.ModTime.Equal(listed.ModTime) || info.ModTime.IsZero() {
				t.Errorf("Stat gives %v, %v; List gives %v", info, err, listed)
			}
		}
		for _, name := range []string{"", "../x", "/x", "a/../../x", "a//b"} {
			_, err := s.Create(t.Context(), name, store.New)
			wantIs(t, err, fs.ErrInvalid)
		}
	},
	"modes": func(t *testing.T, location string) {
		s := open(t, location)
		put(t, s, "a", "first")
		wantIs(t, store.WriteAll(t.Context(), s, "a", store.New, []byte("second")), fs.ErrExist)
		wantIs(t, store.WriteAll(t.Context(), s, "a", store.New, []byte(large()[:store.PartSize+1])), fs.ErrExist)
		wantText(t, s, "a", "first")
		must(t, store.WriteAll(t.Context(), s, "a", store.Replace, []byte("third")))
		wantText(t, s, "a", "third")
	},
	"nothing shows before Commit": func(t *testing.T, location string) {
		s := open(t, location)
		w, err := s.Create(t.Context(), "d/a", store.New)
		must(t, err)
		_, err = io.WriteString(w, large()[:store.PartSize+1])
		must(t, err)
		wantNames(t, s, "")
		w.Abort()
		if w.Commit() == nil {
			t.Error("Commit after Abort succeeded")
		}
		wantNames(t, s, "")
	},
	"large": func(t *testing.T, location string) {
		s := open(t, location)
		w, err := s.Create(t.Context(), "a", store.New)
		must(t, err)
		for piece := range slices.Chunk([]byte(large()), 700_001) {
			_, err := w.Write(piece)
			must(t, err)
		}
		must(t, w.Commit())
		w.Abort()
		object, err := s.Open(t.Context(), "a")
		must(t, err)
		defer object.Close()
		readInPieces(t, object, large())
		if n, err := object.ReadAt(make([]byte, 10), object.Size()-3); n != 3 || !errors.Is(err, io.EOF) {
			t.Errorf("a read over the end gives %d, %v", n, err)
		}
	},
	"whole parts": func(t *testing.T, location string) {
		s := open(t, location)
		put(t, s, "a", large()[:2*store.PartSize])
		wantText(t, s, "a", large()[:2*store.PartSize])
	},
	"move": func(t *testing.T, location string) {
		s := open(t, location)
		put(t, s, "x y/a+b", "A")
		put(t, s, "b", "B")
		wantIs(t, s.Move(t.Context(), "x y/a+b", "b"), fs.ErrExist)
		must(t, s.Move(t.Context(), "x y/a+b", "d/e/c"))
		wantNames(t, s, "", "b", "d/e/c")
		wantText(t, s, "b", "B")
		wantText(t, s, "d/e/c", "A")
	},
	"lock": func(t *testing.T, location string) {
		first, second := open(t, location), open(t, location)
		unlock, err := first.Lock(t.Context())
		must(t, err)
		_, err = second.Lock(t.Context())
		wantIs(t, err, store.ErrLocked)
		put(t, first, "a", "A")
		must(t, first.Sweep(t.Context(), "a"))
		wantNames(t, first, "", "a")
		must(t, unlock())
		must(t, unlock())
		unlock, err = second.Lock(t.Context())
		must(t, err)
		must(t, unlock())
	},
}

// readInPieces reads as the engine's workers do.
func readInPieces(t *testing.T, object store.Object, want string) {
	const piece, workers = 256<<10 + 1, 4
	offsets := make(chan int)
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			buffer := make([]byte, piece)
			for off := range offsets {
				p := buffer[:min(piece, len(want)-off)]
				if _, err := object.ReadAt(p, int64(off)); err != nil || string(p) != want[off:off+len(p)] {
					t.Errorf("wrong bytes at %d, error %v", off, err)
				}
			}
		})
	}
	for off := 0; off < len(want); off += piece {
		offsets <- off
	}
	close(offsets)
	group.Wait()
}

func conform(t *testing.T, root string) {
	root, query := store.SplitQuery(root)
	if query != "" {
		query = "?" + query
	}
	for name, test := range conformance {
		t.Run(name, func(t *testing.T) { test(t, root+"/"+name+query) })
	}
}

func TestFolder(t *testing.T) { conform(t, t.TempDir()) }

// TestOtherService checks a store of your choice, such as an emulator of Azure or Cloud Storage.
func TestOtherService(t *testing.T) {
	location := os.Getenv("BULKSHRED_TEST_STORE")
	if location == "" {
		t.Skip("set BULKSHRED_TEST_STORE to the URL of an empty prefix")
	}
	conform(t, location)
}

func TestFolderLeavesNoTrace(t *testing.T) {
	root := filepath.Join(t.TempDir(), "out")
	s := open(t, root)
	unlock, err := s.Lock(t.Context())
	must(t, err)
	put(t, s, "a/b/c", "x")
	must(t, s.Remove(t.Context(), "a/b/c"))
	must(t, unlock())
	_, err = os.Stat(root)
	wantIs(t, err, fs.ErrNotExist)
}

func TestFolderListsInTheOrderOfWholeNames(t *testing.T) {
	s := open(t, t.TempDir())
	names := []string{"a-b", "a.b", "a/b", "a0"}
	for _, name := range names {
		put(t, s, name, "")
	}
	wantNames(t, s, "", names...)
}

func TestLinkNew(t *testing.T) {
	s := open(t, t.TempDir())
	put(t, s, "a", "A")
	put(t, s, "b", "B")
	wantIs(t, store.LinkNew(s.Location("a"), s.Location("b")), fs.ErrExist)
	must(t, store.LinkNew(s.Location("a"), s.Location("c")))
	wantNames(t, s, "", "b", "c")
}

// After any fault, the next holder of the lock finds the object whole or absent, and sweeps up the rest.
func TestFaults(t *testing.T) {
	write := func(s store.Store) error {
		unlock, err := s.Lock(t.Context())
		if err != nil {
			return err
		}
		return errors.Join(store.WriteAll(t.Context(), s, "d/a", store.New, []byte("text")), unlock())
	}
	for _, fault := range storetest.Faults {
		for n := 0; ; n++ {
			root := t.TempDir()
			must(t, os.WriteFile(filepath.Join(root, ".theirs.tmp"), nil, 0o666))
			faulty := storetest.NewFaulty(open(t, root), fault, n)
			err := write(faulty)
			if faulty.Fired() == "" {
				must(t, err)
				if n != faulty.Ops() {
					t.Errorf("%v: fired for %d of %d operations", fault, n, faulty.Ops())
				}
				break
			}
			wantIs(t, err, storetest.ErrInjected)
			s := open(t, root)
			must(t, s.Sweep(t.Context(), "d"))
			if err := write(s); err != nil {
				wantIs(t, err, fs.ErrExist)
			}
			wantText(t, s, "d/a", "text")
			wantNames(t, s, "", ".theirs.tmp", "d/a")
			if entries, _ := os.ReadDir(filepath.Join(root, "d")); len(entries) != 1 {
				t.Errorf("%v at %s left %v", fault, faulty.Fired(), entries)
			}
		}
	}
}

func TestBadLocationsKeepSecrets(t *testing.T) {
	storetest.UseS3(t, "127.0.0.1:1")
	for _, location := range []string{
		"s3://key:hunter2@bucket/a", "s3://key:hunter2/x@bucket/a", "s3://bucket/a?secret_key=hunter2",
		"s3://bucket/a?endpoint=http://key:hunter2@127.0.0.1:1", "az://box/a?sv=1&sig=hunter2", "s3://bucket?a=%hunter2",
		"https://key:hunter2@127.0.0.1/a", "s3://",
	} {
		if _, err := store.Open(t.Context(), location); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", location, err)
		}
	}
}

func TestSplitQuery(t *testing.T) {
	for location, want := range map[string]string{
		"s3://b/a?.xml": "", "s3://b/?/k=v/*.xml": "", "s3://b/a?.xml?region=x": "region=x", "dir/a?b=c": "",
		"s3://b?endpoint=http://h:1/&region=x": "endpoint=http://h:1/&region=x",
	} {
		if url, query := store.SplitQuery(location); query != want || !strings.HasPrefix(location, url) {
			t.Errorf("%s gives %q, %q", location, url, query)
		}
	}
}

// Each removal prunes the folder that the next writer is about to use.
func TestFoldersComeAndGoAtOnce(t *testing.T) {
	root := filepath.Join(t.TempDir(), "out")
	s := open(t, root)
	names := make([]string, 300)
	for i := range names {
		names[i] = "a/b/" + strconv.Itoa(i)
	}
	must(t, store.Each(names, func(name string) error {
		w, err := s.Create(t.Context(), name, store.New)
		if err == nil {
			w.Abort()
		}
		return err
	}))
	_, err := os.Stat(root)
	wantIs(t, err, fs.ErrNotExist)
}

func TestSweepLeavesOtherWritersAlone(t *testing.T) {
	s := open(t, t.TempDir())
	checkSweep(t, s, s)
}

// checkSweep has one store write, and the other sweep some of that.
func checkSweep(t *testing.T, writer, sweeper store.Store) {
	swept := map[string]bool{"top.json": true, "work/staged/x-1": true, "work/tasks/x-1": false, "other/part-1": false, "work/staged2/x": false}
	writers := map[string]store.Writer{}
	for name := range swept {
		w, err := writer.Create(t.Context(), name, store.New)
		must(t, err)
		defer w.Abort()
		_, err = io.WriteString(w, large()[:store.PartSize+1])
		must(t, err)
		writers[name] = w
	}
	must(t, sweeper.Sweep(t.Context(), "top.json", "work/staged"))
	for name, w := range writers {
		if err := w.Commit(); (err != nil) != swept[name] {
			t.Errorf("after a sweep, %s gives %v", name, err)
		}
	}
}
