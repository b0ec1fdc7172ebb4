package shred

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/pipeline"
	"github.com/bulkshred/bulkshred/scanner"
)

// oneTable is a mapping with the rows /d/r.
func oneTable(columns string) string { return "tables: {t: {rows: /d/r, columns: {" + columns + "}}}" }

// eachStrategy checks the outcome of every way to read a document.
func eachStrategy(t *testing.T, xml, yaml string, s setup, check func(*outcome, error) string) {
	t.Helper()
	f := newFeed(t, t, t.TempDir(), xml, yaml)
	for _, s.strategy = range strategies {
		if problem := check(f.shred(t, s)); problem != "" {
			t.Errorf("%+v: %s", s.strategy, problem)
		}
	}
}

func wantRows(want string) func(*outcome, error) string {
	return func(o *outcome, err error) string {
		if err != nil {
			return err.Error()
		} else if got := fmt.Sprint(o.tables); got != want {
			return fmt.Sprintf("got %s, want %s", got, want)
		}
		return ""
	}
}

func wantError(want string) func(*outcome, error) string {
	return func(_ *outcome, err error) string {
		if err == nil || !strings.Contains(err.Error(), want) {
			return fmt.Sprintf("got the error %v, want %q", err, want)
		}
		return ""
	}
}

func TestRows(t *testing.T) {
	for name, c := range map[string]struct{ xml, mapping, want string }{
		"a trailer is filled in": {
			`<d><r>1</r><r>2</r><total>2</total></d>`, oneTable(`v: ., total: /d/total`), `[[[1 2] [2 2]]]`},
		"an absolute path follows the row's own group": {
			`<d><g><k>A</k><r>1</r></g><g><r>2</r><k>B</k></g></d>`,
			`tables: {t: {rows: /d/g/r, columns: {k: /d/g/k, n: {meta: position}, v: .}}}`, `[[[A 1 1] [B 1 2]]]`},
		"each document has its own envelope": {
			`<d><h>A</h><r/></d><d><r/></d>`, oneTable(`h: ../h`), `[[[A] [<nil>]]]`},
		"positions among records and groups": {
			`<d><g><r>1</r></g><g><r>2</r><r>3</r><r>4</r></g></d>`, `tables: {t: {rows: "/d/g[2]/r[2]", columns: {v: .}}}`, `[[[3]]]`},
		"an envelope row is the parent of its records": {
			`<d><g k="a"><r/></g></d>`,
			`{record: /d/g/r, tables: {g: {rows: /d/g, columns: {id: {meta: id}, k: "@k"}}, r: {rows: /d/g/r, columns: {p: {meta: parent_id}}}}}`,
			`[[[1003 a]] [[1003]]]`},
		"blanks between children have their line ends normalised": {
			"<d><r><a>x</a>\r\n<a>y</a></r><r><a>x</a>\r\n<a>y</a></r></d>", oneTable(`v: .`), "[[[x\ny] [x\ny]]]"},
		"the rest has what predicates left": {
			`<d><r><f k="a">1</f><f k="b">2</f><flag/></r><r><f k="a">3</f></r></d>`, oneTable(`a: "f[@k='a']", rest: {rest: true}`),
			`[[[1 {"f":{"@k":"b","#text":"2"},"flag":""}] [3 <nil>]]]`},
		"json groups repeated children": {
			`<d><r n="1"><a>x</a><b/><a>"y"</a>z</r></d>`, oneTable(`v: {path: ., type: json}`), `[[[{"@n":"1","a":["x","\"y\""],"b":"","#text":"z"}]]]`},
		"xml stands alone": {
			`<d xmlns="urn:a" xmlns:p="urn:p"><r><p:v>a&amp;b<!-- c --></p:v></r></d>`, oneTable(`v: {path: v, type: xml}`),
			`[[[<p:v xmlns="urn:a" xmlns:p="urn:p">a&amp;b<!-- c --></p:v>]]]`},
		"the rest has what a nil element holds": {
			`<d xmlns:i="` + scanner.XSINamespace + `"><r><s i:nil="true" why="x"/><v i:nil="true">5</v></r></d>`,
			oneTable(`s: {path: s, columns: {why: "@why"}}, v: v, rest: {rest: true}`), `[[[<nil> <nil> {"s":{"@why":"x"},"v":{"#text":"5"}}]]]`},
		"a skipped record keeps its place": {
			`<d><r>1</r><r>&</r><r>3</r><r>4</r></d>`, `tables: {t: {rows: "/d/r[3]", columns: {v: .}}}`, `[[[3]]]`},
		"a skipped record that no other row needs": {
			`<d><r k="a">1</r><r>&</r><r>3</r></d>`, `tables: {t: {rows: /d/r, columns: {a: "/d/r[1]/@k", b: "../r[1]"}}}`, `[[[a 1] [a 1]]]`},
		"a skipped record is not in the rest around it": {
			"<d>x<r>\x01</r>y<r>1</r></d>", `tables: {d: {rows: /d, columns: {v: {rest: true}}}, r: {rows: /d/r, columns: {v: .}}}`,
			`[[[{"#text":"xy"}]] [[1]]]`},
		"a misspelt start tag costs its record": {
			`<d><r>1</r><rr><v>2</v><v>2</v></r><r>3</r></d>`, oneTable(`v: ., n: {meta: position}`), `[[[1 1] [3 3]]]`},
		"a missing end tag spares records of other kinds": {
			`<d><r>1<q>2</q><q>3</q><r>4</r><r>5<q>6</q></d>`, `tables: {t: {rows: /d/r|/d/q, columns: {v: .}}}`, `[[[2] [3] [4] [6]]]`},
		"a child is not taken for a record of its name": {
			`<d><r><q>2</q><r><q>4</q></r></d>`, `tables: {r: {rows: /d/r, columns: {v: q}}, q: {rows: /d/q, columns: {v: .}}}`, `[[[4]] []]`},
		"wrong tags where no value comes from": {
			`<d><h><a>1</b></h><r>1</r></d>`, oneTable(`v: .`), `[[[1]]]`},
		"the record is the ancestor that a column reaches": {
			`<d><o id="1"><ls><l>1</l><l>x</l></ls></o><o id="2"><ls><l>3</l></ls></o></d>`,
			`tables: {t: {rows: /d/o/ls/l, columns: {id: ../../@id, n: {path: ., type: int32}}}}`, `[[[2 3]]]`},
	} {
		t.Run(name, func(t *testing.T) { eachStrategy(t, c.xml, c.mapping, setup{}, wantRows(c.want)) })
	}
}

func TestErrors(t *testing.T) {
	for name, c := range map[string]struct{ xml, mapping, want string }{
		"the first bad value, not the first column's": {
			"<d>\n<r a='1' b='x'/>\n<r a='y' b='2'/></d>", oneTable(`a: {path: "@a", type: int8}, b: {path: "@b", type: int8}`),
			`feed.xml: line 2, byte 16, at /d/r/@b: "x" does not fit column b (int8) of table t`},
		"a bad value before malformed markup": {
			"<d><r>x</r><r>&</r></d>", oneTable(`v: {path: ., type: int8}`), `"x" does not fit`},
		"a decoded value": {
			"<d><r>1</r>\n<r>a&amp;b</r></d>", oneTable(`v: {path: ., type: int8}`), `line 2, byte 15, at /d/r: "a&b"`},
		"a bad value in the envelope": {
			"<d>\n<h>x</h><r/></d>", oneTable(`h: {path: ../h, type: date}`), `line 2, byte 7, at /d/h: "x"`},
		"a second value in the envelope": {
			`<d><h>1</h><r/><r/><h>2</h></d>`, oneTable(`h: ../h`), `at /d/h: column h of table t holds one value`},
		"a required value": {
			`<d><r><v>1</v></r><r/></d>`, oneTable(`v: {path: v, required: true}`), `byte 18, at /d/r: column v of table t is required`},
		"a missing end tag": {
			"<d>\n<r>1\n<r>2</r>\n</d>", oneTable(`v: .`), `line 4, byte 18, at /d/r: found </d> while <r> is open; add the missing tag, or mend the name (<r> begins in line 2)`},
		"a misspelt record": {
			`<d><rr/></d>`, oneTable(`v: .`), `no record matches /d/r; the nearest real path is /d/rr`},
		"another root": {
			`<e><h>1</h></e>`, oneTable(`v: .`), `the nearest real path is /e/h`},
		"an id from an entity": {
			`<!DOCTYPE d [<!ENTITY e "<r/><r/>">]><d>&e;</d>`, oneTable(`id: {meta: id}`), `comes from an entity`},
	} {
		t.Run(name, func(t *testing.T) { eachStrategy(t, c.xml, c.mapping, setup{abort: true}, wantError(c.want)) })
	}
}

func TestErrorsThatSkippingCannotPass(t *testing.T) {
	for name, c := range map[string]struct{ xml, mapping, want string }{
		"a record that other rows need": {
			`<d><h>A&</h><r/></d>`, `tables: {h: {rows: /d/h, columns: {v: .}}, t: {rows: /d/r, columns: {k: ../h}}}`,
			`at /d/h: this record cannot be skipped, as column k of table t takes a value from it`},
		"the first record, which other rows need": {
			`<d><r>&</r><r x="2"/></d>`, oneTable(`x: "/d/r[1]/@x"`), `byte 3, at /d/r: this record cannot be skipped`},
		"a record in the text of a row": {
			"<d><r>\x01</r></d>", `{record: /d/r, tables: {t: {rows: /d, columns: {v: {path: ., type: json}}}}}`, `this record cannot be skipped`},
		"the first of two": {
			`<d><r><v>1</v></r><r><v>2</v></r></d><d><l/><l/></d>`, `{record: /d/r, tables: {t: {rows: /d, columns: {l: l, all: ., v: r/v}}}}`,
			`at /d/r/v: column v of table t holds one value`},
	} {
		t.Run(name, func(t *testing.T) { eachStrategy(t, c.xml, c.mapping, setup{}, wantError(c.want)) })
	}
}

func TestRecordPastTheLimit(t *testing.T) {
	many, limited := strings.Repeat("<r>2</r>", 40), setup{recordSize: 100}
	eachStrategy(t, "<d><r>"+many+"</r></d>", oneTable(`v: .`), limited, wantError("byte 3, at /d/r: this element is larger than the limit"))
	eachStrategy(t, "<d><r>"+many+"</d>", oneTable(`v: .`), limited, wantRows("[["+strings.Repeat("[2] ", 39)+"[2]]]"))
}

func TestOnlyRecordsThatMatterAreKept(t *testing.T) {
	record := "<r>" + strings.Repeat("x", 1<<12) + "</r>"
	xml := `<d><r>1</r><r k="a" x="2">3</r>` + strings.Repeat(record, 2*pipeline.MaxEnvelope/len(record)) + "</d>"
	f := newFeed(t, t, t.TempDir(), xml, oneTable(`a: "../r[1]", b: "/d/r[2]/@x", c: "../r[@k='a']", d: "..//*/@x"`))
	o := must[*outcome](t)(f.shred(t, setup{strategy: strategy{Workers: 2, ChunkSize: 1 << 18}}))
	if last := fmt.Sprint(o.tables[0][len(o.tables[0])-1]); last != "[1 2 3 2]" {
		t.Errorf("the last row is %s", last)
	}
}

func TestPositionsInTheEnvelopeCountForEachParent(t *testing.T) {
	xml := "<d><g><b>1</b><b>x</b></g><g><b>2</b></g><g><b>3</b></g>" + strings.Repeat("<r/>", 100) + "</d>"
	f := newFeed(t, t, t.TempDir(), xml, oneTable(`b: {path: "/d/g/b[1]", type: list<string>}`))
	for size := 1; size < 100; size++ {
		o := must[*outcome](t)(f.shred(t, setup{strategy: strategy{Workers: 2, ChunkSize: size}, wait: 1}))
		if last := fmt.Sprint(o.tables[0][99]); last != "[[1 2 3]]" {
			t.Fatalf("in chunks of %d bytes, the last row is %s", size, last)
		}
	}
}

// Each record has a node of its own, so the scanners forget what they know many times.
func TestManyNamespaceVariants(t *testing.T) {
	var records strings.Builder
	for i := range 40_000 {
		fmt.Fprintf(&records, "<r xmlns:p='urn:%d'><v>%[1]d</v></r>\n", i)
	}
	f := newFeed(t, t, t.TempDir(), "<d><h>H</h>"+records.String()+"</d>", oneTable(`h: ../h, v: v, n: {meta: position}`))
	o := must[*outcome](t)(f.shred(t, setup{strategy: strategy{Workers: 2, ChunkSize: 1 << 16}}))
	for i, row := range o.tables[0] {
		if got := fmt.Sprint(row); got != fmt.Sprintf("[H %d %d]", i, i+1) || len(o.tables[0]) != 40_000 {
			t.Fatalf("row %d of %d is %s", i, len(o.tables[0]), got)
		}
	}
}

func TestParentsWithoutRowsAreCounted(t *testing.T) {
	const xml = `<d><o id="1"><l/><l/></o><o id="2"/><o id="3"><l>x</l></o><o id="4"/></d>`
	eachStrategy(t, xml, `tables: {t: {rows: /d/o/l, columns: {id: ../@id, v: {path: ., type: int8}}}}`, setup{}, func(o *outcome, err error) string {
		if err != nil || len(o.warnings) != 1 || !strings.HasPrefix(o.warnings[0], "2 of /d/o had no row in table t") {
			return fmt.Sprint(o, err)
		}
		return ""
	})
}

func TestLateValueIsFilledInOrRefused(t *testing.T) {
	record := "<r>" + strings.Repeat("x", 1<<16) + "</r>"
	for size, check := range map[int]func(*outcome, error) string{
		defaultWait / 2: func(o *outcome, err error) string {
			if err != nil || o.tables[0][0][0] != "end" {
				return fmt.Sprint("the first row lacks the trailer: ", err)
			}
			return ""
		},
		defaultWait * 3: wantError("give it a table of its own"),
	} {
		f := newFeed(t, t, t.TempDir(), "<d>"+strings.Repeat(record, size/len(record))+"<t>end</t></d>", oneTable(`t: /d/t`))
		if problem := check(f.shred(t, setup{strategy: strategy{Workers: 2, ChunkSize: 1 << 18}})); problem != "" {
			t.Errorf("after %d bytes: %s", size, problem)
		}
	}
}

func TestLateValueInAStructIsRefused(t *testing.T) {
	xml := "<d><r/><t><a>1</a>" + strings.Repeat("<x/>", 50) + "<b>2</b></t></d>"
	f := newFeed(t, t, t.TempDir(), xml, oneTable(`t: {path: /d/t, columns: {a: a, b: b}}`))
	for size := 1; size < len(xml); size++ {
		o, err := f.shred(t, setup{strategy: strategy{Workers: 2, ChunkSize: size, NoGuessing: true}, wait: 1})
		if err == nil && fmt.Sprint(o.tables[0]) != "[[[1 2]]]" || err != nil && !tooLate.MatchString(err.Error()) {
			t.Fatalf("in chunks of %d bytes: %v, %v", size, o, err)
		}
	}
}

func TestUnmappedPaths(t *testing.T) {
	const xml = `<d b="1"><r a="1" new="x"><v>1</v><w>2</w><flag/></r><r a="2"><w>3</w><w> </w></r></d>`
	mapping := oneTable(`a: "@a", v: v, typo: ww`)
	eachStrategy(t, xml, mapping, setup{}, func(o *outcome, err error) string {
		want := map[string]int64{"/d/@b": 1, "/d/r/@new": 1, "/d/r/w": 3, "/d/r/flag": 1}
		if err != nil || !maps.Equal(o.unmapped, want) || fmt.Sprint(o.warnings) != "[column typo of table t never matched ww; the nearest real path is /d/r/w]" {
			return fmt.Sprint(o, err)
		}
		return ""
	})
	eachStrategy(t, xml, mapping, setup{strict: true, abort: true}, wantError("at /d/@b: no column takes this value"))
}

// Whatever a run allocates, it is not for each record.
func TestNoAllocationPerRecord(t *testing.T) {
	const mapping = `tables: {t: {rows: /d/o/l, columns: {id: {path: ../@id, type: int32}, b: /d/@b, v: ., n: {meta: position}, l: {path: "@k", type: "list<string>"}}}}`
	allocations := func(records int) float64 {
		f := newFeed(t, t, t.TempDir(), `<d b="x">`+strings.Repeat("<o id='7'><l k='a'>a &amp; b</l><l/><other>1</other></o>\n", records)+"</d>", mapping)
		return testing.AllocsPerRun(1, func() {
			run := must[*Run](t)(NewRun(Options{Mapping: f.mapping, Workers: 1, Sources: []*dataset.Source{{}},
				Deliver: func(*pipeline.Chunk, *dataset.Piece) (func() error, error) { return nil, nil }}))
			options := pipeline.Options{ChunkSize: 1 << 18, MaxReach: 1 << 20, Scanner: scanner.Options{Limits: scanner.DefaultLimits}}
			if err := pipeline.Run(t.Context(), []*pipeline.Source{{Source: f.source}}, run.Consumers(), options); err != nil {
				t.Fatal(err)
			}
		})
	}
	if few, many := allocations(20_000), allocations(120_000); many-few > 1000 {
		t.Errorf("100,000 more records take %.0f more allocations", many-few)
	}
}

func TestHugeRecords(t *testing.T) {
	const size = 12 << 20
	for name, inside := range map[string]string{
		"text": strings.Repeat("x", size), "markup": strings.Repeat("<a>x</a>", size/8), "comment": "<!--" + strings.Repeat("x", size) + "-->",
		"namesakes": strings.Repeat("<r>x</r><!--<r>-->", size/18),
	} {
		f := newFeed(t, t, t.TempDir(), "<d><r n='1'/><r n='2'>"+inside+"</r><r n='3'/></d>", oneTable(`n: "@n"`))
		for limit, check := range map[int]func(*outcome, error) string{
			size + 100: wantRows("[[[1] [2] [3]]]"), size - 1<<20: wantError("byte 13, at /d/r: this element is larger than the limit"),
		} {
			if problem := check(f.shred(t, setup{strategy: strategy{Workers: 2, ChunkSize: 100_003}, recordSize: limit, abort: name == "namesakes"})); problem != "" {
				t.Errorf("%s with a limit of %d: %s", name, limit, problem)
			}
		}
	}
}
