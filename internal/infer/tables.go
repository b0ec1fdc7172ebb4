package infer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/bulkshred/bulkshred/internal/mapping"
)

const (
	// nearHeader is how far into an envelope element a value may lie and still be a column of its row.
	// A column can wait 8 MiB for a late value.
	nearHeader = 1 << 20
	// Past these, the deepest elements are kept as XML.
	maxTables  = 500
	maxColumns = 6000
	maxNesting = 14 // of structs
	// maxKinds is the number of differently named children or attributes past which the names must be data.
	maxKinds = 2000
)

// Options change what Mapping makes.
type Options struct {
	Record mapping.Path // no branches: found in the model
	Nested bool         // lists and structs in place of child tables
}

// Mapping returns a mapping that takes every attribute and text of the model into some column.
func Mapping(m *Model, o Options) (*mapping.Mapping, error) {
	b := &builder{tree: newTree(m), nested: o.Nested}
	if err := b.markRecords(o.Record); err != nil {
		return nil, err
	}
	if err := b.checkEnvelope(); err != nil {
		return nil, err
	}
	b.markWhole()
	for _, root := range b.roots {
		b.addTable(root, nil)
	}
	b.tables = slices.DeleteFunc(b.tables, b.needless)
	if len(b.tables) > maxKinds {
		return nil, fmt.Errorf("the feed would need %d tables, so its element names are probably data: "+
			"write a mapping with * in its paths", len(b.tables))
	}
	b.nameTables()
	result := &mapping.Mapping{Record: b.records().Path}
	for _, t := range b.tables {
		result.Tables = append(result.Tables, b.finish(t))
	}
	if len(b.used) > 0 {
		result.Namespaces = b.used
	}
	if err := result.Check(); err != nil {
		return nil, fmt.Errorf("no mapping can be inferred: %w", err)
	}
	return result, nil
}

type builder struct {
	*tree
	nested bool
	tables []*table
}

// table is a table in the making.
type table struct {
	name     string
	rows     *node
	parent   *table
	isParent bool
	fields   []*field
}

// needless reports whether the table has no values, and its keys would group nothing that matters.
func (b *builder) needless(t *table) bool {
	n := t.rows
	if len(t.fields) > 0 || n.record {
		return false
	}
	if n.parent == nil {
		return n.envelope
	}
	return t.isParent && !b.declared && (n.groups || n.MaxPerParent == 1 && n.isoRepeats() && !n.envelope)
}

// checkEnvelope refuses a feed with values that no column could take.
func (b *builder) checkEnvelope() (err error) {
	walk(b.roots, func(n *node) bool {
		if err == nil && n.envelope && n.HasText() {
			err = fmt.Errorf("%s has text of its own beside its records, and only a record's text can be kept: "+
				"use --record %[1]s, or write a mapping that leaves the text out", n)
		}
		return n.envelope
	})
	return err
}

// markWhole chooses the elements that are kept as XML.
func (b *builder) markWhole() {
	var tables, columns []int // at each depth
	walk(b.roots, func(n *node) bool {
		n.whole = !n.envelope && (n.Recursive || n.isProse() || n.needsOrder() || max(len(n.children), len(n.Attrs)) > maxKinds || !n.record && n.recurs())
		n.whole = n.whole || b.nested && !n.envelope && n.depth >= maxNesting && len(n.children) > 0
		if n.depth == len(tables) {
			tables, columns = append(tables, 0), append(columns, 0)
		}
		if n.repeats && !b.nests(n) {
			tables[n.depth]++
		}
		if len(n.Attrs) <= maxKinds {
			columns[n.depth] += len(n.Attrs)
		}
		if len(n.children) == 0 || n.whole {
			columns[n.depth]++
		}
		return !n.whole
	})
	for depth := 1; depth < len(tables); depth++ {
		tables[depth] += tables[depth-1]
		columns[depth] += columns[depth-1]
		if tables[depth] > maxTables || columns[depth] > maxColumns {
			walk(b.roots, func(n *node) bool {
				n.whole = n.whole || n.depth >= depth-1 && !n.envelope && len(n.children) > 0
				return !n.whole
			})
			return
		}
	}
}

// isProse reports whether the element is text with markup in it. A stray character between
// the fields of a few elements does not make it so, nor does text in a record that has fields.
func (n *node) isProse() bool {
	return n.Mixed > 0 && !n.record && (n.Text.Count > n.Text.Empty || n.Mixed*10 >= n.Count)
}

func (b *builder) addTable(rows *node, parent *table) {
	t := &table{rows: rows, parent: parent}
	if parent != nil {
		parent.isParent = true
	}
	b.tables = append(b.tables, t)
	t.fields = b.fieldsOf(t, rows)
}

// ownsTable reports whether an element below a table's rows has a table of its own.
func (b *builder) ownsTable(n *node) bool {
	if n.record {
		return true
	}
	if n.repeats && (n.parent.envelope || !b.nests(n)) {
		return true
	}
	return n.parent.envelope && n.isLate() && n.hasOwnValues()
}

// isLate reports whether a child of an envelope element comes after records, or may do so.
func (n *node) isLate() bool {
	if n.Reach > nearHeader && !n.envelope {
		return true
	}
	return slices.ContainsFunc(n.parent.children[:n.rank], func(s *node) bool { return s.record || s.envelope })
}

// hasOwnValues reports whether a table of the element's own would have a column.
func (n *node) hasOwnValues() bool {
	if len(n.Attrs) > 0 || !n.envelope && (n.whole || n.Open || n.HasText() || len(n.children) == 0) {
		return true
	}
	return slices.ContainsFunc(n.children, func(c *node) bool { return !c.repeats && !c.record && c.hasOwnValues() })
}

func (b *builder) nameTables() {
	labels := make([]*label, len(b.tables))
	for i, t := range b.tables {
		parts := [][]string{nil} // tables have no common first part
		for n := t.rows; n != nil; n = n.parent {
			part := b.wordsOf(n.Name, n.shared)
			if p := n.parent; p != nil && !b.hasTable(p) && n.repeats && n.takesParentName() {
				n, part = p, b.wordsOf(p.Name, p.shared)
			} else if p != nil && len(p.children) == 1 && !b.hasTable(p) && n.namedAsItem() {
				n = p // a wrapper such as AuthorList would tell no two tables apart
			}
			parts = slices.Insert(parts, 1, part)
		}
		if own := &parts[len(parts)-1]; len(*own) == 1 && isKeyword((*own)[0]) && (len(parts) == 2 || t.rows.record) {
			if word := (*own)[0]; strings.HasSuffix(word, "s") {
				*own = []string{word, "rows"}
			} else {
				*own = []string{word + "s"}
			}
		}
		labels[i] = newLabel(&t.name, parts)
		if t.rows.envelope {
			labels[i].tag = "envelope"
		}
	}
	assignNames(labels, mapping.DeviceNames...)
}

func (b *builder) hasTable(n *node) bool {
	return slices.ContainsFunc(b.tables, func(t *table) bool { return t.rows == n })
}

// takesParentName reports whether the parent names the table better: orders/order, posts/row.
func (n *node) takesParentName() bool {
	item, list := strings.Join(n.words, ""), strings.Join(n.parent.words, "")
	return isPlural(list, item) || len(n.parent.children) == 1 && isGeneric(item) && list != "root"
}

func (b *builder) finish(t *table) mapping.Table {
	var columns []mapping.Column
	meta := func(name string, m mapping.Meta, comment string) {
		c := mapping.Column{Name: name, Meta: m, Comment: comment}
		c.Spec.Type = m.Type()
		columns = append(columns, c)
	}
	parent := t.parent
	for parent != nil && b.needless(parent) {
		parent = parent.parent
	}
	isChild := parent != nil
	if isChild || t.isParent || len(t.fields) == 0 {
		meta("id", mapping.ID, "")
	}
	if isChild {
		meta("parent_id", mapping.ParentID, parent.name+".id")
		if t.rows.repeats {
			meta("position", mapping.Position, "")
		}
	}
	if root := t.rows.root(); !isChild && root.Count > 1 {
		meta("source_file", mapping.File, "")
	}
	taken := make([]string, len(columns))
	for i, c := range columns {
		taken[i] = c.Name
	}
	return mapping.Table{
		Name:    t.name,
		Rows:    b.path(nil, t.rows),
		Columns: append(columns, b.columns(t.rows, t.fields, taken)...),
		Comment: b.describeTable(t),
	}
}

func (n *node) root() *node {
	for n.parent != nil {
		n = n.parent
	}
	return n
}

func (b *builder) describeTable(t *table) string {
	var facts []string
	if t.rows.record {
		facts = append(facts, "records")
	} else if t.rows.envelope || t.rows.parent != nil && t.rows.parent.envelope {
		facts = append(facts, "envelope")
	}
	if t.rows.envelope && t.rows.Open {
		facts = append(facts, "the schema allows more here, which a run lists as unmapped")
	}
	if !b.declared {
		rows := " rows"
		if t.rows.Count == 1 {
			rows = " row"
		}
		facts = append(facts, humanize.Comma(t.rows.Count)+rows)
		if t.rows.repeats && t.rows.MaxPerParent > 1 && !t.rows.record {
			facts = append(facts, fmt.Sprintf("up to %s in one <%s>", humanize.Comma(t.rows.MaxPerParent), t.rows.parent.Name.Local))
		}
	}
	return strings.Join(facts, ", ")
}
