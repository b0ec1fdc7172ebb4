package pipeline

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bulkshred/bulkshred/internal/crc32c"
	"github.com/bulkshred/bulkshred/internal/source"
	"github.com/bulkshred/bulkshred/scanner"
)

// feed returns a document with about size bytes. From 256 KiB on, a file is read in ranges.
func feed(size int) string {
	record := "<r><v>" + strings.Repeat("text ", 100) + "</v></r>\n"
	return "<a>\n" + strings.Repeat(record, size/len(record)+1) + "</a>\n"
}

func gzipped(text string) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.Bytes()
}

func archive(members ...string) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for i, text := range members {
		_ = w.WriteHeader(&tar.Header{Name: fmt.Sprint(i, ".xml"), Size: int64(len(text)), Mode: 0o600})
		_, _ = w.Write([]byte(text))
	}
	_ = w.Close()
	return out.Bytes()
}

func TestLargeFileInRanges(t *testing.T) {
	text := feed(300_000)
	file := save(t, t.TempDir(), "x", []byte(text))
	for i, size := range []int{777, 70_000, 10 << 30} {
		s := newSetup(layout{2, 0}, size, 1<<20, 4-i)
		all := s.file(file, nil, 0)
		s.check(t, text, all, s.whole(text))
		s.check(t, text, s.stream(text, nil), s.whole(text))
		crc := crc32c.Update(0, []byte(text))
		if end := all.ends["x"]; !end.Ranged || end.CRC32C != crc {
			t.Errorf("with %v, the summary is %+v, want the checksum %d", s, end, crc)
		}
		if n := len(all.marks); n > 0 {
			s.checkResuming(t, text, file, all, n/3, n/2)
			if got := s.file(file, all.marks[n/2].decode(t), 0).ends["x"].CRC32C; got != crc {
				t.Errorf("with %v, the checksum after resuming is %d, want %d", s, got, crc)
			}
		}
	}
}

func TestResumingInAnArchive(t *testing.T) {
	members := []string{feed(2000), feed(300_000), feed(3000)}
	dir := t.TempDir()
	file := save(t, dir, "x", archive(members...))
	s := newSetup(layout{2, 0}, 1500, 1000, 3)
	all := s.file(file, nil, 0)
	for _, m := range []mark{all.marks[0], all.marks[len(all.marks)/2], all.marks[len(all.marks)-1]} {
		rest := s.file(file, m.decode(t), 0)
		sameEvents(t, s, rest.events, all.events[m.events:])
		if base := rest.bases["x/2.xml"]; rest.err != nil || base != int64(len(members[0])+len(members[1])) {
			t.Errorf("the last member starts at %d: %v", base, rest.err)
		}
	}
	middle := all.marks[len(all.marks)/2].decode(t)
	for _, shorter := range [][]string{members[:1], {members[0], members[0]}} {
		if got := s.file(save(t, dir, "x", archive(shorter...)), middle, 0); !errors.Is(got.err, errShorter) {
			t.Errorf("a shorter archive gives %v", got.err)
		}
	}
}

func openFiles() int {
	entries, _ := os.ReadDir("/proc/self/fd") // elsewhere, there are always none
	return len(entries)
}

func TestFailedSourcesAreSkipped(t *testing.T) {
	small, large := feed(1000), feed(400_000)
	spoil := func(text string) string { return strings.Replace(text, "text", "&", 1) }
	dir := t.TempDir()
	var list []source.Source
	var wantFailed, wantEnded []string
	for round := range 12 {
		for i, c := range []struct {
			content []byte
			message string
		}{
			{[]byte(small), ""},
			{[]byte(spoil(small)), "does not begin a reference"},
			{[]byte(spoil(large)), "does not begin a reference"},
			{gzipped(spoil(large)), "does not begin a reference"},
			{nil, "holds no XML element"},
			{archive(small, spoil(small), large), "/1.xml: line 2"},
			{archive(spoil(small), large)[:3000], "does not begin a reference"},
			{gzipped(large)[:300], ": "},
			{archive(small, small), ""},
		} {
			name := fmt.Sprintf("%d-%d", round, i)
			if list = append(list, save(t, dir, name, c.content)); c.message == "" {
				wantEnded = append(wantEnded, name)
			} else {
				wantFailed = append(wantFailed, c.message)
			}
		}
	}
	for workers := 1; workers <= 4; workers++ {
		s := newSetup(layout{2, 0}, []int{100, 5000, 300, 1 << 20}[workers-1], 1000, workers)
		var failed, ended []string
		before, most := openFiles(), 0
		s.Failed = func(_ *Source, err *Error) error {
			failed, most = append(failed, err.Error()), max(most, openFiles())
			return nil
		}
		s.deliver = func(c *Chunk) (func() error, error) {
			if c.End != nil {
				ended = append(ended, c.Source.Name)
			}
			return nil, nil
		}
		var sources []*Source
		for _, in := range list {
			sources = append(sources, &Source{Source: in})
		}
		if got := s.run(t.Context(), sources...); got.err != nil || !slices.Equal(ended, wantEnded) || !slices.EqualFunc(failed, wantFailed, strings.Contains) {
			t.Errorf("with %v: %v\nended %q\nfailed %q", s, got.err, ended, failed)
		}
		if after := openFiles(); after > before || most > before+10 {
			t.Errorf("with %v, the open files go from %d to %d, and end at %d", s, before, most, after)
		}
	}
}

func TestBlockedPipeDoesNotHoldUpTheEnd(t *testing.T) {
	failure := errors.New("the disk is full")
	for _, name := range []string{"deliver fails", "work fails", "context ends"} {
		ctx, cancel := context.WithCancel(t.Context())
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		// Once this is written, one worker has the first chunk and the other waits for the rest of the second.
		starved := make(chan struct{})
		go func() {
			_, _ = w.WriteString(feed(3 << 20))
			close(starved)
		}()
		s := newSetup(layout{2, 0}, 2<<20, 0, 2)
		s.Source.Stdin = r
		s.deliver = func(*Chunk) (func() error, error) {
			<-starved
			switch name {
			case "deliver fails":
				return nil, failure
			case "work fails":
				return func() error { return failure }, nil
			}
			cancel()
			return nil, nil
		}
		want := failure
		if name == "context ends" {
			want = context.Canceled
		}
		if got := s.run(ctx, pipe()); !errors.Is(got.err, want) {
			t.Errorf("when %s: %v", name, got.err)
		}
		cancel()
		w.Close()
		r.Close()
	}
}

func TestEnvelopeHasALimit(t *testing.T) {
	l := layout{3, 1}
	name := "h"
	for l.Keep(&scanner.Node{Name: scanner.Name{Local: name}, Depth: 2}) == 0 {
		name += "h"
	}
	kept := "<" + name + " x='" + strings.Repeat("x", 1<<20) + "'/>"
	got := newSetup(l, 1<<20, 0, 2).stream("<a>"+strings.Repeat(kept, 12)+"</a>", nil)
	if got.err == nil || !strings.Contains(got.err.Error(), "more than 8 MiB outside the records") {
		t.Error(got.err)
	}
}

func TestErrorNamesItsPlace(t *testing.T) {
	got := newSetup(layout{2, 0}, 3, 0, 2).stream("<a>\n<r>\n<v>&</v></r></a>", nil)
	if want := `x: line 3, byte 11, at /a/r/v: "&" does not begin`; got.err == nil || !strings.HasPrefix(got.err.Error(), want) {
		t.Error(got.err)
	}
}
