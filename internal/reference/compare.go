package reference

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/bulkshred/bulkshred/internal/mapping"
)

// Diff compares a row of Read or Shred with one from a dataset, and describes each column that differs.
// Values of the xml and json forms are compared by what they mean.
func Diff(columns []mapping.Column, want, got Row) []string {
	if len(got) != len(columns) {
		return []string{fmt.Sprintf("%d columns, not %d", len(got), len(columns))}
	}
	var differences []string
	for i := range columns {
		if c := &columns[i]; !same(c, c.List, want[i], got[i]) {
			differences = append(differences, fmt.Sprintf("%s is %s, but the source gives %s", c.Name, show(got[i]), show(want[i])))
		}
	}
	return differences
}

// Distance counts the columns that Diff would describe.
func Distance(columns []mapping.Column, want, got Row) (n int) {
	for i := range columns {
		if !same(&columns[i], columns[i].List, want[i], got[i]) {
			n++
		}
	}
	return n
}

func same(c *mapping.Column, list bool, want, got any) bool {
	switch want := want.(type) {
	case Rest:
		return got == nil || want == "" || restFits(want, got)
	case string:
		text, ok := got.(string)
		return ok && (text == want || c.Form != mapping.Text && sameMeaning(c, want, text))
	case []any:
		parts, ok := got.([]any)
		if !list {
			return ok && len(parts) == len(want) && Distance(c.Columns, want, parts) == 0
		}
		return ok && slices.EqualFunc(want, parts, func(w, g any) bool { return same(c, false, w, g) })
	}
	return got == nil
}

// Keys makes bytes that are equal for two values when Diff finds no difference outside the catch-all
// columns, and only then. The zero Keys is ready.
type Keys struct {
	key    Packed
	parser parser
	tree   treeBuilder
}

// Of returns the key of a column's value. It lasts until the next call.
func (k *Keys) Of(c *mapping.Column, value Packed) []byte {
	if c.Form == mapping.Text && c.Columns == nil {
		return value
	}
	k.key = k.key[:0]
	k.add(c, c.List, value)
	return k.key
}

func (k *Keys) add(c *mapping.Column, list bool, value Packed) {
	start, body := len(k.key), value.Body()
	switch kind := value.Kind(); {
	case c.Form == mapping.Rest:
		return
	case kind == Group:
		k.key = k.key.Begin(Group)
		for i := 0; len(body) > 0; i++ {
			if value, body = body.Cut(); list {
				k.add(c, false, value)
			} else {
				k.add(&c.Columns[i], c.Columns[i].List, value)
			}
		}
	case kind == form:
		k.key = k.key.Append(Text, body)
	case kind == Text && c.Form != mapping.Text:
		k.key = k.appendMeaning(k.key.Begin(Text), c, string(body))
	default:
		k.key = append(k.key, value...)
	}
	k.key.End(start)
}

func sameMeaning(c *mapping.Column, want, got string) bool {
	got = meaning(c, got)
	return got == want || got == meaning(c, want)
}

var spareKeys = sync.Pool{New: func() any { return new(Keys) }}

// meaning gives one spelling to all texts that mean the same. A text that does not parse stays as it is.
func meaning(c *mapping.Column, text string) string {
	k := spareKeys.Get().(*Keys)
	defer spareKeys.Put(k)
	k.key = k.appendMeaning(k.key[:0], c, text)
	return string(k.key)
}

func (k *Keys) appendMeaning(out []byte, c *mapping.Column, text string) []byte {
	switch c.Form {
	case mapping.XML:
		k.tree.roots = k.tree.roots[:0]
		k.parser.file, k.parser.handler = input{window: text}, &k.tree
		if k.parser.run("", nil) == nil && len(k.tree.roots) == 1 {
			defer k.parser.nodes.put(k.tree.roots[0])
			return k.tree.roots[0].appendXML(out, nil)
		}
	case mapping.JSON:
		var value any
		if json.Unmarshal([]byte(text), &value) == nil {
			text = jsonText(value)
		}
	}
	return append(out, text...)
}

// treeBuilder keeps whole documents.
type treeBuilder struct{ roots []*node }

func (t *treeBuilder) start(n *node) bool {
	if n.isRoot() {
		t.roots = append(t.roots, n)
	} else {
		n.parent.content = append(n.parent.content, content{element: n})
	}
	return true
}

func (*treeBuilder) text(parent *node, s string) {
	parent.content = append(parent.content, content{text: s})
}

func (*treeBuilder) end(*node) error { return nil }
func (*treeBuilder) skipped(*node)   {}

func restFits(whole Rest, got any) bool {
	text, _ := got.(string)
	var all, part any
	return json.Unmarshal([]byte(whole), &all) == nil && json.Unmarshal([]byte(text), &part) == nil && contains(all, part)
}

// contains reports whether part is what remains of all when some of it is taken away.
func contains(all, part any) bool {
	if items, ok := all.([]any); ok {
		wanted, several := part.([]any)
		if !several {
			wanted = []any{part}
		}
		for _, item := range items {
			if len(wanted) > 0 && contains(item, wanted[0]) {
				wanted = wanted[1:]
			}
		}
		return len(wanted) == 0
	}
	object, isObject := all.(map[string]any)
	switch part := part.(type) {
	case string:
		if isObject {
			text, _ := object["#text"].(string)
			return text == trim(part)
		}
		return all == part
	case map[string]any:
		if text, ok := all.(string); ok {
			object = map[string]any{"#text": trim(text)}
		}
		for key, value := range part {
			if inner, ok := object[key]; !ok || !contains(inner, value) {
				return false
			}
		}
		return true
	}
	return all == nil && part == nil
}

func show(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case []any:
		parts := make([]string, len(value))
		for i, part := range value {
			parts[i] = show(part)
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return fmt.Sprintf("%.200q", value)
}
