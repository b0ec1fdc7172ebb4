package reference

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// settleAttributes takes a start tag as written. It adds the DTD's defaults, normalises the values,
// takes out the namespace declarations and resolves the names.
func (p *parser) settleAttributes(in *input, n *node) error {
	rules := p.dtd.attributes[n.written]
	for _, rule := range rules {
		if rule.hasDefault && !slices.ContainsFunc(n.attributes, func(a attribute) bool { return a.written == rule.written }) {
			n.attributes = append(n.attributes, rule.attribute)
		}
	}
	declares := false
	for i := range n.attributes {
		a := &n.attributes[i]
		tokenized := rules != nil && slices.ContainsFunc(rules, func(r attributeRule) bool { return r.tokenized && r.written == a.written })
		if has := traitsOf(a.value); tokenized || has&(nonASCII|suspect|special|lineOrTab) != 0 {
			if err := p.normalize(in, a, has, tokenized); err != nil {
				return err
			}
		}
		declares = declares || a.isDeclaration()
	}
	if declares {
		if err := n.declareNamespaces(); err != nil {
			return err
		}
	}
	return n.resolveNames()
}

// normalize follows section 3.3.3 of XML 1.0.
func (p *parser) normalize(in *input, a *attribute, has traits, tokenized bool) error {
	if err := checkCharacters(a.value, has); err != nil {
		return err
	}
	if has&(special|lineOrTab) != 0 {
		p.creditBudget()
		p.scratch = p.scratch[:0]
		if err := p.addToValue(p.literal(in, a.value)); err != nil {
			return err
		}
		a.value = string(p.scratch)
	}
	if tokenized {
		a.value = strings.Join(strings.FieldsFunc(a.value, func(r rune) bool { return r == ' ' }), " ")
	}
	return nil
}

func (p *parser) addToValue(text string) error {
	if strings.IndexByte(text, '<') >= 0 {
		return errors.New("an attribute's value holds <")
	}
	literal := p.addCharacters
	if traitsOf(text)&lineOrTab != 0 || strings.IndexByte(text, '\r') >= 0 {
		literal = func(s string) error { return p.addCharacters(blanks.Replace(s)) }
	}
	return p.dtd.resolve(text, literal, p.addCharacters, p.addToValue)
}

func (p *parser) addCharacters(s string) error {
	p.scratch = append(p.scratch, s...)
	return nil
}

var blanks = strings.NewReplacer("\t", " ", "\n", " ", "\r", " ")

func (a *attribute) isDeclaration() bool {
	return a.written == "xmlns" || strings.HasPrefix(a.written, "xmlns:")
}

func (n *node) declareNamespaces() error {
	own := map[string]string{}
	for _, a := range n.attributes {
		if !a.isDeclaration() {
			continue
		}
		_, prefix, _ := strings.Cut(a.written, ":")
		if _, twice := own[prefix]; twice {
			return fmt.Errorf("the attribute %s occurs twice", a.written)
		}
		if prefix != "" && a.value == "" {
			return fmt.Errorf("%s is empty", a.written)
		}
		own[strings.Clone(prefix)] = strings.Clone(a.value)
	}
	n.attributes = slices.DeleteFunc(n.attributes, func(a attribute) bool { return a.isDeclaration() })
	n.namespaces = namespaces{byPrefix: maps.Collect(maps.All(n.namespaces.byPrefix))}
	maps.Copy(n.namespaces.byPrefix, own)
	n.namespaces.unprefixed = n.namespaces.byPrefix[""]
	return nil
}

// namespaces are those in scope.
type namespaces struct {
	byPrefix   map[string]string
	unprefixed string // byPrefix[""]
}

// resolve sets the URI of a name that has a prefix.
func (scope *namespaces) resolve(n *name) error {
	prefix := n.written[:len(n.written)-len(n.local)-1]
	if n.uri = scope.byPrefix[prefix]; prefix == "xml" {
		n.uri = xmlNamespace
	}
	if n.uri == "" {
		return fmt.Errorf("the prefix of %s is not declared", n.written)
	}
	return nil
}

func (n *node) resolveNames() error {
	if n.uri = n.namespaces.unprefixed; n.hasPrefix() {
		if err := n.namespaces.resolve(&n.name); err != nil {
			return err
		}
	}
	for i := range n.attributes {
		a := &n.attributes[i]
		if !a.hasPrefix() {
			continue
		}
		if err := n.namespaces.resolve(&a.name); err != nil {
			return err
		}
		if a.written == "xml:space" && (a.value == "preserve" || a.value == "default") {
			n.preserve = a.value == "preserve"
		}
	}
	if a := repeated(n.attributes); a != nil {
		return fmt.Errorf("the attribute %s occurs twice", a.written)
	}
	return nil
}

// repeated returns an attribute with the name of an earlier one, or nil.
func repeated(all []attribute) *attribute {
	var seen map[[2]string]bool // keeps a long list from taking quadratic time
	if len(all) > longList {
		seen = make(map[[2]string]bool, len(all))
	}
	for i := range all {
		a := &all[i]
		if seen != nil {
			if seen[[2]string{a.uri, a.local}] = true; len(seen) == i {
				return a
			}
			continue
		}
		for j := range i {
			if all[j].local == a.local && all[j].uri == a.uri {
				return a
			}
		}
	}
	return nil
}
