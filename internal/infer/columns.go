package infer

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/scanner"
	"github.com/bulkshred/bulkshred/writer"
)

const (
	// wideWrapper is the number of columns from which an element that holds most of a table's
	// columns is left out of their names.
	wideWrapper = 16
	// shortContext is how many bytes of a name two ancestors may take.
	shortContext = 24
	// shortName is the length up to which a name spells out the whole path.
	shortName = 32
)

// field is a column in the making: an attribute, text or XML of an element, or a struct or list.
type field struct {
	of     *node
	attr   *Attribute
	shared bool // another attribute has the same local name
	form   mapping.Form
	list   bool
	fields []*field
}

// fieldsOf returns what n gives to a row or struct of t, and adds the tables that start below n.
func (b *builder) fieldsOf(t *table, n *node) []*field {
	var fields []*field
	// An element with nothing in it is a flag, and "" tells it from an absent one.
	isFlag := len(n.children)+len(n.Attrs) == 0 && !n.Open && !n.whole
	if n.HasText() && (n.Mixed == 0 || n.whole || n.Mixed*10 >= n.Count) || isFlag {
		fields = append(fields, &field{of: n})
	}
	if !n.whole || len(n.Attrs) <= maxKinds {
		locals := make(map[string]int, len(n.Attrs))
		for _, attr := range n.Attrs {
			locals[attr.Name.Local]++
		}
		for _, attr := range n.Attrs {
			fields = append(fields, &field{of: n, attr: attr, shared: locals[attr.Name.Local] > 1})
		}
	}
	if !n.whole {
		for _, c := range n.children {
			switch {
			case b.ownsTable(c):
				b.addTable(c, t)
			case b.nests(c):
				if f := b.nest(t, c); f != nil {
					fields = append(fields, f)
				}
			default:
				fields = append(fields, b.fieldsOf(t, c)...)
			}
		}
	}
	if !n.envelope && (n.whole || n.Open || n.Mixed > 0 || n.holdsFullNil()) {
		fields = append(fields, &field{of: n, form: mapping.XML})
	}
	return fields
}

// nests reports whether the element is one column, whatever is in it.
func (b *builder) nests(n *node) bool { return b.nested && !n.envelope && !n.flat }

// nest returns n as one column: a value, a struct, or a list of either.
func (b *builder) nest(t *table, n *node) *field {
	fields := b.fieldsOf(t, n)
	if len(fields) == 0 {
		return nil
	}
	if only := fields[0]; len(fields) == 1 {
		if only.of == n && only.attr == nil {
			only.list = n.repeats
			return only
		}
		if only.list && !n.repeats {
			return only // the wrapper of a list needs no struct
		}
	}
	return &field{of: n, list: n.repeats, fields: fields}
}

// columns names and types the fields of a row or struct whose element is owner.
func (b *builder) columns(owner *node, fields []*field, taken []string) []mapping.Column {
	below := map[*node]int{}
	hasText := map[*node]bool{}
	for _, f := range fields {
		for n := f.of; n != owner; n = n.parent {
			below[n]++
		}
		if f.attr == nil && f.form == mapping.Text {
			hasText[f.of] = true
		}
	}
	columns := make([]mapping.Column, len(fields))
	labels := make([]*label, len(fields))
	for i, f := range fields {
		columns[i] = b.column(owner, f)
		labels[i] = b.label(&columns[i].Name, owner, f, func(n *node) bool {
			return below[n] >= wideWrapper && 2*below[n] > len(fields)
		})
		if f.form == mapping.XML && (hasText[f.of] || below[f.of] > 1 || f.of == owner) {
			last := &labels[i].parts[len(labels[i].parts)-1]
			*last = append(slices.Clone(*last), "xml")
		}
	}
	assignNames(labels, taken...)
	return columns
}

// label starts a column's name from its path or, if that is long, from its own name, its parent's, and
// that of the outermost element that says whose it is.
func (b *builder) label(name *string, owner *node, f *field, isWide func(*node) bool) *label {
	n := f.of
	if f.list && n.parent != owner {
		n = n.parent // the list is named for its wrapper
	}
	var chain []*node
	for ; n != owner.parent; n = n.parent {
		chain = append(chain, n)
	}
	slices.Reverse(chain)
	var parts [][]string
	for _, n := range chain {
		parts = append(parts, b.wordsOf(n.Name, n.shared && n != owner))
	}
	if f.attr != nil {
		parts = append(parts, b.wordsOf(f.attr.Name, f.shared))
	}
	l := newLabel(name, parts)
	role, parent := 1, len(parts)-2
	for role <= parent && (isWide(chain[role]) || chain[role].envelope && role < parent) {
		role++
	}
	if role <= parent {
		l.use[role] = true
		l.use[parent] = l.use[parent] || f.attr != nil || len(strings.Join(slices.Concat(parts[role], parts[parent]), "_")) <= shortContext
		full := &label{parts: parts, use: slices.Clone(l.use)}
		for i := role; i <= parent; i++ {
			full.use[i] = true
		}
		if len(full.String()) <= shortName {
			l.use = full.use
		}
	}
	switch {
	case f.attr != nil:
		l.tag = "attr"
	case f.of == owner && f.form == mapping.Text:
		l.tag = "text"
	}
	return l
}

// wordsOf returns the words of a name, led by the feed's prefix if only that sets it apart.
func (b *builder) wordsOf(name Name, shared bool) []string {
	if shared && (b.known[name.URI] != "" || name.URI == scanner.XMLNamespace) {
		return append(words(b.prefix(name.URI)), words(name.Local)...)
	}
	return words(name.Local)
}

func (b *builder) column(owner *node, f *field) mapping.Column {
	c := mapping.Column{Path: b.path(owner, f.of), Form: f.form, List: f.list}
	values, name, present := &f.of.Text, f.of.Name.Local, f.of.Count-f.of.Nils
	if f.attr != nil {
		standard := f.attr.Name.URI == scanner.XMLNamespace || f.attr.Name.URI == scanner.XSINamespace
		test := b.nameTest(f.attr.Name, standard || f.shared)
		c.Path.Branches[0].Attr = &test
		values, name, present = &f.attr.Values, f.attr.Name.Local, f.attr.Values.Count
	}
	var notes []string
	switch {
	case b.declared:
	case f.list:
		notes = append(notes, "up to "+humanize.Comma(f.of.MaxPerParent))
	case present < owner.Count:
		notes = append(notes, "in "+humanize.Comma(present)+" of "+humanize.Comma(owner.Count))
	}
	switch {
	case f.fields != nil:
		c.Columns = b.columns(f.of, f.fields, nil)
	case f.form == mapping.XML:
		notes = append(notes, f.of.whyXML())
	case f.attr == nil && (len(f.of.children) > 0 || f.of.Open || f.of.whole):
		notes = append(notes, "all the text inside it")
	case b.declared:
		c.Spec.Type = values.declaredType()
		if values.eitherTimestamp() {
			notes = append(notes, "xs:dateTime: make it timestamptz if the feed gives offsets, else timestamp")
		} else if values.eitherTime() {
			notes = append(notes, "xs:time: make it time if the feed gives no offsets")
		} else if values.MayZone && c.Spec.Type.Kind == writer.Date {
			c.Spec.Format = "%Y-%m-%d%z" // the date as written, with or without an offset
		}
	default:
		c.Spec.Type = values.Type(name)
		notes = append(notes, values.describe())
	}
	c.Comment = strings.Join(notes, ": ")
	return c
}

func (n *node) whyXML() string {
	switch {
	case n.Mixed > 0:
		return "text and elements mixed, kept whole"
	case n.needsOrder():
		return "the order inside it matters, kept whole"
	case n.Recursive || n.recurs():
		return "nests in itself, kept whole"
	case n.holdsFullNil():
		return "a nil element in it has content, kept whole"
	case n.Open:
		return "open content, kept whole"
	}
	return "too many paths below it, kept whole"
}
