package splitter

import "testing"

func TestNameLookoutSeesTheEndAndNoSooner(t *testing.T) {
	const inner = `<r a="/>" b='"/'><r/><r>/></r><!---></r><r>--><![CDATA[<r>]></r>]]><?p ></r>?><b c=">" /><rr></rr><a/><a></a>`
	for _, text := range []string{inner + "</r>", inner + "</a>"} {
		for size := 1; size <= len(text); size++ {
			l := &nameLookout{name: "r", parent: "a"}
			for start := 0; start < len(text); start += size {
				end := min(start+size, len(text))
				if got := l.sees([]byte(text[start:end])); got != (end == len(text)) {
					t.Fatalf("in pieces of %d, sees is %v after %q", size, got, text[:end])
				}
			}
		}
	}
}
