package pipeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bulkshred/bulkshred/internal/source"
	"github.com/bulkshred/bulkshred/internal/xmlgen"
	"github.com/bulkshred/bulkshred/scanner"
)

const declaration = `<?xml version="1.0"?>`

var samples = []string{
	"",
	" <!-- nothing --> ",
	declaration + "\r\n<a x='1'>\r\n <h>é</h>\r\n <w><r>1</r><!-- <r> --><r><![CDATA[<r>]]></r></w>\r\n <w xmlns='u'><r><r/></r><?p <r>?><rr/></w></a>\n",
	`<!DOCTYPE a [<!ENTITY e "<r>1</r><h k='&f;'/>"><!ENTITY f "2"><!ATTLIST r d CDATA "3">]><a><r>&f;</r>&e;<w>&e;t&e;</w><r/></a>` + declaration + `<a><r/></a>`,
	`<r/><r>1</r> <r><r/></r>` + declaration + `<r/>`,
	`<a><r>1</r><r>&</r>junk&<r x="1/><r>2<r>3</r></x><r>4</rr><r>5</r><r>6`,
	`<a><r>1</r>` + declaration + `<a><r>2</r><r>` + declaration + `<a><r/>`,
	`<!DOCTYPE a [<!ENTITY e "1">]><a/>junk` + declaration + `<!-- a long comment --><a/>`,
	declaration + " " + declaration + `<a/><?xml vers` + declaration + `<a/>` + declaration,
	`<a><r>1<r>2&<r>3<r>4</r><r>5<r>6</r></a>`,
}

var layouts = []layout{{0, 0}, {0, 1}, {1, 0}, {2, 0}, {2, 3}, {3, 1}, {3, 2}}

func TestEveryChunkSize(t *testing.T) {
	dir := t.TempDir()
	for _, text := range samples {
		file := save(t, dir, "x", []byte(text))
		for i, l := range layouts {
			for size := 1; size <= len(text)+1; size++ {
				s := newSetup(l, size, (size+i)%2*1000, 1+size%4)
				s.Scanner.Recover = (size/2+i)%3 > 0
				how := prefixed{t, text}
				if size%3 == 0 {
					s.check(how, text, s.stream(text, nil), s.whole(text))
				} else {
					s.check(how, text, s.file(file, nil, 0), s.whole(text))
				}
			}
		}
	}
}

// prefixed names the text in a failure.
type prefixed struct {
	t    fataler
	text string
}

func (p prefixed) Fatalf(format string, args ...any) {
	p.t.Fatalf("%.3000q\n%s", p.text, fmt.Sprintf(format, args...))
}

func drawSetup(t *rapid.T) setup {
	l := layout{rapid.IntRange(0, 3).Draw(t, "record depth"), rapid.IntRange(0, 6).Draw(t, "salt")}
	return newSetup(l, rapid.IntRange(1, 2000).Draw(t, "chunk size"),
		rapid.SampledFrom([]int{0, 10, 1 << 20}).Draw(t, "reach"), rapid.IntRange(1, 4).Draw(t, "workers"))
}

func TestChunkingChangesNothing(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		text, s := xmlgen.Cases().Draw(t, "case").XML, drawSetup(t)
		s.Scanner.Recover = rapid.Bool().Draw(t, "recover")
		for range rapid.IntRange(0, 3).Draw(t, "faults") {
			text = xmlgen.Break(t, text+" ")
		}
		s.Scanner.Limits.RecordSize = len(text) + 1 // which makes a sixteenth of it count as huge
		want := s.whole(text)
		s.check(prefixed{t, text}, text, s.stream(text, nil), want)
		s.check(prefixed{t, text}, text, s.file(save(t, dir, "x", []byte(text)), nil, 0), want)
	})
}

func (m mark) decode(t fataler) *Checkpoint {
	var c Checkpoint
	if err := json.Unmarshal(m.checkpoint, &c); err != nil {
		t.Fatalf("%v", err)
	}
	return &c
}

// checkResuming reads from marks[from] to the end, and then only up to marks[to].
func (s setup) checkResuming(t fataler, text string, file source.Source, all *recording, from, to int) {
	first, last := all.marks[from], all.marks[to]
	for _, rest := range []*recording{s.file(file, first.decode(t), 0), s.stream(text, first.decode(t))} {
		if rest.err != nil {
			t.Fatalf("with %v, from %s: %v", s, first.checkpoint, rest.err)
		}
		sameEvents(t, s, rest.events, all.events[first.events:])
	}
	if stop := last.decode(t).Offset; from < to && stop > first.decode(t).Offset {
		part := s.file(file, first.decode(t), stop)
		if part.err != nil || len(part.marks) == 0 || string(part.marks[len(part.marks)-1].checkpoint) != string(last.checkpoint) {
			t.Fatalf("with %v, the range from %s does not end at %s: %v", s, first.checkpoint, last.checkpoint, part.err)
		}
		sameEvents(t, s, part.events, all.events[first.events:last.events])
	}
}

func TestResumingFromEveryCheckpoint(t *testing.T) {
	dir, resumed := t.TempDir(), 0
	for _, text := range samples {
		file := save(t, dir, "x", []byte(text))
		for _, l := range layouts {
			for _, size := range []int{1, 4, 11} {
				s := newSetup(l, size, size/4*1000, 2)
				s.Scanner.Recover = true
				if all := s.file(file, nil, 0); all.err == nil {
					for i := range all.marks {
						s.checkResuming(prefixed{t, text}, text, file, all, i, min(i+2, len(all.marks)-1))
						resumed++
					}
				}
			}
		}
	}
	if resumed < 50 {
		t.Errorf("only %d checkpoints were given", resumed)
	}
}

func TestResumingGeneratedDocuments(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		text, s := xmlgen.Cases().Draw(t, "case").XML, drawSetup(t)
		file := save(t, dir, "x", []byte(text))
		if all := s.file(file, nil, 0); len(all.marks) > 0 {
			from := rapid.IntRange(0, len(all.marks)-1).Draw(t, "from")
			s.checkResuming(t, text, file, all, from, rapid.IntRange(from, len(all.marks)-1).Draw(t, "to"))
		}
	})
}

func TestRangeThatEndsInsideARecordFails(t *testing.T) {
	const text = `<a><r>1</r><r><b/></r></a>`
	got := newSetup(layout{2, 0}, 100, 0, 1).file(save(t, t.TempDir(), "x", []byte(text)), nil, int64(strings.Index(text, "<b")))
	if !errors.Is(got.err, ErrBadStop) {
		t.Error(got.err)
	}
}

func TestDamageCostsOneRecord(t *testing.T) {
	const record = `<r id="#"><name>N#</name><e k='v'/><!-- c --><in><x>é</x></in></r>`
	damages := [][2]string{
		{"N", "a & b"}, {"N", "1 < 2"}, {"N", "a<b"}, {`"#"`, `"<#"`}, {`"#"`, `"a<b #"`}, {`"#"`, `"#`}, {`"#"`, `#"`}, {`'v'`, `'v`},
		{"</name>", ""}, {"</x>", "</y>"}, {"</in>", "</in"}, {"</r>", ""}, {"</r>", "</rr>"}, {"</r>", "</r"},
		{"é", "\xE9"}, {"N", "\x00"}, {"'v'", "'\x1B'"}, {"N", "&nbsp;"}, {"<e ", "<e k='' "}, {"</x></in></r>", ""},
	}
	rapid.Check(t, func(t *rapid.T) {
		s := drawSetup(t)
		s.layout, s.Scanner.Recover = layout{rapid.IntRange(1, 3).Draw(t, "depth"), 0}, true
		head, tail := []string{"", "<a>", "<a><w>"}[s.recordDepth-1], []string{"", "</a>", "</w></a>"}[s.recordDepth-1]
		gap := rapid.SampledFrom([]string{"", "\n  "}).Draw(t, "gap")

		var text string
		var good, bad []string
		for range rapid.IntRange(1, 3).Draw(t, "documents") {
			text += declaration + head
			for _, damage := range rapid.SliceOfN(rapid.IntRange(-len(damages), len(damages)-1), 1, 20).Draw(t, "damages") {
				one, list := record, &good
				if damage >= 0 {
					one, list = strings.Replace(one, damages[damage][0], damages[damage][1], 1), &bad
				}
				one = strings.ReplaceAll(one, "#", fmt.Sprint(len(text)))
				text, *list = text+gap+one, append(*list, one)
			}
			// A cut in the comment would make a comment of what follows.
			if cut := rapid.IntRange(-30, strings.Index(record, "<!--")).Draw(t, "truncation"); cut >= len("<r") {
				text, bad = text+gap+record[:cut], append(bad, strings.TrimSpace(record[:cut]))
			} else {
				text += tail
			}
		}

		s.Scanner.Limits.RecordSize = len(text) + 1
		got := s.stream(text, nil)
		s.check(prefixed{t, text}, text, got, s.whole(text))
		var read, skipped []string
		var start int64
		for _, e := range got.events {
			switch isRecord := e.node.Record == e.node; {
			case e.Kind == scanner.Skip:
				skipped = append(skipped, text[e.Offset:e.End])
			case e.Kind == scanner.Open && isRecord:
				start = e.Offset
			case e.Kind == scanner.Close && isRecord:
				read = append(read, text[start:e.End])
			}
		}
		if got.err != nil || !slices.Equal(read, good) || !slices.Equal(skipped, bad) {
			t.Fatalf("%q: %v\nread    %q\nwant    %q\nskipped %q\nwant    %q", text, got.err, read, good, skipped, bad)
		}
	})
}

// Whatever the damage, the text without its skipped ranges has the same records.
func TestSkipsAccountForAllDamage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := xmlgen.Break(t, xmlgen.Cases().Draw(t, "case").XML)
		s := newSetup(layout{rapid.IntRange(1, 3).Draw(t, "depth"), 0}, 1, 0, 1)
		s.Scanner.Recover = true
		all := s.whole(text)
		if all.err != nil {
			return
		}
		var mended strings.Builder
		var done int64
		for i, e := range all.events {
			if e.Kind == scanner.Skip {
				if mended.WriteString(text[done:e.Offset]); e.node.Depth <= 1 {
					mended.WriteString("<gap/>") // a document needs an element
				}
				done = e.End
			} else if e.Kind == scanner.Close && e.Offset == done && e.End == done && all.events[i-1].Kind != scanner.Enter {
				mended.WriteString("</" + e.node.Qualified + ">")
			}
		}
		s.Scanner.Recover = false
		again := s.whole(mended.String() + text[done:] + "<end/>")
		opened := func(r *recording) (names []string) {
			for _, e := range r.events {
				if e.Kind == scanner.Open && e.node.Local != "gap" {
					names = append(names, e.node.Path())
				}
			}
			return names
		}
		if again.err != nil || !slices.Equal(opened(again), append(opened(all), "/end")) {
			t.Fatalf("%q\nwithout its skips is %q: %v", text, mended.String()+text[done:], again.err)
		}
	})
}

func TestLimitOnRecordsHoldsForEveryChunkSize(t *testing.T) {
	good := "<a>" + strings.Repeat("<w>"+strings.Repeat("<r>1234567890</r>", 10)+"</w>", 3)
	for _, text := range []string{good + "</a>", good + "<w><r>" + strings.Repeat("x", 100) + "</r></w></a>"} {
		for size := 1; size < len(text); size += 3 {
			s := newSetup(layout{3, 0}, size, size%2*1000, 2)
			s.Scanner.Limits.RecordSize = 50
			s.check(t, text, s.stream(text, nil), s.whole(text))
		}
	}
}

func TestUnclosedElementThatIsNoRecordFailsAtItsFault(t *testing.T) {
	s := newSetup(layout{0, 5}, 1, 0, 1) // <r> is Whole
	text := "<a><r>" + strings.Repeat("<r>1</r>", 50) + "</a>"
	s.Scanner.Recover, s.Scanner.Limits.RecordSize = true, len(text)
	got := s.stream(text, nil)
	if s.check(t, text, got, s.whole(text)); !strings.Contains(fmt.Sprint(got.err), "found </a>") {
		t.Error(got.err)
	}
}

// A record without an end tag takes in those after it, until a limit stops it.
func TestUnclosedRecordsAmongMany(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSetup(t)
		s.layout, s.Scanner.Recover = layout{2, 0}, true
		s.Scanner.Limits.Depth = rapid.SampledFrom([]int{6, 1000}).Draw(t, "depth")
		s.Scanner.Limits.RecordSize = rapid.SampledFrom([]int{200, 3000, 30_000, 1 << 20}).Draw(t, "record size")
		text, good, bad := "<a>", 0, 0
		for range rapid.IntRange(1, 5).Draw(t, "runs") {
			n := rapid.OneOf(rapid.Just(1), rapid.IntRange(1, 300)).Draw(t, "length")
			record := rapid.SampledFrom([]string{"<r><v>1</v></r>", "<r><r><r/></r></r>", "<r><v>1</v>", "<r>&", "<r>1</x>"}).Draw(t, "record")
			if text += strings.Repeat(record, n); strings.HasSuffix(record, "</r>") {
				good += n
			} else {
				bad += n
			}
		}
		got := s.stream(text+"</a>", nil)
		s.check(t, text+"</a>", got, s.whole(text+"</a>"))
		for _, e := range got.events {
			if e.Kind == scanner.Skip {
				bad--
			} else if e.Kind == scanner.Open && e.node.Record == e.node {
				good--
			}
		}
		if got.err != nil || good != 0 || bad != 0 {
			t.Fatalf("%d good records and %d bad ones are missing: %v", good, bad, got.err)
		}
	})
}

func FuzzChunking(f *testing.F) {
	for i, text := range samples {
		f.Add(text, uint8(i), uint8(i), uint8(2*i+1))
	}
	f.Fuzz(func(t *testing.T, text string, size, roles, mode uint8) {
		// The first bytes could name a format or an encoding, which is the source's business.
		text = "    " + text
		s := newSetup(layout{int(roles % 4), int(roles / 4)}, 1+int(size), int(mode>>1&1)*1000, 1+int(mode>>2&1))
		s.Scanner.Recover, s.Scanner.Limits.Expansion = mode&1 != 0, 1<<16
		got, want := s.stream(text, nil), s.whole(text)
		if strings.Contains(fmt.Sprint(got.err, want.err), "--max-expansion") {
			t.Skip("the limit is for each chunk")
		}
		s.check(t, text, got, want)
	})
}
