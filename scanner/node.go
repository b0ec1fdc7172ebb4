package scanner

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unique"
)

// Namespaces that XML gives a meaning.
const (
	XMLNamespace = "http://www.w3.org/XML/1998/namespace"
	XSINamespace = "http://www.w3.org/2001/XMLSchema-instance"
)

// keptNames is how many nodes and attributes a scanner carries from one scan to the next.
// Long names and DTDs count as one more for every nodeBytes.
const (
	keptNames = 30_000
	nodeBytes = 100
)

// Role is what a consumer makes of the elements at a node.
type Role uint8

// The roles combine. An element with none can be cut between its children, and skipped if malformed.
const (
	Whole   Role = 1 << iota // is never cut, and a fault in it is fatal unless a record holds it
	Record                   // is never cut, and is skipped as one if it is malformed
	Wrapper                  // may hold records, so it is never skipped
	Watched                  // has the steps of its tags listed in Tape.Watched, at a small cost for each
)

// Name is the name of an element or attribute.
type Name struct {
	Qualified string // as written
	Local     string
	URI       string
}

// Binding is a namespace declaration.
type Binding struct{ Prefix, URI string }

// Node stands for all the elements that have the same name, ancestors, namespace declarations,
// xml:space and xsi:nil. At most one of them is open at a time. A node without a Parent stands for
// the documents that have the same DTD.
type Node struct {
	Name
	Parent   *Node
	Document *Node
	Depth    int // 1 for a root element
	Bindings []Binding
	Preserve bool // xml:space="preserve" applies
	Nil      bool
	Record   *Node // the outermost record among the node and its ancestors
	Whole    bool  // the node or an ancestor cannot be cut
	DTD      *DTD  // nil if none changes the content
	Data     any   // belongs to the consumer
	// Peers, which Classify may set, are the local names of records that stand beside this element and
	// are not expected in it. They help to tell where a malformed element ends.
	Peers []string

	role       Role
	key        string            // the name, and each attribute that shapes the node
	namespaces map[string]string // Bindings, by prefix
	children   map[string]*Node
	attributes map[string]*Attribute
	edges      [Skip + 1]uint32 // by kind, plus one
	content    *state
}

// Attribute stands for the attributes of one name at a node.
type Attribute struct {
	Name
	Data any // belongs to the consumer

	edge uint32  // plus one
	seen *uint64 // the last start tag that had this expanded name
}

// Path returns the node's names from the root, such as /a/b.
func (n *Node) Path() string {
	if n == nil || n.Parent == nil {
		return ""
	}
	return n.Parent.Path() + "/" + n.Qualified
}

// Same reports whether scanning goes on alike in n and m, which may come from different scanners.
func (n *Node) Same(m *Node) bool {
	for ; n != m; n, m = n.Parent, m.Parent {
		if n == nil || m == nil || n.key != m.key {
			return false
		}
	}
	return true
}

// hasPeer reports whether a name, as written, is among the node's Peers.
func (n *Node) hasPeer(qualified []byte) bool {
	return slices.Contains(n.Peers, string(qualified[bytes.IndexByte(qualified, ':')+1:]))
}

// isIgnored reports whether the node's elements mean nothing to the consumer.
func (n *Node) isIgnored() bool { return !n.Whole && n.role&^Watched == 0 }

func (n *Node) mayBeMisspelt() bool { return len(n.Peers) > 0 && n.isIgnored() }

// enclosing returns the innermost element of a name among the node and its ancestors, if there is one.
func (n *Node) enclosing(qualified []byte) *Node {
	for ; n.Parent != nil; n = n.Parent {
		if n.Qualified == string(qualified) {
			return n
		}
	}
	return nil
}

// lookup returns the namespace of a prefix.
func (n *Node) lookup(prefix string) (string, bool) {
	for ; n != nil; n = n.Parent {
		if uri, ok := n.namespaces[prefix]; ok {
			return uri, true
		}
	}
	if prefix == "xml" {
		return XMLNamespace, true
	}
	return "", prefix == ""
}

// resolve finds the namespace of a name that is used at n.
func (n *Node) resolve(qualified string, isAttribute bool) (Name, error) {
	prefix, local, found := strings.Cut(qualified, ":")
	if !found || prefix == "" || local == "" {
		if prefix, local = "", qualified; isAttribute {
			return Name{Qualified: qualified, Local: local}, nil
		}
	}
	uri, ok := n.lookup(prefix)
	if !ok {
		return Name{}, fmt.Errorf("the prefix of %s is not declared; add xmlns:%s to this element or an ancestor", qualified, prefix)
	}
	return Name{qualified, local, uri}, nil
}

// trie holds a scanner's nodes and what it learned about them.
type trie struct {
	documents   map[unique.Handle[string]]*Node
	tagStates   map[tagStateKey]*state
	expanded    map[Name]*uint64
	size        int
	sizeAtStart int
	bytes       int // of keys and names
	links       int
}

func (t *trie) reset() {
	*t = trie{documents: map[unique.Handle[string]]*Node{}, tagStates: map[tagStateKey]*state{}, expanded: map[Name]*uint64{}}
}

// adopt returns this scanner's node for one from any scanner.
func (s *Scanner) adopt(n *Node) *Node {
	switch {
	case n == nil:
		return s.document(s.options.DTD)
	case n.Parent == nil:
		return s.document(n.DTD)
	}
	parent := s.adopt(n.Parent)
	if child := parent.children[n.key]; child != nil {
		return child
	}
	return s.add(&Node{Name: n.Name, Parent: parent, Bindings: n.Bindings, namespaces: n.namespaces, Preserve: n.Preserve, Nil: n.Nil, key: n.key})
}

func (s *Scanner) document(dtd *DTD) *Node {
	n := s.trie.documents[dtd.identity()]
	if n == nil {
		n = &Node{DTD: dtd, key: dtd.Doctype()}
		n.Document = n
		s.trie.documents[dtd.identity()] = n
		s.classify(n)
	}
	return n
}

// child returns the node below the current one for a key: the element's name, then the name and
// value of each shaping attribute, with zero bytes between.
func (s *Scanner) child(key []byte) (*Node, error) {
	parent := s.node
	if n := parent.children[string(key)]; n != nil {
		return n, nil
	}
	if parent.Depth >= s.options.Limits.Depth {
		return nil, s.in.errorf(s.token, "elements are nested more than %d deep; raise --max-depth if that is right", s.options.Limits.Depth)
	}
	if err := s.checkNames(); err != nil {
		return nil, err
	}
	n := &Node{Parent: parent, Preserve: parent.Preserve, key: string(key)}
	if err := n.shape(strings.Split(n.key, "\x00")); err != nil {
		return nil, s.in.errorf(s.token, "%v", err)
	}
	return s.add(n), nil
}

// shape fills in what follows from the parts of the node's key.
func (n *Node) shape(parts []string) (err error) {
	for pair := range slices.Chunk(parts[1:], 2) {
		if !isDeclaration([]byte(pair[0])) {
			continue
		}
		_, prefix, _ := strings.Cut(pair[0], ":")
		if _, twice := n.namespaces[prefix]; twice {
			return fmt.Errorf("the attribute %s appears twice; remove one", pair[0])
		}
		if n.namespaces == nil {
			n.namespaces = map[string]string{}
		}
		n.namespaces[prefix] = pair[1]
		n.Bindings = append(n.Bindings, Binding{prefix, pair[1]})
	}
	for pair := range slices.Chunk(parts[1:], 2) {
		value := string(Trim([]byte(pair[1])))
		if pair[0] == "xml:space" {
			n.Preserve = value == "preserve"
		} else if isDeclaration([]byte(pair[0])) {
			continue
		} else if name, _ := n.resolve(pair[0], true); name.URI == XSINamespace {
			n.Nil = value == "true" || value == "1"
		}
	}
	n.Name, err = n.resolve(parts[0], false)
	return err
}

func (s *Scanner) add(n *Node) *Node {
	parent := n.Parent
	n.Document, n.DTD, n.Depth, n.Record, n.Whole = parent.Document, parent.DTD, parent.Depth+1, parent.Record, parent.Whole
	if parent.children == nil {
		parent.children = map[string]*Node{}
	}
	parent.children[n.key] = n
	s.classify(n)
	return n
}

func (s *Scanner) classify(n *Node) {
	s.trie.size++
	s.trie.bytes += min(len(n.key), keptNames*nodeBytes/4) // one huge DTD must not cause a reset for every scan
	if s.options.Classify != nil {
		n.role = s.options.Classify(n)
	}
	if n.Record == nil && n.role&Record != 0 {
		n.Record = n
	}
	n.Whole = n.Whole || n.role&(Whole|Record) != 0
}

func (s *Scanner) attribute(n *Node, qualified []byte) (*Attribute, error) {
	if a := n.attributes[string(qualified)]; a != nil {
		return a, nil
	}
	if err := s.checkNames(); err != nil {
		return nil, err
	}
	name, err := n.resolve(string(qualified), true)
	if err != nil {
		return nil, s.in.errorf(s.token, "%v", err)
	}
	expanded := Name{Local: name.Local, URI: name.URI}
	if s.trie.expanded[expanded] == nil {
		s.trie.expanded[expanded] = new(uint64)
	}
	a := &Attribute{Name: name, seen: s.trie.expanded[expanded]}
	if n.attributes == nil {
		n.attributes = map[string]*Attribute{}
	}
	n.attributes[name.Qualified] = a
	s.trie.size++
	s.trie.bytes += len(qualified)
	return a, nil
}

func (s *Scanner) checkNames() error {
	if limit := s.options.Limits.Names; s.trie.size-s.trie.sizeAtStart > limit {
		return s.in.refuse(s.token, "there are more than %d distinct paths; raise --max-names if that is right", limit)
	}
	return nil
}

// edgeOf returns the edge that has only the given event.
func (s *Scanner) edgeOf(kind Kind, n *Node, a *Attribute) uint32 {
	slot := &n.edges[kind]
	if a != nil {
		slot = &a.edge
	}
	if *slot == 0 {
		id := uint32(len(s.tape.Edges))
		s.tape.addEdge(Edge{{Kind: kind, Variable: true, Node: n, Attr: a, alone: id}})
		*slot = id + 1
	}
	return *slot - 1
}
