package reference

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// appendXML writes n in one spelling for all that parse alike. It declares the namespaces that outer lacks.
func (n *node) appendXML(out []byte, outer map[string]string) []byte {
	attributes := append(make([]attribute, 0, 8), n.attributes...)
	for prefix, uri := range n.namespaces.byPrefix {
		if outer[prefix] != uri && prefix != "xml" {
			attributes = append(attributes, attribute{name{written: strings.TrimSuffix("xmlns:"+prefix, ":")}, uri})
		}
	}
	slices.SortFunc(attributes, func(a, b attribute) int { return strings.Compare(a.written, b.written) })
	out = append(append(out, '<'), n.written...)
	for _, a := range attributes {
		out = append(append(append(out, ' '), a.written...), `="`...)
		out = append(appendEscaped(out, a.value, &escapedInValues), '"')
	}
	out = append(out, '>')
	for _, c := range n.content {
		if c.element != nil {
			out = c.element.appendXML(out, n.namespaces.byPrefix)
		}
		out = appendEscaped(out, c.text, &escapedInText)
	}
	return append(append(append(out, "</"...), n.written...), '>')
}

var (
	escapedInText   = [256]bool{'<': true, '>': true, '&': true, '\r': true}
	escapedInValues = [256]bool{'<': true, '>': true, '&': true, '\r': true, '"': true, '\t': true, '\n': true}
)

func appendEscaped(out []byte, s string, escaped *[256]bool) []byte {
	done := 0
	for i := range len(s) {
		if escaped[s[i]] {
			out = append(append(out, s[done:i]...), "&#"...)
			out, done = append(strconv.AppendInt(out, int64(s[i]), 10), ';'), i+1
		}
	}
	return append(out, s[done:]...)
}

// jsonValue gives nil, a string, or an object whose values are these or arrays of these.
func (n *node) jsonValue() any {
	object := map[string]any{}
	for _, a := range n.attributes {
		object["@"+a.written] = a.value
	}
	var own strings.Builder
	children := map[string][]any{}
	for _, c := range n.content {
		own.WriteString(c.text)
		if c.element != nil {
			children[c.element.written] = append(children[c.element.written], c.element.jsonValue())
		}
	}
	for name, values := range children {
		object[name] = values
		if len(values) == 1 {
			object[name] = values[0]
		}
	}
	text := trim(own.String())
	switch {
	case n.isNil() && len(object) == 1 && text == "": // it has only its xsi:nil
		return nil
	case len(object) == 0 && n.preserve:
		return own.String()
	case len(object) == 0:
		return text
	case text != "":
		object["#text"] = text
	}
	return object
}

// jsonText writes objects with sorted keys, so equal values give equal text.
func jsonText(v any) string {
	text, _ := json.Marshal(v) // strings, slices and maps always encode
	return string(text)
}
