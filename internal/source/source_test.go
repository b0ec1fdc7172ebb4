package source

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/internal/store/storetest"
	"github.com/bulkshred/bulkshred/internal/testenv"
)

func wantStrings(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func tree() []file {
	doc := []byte("<a/>")
	return []file{
		{"in/a.xml", doc}, {"in/a/b.gpx", doc}, {"in/a/deep/c.xml.gz", gzipped(doc)}, {"in/bare", []byte(utf8BOM + "\r\n <a/>")},
		{"in/README", []byte("hello")}, {"in/notes.gz", gzipped([]byte("hello"))}, {"in/s.xsd", doc}, {"in/._a.xml", []byte{0}},
		{"in/empty.xml", nil}, {"in/out/x.xml", doc}, {"odd[1].xml", doc},
	}
}

func TestFoldersAndGlobs(t *testing.T) {
	inFolder(t, tree()...)
	all := []string{"in/a.xml", "in/a/b.gpx", "in/a/deep/c.xml.gz", "in/bare", "in/empty.xml"}
	opts := Options{Exclude: "./in/out/"}
	wantStrings(t, readInputs(t, opts, "in").skipped, "in/README", "in/notes.gz", "in/._a.xml", "in/s.xsd")
	for inputs, want := range map[string][]string{
		"in": all, "./in/": all, "in/**": all, "in/*": all, "i?": all, "in in/a.xml ./in/../in/a": all,
		"in/*.xml": {"in/a.xml", "in/empty.xml"}, "**/*.gz": {"in/a/deep/c.xml.gz"}, "*/*/*.gpx": {"in/a/b.gpx"},
		"in/{a/b.gpx,bare}": {"in/a/b.gpx", "in/bare"}, "in/*.xsd": {"in/s.xsd"}, "odd[1].xml": {"odd[1].xml"},
		"in/bare in/README in/s.xsd": {"in/bare", "in/README", "in/s.xsd"}, "in/out": {"in/out/x.xml"},
	} {
		got := readInputs(t, opts, strings.Fields(inputs)...)
		if must(t, got.err); !slices.Equal(got.names, want) {
			t.Errorf("%s gives %q, want %q", inputs, got.names, want)
		}
	}
	wantStrings(t, readInputs(t, Options{Include: []string{"*.gpx", "deep/**"}}, "in").names, "in/a/b.gpx", "in/a/deep/c.xml.gz")
	for input, want := range map[string]string{"nope": "no such file", "in/*.nope": "no file", "in/[": "valid glob", "in/._*": "macOS"} {
		_, _, err := List(t.Context(), []string{"in", input}, opts)
		wantError(t, err, input, want)
	}
}

func TestLinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links need privileges")
	}
	inFolder(t, file{"in/z/a.xml", []byte("<a/>")}, file{"elsewhere/b.xml", []byte("<b/>")})
	for link, target := range map[string]string{"in/z/loop": "..", "in/alias": "z", "in/far": "../elsewhere", "in/zz.xml": "z/a.xml", "in/dead": "x"} {
		must(t, os.Symlink(target, link))
	}
	got := readInputs(t, Options{}, "in", "elsewhere")
	wantStrings(t, got.names, "in/far/b.xml", "in/z/a.xml")
	wantStrings(t, got.skipped, "in/dead")
	must(t, os.Symlink("x", "in/dead.gz"))
	_, _, err := List(t.Context(), []string{"in"}, Options{})
	wantError(t, err, "dead.gz")
}

func TestPipes(t *testing.T) {
	inFolder(t)
	must(t, exec.Command(testenv.Program(t, "mkfifo"), "pipe").Run())
	text := feed(3 * smallSize)
	go func() { _ = os.WriteFile("pipe", gzipped(text), 0) }()
	got := readInputs(t, Options{}, "pipe")
	if must(t, got.err); !bytes.Equal(got.texts[0], text) {
		t.Error("wrong text")
	}

	silent, writer, err := os.Pipe()
	must(t, err)
	defer silent.Close()
	defer writer.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := Checksum(ctx, Source{Key: Stdin, Size: -1}, Options{Stdin: silent}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a silent pipe gives %v", err)
	}
}

func TestAFileThatChangesIsAnError(t *testing.T) {
	for _, data := range [][]byte{feed(100), feed(2 * smallSize), gzipped(noisy())} {
		for _, change := range []int64{-1, 1} {
			for _, early := range []bool{true, false} {
				if len(data) < smallSize && !early {
					continue
				}
				inFolder(t, file{"f", data})
				sources, _, err := List(t.Context(), []string{"f"}, Options{})
				must(t, err)
				if early {
					must(t, os.Truncate("f", int64(len(data))+change))
					wantError(t, readSources(t, Options{}, sources).err, "changed")
					continue
				}
				r, _ := NewReader(t.Context(), sources, Options{})
				in, _ := r.Next()
				doc, err := in.Next()
				must(t, err)
				must(t, os.Truncate("f", int64(len(data))+change))
				_, err = in.Finish()
				wantError(t, errors.Join(err, doc.Close()), "changed")
				r.Close()
			}
		}
	}
}

func TestManySourcesComeInOrder(t *testing.T) {
	var files []file
	var want [][]byte
	for n := range 700 {
		text := fmt.Appendf(nil, "<n>%d</n>", n)
		if n%97 == 0 {
			text = append(text, feed(2*smallSize)...)
		}
		data := text
		if n%7 == 1 || n == 97 {
			data = gzipped(text)
		} else if n%50 == 2 {
			data = zipped(file{"a", text})
		}
		files, want = append(files, file{fmt.Sprintf("%04d", n), data}), append(want, text)
	}
	inFolder(t, files...)
	sources, _, err := List(t.Context(), []string{"."}, Options{})
	must(t, err)
	plan, err := json.Marshal(sources)
	must(t, err)
	sources = nil
	must(t, json.Unmarshal(plan, &sources))
	t.Chdir(t.TempDir())
	for _, workers := range []int{1, 8} {
		got := readSources(t, Options{Workers: workers}, sources)
		if must(t, got.err); !slices.EqualFunc(got.texts, want, bytes.Equal) {
			t.Errorf("%d workers: wrong texts", workers)
		}
	}

	before, _ := os.ReadDir("/proc/self/fd")
	r, _ := NewReader(t.Context(), sources, Options{SHA256: true})
	for range 100 {
		in, _ := r.Next()
		if doc, err := in.Next(); err == nil {
			must(t, doc.Close())
		}
	}
	r.Close()
	if after, _ := os.ReadDir("/proc/self/fd"); len(after) > len(before) {
		t.Errorf("stopping early left %d files open", len(after)-len(before))
	}
}

func TestObjects(t *testing.T) {
	server := storetest.MinIO(t)
	proxy := storetest.NewProxy(t, server.Address, storetest.DropEvery(7))
	s, err := store.Open(t.Context(), server.Bucket)
	must(t, err)
	defer s.Close()
	big := noisy()
	for _, f := range append(tree(), file{"big/a.xml", big}, file{"big/b.gz", gzipped(big)}, file{"big/c.zip", zipped(file{"d", big})}) {
		must(t, store.WriteAll(t.Context(), s, f.name, store.New, f.data))
	}
	query := "?endpoint=http://" + proxy.Address
	for input, want := range map[string][]string{
		"in/": {"in/a.xml", "in/a/b.gpx", "in/a/deep/c.xml.gz", "in/bare", "in/empty.xml"}, "in/?.xml": {"in/a.xml"},
		"in/a": {"in/a/b.gpx", "in/a/deep/c.xml.gz"}, "**/*.gpx": {"in/a/b.gpx"}, "odd[1].xml": {"odd[1].xml"},
	} {
		got := readInputs(t, Options{Exclude: "s3://test/in/out"}, "s3://test/"+input+query)
		must(t, got.err)
		wantStrings(t, strings.Fields(strings.ReplaceAll(strings.Join(got.names, " "), "s3://test/", "")), want...)
	}
	got := readInputs(t, Options{SHA256: true}, "s3://test/big"+query)
	wantStrings(t, got.forms, "file", "stream", "stream")
	if must(t, got.err); !slices.EqualFunc(got.texts, [][]byte{big, big, big}, bytes.Equal) {
		t.Error("wrong texts")
	}
	_, _, err = List(t.Context(), []string{"s3://test/nope"}, Options{})
	wantError(t, err, "s3://test/nope", "no file")
}

// drain reads an input as the engine does, and keeps nothing.
func drain(b *testing.B, input string) {
	sources, _, err := List(b.Context(), []string{input}, Options{})
	must(b, err)
	r, _ := NewReader(b.Context(), sources, Options{})
	defer r.Close()
	chunk := make([]byte, smallSize)
	for range sources {
		in, _ := r.Next()
		doc, err := in.Next()
		if err != nil {
			b.Fatal(err)
		}
		from := doc.Stream
		if doc.File != nil {
			from = io.NewSectionReader(doc.File, 0, doc.Size)
		}
		for from != nil && err == nil {
			_, err = from.Read(chunk)
		}
		if _, finishErr := in.Finish(); finishErr != nil || doc.Close() != nil || err != nil && !errors.Is(err, io.EOF) {
			b.Fatal(err, finishErr)
		}
	}
}

func BenchmarkSmallFiles(b *testing.B) {
	const count = 20_000
	text := feed(5000)
	var files []file
	for n := range count {
		files = append(files, file{fmt.Sprintf("%02d/%05d.xml", n%20, n), text[:1000+n%4000]})
	}
	inFolder(b, files...)
	for name, read := range map[string]func(*testing.B){
		"Reader": func(b *testing.B) { drain(b, ".") },
		"os.ReadFile": func(*testing.B) {
			for _, f := range files {
				_, _ = os.ReadFile(f.name)
			}
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				read(b)
			}
			b.ReportMetric(float64(b.N*count)/b.Elapsed().Seconds(), "files/s")
		})
	}
}
