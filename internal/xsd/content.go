package xsd

import (
	"slices"
	"strconv"
	"strings"

	"github.com/bulkshred/bulkshred/internal/infer"
	"github.com/bulkshred/bulkshred/scanner"
)

// content is what a type, group or particle lets an element hold.
type content struct {
	children []child
	index    map[infer.Name]int // into children
	attrs    []attribute
	text     *simple
	mixed    bool
	open     bool
}

// child is an element that can occur up to most times, by any of its declarations.
type child struct {
	name  infer.Name
	decls []*node // none if its schema is not at hand
	most  int64
}

type attribute struct {
	name  infer.Name
	value simple
}

// maxDerivation bounds how many definitions one may be worked out through.
const maxDerivation = 10_000

// many stands for any count above one, which is all that a mapping cares about.
const many = 2

func both(a, b int64) int64   { return min(a+b, many) }
func either(a, b int64) int64 { return max(a, b) }

// add merges other into c; combine gives the count of a child that is in both.
func (c *content) add(other *content, combine func(a, b int64) int64) {
	for _, o := range other.children {
		i, ok := c.index[o.name]
		if !ok {
			if c.index == nil {
				c.index = map[infer.Name]int{}
			}
			i = len(c.children)
			c.index[o.name] = i
			c.children = append(c.children, child{name: o.name})
		}
		mine := &c.children[i]
		mine.most = combine(mine.most, o.most)
		for _, decl := range o.decls {
			if !slices.Contains(mine.decls, decl) {
				mine.decls = append(mine.decls, decl)
			}
		}
	}
	for _, a := range other.attrs {
		if i := c.attr(a.name); i >= 0 {
			c.attrs[i].value = c.attrs[i].value.either(a.value)
		} else {
			c.attrs = append(c.attrs, a)
		}
	}
	if c.text == nil {
		c.text = other.text
	} else if other.text != nil {
		c.text = new(c.text.either(*other.text))
	}
	c.mixed = c.mixed || other.mixed
	c.open = c.open || other.open
}

func (c *content) attr(name infer.Name) int {
	return slices.IndexFunc(c.attrs, func(a attribute) bool { return a.name == name })
}

// resolver works out contents, each once. Its first error sticks.
type resolver struct {
	*schema
	contents    map[*node]*content // nil while it is being worked out
	variants    map[*node]*content
	substitutes map[*node][]*node
	derived     map[*node][]*node // complex types by their base
	depth       int
	err         error
}

func newResolver(s *schema) *resolver {
	r := &resolver{
		schema: s, contents: map[*node]*content{}, variants: map[*node]*content{},
		substitutes: map[*node][]*node{}, derived: map[*node][]*node{},
	}
	for _, e := range s.elements {
		for qname := range strings.FieldsSeq(e.attrs["substitutionGroup"]) {
			if head := r.find(e, "element", qname); head != nil {
				r.substitutes[head] = append(r.substitutes[head], e)
			}
		}
	}
	for _, t := range s.types {
		if body := t.child("complexContent"); body != nil && t.original == nil {
			if step := body.child("extension", "restriction"); step != nil {
				base := r.find(step, "type", step.attrs["base"])
				r.derived[base] = append(r.derived[base], t)
			}
		}
	}
	return r
}

func (r *resolver) fail(n *node, format string, args ...any) {
	if r.err == nil {
		r.err = n.errorf(format, args...)
	}
}

// declared returns the name of an element or attribute that is declared, not referred to.
func (r *resolver) declared(n *node) infer.Name {
	if n.attrs["name"] == "" {
		r.fail(n, "this <%s> has no name", n.kind)
	}
	return n.name()
}

// find returns the declaration that n refers to, or nil.
func (r *resolver) find(n *node, kind, qname string) *node {
	name, _ := n.resolve(qname)
	for a := n; a != nil && kind != "element"; a = a.parent {
		// Inside a redefinition, its own name means the original.
		if a.original != nil && a.name() == name && (kind == "type") == strings.HasSuffix(a.kind, "Type") && n.kind != "element" {
			return a.original
		}
	}
	return r.globals[component{kind, name}]
}

// need is find for a declaration that must exist, unless its schema is known not to be at hand.
func (r *resolver) need(n *node, kind, qname string) (*node, infer.Name) {
	name, ok := n.resolve(qname)
	decl := r.find(n, kind, qname)
	switch {
	case name.Local == "":
		r.fail(n, "this <%s> names no %s", n.kind, kind)
	case !ok:
		r.fail(n, "the prefix of %q is not declared", qname)
	case decl == nil && !r.remote[name.URI] && name.URI != xsNamespace && name.URI != scanner.XMLNamespace && name.URI != scanner.XSINamespace:
		r.fail(n, "no %s %q is declared: include or import the file that has it", kind, qname)
	}
	return decl, name
}

// named returns the content of the type, group or attribute group that n refers to.
func (r *resolver) named(n *node, kind, qname string) *content {
	decl, name := r.need(n, kind, qname)
	switch {
	case decl != nil:
		return r.content(decl)
	case name.URI == xsNamespace && name.Local != "anyType":
		return &content{text: new(builtin(name.Local))}
	}
	return &content{open: true}
}

// content returns what a type, group or particle allows. The result is shared, so it must not be changed.
func (r *resolver) content(n *node) *content {
	c, seen := r.contents[n]
	if c != nil {
		return c
	}
	if seen || r.depth == maxDerivation {
		r.fail(n, "the %s %q is defined in terms of itself, or through too many others", n.kind, n.attrs["name"])
		return &content{}
	}
	r.contents[n] = nil
	r.depth++
	c = r.work(n)
	r.depth--
	if limit, ok := n.attrs["maxOccurs"]; ok {
		c = repeat(c, limit)
	}
	r.contents[n] = c
	return c
}

func repeat(c *content, maxOccurs string) *content {
	count, err := strconv.Atoi(maxOccurs)
	if err == nil && count == 1 {
		return c
	}
	repeated := &content{}
	if err != nil || count > 1 {
		repeated.add(c, func(_, _ int64) int64 { return many })
	}
	return repeated
}

func (r *resolver) work(n *node) *content {
	c := &content{}
	switch n.kind {
	case "element":
		return r.particle(n)
	case "attribute":
		if n.attrs["use"] != "prohibited" {
			c.attrs = []attribute{r.attribute(n)}
		}
	case "any", "anyAttribute", "openContent":
		c.open = true
	case "choice":
		for _, option := range n.children {
			c.add(r.content(option), either)
		}
	case "restriction":
		return r.restriction(n)
	case "list":
		c.text = &simple{}
	case "union":
		for qname := range strings.FieldsSeq(n.attrs["memberTypes"]) {
			c.add(&content{text: new(r.named(n, "type", qname).simple())}, either)
		}
		r.addChildren(c, n)
	case "extension":
		if base, _ := n.resolve(n.attrs["base"]); base != (infer.Name{URI: xsNamespace, Local: "anyType"}) {
			c.add(r.named(n, "type", n.attrs["base"]), both)
		}
		r.addChildren(c, n)
	case "group", "attributeGroup":
		if ref, ok := n.attrs["ref"]; ok {
			return r.named(n, n.kind, ref)
		}
		r.addChildren(c, n)
	case "complexType", "complexContent", "simpleType", "simpleContent", "sequence", "all":
		c.mixed = n.isTrue("mixed")
		r.addChildren(c, n)
	}
	return c
}

func (r *resolver) addChildren(c *content, n *node) {
	for _, part := range n.children {
		c.add(r.content(part), both)
	}
}

func (c *content) simple() simple {
	if c.text == nil {
		return simple{}
	}
	return *c.text
}

// restriction restates its base's elements, but inherits the attributes that it does not mention.
func (r *resolver) restriction(n *node) *content {
	c, base := &content{}, &content{}
	r.addChildren(c, n)
	if qname, ok := n.attrs["base"]; ok {
		base = r.named(n, "type", qname)
	}
	if n.parent.kind != "complexContent" {
		if c.text == nil {
			c.text = base.text
		}
		c.text = new(c.simple().restrict(n))
	}
	for _, a := range base.attrs {
		prohibited := slices.ContainsFunc(n.children, func(part *node) bool {
			return part.attrs["use"] == "prohibited" && r.attribute(part).name == a.name
		})
		if c.attr(a.name) < 0 && !prohibited {
			c.attrs = append(c.attrs, a)
		}
	}
	return c
}

func (r *resolver) attribute(n *node) attribute {
	if ref, ok := n.attrs["ref"]; ok {
		decl, name := r.need(n, "attribute", ref)
		if decl == nil {
			return attribute{name: name}
		}
		n = decl
	}
	a := attribute{name: r.declared(n)}
	if qname, ok := n.attrs["type"]; ok {
		a.value = r.named(n, "type", qname).simple()
	} else if inline := n.child("simpleType"); inline != nil {
		a.value = r.content(inline).simple()
	}
	return a
}

// particle returns the elements that can stand where n does: itself, or its substitution group.
func (r *resolver) particle(n *node) *content {
	if ref, ok := n.attrs["ref"]; ok {
		decl, name := r.need(n, "element", ref)
		if decl == nil {
			return &content{children: []child{{name: name, most: 1}}}
		}
		return r.content(decl)
	}
	c := &content{}
	if !n.isTrue("abstract") {
		c.add(&content{children: []child{{name: r.declared(n), decls: []*node{n}, most: 1}}}, either)
	}
	for _, member := range r.substitutes[n] {
		c.add(r.content(member), either)
	}
	return c
}

// typeOf returns an element declaration's content, and the definition that gives it, if there is one.
func (r *resolver) typeOf(decl *node) (*content, *node) {
	// A member of a substitution group with no type has its head's.
	for range len(r.elements) + 1 {
		if inline := decl.child("complexType", "simpleType"); inline != nil {
			return r.content(inline), inline
		}
		if qname, ok := decl.attrs["type"]; ok {
			if definition := r.find(decl, "type", qname); definition != nil {
				return r.withDerived(definition), definition
			}
			return r.named(decl, "type", qname), nil
		}
		head, _, _ := strings.Cut(decl.attrs["substitutionGroup"], " ")
		if decl = r.find(decl, "element", head); decl == nil {
			break
		}
	}
	return &content{open: true}, nil
}

// withDerived returns a type's content with that of the types which xsi:type can put in its place.
func (r *resolver) withDerived(definition *node) *content {
	own := r.content(definition)
	if len(r.derived[definition]) == 0 || r.err != nil {
		return own
	}
	if c := r.variants[definition]; c != nil {
		return c
	}
	c := &content{attrs: []attribute{{name: infer.Name{URI: scanner.XSINamespace, Local: "type"}}}}
	c.add(own, either)
	for _, variant := range r.derived[definition] {
		c.add(r.withDerived(variant), either)
	}
	r.variants[definition] = c
	return c
}
