package infer

import (
	"slices"
	"strconv"
	"strings"

	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/scanner"
)

const (
	atomNamespace = "http://www.w3.org/2005/Atom"
	htmlNamespace = "http://www.w3.org/1999/xhtml"
)

// node is an element of the model with its place in the tree and what was decided about it.
type node struct {
	*Element
	parent   *node
	children []*node // in document order
	rank     int     // among its siblings
	depth    int     // 0 for a root
	words    []string
	breadth  int64 // its weight in a schema, once known
	shared   bool  // a sibling has the same local name

	repeats  bool // seen to repeat, or named as if it could
	groups   bool // it merely sorts records into kinds
	flat     bool // it is or holds a nil element with attributes, which a null struct would lose
	record   bool
	envelope bool // it has records below it
	whole    bool // kept as XML, in place of columns for what is below it
}

// tree is a model prepared for inference.
type tree struct {
	roots    []*node
	declared bool
	known    map[string]string // URI to the feed's prefix
	prefixes map[string]string // URI to the prefix that paths use
	used     map[string]string // the reverse
}

func newTree(m *Model) *tree {
	return &tree{
		roots: newNodes(m.Roots, nil), declared: m.Declared, known: m.Prefixes,
		prefixes: map[string]string{}, used: map[string]string{},
	}
}

func newNodes(elements []*Element, parent *node) []*node {
	locals := make(map[string]int, len(elements))
	for _, e := range elements {
		locals[e.Name.Local]++
	}
	nodes := make([]*node, len(elements))
	for i, e := range DocumentOrder(elements) {
		n := &node{Element: e, parent: parent, rank: i, words: words(e.Name.Local), shared: locals[e.Name.Local] > 1}
		if parent != nil {
			n.depth = parent.depth + 1
			n.repeats = e.MaxPerParent > 1
		}
		nodes[i] = n
		n.children = newNodes(e.Children, n)
		n.flat = e.Nils > 0 && len(e.Attrs) > 0 || slices.ContainsFunc(n.children, func(c *node) bool { return c.flat })
	}
	return nodes
}

// DocumentOrder puts each element right behind the sibling that it first followed.
func DocumentOrder(elements []*Element) []*Element {
	followers := make(map[Name][]*Element, len(elements))
	seen := make(map[Name]bool, len(elements))
	var last Name
	for _, e := range elements {
		after := e.After
		if !seen[after] {
			after = last
		}
		followers[after] = append(followers[after], e)
		seen[e.Name], last = true, e.Name
	}
	ordered := make([]*Element, 0, len(elements))
	for stack := slices.Clone(followers[Name{}]); len(stack) > 0; {
		e := stack[len(stack)-1]
		ordered = append(ordered, e)
		stack = append(stack[:len(stack)-1], followers[e.Name]...)
	}
	return ordered
}

// walk visits nodes and their descendants, parents first, and goes below a node if visit says so.
func walk(nodes []*node, visit func(*node) bool) {
	for _, n := range nodes {
		if visit(n) {
			walk(n.children, visit)
		}
	}
}

// structured reports whether the element is made of fields and has no text of its own.
func (n *node) structured() bool {
	return !n.HasText() && len(n.Children)+len(n.Attrs) > 0
}

// sharedFields counts the names of children and attributes that both elements have.
func sharedFields(a, b *Element) (children, attrs int) {
	names := make(map[Name]bool, len(b.Children))
	for _, c := range b.Children {
		names[c.Name] = true
	}
	for _, c := range a.Children {
		if names[c.Name] {
			children++
		}
	}
	clear(names)
	for _, attr := range b.Attrs {
		names[attr.Name] = true
	}
	for _, attr := range a.Attrs {
		if names[attr.Name] {
			attrs++
		}
	}
	return children, attrs
}

// recurs reports whether the element is an ancestor's kind again. The name alone does not
// tell: in <Id><OrgId><Othr><Id> the inner Id is a plain value.
func (n *node) recurs() bool {
	for a := n.parent; a != nil; a = a.parent {
		if a.Name != n.Name {
			continue
		}
		if children, attrs := sharedFields(n.Element, a.Element); children > 0 || attrs > 0 && !n.HasText() {
			return true
		}
	}
	return false
}

// holdsFullNil reports whether a child is nil and yet has content, which no column of the child can take.
func (n *node) holdsFullNil() bool {
	return slices.ContainsFunc(n.children, func(c *node) bool { return c.FullNil })
}

// needsOrder reports whether the element's meaning lies in the order of unlike children, which tables do not keep.
func (n *node) needsOrder() bool { return n.isEmbeddedPage() || n.isPropertyList() }

func (n *node) isEmbeddedPage() bool {
	return n.Name.URI == htmlNamespace && n.parent != nil && n.parent.Name.URI != htmlNamespace && len(n.children) > 0
}

// isPropertyList reports whether each <key> in the element goes with the sibling after it, whose name varies.
func (n *node) isPropertyList() bool {
	if len(n.children) < 3 {
		return false
	}
	key, values := n.children[0], int64(0)
	for _, c := range n.children[1:] {
		values += c.Count
	}
	return strings.EqualFold(key.Name.Local, "key") && key.MaxPerParent > 1 && key.Count == values
}

// String returns the element's path, for messages.
func (n *node) String() string {
	if n == nil {
		return ""
	}
	return n.parent.String() + "/" + n.Name.Local
}

// branch returns the path from an ancestor, or from the document if that is nil, to n.
func (t *tree) branch(from, n *node) mapping.Branch {
	b := mapping.Branch{Absolute: from == nil}
	for ; n != from; n = n.parent {
		b.Steps = append(b.Steps, mapping.Step{Name: t.nameTest(n.Name, n.shared)})
	}
	slices.Reverse(b.Steps)
	return b
}

func (t *tree) path(from, n *node) mapping.Path {
	return mapping.Path{Branches: []mapping.Branch{t.branch(from, n)}}
}

// nameTest has a prefix only where it must, so that a mapping outlives a new namespace version.
func (t *tree) nameTest(name Name, shared bool) mapping.Name {
	if !shared {
		return mapping.Name{Local: name.Local}
	}
	return mapping.Name{Prefix: t.prefix(name.URI), URI: name.URI, Local: name.Local}
}

func (t *tree) prefix(uri string) string {
	if uri == scanner.XMLNamespace {
		return "xml"
	}
	if prefix, ok := t.prefixes[uri]; ok {
		return prefix
	}
	base := t.known[uri]
	switch {
	case uri == "":
		base = "plain"
	case uri == scanner.XSINamespace:
		base = "xsi"
	case base == "" || strings.HasPrefix(base, "xml"):
		base = "ns"
	}
	prefix := base
	for i := 2; ; i++ {
		if _, taken := t.used[prefix]; !taken {
			break
		}
		prefix = base + strconv.Itoa(i)
	}
	t.prefixes[uri], t.used[prefix] = prefix, uri
	return prefix
}
