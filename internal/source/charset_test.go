package source

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode/utf32"
	"pgregory.net/rapid"
)

func declaration(label string) string { return `<?xml version="1.0" encoding = '` + label + `'?>` }

func encoder(label string) *encoding.Encoder {
	switch label {
	case "UTF-32":
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewEncoder()
	case "UTF-32BE":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM).NewEncoder()
	}
	enc, _ := ianaindex.IANA.Encoding(label)
	return enc.NewEncoder()
}

func encode(t testing.TB, label string, text []byte) []byte {
	data, err := encoder(label).Bytes(text)
	must(t, err)
	return data
}

var alphabets = map[string]string{
	"UTF-16": "é€😀\uFFFDĀ", "UTF-16LE": "é€😀\uFFFDĀ\u4100", "UTF-16BE": "é€😀\u0080\u4100", "UTF-32": "é😀\uFFFD", "UTF-32BE": "é😀",
	"ISO-8859-1": "é\u0080ÿ", "ISO-8859-15": "€œ", "windows-1252": "€é", "windows-1251": "жя", "KOI8-R": "жя", "IBM037": "é",
	"Shift_JIS": "日本ｱ", "EUC-JP": "日本", "ISO-2022-JP": "日本", "EUC-KR": "한", "Big5": "中", "GBK": "中", "GB18030": "中😀\uFFFD",
}

// sampleText returns more than size bytes of XML that the encoding can hold.
func sampleText(label string, size int) []byte {
	element := "<a>" + alphabets[label] + "</a>"
	return []byte(declaration(label) + strings.Repeat(element, size/len(element)+1))
}

func TestEncodingsRoundTrip(t *testing.T) {
	for label, alphabet := range alphabets {
		pieces := append(strings.Split(alphabet, ""), "a", "<b>some longer text</b>\n", strings.Repeat("x", 70))
		rapid.Check(t, func(rt *rapid.T) {
			text := declaration(label) + strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(rt, "pieces"), "")
			data := encode(t, label, []byte(text))
			set, err := detectCharset(data, nil)
			must(t, err)
			for _, wrap := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader} {
				decoded := newTranscoder(set, wrap(bytes.NewReader(data)))
				if got, err := io.ReadAll(wrap(decoded)); err != nil || string(got) != text {
					rt.Fatalf("%s: got %q, %v", label, got, err)
				}
				decoded.close()
			}
		})
		text := sampleText(label, smallSize)
		inFolder(t, file{"found", encode(t, label, text)})
		if got := readInputs(t, Options{}, "."); got.err != nil || len(got.texts) != 1 || !bytes.Equal(got.texts[0], text) {
			t.Errorf("%s, large: %v", label, got.err)
		}
	}
}

func TestWhatDecidesTheEncoding(t *testing.T) {
	latin := declaration("ISO-8859-1")
	for _, c := range []struct{ data, forced, encoding, ending string }{
		{"\r\n " + latin + "\xe9", "", "ISO-8859-1", "é"},
		{declaration("iso8859_1") + "\x80", "", "ISO-8859-1", "\u0080"},
		{declaration("Latin-1") + "\x80", "", "ISO-8859-1", "\u0080"},
		{declaration("cp1252") + "\x80", "", "windows-1252", "€"},
		{declaration("gb2312") + "\xd6\xd0", "", "GBK", "中"},
		{declaration("utf8") + "é", "", "UTF-8", "é"},
		{declaration("US-ASCII") + "é", "", "UTF-8", "é"},
		{declaration("utf-16") + "é", "", "UTF-8", "é"},
		{utf8BOM + latin + "é", "", "UTF-8", utf8BOM + latin + "é"},
		{string(encode(t, "UTF-16", []byte(latin+"é"))), "", "UTF-16BE", "é"},
		{"<\x00a\x00\xe9\x00", "utf-16", "UTF-16LE", "<aé"},
		{`<?xml version="1.0"?><a encoding="latin1">é`, "", "UTF-8", "é"},
		{declaration("UTF-8") + "\x80", "windows-1252", "windows-1252", "€"},
		{declaration("nonsense") + "é", "utf-8", "UTF-8", "é"},
	} {
		got := readPiped(t, []byte(c.data), Options{Encoding: c.forced})
		if got.err != nil || got.docs[0].charset.name != c.encoding || !strings.HasSuffix(string(got.texts[0]), c.ending) {
			t.Errorf("%q: got %q as %s, %v", c.data, got.texts[0], got.docs[0].charset.name, got.err)
		}
	}
	wantError(t, readPiped(t, []byte(declaration("nonsense")), Options{}).err, "nonsense", "--encoding")
	_, err := NewReader(t.Context(), nil, Options{Encoding: "iso-2022-kr"})
	wantError(t, err, "--encoding")
}

func TestBadBytesAreErrors(t *testing.T) {
	for label, endings := range map[string][]string{
		"windows-1252": {"\x81abc"}, "Shift_JIS": {"\x81\x20", "\x93"}, "GB18030": {"\xffa", "\x84\x31"}, "ISO-2022-JP": {"\xe9a"},
		"UTF-16LE": {"\x00\xd8a\x00", "\x00\xdc\x00\xdc", "\x00\xd8", "a"}, "UTF-32BE": {"\x00\x11\x00\x00", "\x00"},
	} {
		for _, size := range []int{1, smallSize} {
			text := sampleText(label, size)
			good := encode(t, label, text)
			for _, ending := range endings {
				got := readPiped(t, slices.Concat(good, []byte(ending)), Options{})
				wantError(t, got.err, fmt.Sprintf("offset %d ", len(good)), label, "--encoding")
				if !bytes.Equal(got.texts[0], text) {
					t.Errorf("%s: the text before %q is wrong", label, ending)
				}
			}
		}
	}
}

func TestAgrees(t *testing.T) {
	for _, c := range []struct {
		first, forced, later string
		want                 bool
	}{
		{"UTF-8", "", "", true}, {"UTF-8", "", "us-ascii", true}, {"UTF-8", "", "latin1", false}, {"UTF-8", "", "nonsense", false},
		{"ISO-8859-1", "", "latin1", true}, {"ISO-8859-1", "", "", false}, {"ISO-8859-1", "", "cp1252", false}, {"UTF-8", "cp1252", "UTF-8", true},
	} {
		if readPiped(t, []byte(declaration(c.first)), Options{Encoding: c.forced}).docs[0].Agrees(c.later) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestReadText(t *testing.T) {
	const text = `<!ENTITY e "é">`
	inFolder(t, file{"a", []byte(utf8BOM + text)}, file{"b", encode(t, "UTF-16", []byte(text))},
		file{"c", encode(t, "latin1", []byte(`<?xml encoding="latin1"?>`+text))})
	for _, name := range []string{"a", "b", "c"} {
		if got, err := ReadText(name); err != nil || got[0] != '<' || !strings.HasSuffix(string(got), text) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}
