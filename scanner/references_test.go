package scanner

import (
	"html"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var allCommonReferences = strings.Fields("&lt; &gt; &amp; &quot; &apos; &#34; &#39; &#x9; &#xA; &#xa; &#10; &#xD; &#xd; &#13;")

var unescapeTwins = []func(dst, text, stops []byte, pos int, harmless byte) (n, end int){unescape, unescapePortable}

// checkUnescape runs the twins on text from start, and then something that none may pass.
func checkUnescape(t rapid.TB, text, after string, start, room int) {
	t.Helper()
	in := input{lexer: newLexer([]byte(text + after))}
	in.findStops(nil)
	for _, twin := range unescapeTwins {
		dst := make([]byte, room+block)
		n, end := twin(dst[:room], in.text, in.stops[in.attrStops:], start, '\'')
		if end > len(text) || string(dst[:n]) != html.UnescapeString(text[start:end]) {
			t.Fatalf("%q from %d gives %q up to %d", text, start, dst[:n], end)
		}
		if room >= len(text)+unescapeRoom && end != len(text) {
			t.Fatalf("%q from %d stops at %d", text, start, end)
		}
		if strings.Trim(string(dst[room:]), "\x00") != "" {
			t.Fatalf("%q is written past %d bytes", text, room)
		}
	}
}

func TestUnescapeAtEveryAlignment(t *testing.T) {
	for gap := range 2*block + 6 {
		text := strings.Repeat("x", gap) + strings.Join(allCommonReferences, strings.Repeat("y", gap))
		checkUnescape(t, text, "&#65;", gap, len(text)+unescapeRoom)
	}
}

func TestUnescapeKeepsWithinItsRoom(t *testing.T) {
	part := rapid.OneOf(rapid.SampledFrom(allCommonReferences), rapid.StringMatching(`[a-z;é' ]{0,150}`))
	rapid.Check(t, func(t *rapid.T) {
		before := strings.Repeat("<&lt;&", block)[:rapid.IntRange(0, 2*block).Draw(t, "start")]
		text := before + strings.Join(rapid.SliceOf(part).Draw(t, "parts"), "")
		after := rapid.SampledFrom([]string{"", `"`, "<", "&", "&lt", "&apos&lt;", "&#xA", "&ltx;", "&amp", "&quot", "&#xB;", "\r&lt;"}).Draw(t, "after")
		checkUnescape(t, text, after, len(before), rapid.IntRange(0, 2*len(text)+block).Draw(t, "room"))
	})
}
