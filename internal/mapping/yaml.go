package mapping

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// entry is one key of a YAML map. Nodes are read directly, never decoded, so that every scalar is
// the text that the user typed.
type entry struct {
	name       string
	key, value *yaml.Node
}

const quoteAdvice = `put a path or type in quotes if it has any of @ * [ ] , as in "@id" or "decimal(10,2)"`

func parseDocument(text []byte) (*yaml.Node, *Error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var root *yaml.Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, problem("the mapping is empty").fix("`bulkshred infer` writes one to start from")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(err, text)
		case isBlank(document.Content[0]):
		case root != nil:
			return nil, problem("a second YAML document starts here").fix("put all tables under one tables: key").at(document.Line)
		default:
			root = document.Content[0]
		}
	}
}

// The library counts lines from 0 for these causes, and from 1 for the others.
var parserCauses = []string{"did not find expected ','", "did not find expected '-'", "did not find expected <", "did not find expected key", "did not find expected node"}

// syntaxError takes apart the library's "yaml: line N: cause", as it has no error type for it.
func syntaxError(err error, text []byte) *Error {
	cause, line := strings.TrimPrefix(err.Error(), "yaml: "), 0
	if rest, ok := strings.CutPrefix(cause, "line "); ok {
		number, after, _ := strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
		cause = after
	}
	if line == 0 && strings.HasPrefix(cause, "found character") || slices.ContainsFunc(parserCauses, func(c string) bool { return strings.HasPrefix(cause, c) }) {
		line++
	}
	// Quoting the line shows a tab or a no-break space for what it is.
	if lines := bytes.Split(text, []byte("\n")); line > 0 && line <= len(lines) {
		cause += fmt.Sprintf(", at or after %.60q", bytes.TrimLeft(lines[line-1], " "))
	}
	return problem("not valid YAML: %s", cause).fix("indent with spaces, and %s", quoteAdvice).at(line)
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isBlank(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Value == "" && n.Style == 0 }

// entries lists a map in order, with merge keys (<<) expanded in place.
func (r *yamlReader) entries(n *yaml.Node, what string, depth int) ([]entry, *Error) {
	if n = resolved(n); isBlank(n) {
		return nil, nil
	}
	if n.Kind != yaml.MappingNode {
		return nil, problem("%s must be a map", what).fix(`write one "name: value" a line, with a space after the colon and no dash before it`).at(n.Line)
	}
	if r.keys += 1 + len(n.Content)/2; r.keys > maxKeys || depth > maxNesting {
		return nil, problem("aliases make the mapping endless or too large").fix("remove an alias that refers to itself").at(n.Line)
	}
	seen := make(map[string]int, len(n.Content)/2)
	for i := 0; i < len(n.Content); i += 2 {
		key := resolved(n.Content[i])
		if key.Kind != yaml.ScalarNode {
			return nil, problem("a key of %s is not a name", what).fix(quoteAdvice).at(key.Line)
		}
		if first, ok := seen[key.Value]; ok {
			return nil, problem("duplicate key %q, first on line %d", key.Value, first).fix("rename or remove one").at(key.Line)
		}
		seen[key.Value] = key.Line
	}
	var out []entry
	for i := 0; i < len(n.Content); i += 2 {
		e := entry{key: resolved(n.Content[i]), value: resolved(n.Content[i+1])}
		if e.name = e.key.Value; e.key.Tag != "!!merge" {
			out = append(out, e)
			continue
		}
		for _, source := range items(e.value) {
			merged, err := r.entries(source, "what << merges", depth+1)
			if err != nil {
				return nil, err
			}
			for _, m := range merged {
				if _, ok := seen[m.name]; !ok {
					out, seen[m.name] = append(out, m), m.key.Line
				}
			}
		}
	}
	return out, nil
}

// settings is entries for a map whose keys are fixed. It notes their lines.
func (r *yamlReader) settings(n *yaml.Node, what string, known []string, at place) ([]entry, *Error) {
	entries, err := r.entries(n, what, 0)
	for _, e := range entries {
		if strings.HasSuffix(e.name, ")") || strings.HasSuffix(e.name, ")>") {
			return nil, problem("the comma in the type ends it early").fix(`put the type in quotes, as in "decimal(10,2)"`).at(e.key.Line)
		}
		if !slices.Contains(known, e.name) {
			return nil, unknown("key", e.name, known).at(e.key.Line)
		}
		r.where[at.key(e.name)] = e.key.Line
	}
	return entries, err
}

// items lists a sequence. Anything else is a sequence of one.
func items(n *yaml.Node) []*yaml.Node {
	if n.Kind == yaml.SequenceNode {
		return n.Content
	}
	return []*yaml.Node{n}
}

func (e entry) text() (string, *Error) {
	switch n := e.value; {
	case n.Kind != yaml.ScalarNode:
		return "", problem("%s must be a single value", e.name).fix("put it in quotes if it starts with [ or {").at(n.Line)
	case isBlank(n):
		return "", problem("%s has no value", e.name).fix(`give it one, in quotes if it is empty or starts with #`).at(e.key.Line)
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"):
		return "", problem("YAML takes %s for a tag", n.Tag).fix("put the value in quotes").at(n.Line)
	}
	return e.value.Value, nil
}

func (e entry) texts() ([]string, *Error) {
	var out []string
	for _, item := range items(e.value) {
		text, err := entry{e.name, e.key, resolved(item)}.text()
		if err != nil {
			return nil, err
		}
		out = append(out, text)
	}
	return out, nil
}

func (e entry) flag() (bool, *Error) {
	text, err := e.text()
	if err != nil {
		return false, err
	}
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, problem("%s cannot be %q", e.name, text).fix("write true or false")
}

// commentText removes the # signs from the lines of a comment.
func commentText(comment string) string {
	lines := strings.Split(strings.TrimSpace(comment), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimPrefix(strings.TrimPrefix(line, "#"), " ")
	}
	return strings.Join(lines, "\n")
}
