package xsd

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/bulkshred/bulkshred/internal/infer"
	"github.com/bulkshred/bulkshred/internal/source"
	"github.com/bulkshred/bulkshred/scanner"
)

const xsNamespace = "http://www.w3.org/2001/XMLSchema"

// document is what the declarations of one file have in common.
type document struct {
	file      string
	root      *node
	namespace string
	chameleon bool // it has no targetNamespace of its own
	imported  bool
}

// node is an element of a schema file.
type node struct {
	kind     string // its local name
	attrs    map[string]string
	children []*node
	parent   *node
	scope    map[string]string // prefix to URI
	doc      *document
	line     int
	global   bool
	original *node // what it redefines
}

// parseFile reads a schema file, without its annotations.
func parseFile(file string) (*node, error) {
	text, err := source.ReadText(file)
	if err != nil {
		return nil, err
	}
	tape, err := scanner.New(scanner.Options{Limits: scanner.DefaultLimits}).Scan(scanner.Input{Text: text, Follows: scanner.Nothing})
	if fault, ok := errors.AsType[*scanner.Error](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", file, 1+bytes.Count(text[:min(fault.Pos, len(text))], newline), fault)
	}
	doc := &document{file: file}
	if err := doc.parse(tape); err != nil {
		return nil, err
	}
	doc.namespace = doc.root.attrs["targetNamespace"]
	return doc.root, nil
}

var newline = []byte{'\n'}

func (doc *document) parse(t *scanner.Tape) error {
	top := &node{scope: map[string]string{"xml": scanner.XMLNamespace}}
	current, line, counted := top, 1, 0
	for at := (scanner.Cursor{}); at != t.End(); at = t.Next(at) {
		switch e := t.Event(at); {
		case e.Kind == scanner.Open && (e.Node.URI != xsNamespace || e.Node.Local == "annotation"):
			at = t.Seek(at, scanner.Close, e.Node)
		case e.Kind == scanner.Open:
			line, counted = line+bytes.Count(t.Buf[counted:t.Pos(at)], newline), t.Pos(at)
			current = current.add(e.Node)
			current.doc, current.line = doc, line
		case e.Kind == scanner.Attr && e.Attr.URI == "":
			current.attrs[e.Attr.Local] = string(scanner.Trim(t.Bytes(at)))
		case e.Kind == scanner.Close:
			current = current.parent
		}
	}
	if doc.root = top.child("schema"); doc.root == nil {
		return fmt.Errorf("%s: not an XML Schema: its root must be <schema> in the namespace %s", doc.file, xsNamespace)
	}
	return nil
}

// add gives n a child.
func (n *node) add(element *scanner.Node) *node {
	child := &node{kind: element.Local, attrs: map[string]string{}, parent: n, scope: n.scope}
	if len(element.Bindings) > 0 {
		child.scope = maps.Clone(n.scope)
		for _, b := range element.Bindings {
			child.scope[b.Prefix] = b.URI
		}
	}
	n.children = append(n.children, child)
	return child
}

// name returns the name that a declaration gives.
func (n *node) name() infer.Name {
	form, ok := n.attrs["form"]
	if !ok {
		form = n.doc.root.attrs[n.kind+"FormDefault"]
	}
	if n.global || form == "qualified" {
		return infer.Name{URI: n.doc.namespace, Local: n.attrs["name"]}
	}
	return infer.Name{Local: n.attrs["name"]}
}

// resolve returns the name that a QName in one of n's attributes stands for.
func (n *node) resolve(qname string) (infer.Name, bool) {
	prefix, local, found := strings.Cut(qname, ":")
	if !found {
		prefix, local = "", qname
	}
	uri, ok := n.scope[prefix]
	if uri == "" && n.doc.chameleon {
		uri = n.doc.namespace
	}
	return infer.Name{URI: uri, Local: local}, ok || !found
}

// child returns the first child of one of the kinds, or nil.
func (n *node) child(kinds ...string) *node {
	for _, c := range n.children {
		for _, kind := range kinds {
			if c.kind == kind {
				return c
			}
		}
	}
	return nil
}

func (n *node) isTrue(attr string) bool {
	return n.attrs[attr] == "true" || n.attrs[attr] == "1"
}
