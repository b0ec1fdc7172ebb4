package xmlgen

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
)

// shape describes the elements at one path.
type shape struct {
	name       string
	prefix     string // "", or one of those that the root declares
	parent     *shape
	attributes []attribute
	children   []*shape
	kind       *kind // of a leaf's text
	repeats    bool
	optional   bool
}

type attribute struct {
	name, prefix string
	kind         *kind
	optional     bool
}

// feed is the shapes of a type of document.
type feed struct {
	root       *shape
	records    []*shape
	envelope   []*shape // headers, groups and trailers
	namespaces bool
}

// keyAttribute has few values, so that predicates on it select something.
const keyAttribute = "k"

// The names look like each other, and like those of the envelope.
var (
	elementNames   = []string{"r", "rr", "r-1", "r.x", "v", "l", "d", "g", "id", "é", "名前", "a_rather_long_element_name_for_wide_loads"}
	attributeNames = []string{"id", "v", "r", "ü", "a-b", "a_rather_long_attribute_name"}
)

func newFeed(d dice, depth int) *feed {
	f := &feed{namespaces: d.percent(40)}
	if d.percent(12) {
		f.root = f.newShape(d, "r", depth)
		f.records = []*shape{f.root}
		return f
	}
	f.root = &shape{name: "d", attributes: f.newAttributes(d)}
	holder := f.root
	for _, name := range []string{"g", "sub"} {
		if !d.percent(35) {
			break
		}
		group := &shape{name: name, attributes: f.newAttributes(d), repeats: d.percent(80)}
		f.surround(d, holder, group)
		f.envelope, holder = append(f.envelope, group), group
	}
	for _, name := range []string{"r", "rr"}[:pick(d, 1, 1, 1, 2)] {
		record := f.newShape(d, name, depth)
		record.repeats = true
		f.records = append(f.records, record)
	}
	f.surround(d, holder, f.records...)
	return f
}

// surround gives parent its main children, and perhaps a header and a trailer.
func (f *feed) surround(d dice, parent *shape, main ...*shape) {
	extra := func(name string, odds int) {
		if d.percent(odds) {
			s := f.newShape(d, name, d.IntN(3))
			s.optional, s.repeats = d.percent(25), d.percent(30)
			parent.adopt(s)
			f.envelope = append(f.envelope, s)
		}
	}
	extra("head", 50)
	parent.adopt(main...)
	extra("tail", 30)
}

func (s *shape) adopt(children ...*shape) {
	for _, child := range children {
		child.parent, s.children = s, append(s.children, child)
	}
}

func (f *feed) newShape(d dice, name string, depth int) *shape {
	s := &shape{name: name, prefix: f.newPrefix(d), attributes: f.newAttributes(d)}
	if depth == 0 {
		s.kind = newKind(d)
		return s
	}
	for _, name := range shuffled(d, elementNames)[:pick(d, 0, 1, 2, 2, 3, 3, 4, 5)] {
		child := f.newShape(d, name, pick(d, 0, 0, depth-1))
		child.repeats, child.optional = d.percent(30), d.percent(25)
		s.adopt(child)
	}
	return s
}

func (f *feed) newPrefix(d dice) string {
	if !f.namespaces {
		return ""
	}
	return pick(d, "", "", "a", "b")
}

func (f *feed) newAttributes(d dice) []attribute {
	var all []attribute
	for _, name := range shuffled(d, attributeNames)[:pick(d, 0, 0, 1, 1, 2, 4)] {
		all = append(all, attribute{name, pick(d, "", f.newPrefix(d)), newKind(d), d.percent(20)})
	}
	if d.percent(35) {
		all = append(all, attribute{name: keyAttribute, kind: keyKind})
	}
	return all
}

// kind is a type of value, with the ways that a mapping can read it.
type kind struct {
	types []string // a column's keys, as YAML
	draw  func(d dice) string
}

func newKind(d dice) *kind {
	if d.percent(45) {
		return textKind
	}
	return pick(d, typedKinds...)
}

var keyKind = &kind{[]string{"type: string"}, func(d dice) string { return pick(d, "a", "b", "c") }}

var textKind = &kind{[]string{"type: string"}, func(d dice) string {
	if d.percent(60) {
		return pick(d, "open", "paid", "shipped", "NA", "x", "", "customer "+strconv.Itoa(d.IntN(1000)))
	}
	var out strings.Builder
	for range 1 + d.IntN(4) {
		out.WriteString(pick(d, "salt & pepper", "</r><r>", "<r ", "/>", "]]>", "]", "-->", `"`, "'", " ", "\n", "\t", "\r",
			"\u00a0", "\u0085", "\u2028", "Łódź", "€", "😀", "日本語", "=1+1", ",", `\`, entityText,
			strings.Repeat("long text ", 1+d.IntN(12))))
	}
	return out.String()
}}

var typedKinds = []*kind{
	{[]string{"type: int8", "type: int32", "type: int64", "type: float32", `type: "decimal(5,1)"`},
		func(d dice) string { return pick(d, "", "", "", "-", "+", "00") + strconv.Itoa(d.IntN(128)) }},
	{[]string{"type: int64", `type: "decimal(38,0)"`},
		func(d dice) string { return strconv.FormatInt(int64(d.Uint64())>>d.IntN(64), 10) }},
	{[]string{`type: "decimal(10,2)"`, `type: "decimal(30,4)"`, `type: "decimal(9,1)", round: true`, "type: float64"},
		func(d dice) string { return fmt.Sprintf("%s%d.%02d", pick(d, "", "", "-"), d.IntN(5000), d.IntN(100)) }},
	{[]string{`type: "decimal(10,2)", decimal_mark: ","`},
		func(d dice) string { return fmt.Sprintf("%d,%d", d.IntN(500), d.IntN(100)) }},
	{[]string{"type: float64"}, func(d dice) string { return strconv.FormatFloat(d.NormFloat64()*1e9, 'e', -1, 64) }},
	{[]string{"type: bool"}, func(d dice) string { return pick(d, "true", "false", "1", "0", "Yes", "N") }},
	{[]string{"type: date"}, date},
	{[]string{`type: date, format: "%d.%m.%Y"`},
		func(d dice) string { return fmt.Sprintf("%02d.%02d.%d", 1+d.IntN(28), 1+d.IntN(12), 1950+d.IntN(100)) }},
	{[]string{"type: time"}, clock},
	{[]string{"type: timestamp", `type: "timestamp(9)"`, `type: timestamptz, timezone: "+02:00"`},
		func(d dice) string { return date(d) + pick(d, "T", " ") + clock(d) }},
	{[]string{"type: timestamptz"}, func(d dice) string { return date(d) + "T" + clock(d) + pick(d, "Z", "+02:00", "-09:30") }},
	{[]string{"type: binary"},
		func(d dice) string { return base64.StdEncoding.EncodeToString([]byte("\xff" + textKind.draw(d))) }},
}

func date(d dice) string {
	return fmt.Sprintf("%d-%02d-%02d", 1950+d.IntN(100), 1+d.IntN(12), 1+d.IntN(28))
}

func clock(d dice) string {
	return fmt.Sprintf("%02d:%02d:%02d%s", d.IntN(24), d.IntN(60), d.IntN(60), pick(d, "", "", ".25", ".000001"))
}
