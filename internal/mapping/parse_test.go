package mapping

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/bulkshred/bulkshred/writer"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

// everything uses every key, in the layout that YAML writes.
const everything = `namespaces:
  pay: "urn:pay"
record: /d/r|/d/s
tables:
  # One row an order.
  #
  # Größe.
  orders:
    rows: /d/r
    document: ORDER
    partition_by: [status, month(placed)]
    columns:
      id: {meta: id}
      parent: {meta: parent_id}  # may be null
      status: "@status"  # two words
      placed: {path: "pay:placed", type: date, required: true, format: "%d.%m.%Y"}
      at: {path: ../@at, type: timestamptz(9), timezone: Europe/Berlin}
      price: {path: "p[@k='v']", type: "decimal(10,2)", default: "0,5", round: true, decimal_mark: ","}
      note: {path: ., null_if: ["NULL", "", n/a], trim: false}
      raw: {path: raw, type: list<xml>}
      lines:  # nested
        path: l|m
        type: list
        columns:
          size:
            path: size
            columns:
              all: {path: .//*, type: json}
      extra: {type: json, rest: true}
`

func mustParse(t testing.TB, name, text string) *Mapping {
	t.Helper()
	m, err := Parse(name, []byte(text))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return m
}

func withColumns(columns ...string) string {
	return "tables:\n  t:\n    rows: /d/r\n    columns:\n      " + strings.Join(columns, "\n      ") + "\n"
}

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestYAMLRoundTrip(t *testing.T) {
	m := mustParse(t, "m.yaml", everything)
	if got := string(m.YAML("")); got != everything {
		t.Errorf("got:\n%s", got)
	}
	if again := mustParse(t, "m.yaml", string(m.YAML("Two\nlines"))); !reflect.DeepEqual(again, m) {
		t.Errorf("a header changed the mapping:\n%s", again.YAML(""))
	}
}

func TestAnyTextSurvivesYAML(t *testing.T) {
	texts := rapid.OneOf(rapid.String(), rapid.StringMatching(`[-a0 .:#,/'"<@*|&!%{\[\\\n\x{2028}\x{85}]{0,4}`),
		rapid.SampledFrom([]string{"null", "~", "No", "<<", "007", ".5", "---", "..."}))
	rapid.Check(t, func(t *rapid.T) {
		m, _ := Parse("", []byte(withColumns("a: a")))
		text, c := texts.Draw(t, "text"), &m.Tables[0].Columns[0]
		c.Default, c.NullIf, c.Comment, m.Tables[0].Comment = &text, []string{text}, text, text
		if checkName(text) == nil {
			c.Name = text
		}
		again, err := Parse("", m.YAML(text))
		if err != nil {
			t.Fatalf("%v in:\n%s", err, m.YAML(text))
		}
		if got := again.Tables[0].Columns[0]; got.Name != c.Name || *got.Default != text || got.NullIf[0] != text {
			t.Fatalf("got %+v", got)
		}
	})
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	crlf := strings.ReplaceAll(everything, "\n", "\r\n")
	for name, text := range map[string]string{
		"BOM and CRLF":    "\ufeff" + crlf,
		"UTF-16LE":        utf16(t, unicode.LittleEndian, crlf),
		"UTF-16BE":        utf16(t, unicode.BigEndian, everything),
		"trailing blanks": strings.ReplaceAll(everything, "\n", "  \n"),
		"markers":         "---\n" + everything + "---\n",
	} {
		if got := string(mustParse(t, "m.yaml", text).YAML("")); got != everything {
			t.Errorf("%s: got:\n%s", name, got)
		}
	}
}

func TestScalarsAreTheTextTyped(t *testing.T) {
	c := mustParse(t, "", withColumns("no: {path: null, default: 007, null_if: [NULL, ~, 1.50]}")).Tables[0].Columns[0]
	if c.Name != "no" || c.Path.String() != "null" || *c.Default != "007" || fmt.Sprint(c.NullIf) != "[NULL ~ 1.50]" {
		t.Errorf("got %+v", c)
	}
}

func TestMergeKeys(t *testing.T) {
	got := mustParse(t, "", withColumns("a: &int {path: a, type: int8}", "<<: {b: b, c: x}", "c: {<<: *int, path: c}"))
	want := mustParse(t, "", withColumns("a: {path: a, type: int8}", "b: b", "c: {path: c, type: int8}"))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got:\n%s", got.YAML(""))
	}
}

func TestSchema(t *testing.T) {
	got := mustParse(t, "", withColumns("f: {meta: file}", "p: {meta: parent_id}", "r: {rest: true}",
		"l: {path: l, type: list, columns: {x: {path: ., type: xml}, n: {path: n, type: list<INT>, required: true}}}")).Tables[0].Schema()
	integer := writer.Type{Kind: writer.Int64}
	want := writer.Schema{
		{Name: "f", Required: true},
		{Name: "p", Type: integer},
		{Name: "r", Type: writer.Type{Kind: writer.JSON}},
		{Name: "l", List: true, Fields: []writer.Field{{Name: "x"}, {Name: "n", Type: integer, List: true, Required: true}}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestHashFollowsMeaning(t *testing.T) {
	hash := mustParse(t, "", everything).Hash()
	changed := func(old, replacement string) bool {
		if !strings.Contains(everything, old) {
			t.Fatalf("no %q to replace", old)
		}
		return mustParse(t, "", strings.ReplaceAll(everything, old, replacement)).Hash() != hash
	}
	for old, same := range map[string]string{
		"two words": "other", "pay:": "q:", "decimal(10,2)": "NUMBER(10, 2)", `"@status"`: `{path: "./@status", type: text}`,
		`"NULL", ""`: `"", NULL`, "/d/r|/d/s": "[/d/r, /d/s]",
	} {
		if changed(old, same) {
			t.Errorf("%s for %s changed the hash", same, old)
		}
	}
	for old, other := range map[string]string{
		"urn:pay": "urn:b", "/d/s": "/d/t", "ORDER": "X", "month": "day", "(9)": "", "Berlin": "Paris", "%d.%m": "%m.%d",
		"0,5": "0,6", "round: true": "round: false", "trim: false": "trim: true", "n/a": "x", "<xml>": "<json>",
		"required: true": "required: false", "type: list\n": "type: struct\n", "parent_id": "offset", "all:": "each:",
	} {
		if !changed(old, other) {
			t.Errorf("%s for %s left the hash", other, old)
		}
	}
}

type mistake struct {
	text string
	line int
	want string
}

func checkMistakes(t *testing.T, name string, mistakes []mistake) {
	t.Helper()
	for _, test := range mistakes {
		m, err := Parse(name, []byte(test.text))
		var e *Error
		if m != nil || !errors.As(err, &e) || e.File != name || e.Line != test.line || !strings.Contains(e.Error(), test.want) {
			t.Errorf("got %v, want line %d and %q, for:\n%.400s", err, test.line, test.want, test.text)
		}
	}
}

func TestMistakes(t *testing.T) {
	named := func(table string) string { return "tables:\n  " + table + ": {rows: /d, columns: {a: a}}\n" }
	partitioned := func(by string) string {
		return withColumns("a: a", "f: {path: f, type: float}", "d: {path: d, type: date}", "d_year: y") + "    partition_by: " + by
	}
	multiplying := []string{"c0: &c0 {path: a}"}
	for i := 1; i < 30; i++ {
		multiplying = append(multiplying, fmt.Sprintf("c%d: &c%[1]d {path: a, columns: {x: *c%d, y: *c%[2]d}}", i, i-1))
	}
	checkMistakes(t, "m.yaml", []mistake{
		{"# nothing\n", 0, "empty"},
		{"<orders/>", 0, "infer"},
		{"tables: {}", 1, "no tables"},
		{"table: {}", 1, `did you mean "tables"`},
		{"tables:\n  - t", 2, "must be a map"},
		{"tables:\n\tt: x", 2, "spaces"},
		{"# \n# caf\xe9\n", 2, "UTF-8"},
		{strings.Repeat("#", maxFileSize+1), 0, "16 MiB"},
		{named("t") + "---\n" + named("u"), 3, "second YAML document"},
		{named("t") + "  T: {rows: /d, columns: {a: a}}", 3, "clashes"},
		{named("_t"), 2, "readers skip"},
		{named(".."), 2, "readers skip"},
		{named("a/b"), 2, "folder"},
		{named("NUL"), 2, "Windows"},
		{named("t") + "record: r", 3, "must start with /"},
		{named("t") + `namespaces: {"": "urn:a"}`, 3, "default namespace"},
		{"tables:\n  t:\n    columns: {a: a}", 2, "rows is missing"},
		{"tables:\n  t:\n    rows: /d", 2, "columns is missing"},
		{"tables:\n  t:\n    columns: {a: a}\n    rows: /d/@a", 4, "attribute"},
		{withColumns("a: a", "a: b"), 6, "first on line 5"},
		{withColumns("a: a", "A: b"), 6, "clashes"},
		{withColumns("a: a", "b: @id"), 6, `"@id"`},
		{withColumns("a:"), 5, "no value"},
		{withColumns("a: {type: int32}"), 5, "path is missing"},
		{withColumns("a:", "  path: a", "  tpye: int32"), 7, `did you mean "type"`},
		{withColumns("a: {path: a, type: decimal(10,2)}"), 5, "quotes"},
		{withColumns("a: {path: a, type: int33}"), 5, "did you mean int32"},
		{withColumns("a: {path: a, type: list}"), 5, "list<string>"},
		{withColumns("a: {path: a, type: list<list<int8>>}"), 5, "lists directly"},
		{withColumns("a: {path: a, type: int8, columns: {b: b}}"), 5, "own columns"},
		{withColumns("a: q:a"), 5, `column "a": path "q:a": unknown prefix`},
		{withColumns("a: ../../@x"), 5, "above the root"},
		{withColumns("a: {path: a|../a, type: list<string>}"), 5, "start at different"},
		{withColumns(`a: {path: "@a", type: xml}`), 5, "needs an element"},
		{withColumns(`a: {path: "@a", trim: true}`), 5, "attribute"},
		{withColumns("a:", "  path: a", "  type: int8", "  default: 300"), 8, "out of range"},
		{withColumns("a: {path: a, default: !x }"), 5, "tag"},
		{withColumns("a: {path: a, required: maybe}"), 5, "true or false"},
		{withColumns("a: {path: a, round: true}"), 5, "round applies"},
		{withColumns("a: {path: a, type: int8, trim: false}"), 5, "trim does not apply"},
		{withColumns("a: {path: a, type: json, default: x}"), 5, "default does not apply"},
		{withColumns(`a: {path: a, type: float, decimal_mark: ";"}`), 5, "decimal_mark"},
		{withColumns("a: {meta: posittion}"), 5, `did you mean "position"`},
		{withColumns("a: {meta: id, path: a}"), 5, "path does not apply"},
		{withColumns("a: {meta: id, type: int32}"), 5, "int64"},
		{withColumns("a: {path: a, columns: {b: {meta: id}}}"), 5, "inside a struct"},
		{withColumns("a: {rest: true, type: string}"), 5, "type: json"},
		{withColumns("a: {rest: true}", "b: {rest: true}"), 6, "only one"},
		{withColumns("a: &a {path: a, columns: {b: *a}}"), 5, "32 deep"},
		{withColumns("a: &a {<<: *a}"), 5, "endless"},
		{partitioned("[aa]"), 9, `did you mean "a"`},
		{partitioned("[a, a]"), 9, "twice"},
		{partitioned("f"), 9, "cannot name folders"},
		{partitioned("month(a)"), 9, "needs a date"},
		{withColumns("a: a") + "    partition_by: a", 6, "every column"},
		{withColumns("a: a", "b c: b") + "    partition_by: b c", 7, "letters, digits"},
		{withColumns("a: a", "_b: b") + "    partition_by: _b", 7, "readers skip"},
		{partitioned("week(d)"), 9, "day, month, year"},
		{partitioned("year(d)"), 9, "d_year="},
	})
	if _, err := Parse("", []byte(withColumns(multiplying...))); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("aliases that multiply: got %v", err)
	}
}

func TestCheckOfMappingsBuiltInCode(t *testing.T) {
	for want, damage := range map[string]func(*Mapping){
		"unknown prefix": func(m *Mapping) { m.Namespaces = nil },
		"does not agree": func(m *Mapping) { m.Namespaces["pay"] = "urn:other" },
		"disagrees":      func(m *Mapping) { m.Tables[0].Columns[0].Spec.Type = writer.Type{} },
		"cannot read":    func(m *Mapping) { m.Tables[0].Rows.Branches[0].Steps[0].Name.Local = "a b" },
	} {
		m := mustParse(t, "", everything)
		if err := m.Check(); err != nil {
			t.Fatal(err)
		}
		damage(m)
		if err := m.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everything)
	f.Add(configTable)
	f.Add(withColumns("a: &a {path: a}", "b: {<<: *a, type: int8}"))
	f.Fuzz(func(t *testing.T, text string) {
		m, err := Parse("", []byte(text))
		if err != nil {
			return
		}
		if again := mustParse(t, "", string(m.YAML(""))); again.Hash() != m.Hash() {
			t.Fatalf("this reads back differently:\n%s", m.YAML(""))
		}
	})
}

func TestSyntaxErrorsQuoteTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"tables:\n  t:\n    a: {path: b[1]}\n": `m:3: not valid YAML: did not find expected ',' or '}', at or after "a: {path: b[1]}"`,
		"tables:\n\tt: 1\n":                    `m:2: not valid YAML: found character that cannot start any token, at or after "\tt: 1"`,
		"@a\n":                                 `m:1: not valid YAML: found character that cannot start any token, at or after "@a"`,
	} {
		if _, err := Parse("m", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
