package reference

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/testenv"
)

func parse(t testing.TB, text string) *mapping.Mapping {
	t.Helper()
	m, err := mapping.Parse("m.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return m
}

func oneTable(columns string) string {
	return `{tables: {t: {rows: /d/r, columns: {` + columns + `}}}}`
}

func plainJSON(v any) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v)
	return strings.TrimSpace(out.String())
}

func TestRows(t *testing.T) {
	for _, c := range []struct {
		name, xml, mapping string
		opts               Options
		want               string // the tables as JSON, or words of the error
		records            int64
	}{
		{name: "absolute path follows the row", records: 2,
			xml:     `<d><g><k>A</k><r/></g><g><r/><k>B</k></g><t>9</t></d>`,
			mapping: `{tables: {t: {rows: /d/g/r, columns: {k: /d/g/k, t: /d/t}}}}`, want: `[[["A","9"],["B","9"]]]`},
		{name: "a climbing column makes the group the record", records: 1,
			xml:     `<d a="x"><g><r/><r/></g></d>`,
			mapping: `{tables: {t: {rows: /d/g/r, columns: {a: ../../@a}}}}`, want: `[[["x"],["x"]]]`},
		{name: "a record is another table's header", records: 2,
			xml:     `<d><h><k>A</k></h><r/></d>`,
			mapping: `{tables: {h: {rows: /d/h, columns: {k: k}}, r: {rows: /d/r, columns: {k: /d/h/k}}}}`, want: `[[["A"]],[["A"]]]`},
		{name: "root row in the envelope", records: 2, opts: Options{IDBase: 100},
			xml:     "\uFEFF<d><r i='1'/><r i='2'/></d>",
			mapping: `{tables: {d: {rows: /d, columns: {i: {path: r/@i, type: list<int8>}}}, r: {rows: /d/r, columns: {id: {meta: id}, p: {meta: parent_id}}}}}`,
			want:    `[[[["1","2"]]],[["106","103"],["116","103"]]]`},
		{name: "nested rows", records: 1,
			xml:     `<d><r i="1"><r i="2"/><r i="3"/></r></d>`,
			mapping: `{tables: {t: {rows: //r, columns: {i: "@i", n: {meta: position}}}}}`, want: `[[["1","1"],["2","1"],["3","2"]]]`},
		{name: "rejected rows keep their position", records: 2,
			xml: `<d><r>x</r><r>2</r></d>`, mapping: oneTable(`v: {path: ., type: int8}, n: {meta: position}`), want: `[[["2","2"]]]`},
		{name: "malformed record left out", records: 1, opts: Options{Skip: []Range{{3, 12}}},
			xml: `<d><r a=1>&</r><r>2</r></d>`, mapping: oneTable(`v: ., n: {meta: position}`), want: `[[["2","2"]]]`},
		{name: "documents cut short", records: 2, opts: Options{Skip: []Range{{11, 3}, {47, 0}}},
			xml: "<d><r>1</r><r>\n<?xml version='1.0'?><d><r>2</r>\n", mapping: oneTable(`v: .`), want: `[[["1"],["2"]]]`},
		{name: "document cut short after a sound record", opts: Options{Skip: []Range{{3, 1}}},
			xml: "<d>&<r/>", mapping: oneTable(`v: .`), want: "ends inside <d>"},
		{name: "union in document order", records: 1,
			xml: `<d><r><b>1</b><a>2</a></r></d>`, mapping: oneTable(`v: {path: "a|b|*", type: list<string>}, a: "a|*[2]"`), want: `[[[["1","2"],"2"]]]`},
		{name: "many children", records: 1,
			xml:     `<d><r><a>1</a>` + strings.Repeat("<b/>", 2*longList) + `<c>2</c><a>3</a></r></d>`,
			mapping: oneTable(`a: {path: a, type: list<string>}, c: c, none: e, first: "*[1]"`), want: `[[[["1","3"],"2",null,"1"]]]`},
		{name: "names of the fifth edition", records: 1, xml: `<d><r><😀·>1</😀·></r></d>`, mapping: oneTable(`v: "*"`), want: `[[["1"]]]`},
		{name: "second header", xml: `<d><h>1</h><r/><h>2</h></d>`, mapping: oneTable(`h: /d/h`), want: "a second value"},
		{name: "second header that the first row did not look for", want: "a second value",
			xml: `<d><h/><r k="1"/><r/><r k="1"/></d>`, mapping: oneTable(`h: /d/h, k: "/d/r[@k='1']/@k"`)},
		{name: "outside DTD", records: 1,
			opts:    Options{DTD: `<!ENTITY % more "b CDATA 'y'"><![IGNORE[<!ENTITY e "no">]]><!ENTITY e "<i>é</i>"><!ATTLIST r a ID #FIXED "outer" %more;>`},
			xml:     `<!DOCTYPE d SYSTEM "x" [<?p it's?><!ATTLIST r a NMTOKENS " p  q ">]><d><r>&e;</r></d>`,
			mapping: oneTable(`a: "@a", b: "@b", i: i`), want: `[[["p q","y","é"]]]`},
		{name: "recursive entity", xml: `<!DOCTYPE d [<!ENTITY e "&e;">]><d>&e;</d>`, mapping: oneTable(`v: .`), want: "refers to itself"},
		{name: "undeclared prefix", xml: `<d><r p:a="1"/></d>`, mapping: oneTable(`v: .`), want: "not declared"},
		{name: "xml form inherits declarations", records: 1,
			xml: `<d xmlns:p="u"><r><p:v/></r></d>`, mapping: oneTable(`v: {path: v, type: xml}`), want: `[[["<p:v xmlns:p=\"u\"></p:v>"]]]`},
		{name: "document by file name", records: 1, opts: Options{File: "ab/x_ABC.xml"},
			xml:     `<d><r>1</r></d>`,
			mapping: `{tables: {a: {rows: /*/r, document: ab, columns: {v: .}}, b: {rows: /*/r, document: abc, columns: {v: .}}}}`, want: `[null,[["1"]]]`},
		{name: "document by root", records: 1, opts: Options{File: "abc.xml"},
			xml:     `<AB><r>1</r></AB>`,
			mapping: `{tables: {a: {rows: /*/r, document: ab, columns: {v: .}}, b: {rows: /*/r, document: abc, columns: {v: .}}}}`, want: `[[["1"]],null]`},
	} {
		t.Run(c.name, func(t *testing.T) {
			result, err := Shred(strings.NewReader(c.xml), parse(t, c.mapping), c.opts)
			if err != nil {
				if !strings.Contains(err.Error(), c.want) {
					t.Fatal(err)
				}
				return
			}
			if got := plainJSON(result.Tables); got != c.want || result.Records != c.records {
				t.Errorf("got %s from %d records, want %s from %d", got, result.Records, c.want, c.records)
			}
		})
	}
}

func TestDiff(t *testing.T) {
	columns := parse(t, oneTable(`x: {path: x, type: xml}, j: {path: j, type: json}, rest: {rest: true}`)).Tables[0].Columns
	want := Row{`<x a="1" b="2">&#60;</x>`, `{"@a":"1","b":["2","3"]}`, Rest(`{"@a":"1","b":["2",{"#text":"3","@c":"4"}]}`)}
	alike := Row{`<x b='2' a='1'><![CDATA[<]]></x>`, `{"b": ["2","3"], "@a": "1"}`, `{"b":{"@c":"4"}}`}
	if d := Diff(columns, want, alike); d != nil {
		t.Errorf("equal rows differ: %v", d)
	}
	for i := range columns {
		key := func(row Row) []byte { return new(Keys).Of(&columns[i], Packed{}.Append(Text, fmt.Append(nil, row[i]))) }
		if !bytes.Equal(key(want), key(alike)) {
			t.Errorf("equal values have the keys %q and %q", key(want), key(alike))
		}
	}
	if d := Diff(columns, want, Row{`<x a="1" b="2"/>`, `{"@a":"1","b":["3","2"]}`, `{"b":"5"}`}); len(d) != 3 {
		t.Errorf("want three differences, got %v", d)
	}
}

// Groups, unmapped elements and records that wait for a trailer must all be forgotten in time.
func TestMemoryStaysFlat(t *testing.T) {
	const groups = 400
	filler := strings.Repeat("x", 50_000)
	parts := []io.Reader{strings.NewReader(`<d><h>H</h>`)}
	for range groups {
		parts = append(parts, strings.NewReader(`<g><k>`), strings.NewReader(filler), strings.NewReader(`</k><r/></g><other><k>`),
			strings.NewReader(filler), strings.NewReader(`</k></other>`))
	}
	m := parse(t, `{tables: {t: {rows: /d/g/r, columns: {k: /d/g/k, h: /d/h, never: /d/t}}}}`)
	var rows, peak uint64
	_, err := Read(io.MultiReader(append(parts, strings.NewReader(`</d>`))...), m, Options{}, func(Unit) error {
		if rows++; rows%50 == 0 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			peak = max(peak, stats.HeapAlloc)
		}
		return nil
	})
	if err != nil || rows != groups || peak > lookahead {
		t.Errorf("%d rows with a heap of %d bytes: %v", rows, peak, err)
	}
}

func TestLateValueIsNeverASilentNull(t *testing.T) {
	text := `<d><r/><x>` + strings.Repeat(" ", lookahead) + `</x><r/><t>1</t></d>`
	if _, err := Shred(strings.NewReader(text), parse(t, oneTable(`t: /d/t`)), Options{}); err == nil || !strings.Contains(err.Error(), "too late") {
		t.Errorf("got %v", err)
	}
}

// printed spells a value as the acceptance cases do, which is Python's way.
func printed(node *yaml.Node) any {
	var items []any
	switch {
	case node.Tag == "!!null":
		return nil
	case node.Kind == yaml.ScalarNode:
		return strings.NewReplacer("True", "true", "+00:00", "Z", ".250000", ".25", "-13 ", "-13T", "-14 ", "-14T").Replace(node.Value)
	}
	for i, child := range node.Content {
		if node.Kind == yaml.SequenceNode || i%2 == 1 {
			items = append(items, printed(child))
		}
	}
	return append([]any{}, items...)
}

func TestAcceptanceCases(t *testing.T) {
	for _, file := range []string{"core.yaml", "feeds.yaml"} {
		data, err := os.ReadFile(testenv.Shared(t, "acceptance/"+file))
		if err != nil {
			t.Fatal(err)
		}
		var cases map[string]struct {
			XML, Pack, Encoding            string
			Columns, Mapping, Rows, Tables yaml.Node
			Error                          []string
			Rejects                        int
		}
		if err := yaml.Unmarshal(data, &cases); err != nil {
			t.Fatal(err)
		}
		for name, c := range cases {
			// Bytes are decoded before the reference sees them, and it does not recover from bad markup.
			if c.XML == "" || c.Error != nil && c.Pack+c.Encoding != "" || strings.Contains(name, "malformed") {
				continue
			}
			t.Run(name, func(t *testing.T) {
				var spec any = &c.Mapping
				if c.Mapping.IsZero() {
					spec = map[string]any{"tables": map[string]any{"t": map[string]any{"rows": "/d/r", "columns": &c.Columns}}}
				}
				text, _ := yaml.Marshal(spec)
				result, err := Shred(strings.NewReader(c.XML), parse(t, string(text)), Options{})
				if failed := err != nil || len(result.Rejected) != c.Rejects; failed != (c.Error != nil) {
					t.Fatalf("got %+v, %v", result, err)
				} else if failed {
					return
				}
				want := printed(&c.Tables)
				if c.Tables.IsZero() {
					want = []any{printed(&c.Rows)}
				}
				if got := fmt.Sprintf("%q", result.Tables); got != fmt.Sprintf("%q", want) {
					t.Errorf("got %s, want %q", got, want)
				}
			})
		}
	}
}

// The W3C's valid documents come with a canonical form, which has no DTD.
func TestConformanceDocuments(t *testing.T) {
	outputs, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus/xmlconf"), "xmltest/valid/sa/out/*.xml"))
	m := parse(t, `{tables: {t: {rows: "//*", columns: {text: {path: ., trim: false}, all: {path: ., type: json}}}}}`)
	rows := func(path string) string {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if bytes.Contains(data, []byte{0}) {
			return "" // UTF-16
		}
		result, err := Shred(bytes.NewReader(data), m, Options{})
		if err != nil {
			t.Errorf("%s: %v", path, err)
			return ""
		}
		return plainJSON(result.Tables)
	}
	for _, output := range outputs {
		if got := rows(filepath.Join(output, "..", "..", filepath.Base(output))); got != "" && got != rows(output) {
			t.Errorf("%s: got %s, want %s", output, got, rows(output))
		}
	}
	if len(outputs) == 0 {
		t.Error("found no documents")
	}
}

func TestMalformedDocumentsAreRefused(t *testing.T) {
	var many strings.Builder
	for i := range 2 * longList {
		fmt.Fprintf(&many, " a%d=''", i)
	}
	for _, content := range []string{
		`<1/>`, `<a×/>`, "<a\xc3/>", `< a/>`, `<a/ >`, `<a b/>`, `<a b=1/>`, `<a b='1"/>`, `<a b='<'/>`, `<a b='&'/>`, "<a b='\x01'/>",
		`<a b='1'c='2'/>`, `<a b='1' b='2'/>`, `<a` + many.String() + ` a7=''/>`, `<a xmlns='u' xmlns='u'/>`, `<a xmlns:p=''/>`,
		`<a xmlns:p='u' xmlns:q='u' p:b='' q:b=''/>`, `<a></ab>`, `<ab></a>`, `<a></ a>`, `<a></a b>`, `]]>`, "\uFFFF", "\xed\xa0\x80",
		`&#0;`, `&#X41;`, `&e;`, `<!-- a -- b -->`, `<!-- a --->`, "<!--\x00-->", `<![cdata[]]>`, "<![CDATA[\xff]]>", `<!ELEMENT a ANY>`,
		`<??>`, `<?XML?>`, `<?a"?>`, `<?xml version="1.0"?>`, `<!DOCTYPE d>`,
	} {
		if _, err := inShares("<d><r>"+content+"</r></d>", parse(t, oneTable(`v: .`)), 2); err == nil {
			t.Errorf("%q was accepted", content)
		}
	}
}
