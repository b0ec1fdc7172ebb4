package scanner

import (
	"slices"
	"strconv"
	"strings"
)

// Inherited returns the declarations of its ancestors that are in force in an element, outermost first.
func (n *Node) Inherited() []Binding {
	var inherited []Binding
	declared := map[string]bool{}
	for from := n; from != nil; from = from.Parent {
		for _, b := range slices.Backward(from.Bindings) {
			if !declared[b.Prefix] && from != n && b.URI != "" {
				inherited = append(inherited, b)
			}
			declared[b.Prefix] = true
		}
	}
	slices.Reverse(inherited)
	return inherited
}

// AppendXML appends a space and the declaration.
func (b Binding) AppendXML(dst []byte) []byte {
	return AppendAttribute(dst, strings.TrimSuffix("xmlns:"+b.Prefix, ":"), []byte(b.URI))
}

// AppendAttribute appends a space and an attribute that reads back as this value.
func AppendAttribute(dst []byte, name string, value []byte) []byte {
	dst = append(append(append(dst, ' '), name...), `="`...)
	return append(appendEscaped(dst, value, 1<<'"'|1<<'<'|1<<'&'|1<<'\t'|1<<'\n'|1<<'\r'), '"')
}

// AppendEscaped appends character data that reads back as this text.
func AppendEscaped(dst, text []byte) []byte {
	return appendEscaped(dst, text, 1<<'<'|1<<'>'|1<<'&'|1<<'\r')
}

// appendEscaped appends text with a reference for each character whose bit is set in special.
func appendEscaped(dst, text []byte, special uint64) []byte {
	plain := 0
	for i, c := range text {
		if special>>c&1 == 0 {
			continue
		}
		switch dst, plain = append(dst, text[plain:i]...), i+1; c {
		case '<':
			dst = append(dst, "&lt;"...)
		case '>':
			dst = append(dst, "&gt;"...)
		case '&':
			dst = append(dst, "&amp;"...)
		default:
			dst = append(strconv.AppendInt(append(dst, "&#"...), int64(c), 10), ';')
		}
	}
	return append(dst, text[plain:]...)
}
