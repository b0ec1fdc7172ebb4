package reference

import (
	"strings"

	"github.com/bulkshred/bulkshred/internal/mapping"
)

const (
	xmlNamespace = "http://www.w3.org/XML/1998/namespace"
	xsiNamespace = "http://www.w3.org/2001/XMLSchema-instance"
)

// longList is how many attributes or children are searched one by one, and not through a map.
const longList = 64

type name struct {
	written    string
	uri, local string
}

// newName leaves the URI to be resolved.
func newName(written string) name {
	if prefix, local, _ := strings.Cut(written, ":"); prefix != "" && local != "" {
		return name{written: written, local: local}
	}
	return name{written: written, local: written}
}

func (n *name) hasPrefix() bool { return len(n.local) < len(n.written) }

// node is an element, or a document when it has no parent.
type node struct {
	name
	facts
	attributes []attribute
	content    []content
	passed     []*mapping.Predicate // the first predicate of each step whose predicates all hold here
	positions  []position           // for each table that has it as a row
	counts     []count              // of its children
	searches   []search             // that go on among its children
}

// facts are the part of a node that owns no memory worth using again.
type facts struct {
	parent      *node
	record      *node // the record that it is or lies in
	namespaces  namespaces
	order       int64 // of start tags
	offset, end int64
	preserve    bool // xml:space="preserve" applies
	closed      bool
	retention
	suspense *suspense
	byName   map[string][]content // made by candidates
}

// content is an element or a text.
type content struct {
	element *node
	text    string
}

type attribute struct {
	name
	value string
}

type position struct {
	table *table
	n     int64
}

// count is how many children a table or a predicate has met.
type count struct {
	table     *table
	predicate *mapping.Predicate
	n         int64
}

func (n *node) isDocument() bool { return n.parent == nil }
func (n *node) isRoot() bool     { return n.parent != nil && n.parent.isDocument() }
func (n *node) isRow() bool      { return len(n.positions) > 0 }

// count notes one more child for a table or a predicate, and returns how many there are now.
func (n *node) count(t *table, p *mapping.Predicate) int64 {
	for i := range n.counts {
		if c := &n.counts[i]; c.table == t && c.predicate == p {
			c.n++
			return c.n
		}
	}
	n.counts = append(n.counts, count{t, p, 1})
	return 1
}

// candidates returns at least the children that have a local name.
func (n *node) candidates(local string) []content {
	if len(n.content) <= longList || !n.closed || local == "*" {
		return n.content
	}
	return n.index()[local]
}

func (n *node) index() map[string][]content {
	if n.byName == nil {
		n.byName = make(map[string][]content, longList)
		for i, c := range n.content {
			if c.element == nil {
				continue
			}
			if earlier := n.byName[c.element.local]; earlier != nil {
				n.byName[c.element.local] = append(earlier, c)
			} else {
				n.byName[c.element.local] = n.content[i : i+1 : i+1]
			}
		}
	}
	return n.byName
}

func (n *node) isNil() bool {
	for i := range n.attributes {
		if a := &n.attributes[i]; a.uri == xsiNamespace && a.local == "nil" {
			return trim(a.value) == "true" || trim(a.value) == "1"
		}
	}
	return false
}

func (n *node) appendText(text []byte) []byte {
	for _, c := range n.content {
		if c.element != nil {
			text = c.element.appendText(text)
		} else {
			text = append(text, c.text...)
		}
	}
	return text
}

// detach copies the strings in n, each of which would keep a whole window of the input in memory.
func (n *node) detach() {
	n.name.detach()
	for i := range n.attributes {
		a := &n.attributes[i]
		a.detach()
		a.value = strings.Clone(a.value)
	}
	for i := range n.content {
		c := &n.content[i]
		// An element of the envelope was detached when it closed.
		if c.text = strings.Clone(c.text); n.record != nil && c.element != nil {
			c.element.detach()
		}
	}
	n.byName = nil
}

func (n *name) detach() {
	n.written = strings.Clone(n.written)
	n.local = n.written[len(n.written)-len(n.local):]
}

// pool holds nodes to use again.
type pool []*node

func (p *pool) get() *node {
	if len(*p) == 0 {
		return new(node)
	}
	n := (*p)[len(*p)-1]
	*p = (*p)[:len(*p)-1]
	return n
}

// put takes n and all that is below it. Nothing may refer to them any longer.
func (p *pool) put(n *node) {
	// In reverse, so that each node of a record like this one gets the same part again.
	for i := len(n.content) - 1; i >= 0; i-- {
		if child := n.content[i].element; child != nil {
			p.put(child)
		}
	}
	if cap(n.content) > 16*longList {
		n.content = nil // or in time every node would be as large as the largest
	}
	n.facts = facts{}
	n.attributes, n.content, n.passed = n.attributes[:0], n.content[:0], n.passed[:0]
	n.positions, n.counts, n.searches = n.positions[:0], n.counts[:0], n.searches[:0]
	*p = append(*p, n)
}
