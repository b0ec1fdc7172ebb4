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
	return append(AppendEscaped(dst, value, "\"<&\t\n\r"), '"')
}

// AppendEscaped appends text with a reference for each of the special characters, which come before "@" in ASCII.
func AppendEscaped(dst, text []byte, special string) []byte {
	var mask uint64
	for i := range len(special) {
		mask |= 1 << special[i]
	}
	plain := 0
	for i, c := range text {
		if mask>>c&1 == 0 {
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
