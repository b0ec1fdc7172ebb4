package xsd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bulkshred/bulkshred/internal/infer"
	"github.com/bulkshred/bulkshred/scanner"
)

// A few types can describe more paths than any machine holds. Past these limits, elements are left open.
const (
	maxPaths = 50_000
	maxDepth = 64
)

// roots returns the declarations of the root elements.
func (r *resolver) roots(names []string) ([]*node, error) {
	globals := slices.DeleteFunc(slices.Clone(r.elements), func(e *node) bool {
		return e.isTrue("abstract") || r.globals[component{"element", e.name()}] != e
	})
	if len(globals) == 0 {
		return nil, errors.New("the schema declares no global element: give the file that declares the document's root")
	}
	if len(names) == 0 {
		return r.likelyRoots(globals), nil
	}
	for _, name := range names {
		if !slices.ContainsFunc(globals, func(e *node) bool { return e.attrs["name"] == name }) {
			var known []string
			for _, e := range r.likelyRoots(globals) {
				known = append(known, e.attrs["name"])
			}
			return nil, fmt.Errorf("the schema has no global element %q: its roots are %s",
				name, strings.Join(known[:min(len(known), 20)], ", "))
		}
	}
	return slices.DeleteFunc(globals, func(e *node) bool { return !slices.Contains(names, e.attrs["name"]) }), nil
}

// likelyRoots narrows the global elements by each sign of a root that some of them show.
func (r *resolver) likelyRoots(globals []*node) []*node {
	contained := map[*node]bool{}
	var visit func(n, top *node)
	visit = func(n, top *node) {
		if ref, ok := n.attrs["ref"]; ok && n.kind == "element" {
			if decl := r.find(n, "element", ref); decl != top {
				contained[decl] = true
			}
		}
		for _, c := range n.children {
			visit(c, top)
		}
	}
	for _, n := range r.globals {
		visit(n, n)
	}
	for _, sign := range []func(*node) bool{
		func(e *node) bool { return !e.doc.imported },
		func(e *node) bool { return !contained[e] },
		func(e *node) bool { return e.attrs["substitutionGroup"] == "" },
		func(e *node) bool { c, _ := r.typeOf(e); return len(c.children) > 0 },
	} {
		if kept := slices.DeleteFunc(slices.Clone(globals), func(e *node) bool { return !sign(e) }); len(kept) > 0 {
			globals = kept
		}
	}
	return globals
}

// pending is an element of the model whose content is still to be filled in.
type pending struct {
	element    *infer.Element
	decls      []*node
	parent     *pending
	definition *node
	depth      int
}

// expand builds the tree level by level, so that the limits cut off the deepest paths.
func (r *resolver) expand(roots []*node) *infer.Model {
	model := &infer.Model{Declared: true, Prefixes: r.prefixes}
	var queue []*pending
	for _, decl := range roots {
		root := &infer.Element{Name: r.declared(decl), Count: 1, Parents: 1, MaxPerParent: 1}
		model.Roots = append(model.Roots, root)
		queue = append(queue, &pending{element: root, decls: []*node{decl}})
	}
	for i := 0; i < len(queue) && r.err == nil; i++ {
		p := queue[i]
		children := r.fill(p)
		if len(children) > 0 && (len(queue)+len(children) > maxPaths || p.depth == maxDepth) {
			p.element.Open = true
			continue
		}
		for _, c := range children {
			e := &infer.Element{Name: c.name, Count: 1, Parents: 1, MaxPerParent: 1}
			if c.most == many {
				e.MaxPerParent = infer.Unbounded
			}
			p.element.Children = append(p.element.Children, e)
			queue = append(queue, &pending{element: e, decls: c.decls, parent: p, depth: p.depth + 1})
		}
	}
	for _, root := range model.Roots {
		// Any document may say where its schema is.
		name := infer.Name{URI: scanner.XSINamespace, Local: "schemaLocation"}
		if root.Name.URI == "" {
			name.Local = "noNamespaceSchemaLocation"
		}
		if !slices.ContainsFunc(root.Attrs, func(a *infer.Attribute) bool { return a.Name == name }) {
			root.Attrs = append(root.Attrs, &infer.Attribute{Name: name, Values: simple{}.values()})
		}
	}
	return model
}

// fill describes an element, and returns the children that it is to get.
func (r *resolver) fill(p *pending) []child {
	e, c := p.element, &content{open: len(p.decls) == 0}
	for _, decl := range p.decls {
		var allowed *content
		if allowed, p.definition = r.typeOf(decl); len(p.decls) == 1 {
			c = allowed
		} else {
			c.add(allowed, either)
		}
		if decl.isTrue("nillable") {
			e.Nils = 1
		}
	}
	for _, a := range c.attrs {
		e.Attrs = append(e.Attrs, &infer.Attribute{Name: a.name, Values: a.value.values()})
	}
	e.Open = c.open
	switch {
	case c.mixed && (len(c.children) > 0 || c.open):
		e.Mixed = 1
		if p.parent != nil {
			return nil // it is kept whole, so what it holds does not matter
		}
	case c.mixed:
		e.Text = simple{}.values()
	case c.text != nil:
		e.Text = c.text.values()
	}
	for a := p.parent; a != nil && p.definition != nil; a = a.parent {
		if a.definition == p.definition {
			e.Recursive = true
			return nil
		}
	}
	return c.children
}
