package split

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/reference"
	"github.com/bulkshred/bulkshred/internal/source"
	"github.com/bulkshred/bulkshred/internal/testenv"
	"github.com/bulkshred/bulkshred/internal/xmlgen"
	"github.com/bulkshred/bulkshred/scanner"
)

func parseMapping(text string) *mapping.Mapping {
	return must(mapping.Parse("test.yaml", []byte(text)))
}

// recordMapping gives a row for each record, with all that is in it and all that it inherits.
func recordMapping(path string, namespaces map[string]string, flat bool) *mapping.Mapping {
	ancestors := `, root: {path: "/*/@id"}`
	bound := map[string]string{"unused": "urn:unused"}
	if maps.Copy(bound, namespaces); flat {
		ancestors = ""
	}
	return parseMapping(fmt.Sprintf(`{namespaces: %s, record: %q, tables: {t: {rows: %[2]q, columns: {
		xml: {path: ., type: xml}, text: .%s}}}}`, must(json.Marshal(bound)), path, ancestors))
}

// readRecord is a record as the reference reads it.
type readRecord struct {
	text string
	reference.Unit
}

func readRecords(t tester, m *mapping.Mapping, dtd string, texts ...string) (records []readRecord) {
	t.Helper()
	for _, text := range texts {
		start := len(records)
		_, err := reference.Read(strings.NewReader(text), m, reference.Options{DTD: dtd}, func(u reference.Unit) error {
			if u.Record {
				records = append(records, readRecord{text[u.Offset : u.Offset+u.Length], u})
			}
			return nil
		})
		if err != nil && !errors.Is(err, reference.ErrNoRecord) {
			t.Fatalf("%v in:\n%.3000s", err, text)
		}
		slices.SortStableFunc(records[start:], func(a, b readRecord) int { return int(a.Offset - b.Offset) })
	}
	return records
}

var addedAttributes = regexp.MustCompile(` xmlns[^=\s]*="[^"]*"`)

func compareRecords(t tester, m *mapping.Mapping, want, got []readRecord, flat bool) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d records, want %d", len(got), len(want))
	}
	for i, w := range want {
		g := got[i]
		if g.text != w.text && (!flat || addedAttributes.ReplaceAllString(g.text, "") != addedAttributes.ReplaceAllString(w.text, "")) {
			t.Fatalf("record %d is\n%s\nwant\n%s", i, g.text, w.text)
		}
		if (g.Err == nil) != (w.Err == nil) || len(g.Rows) != len(w.Rows) {
			t.Fatalf("record %d gives %d rows and %v, want %d and %v", i, len(g.Rows), g.Err, len(w.Rows), w.Err)
		}
		for j, row := range w.Rows {
			if diff := reference.Diff(m.Tables[row.Table].Columns, row.Values, g.Rows[j].Values); len(diff) > 0 {
				t.Fatalf("record %d: %v", i, diff)
			}
		}
	}
}

// checkRecords compares the records of the pieces with the original's.
func checkRecords(t tester, original, dtd string, got outcome) {
	t.Helper()
	m := recordMapping(got.Record, got.Namespaces, got.Flat)
	want := readRecords(t, m, dtd, original)
	if got.Flat {
		m = recordMapping("/*/*", nil, true)
		for i := range want {
			want[i].Rows = want[i].Rows[:1] // the others are namesakes within it
		}
	}
	if compareRecords(t, m, want, readRecords(t, m, "", got.pieces...), got.Flat); got.Records != int64(len(want)) {
		t.Fatalf("the manifest counts %d records, want %d", got.Records, len(want))
	}
}

// ownValues drops the columns that depend on where a row stands, on other columns, or on more of the
// envelope than its ancestors' attributes.
func ownValues(columns []mapping.Column) []mapping.Column {
	var kept []mapping.Column
	for _, c := range columns {
		leaves := slices.ContainsFunc(c.Path.Branches, func(b mapping.Branch) bool {
			return (b.Absolute || b.Up > 0) && (b.Attr == nil || b.Absolute && len(b.Steps) > 1 || !b.Absolute && len(b.Steps) > 0 || b.Absolute && b.Steps[0].Descendant)
		})
		if c.Meta == mapping.NoMeta && c.Form != mapping.Rest && !leaves && len(ownValues(c.Columns)) == len(c.Columns) {
			kept = append(kept, c)
		}
	}
	return kept
}

// census counts the elements at each path, and the bytes of their text.
func census(texts ...string) map[string]int {
	counts := map[string]int{}
	for _, text := range texts {
		tape := must(scanner.New(scanner.Options{Limits: scanner.DefaultLimits}).Scan(scanner.Input{Text: []byte(text), Follows: scanner.Nothing}))
		for at := (scanner.Cursor{}); at != tape.End(); at = tape.Next(at) {
			switch e := tape.Event(at); e.Kind {
			case scanner.Open:
				counts[e.Node.Path()]++
			case scanner.Enter, scanner.Text:
				for _, c := range bytes.Join(bytes.Fields(tape.Bytes(at)), nil) {
					counts[e.Node.Path()+" "+string(c)]++
				}
			default:
			}
		}
	}
	return counts
}

// chunkSize draws a size that cuts the text in at most a few hundred places.
func chunkSize(t *rapid.T, text string) int {
	return len(text)/300 + rapid.IntRange(1, 600).Draw(t, "chunk")
}

func TestPiecesHoldTheOriginal(t *testing.T) {
	var all []string
	splits := 0
	rapid.Check(t, func(t *rapid.T) {
		c := xmlgen.Cases().Draw(t, "case")
		m := parseMapping(c.Mapping)
		o := Options{Flat: rapid.Bool().Draw(t, "flat"), MaxRecords: rapid.SampledFrom([]int64{0, 0, 1, 3}).Draw(t, "records")}
		if o.Record = m.Record; len(o.Record.Branches) > 0 && rapid.Bool().Draw(t, "anywhere") {
			var names []string
			for _, b := range o.Record.Branches {
				names = append(names, "//"+b.Steps[len(b.Steps)-1].Name.Local)
			}
			o.Record = recordPath(strings.Join(names, "|"))
		}
		// The least cap that works is the hardest.
		var got outcome
		var err error
		for o.MaxSize = rapid.Int64Range(50, 4000).Draw(t, "cap"); ; o.MaxSize += o.MaxSize / 3 {
			if got, err = splitText(t, c.XML, o); err == nil {
				break
			} else if !strings.Contains(err.Error(), "--max-size") {
				t.Fatal(err)
			}
		}
		checkRecords(t, c.XML, "", got)

		again, err := splitText(t, c.XML, chunked(o, rapid.IntRange(1, 4).Draw(t, "workers"), chunkSize(t, c.XML)))
		if err != nil || !slices.Equal(again.pieces, got.pieces) || again.envelope != got.envelope || !slices.Equal(again.Warnings, got.Warnings) {
			t.Fatalf("other chunks give %v\n%q\n%q\n%q\nwant\n%q\n%q\n%q", err, again.pieces, again.envelope, again.Warnings, got.pieces, got.envelope, got.Warnings)
		}
		if all = append(all, got.pieces...); len(got.pieces) > 2 {
			splits++
		}
		if o.Flat {
			census(got.envelope) // it is well formed
			return
		}
		have := census(got.pieces...)
		for what, count := range census(c.XML) {
			if have[what] < count {
				t.Fatalf("the pieces have %d of %q, and the original %d", have[what], what, count)
			}
		}
		m.Record = must(mapping.ParsePath(got.Record, got.Namespaces))
		for i := range m.Tables {
			m.Tables[i].Columns = ownValues(m.Tables[i].Columns)
		}
		if !strings.Contains(strings.Join(regexp.MustCompile(`rows: .*`).FindAllString(c.Mapping, -1), ""), "[") { // positions start again
			compareRecords(t, m, readRecords(t, m, "", c.XML), readRecords(t, m, "", got.pieces...), false)
		}
	})
	if splits == 0 {
		t.Error("no case had several pieces")
	}
	checkWithXmllint(t, all)
}

func TestHeadersReachEveryRecord(t *testing.T) {
	m := parseMapping(`{record: /a/g/r, tables: {t: {rows: /a/g/r, columns: {
		id: "@id", batch: /a/@k, sender: /a/h/s, group: ../@n, tags: {path: ../tag, type: list<string>}}}}}`)
	rapid.Check(t, func(t *rapid.T) {
		text := `<a k="7"><h><s>acme</s></h>`
		for g, size := range rapid.SliceOfN(rapid.IntRange(0, 20), 1, 8).Draw(t, "groups") {
			text += fmt.Sprintf("\n<g n='%d'>", g) + strings.Repeat(fmt.Sprintf("<tag>%d</tag>", g), rapid.IntRange(0, 3).Draw(t, "tags"))
			for r := range size {
				text += fmt.Sprintf("\n <r id='%d'/>", r)
			}
			text += "<sum/>\n</g>"
		}
		text += "<g><r/></g></a>"
		o := Options{Record: recordPath(rapid.SampledFrom([]string{"/a/g/r", "//r", "/*/*/r"}).Draw(t, "path")), MaxSize: rapid.Int64Range(200, 500).Draw(t, "cap")}
		got, err := splitText(t, text, chunked(o, 3, rapid.IntRange(1, 300).Draw(t, "chunk")))
		if err != nil || slices.ContainsFunc(got.Warnings, func(w string) bool { return !strings.HasPrefix(w, "/a/g/sum follows") }) {
			t.Fatal(err, got.Manifest)
		}
		compareRecords(t, m, readRecords(t, m, "", text), readRecords(t, m, "", got.pieces...), false)
	})
}

func TestPiecesGetTheEntitiesThatTheyNeed(t *testing.T) {
	m := parseMapping(`{record: /a/g/r, tables: {t: {rows: /a/g/r, columns: {v: ., d: "@d", k: /a/@k, h: /a/h, g: ../@n}}}}`)
	subset := `<!ENTITY e0 ""><!ATTLIST r d CDATA "&e1;">`
	for i := 1; i < 60; i++ {
		subset = fmt.Sprintf("<!ENTITY e%d '%[1]d\n&e%d;'>", i, i/8) + subset
	}
	rapid.Check(t, func(t *rapid.T) {
		entity := func() string { return fmt.Sprintf("&e%d;", rapid.IntRange(0, 59).Draw(t, "entity")) }
		text := "<!DOCTYPE a [" + subset + "]><a k='" + entity() + "'><h>" + entity() + "</h>"
		for _, size := range rapid.SliceOfN(rapid.IntRange(1, 20), 1, 4).Draw(t, "groups") {
			text += "<g n='" + entity() + "'>"
			for range size {
				text += entity() + "<r>" + entity() + "</r>"
			}
			text += entity() + "</g>"
		}
		text += "</a>"
		o := Options{Record: recordPath("//r"), MaxSize: rapid.Int64Range(500, 900).Draw(t, "cap")}
		got, err := splitText(t, text, chunked(o, 3, rapid.IntRange(1, 300).Draw(t, "chunk")))
		if err != nil {
			t.Fatal(err)
		}
		compareRecords(t, m, readRecords(t, m, "", text), readRecords(t, m, "", got.pieces...), false)
	})
}

func TestDamagedInputFailsAsTheScannerDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := xmlgen.Break(t, xmlgen.Cases().Draw(t, "case").XML)
		o := chunked(Options{Record: recordPath("/*"), Flat: rapid.Bool().Draw(t, "flat")}, 2, chunkSize(t, text))
		_, fault := scanner.New(scanner.Options{Limits: scanner.DefaultLimits}).Scan(scanner.Input{Text: []byte(text), Follows: scanner.Nothing})
		if _, err := splitText(t, text, o); err == nil && fault != nil {
			t.Fatalf("the split passed over: %v", fault)
		}
	})
}

func decoded(t *testing.T, path string) string {
	sources, _, err := source.List(t.Context(), []string{path}, source.Options{})
	reader := must(source.NewReader(t.Context(), must(sources, err), source.Options{}))
	defer reader.Close()
	document := must(must(reader.Next()).Next())
	defer document.Close()
	switch {
	case document.File != nil:
		return string(must(io.ReadAll(io.NewSectionReader(document.File, 0, document.Size))))
	case document.Stream != nil:
		return string(must(io.ReadAll(document.Stream)))
	}
	return string(document.Bytes)
}

func TestRealFeeds(t *testing.T) {
	corpus := testenv.Shared(t, "corpus")
	for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(corpus, "SOURCES.tsv"))))) {
		cells := strings.Split(line, "\t")
		folder, file, paths, counts := cells[0], cells[1], cells[6], cells[7]
		if !strings.HasPrefix(folder, "feeds/") || paths == "" || strings.Contains(line, "ends with <dblp>") {
			continue
		}
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			path, dtd := filepath.Join(corpus, folder, file), ""
			o := Options{Record: recordPath(regexp.MustCompile(`\w+:`).ReplaceAllString(paths, ""))}
			if folder == "feeds/dblp" {
				dtd = string(must(source.ReadText(filepath.Join(corpus, folder, "dblp.dtd"))))
				o.Pipeline.Scanner.DTD = must(scanner.ParseDTD([]byte(dtd), scanner.DefaultLimits))
			}
			want := int64(0)
			for count := range strings.SplitSeq(counts, " | ") {
				want += must(strconv.ParseInt(count, 10, 64))
			}
			original := decoded(t, path)
			if testing.Short() && len(original) > 150_000 {
				t.Skip("the reference is slow")
			}
			o.MaxRecords, o.MaxSize = max(want/5, 1), max(int64(len(original))/3, 1<<20)
			guessed := o
			guessed.Record, guessed.Flat, guessed.MaxSize = mapping.Path{}, true, 0
			runs := []Options{o, guessed}
			if len(original) > 2<<20 { // the reference is slow
				runs = runs[:1]
			}
			for _, o := range runs {
				got, err := splitFiles(t, o, path)
				if err != nil || !o.Flat && got.Records != want {
					t.Fatalf("error %v, manifest %+v, want %d records", err, got.Manifest, want)
				}
				checkWithXmllint(t, got.pieces)
				checkRecords(t, original, dtd, got)
			}
		})
	}
}

func TestARunIsWarnedOfOnlyIfAPieceLacksIt(t *testing.T) {
	for records, want := range map[int]int{1: 0, 1000: 1} {
		text := "<d>" + strings.Repeat("<h/>", 2*maxListItems) + strings.Repeat("<r/>", records) + "</d>"
		for _, size := range []int{7, len(text)} {
			got, err := splitText(t, text, chunked(Options{Record: recordPath("/d/r"), MaxSize: 800}, 1, size))
			if err != nil || len(got.Warnings) != want {
				t.Errorf("%d records in chunks of %d bytes: %q, %v", records, size, got.Warnings, err)
			}
		}
	}
}
