package source

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func codecs(t testing.TB) map[string]func([]byte) []byte {
	const skippable = "\x50\x2a\x4d\x18\x02\x00\x00\x00ab"
	return map[string]func([]byte) []byte{
		"plain":        func(d []byte) []byte { return d },
		"gzip":         gzipped,
		"gzip members": inPieces(100_000, gzipped),
		"gzip padded":  func(d []byte) []byte { return append(gzipped(d), make([]byte, 700)...) },
		"gzip twice":   func(d []byte) []byte { return gzipped(gzipped(d)) },
		"bgzf":         inPieces(65280, bgzfBlock),
		"bgzf, gzip": func(d []byte) []byte {
			return append(inPieces(65280, bgzfBlock)(d[:len(d)*7/8]), gzipped(d[len(d)*7/8:])...)
		},
		"zstd":          zstdStream,
		"zstd frames":   inPieces(300_000, func(d []byte) []byte { return append([]byte(skippable), zstdStream(d)...) }),
		"bzip2":         piped(t, "bzip2", "-1"),
		"bzip2 streams": inPieces(250_000, piped(t, "bzip2", "-1")),
		"xz streams":    inPieces(1_000_000, piped(t, "xz", "-0")),
		"zip":           func(d []byte) []byte { return zipped(file{"a.xml", d}) },
		"tar.gz":        func(d []byte) []byte { return gzipped(tarred(file{"a.xml", d})) },
	}
}

// noisy returns XML that stays larger than smallSize when compressed.
var noisy = sync.OnceValue(func() []byte {
	noise := make([]byte, smallSize*5/4)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	return fmt.Appendf(feed(smallSize), "<!--%x-->", noise)
})

func TestEveryFormatGivesTheTextAndTheStoredDigests(t *testing.T) {
	texts := [][]byte{feed(300), noisy()[:smallSize-1], noisy()[:smallSize], noisy()}
	for name, compress := range codecs(t) {
		t.Run(name, func(t *testing.T) {
			for _, text := range texts {
				data := compress(text)
				inFolder(t, file{"f", data})
				for _, input := range []string{"f", Stdin} {
					var progress atomic.Int64
					got := readInputs(t, Options{Workers: 1 + 2*len(strings.Trim(input, Stdin)), SHA256: true, Progress: &progress, Stdin: bytes.NewReader(data)}, input)
					must(t, got.err)
					if len(got.texts) != 1 || !bytes.Equal(got.texts[0], text) {
						t.Fatalf("%s, %d bytes: wrong text", input, len(text))
					}
					form, crc := "stream", crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
					if len(text) < smallSize || len(text) == smallSize && got.forms[0] == "bytes" { // a decoder may end with its last bytes
						form = "bytes"
					} else if name == "plain" && input == "f" {
						form, crc = "file", 0
					}
					want := Summary{Size: int64(len(data)), CRC32C: crc, Ranged: form == "file", SHA256: fmt.Sprintf("%x", sha256.Sum256(data))}
					if fmt.Sprint(got.summaries[0]) != fmt.Sprint(want) || got.forms[0] != form || progress.Load() != want.Size {
						t.Errorf("%s: %s, %v, progress %d; want %s, %v", input, got.forms[0], got.summaries[0], progress.Load(), form, want)
					}
				}
			}
		})
	}
}

func TestTruncationAndDamageAreNeverSilent(t *testing.T) {
	text := feed(300)
	all := codecs(t)
	all["xz"] = xzed
	for _, name := range []string{"gzip", "zstd", "bzip2", "xz", "zip", "tar.gz"} {
		data := all[name](text)
		for size := 6; size < len(data); size++ {
			if got := readPiped(t, data[:size], Options{}); got.err == nil {
				t.Errorf("%s cut to %d of %d bytes gave no error", name, size, len(data))
			}
			damaged := slices.Clone(data)
			damaged[size] ^= 0x10
			if got := readPiped(t, damaged, Options{}); got.err == nil && !bytes.Equal(got.texts[0], text) {
				t.Errorf("%s damaged at %d gave other text", name, size)
			}
		}
		for _, junk := range []string{"x", "\x1f", "<more/>", "\x00\x00\x00\x00junk"} {
			if got := readPiped(t, slices.Concat(data, []byte(junk)), Options{}); got.err == nil && name != "zip" {
				t.Errorf("%s followed by %q gave no error", name, junk)
			}
		}
	}
}

func TestParallelDecodersReportDamage(t *testing.T) {
	text := noisy()
	for _, name := range []string{"bgzf", "zstd frames", "bzip2 streams"} {
		data := codecs(t)[name](text)
		damaged := slices.Clone(data)
		damaged[len(data)*3/4] ^= 1
		for _, bad := range [][]byte{data[:len(data)-100], damaged} {
			got := readPiped(t, bad, Options{Workers: 3})
			if got.err == nil || !strings.Contains(got.err.Error(), "again") || got.summaries[0].Size != int64(len(bad)) {
				t.Errorf("%s: %v, %v", name, got.err, got.summaries)
			}
		}
	}
}

// A block starts with a bitmap of the bytes that it uses, so the choice of bytes can spell a marker.
func TestBzip2FalseMarkers(t *testing.T) {
	for _, marker := range []uint64{bzip2Block, bzip2End} {
		var alphabet, text []byte
		for bit := range 48 {
			if marker>>(47-bit)&1 != 0 {
				alphabet = append(alphabet, byte('@'+bit))
			}
		}
		for n := 0; len(text) < 250_000; n++ {
			text = append(text, alphabet[n%len(alphabet)], alphabet[n%7], '<')
		}
		data := piped(t, "bzip2", "-1")(text)
		cutter, pieces := bzip2Cutter{in: newBufio(bytes.NewReader(data[bzip2HeaderSize:]))}, 0
		for _, err := cutter.next(); err == nil; _, err = cutter.next() {
			pieces++
		}
		got := readPiped(t, data, Options{Workers: 2})
		if must(t, got.err); !bytes.Equal(got.texts[0], text) || pieces != 7 {
			t.Errorf("%d pieces gave %d of %d bytes", pieces, len(got.texts[0]), len(text))
		}
	}
}

func TestArchives(t *testing.T) {
	doc, big := []byte("<a/>"), noisy()
	members := []file{
		{"z.xml", doc}, {"dir/", nil}, {"dir/b.xml.gz", gzipped(big)}, {"README", []byte("hello")}, {"map.osm", doc}, {"s.xsd", doc},
		{"__MACOSX/._z.xml", []byte{0, 5}}, {"inner.zip", zipped(file{"c.xml", big}, file{"e.xml", nil})}, {"caf\x82.xml", doc},
	}
	for name, data := range map[string][]byte{
		"a.zip": zipped(members...), "a.tar.zst": zstdStream(tarred(members...)),
		"joined.tar": append(tarred(members[:3]...), tarred(members[3:]...)...),
	} {
		inFolder(t, file{name, data})
		under := func(names ...string) []string {
			for i := range names {
				names[i] = name + "/" + names[i]
			}
			return names
		}
		got := readInputs(t, Options{}, name)
		must(t, got.err)
		wantStrings(t, got.names, under("z.xml", "dir/b.xml.gz", "map.osm", "inner.zip/c.xml", "inner.zip/e.xml", "café.xml")...)
		wantStrings(t, got.skipped, under("README", "s.xsd", "__MACOSX/._z.xml")...)
		if !slices.EqualFunc(got.texts, [][]byte{doc, big, doc, big, nil, doc}, bytes.Equal) {
			t.Errorf("%s: wrong texts", name)
		}
		got = readInputs(t, Options{Include: []string{"dir/*", "c.xml", "*.xsd"}}, name)
		wantStrings(t, got.names, under("dir/b.xml.gz", "s.xsd", "inner.zip/c.xml")...)
	}
}

func TestArchiveFaults(t *testing.T) {
	doc := []byte("<a/>")
	endless := doc
	for range maxLayers + 1 {
		endless = gzipped(endless)
	}
	for want, data := range map[string][]byte{
		"tar data is truncated": tarred(file{"a.xml", doc}, file{"b.xml", doc})[:2*tarBlock],
		"holds no XML file":     zipped(file{"README", []byte("hello")}),
		"7z format":             []byte("7z\xbc\xaf\x27\x1c...."),
		"layers":                endless,
	} {
		wantError(t, readPiped(t, data, Options{}).err, want)
	}
	got := readPiped(t, zipped(file{"a.xml.gz", gzipped(doc)[:15]}, file{"b.xml", doc}), Options{})
	if wantError(t, got.err, "gzip data is truncated"); !bytes.Equal(got.texts[1], doc) {
		t.Error("the member after a bad one was lost")
	}
}

func TestBacklogsChangeNothing(t *testing.T) {
	text, short := noisy(), feed(2*smallSize)
	packed := gzipped(text)
	files := []file{
		{"a.gz", packed}, {"b.zst", zstdStream(text)}, {"c.gz", packed[:len(packed)-9]}, {"d.tgz", gzipped(tarred(file{"x", short}, file{"y", text}))},
		{"e.gz", gzipped(short)}, {"f.zip", zipped(file{"x", text})}, {"g.gz", packed},
	}
	inFolder(t, files...)
	want := readInputs(t, Options{Workers: 1}, ".")
	wantError(t, want.err, "gzip data is truncated")
	for _, ahead := range []int64{7 * smallSize, 1 << 30} {
		got := readInputs(t, Options{Workers: 8, Ahead: ahead}, ".")
		if !slices.EqualFunc(got.texts, want.texts, bytes.Equal) || fmt.Sprint(got.summaries, got.err) != fmt.Sprint(want.summaries, want.err) {
			t.Errorf("with %d bytes ahead: %v, %v", ahead, got.summaries, got.err)
		}
	}

	sources, _, err := List(t.Context(), []string{"[ag].gz"}, Options{})
	must(t, err)
	r, err := NewReader(t.Context(), sources, Options{Workers: 3, Ahead: 1 << 30})
	must(t, err)
	_, err = r.Next()
	must(t, err)
	<-r.batches[1].ready
	held := len(r.budget)
	if r.Close(); held != len(text)/smallSize || len(r.budget) != 0 {
		t.Errorf("%d buffers were decoded before their turn, and %d outlived the Reader", held, len(r.budget))
	}
}

func TestFailedDownloadsAreNotSkipped(t *testing.T) {
	for _, f := range []file{{"a.gz", []byte("Not found")}, {"a.zip", nil}, {"a.tar.gz", make([]byte, 600)}, {"a.7z", []byte("7z\xbc\xaf\x27\x1c")}} {
		inFolder(t, file{"in/" + f.name, f.data}, file{"in/b.tar", tarred(f)})
		if got := readInputs(t, Options{}, "in"); len(got.names) != 2 || got.skipped != nil {
			t.Errorf("%s: read %v, skipped %v", f.name, got.names, got.skipped)
		}
	}
}

func FuzzRead(f *testing.F) {
	text := feed(100)
	for _, seed := range [][]byte{text, gzipped(text), zipped(file{"a", text}), tarred(file{"a", text}), piped(f, "bzip2")(text), []byte("\xff\xfe<\x00")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if got := readPiped(t, data, Options{}); got.summaries[0].Size != int64(len(data)) {
			t.Errorf("size %d of %d", got.summaries[0].Size, len(data))
		}
	})
}

// BenchmarkRead reports decoded bytes a second. BULKSHRED_BENCH_XML names a file to use as the text.
func BenchmarkRead(b *testing.B) {
	text, err := os.ReadFile(os.Getenv("BULKSHRED_BENCH_XML"))
	if err != nil {
		text = feed(32 << 20)
	}
	all := codecs(b)
	accented := func(label string) []byte {
		return slices.Concat([]byte(declaration(label)), bytes.ReplaceAll(text, []byte("12"), []byte("é")))
	}
	all["utf-16"] = func([]byte) []byte { return encode(b, "UTF-16", accented("UTF-16")) }
	all["latin-1"] = func([]byte) []byte { return encode(b, "ISO-8859-1", accented("ISO-8859-1")) }
	all["zstd frames"] = inPieces(4<<20, zstdStream)
	for _, name := range []string{"plain", "gzip", "bgzf", "zstd", "zstd frames", "bzip2", "xz streams", "zip", "utf-16", "latin-1"} {
		b.Run(name, func(b *testing.B) {
			inFolder(b, file{"f", all[name](text)})
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				drain(b, "f")
			}
		})
	}
}

func TestTarWithoutAMagicNumber(t *testing.T) {
	data := tarred(file{"x.xml", []byte("<a/>")})
	clear(data[257:tarBlock])
	copy(data[148:156], "        ")
	sum := 0
	for _, b := range data[:tarBlock] {
		sum += int(b)
	}
	copy(data[148:], fmt.Sprintf("%06o\x00", sum))
	inFolder(t, file{"old", data})
	if got := readInputs(t, Options{}, "."); got.err != nil || len(got.texts) != 1 || string(got.texts[0]) != "<a/>" {
		t.Errorf("got %q, %v", got.texts, got.err)
	}
}
