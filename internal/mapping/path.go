package mapping

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bulkshred/bulkshred/internal/suggest"
	"github.com/bulkshred/bulkshred/scanner"
)

const pathSyntax = "paths may use /a/b, //b, *, ., .., @x, b[2], b[@k='v'] and a|b"

// ParsePath reads a path. Its prefixes resolve through namespaces; xml is always bound.
// The error is an *Error.
func ParsePath(text string, namespaces map[string]string) (Path, error) {
	path, err := parsePath(text, namespaces)
	if err != nil {
		return Path{}, err
	}
	return path, nil
}

func parsePath(text string, namespaces map[string]string) (Path, *Error) {
	p := pathParser{rest: text, namespaces: namespaces}
	var path Path
	for more := true; more; more = p.skip("|") {
		branch, err := p.branch()
		if err != nil {
			return Path{}, err.in("path", text)
		}
		path.Branches = append(path.Branches, branch)
	}
	if p.rest != "" {
		return Path{}, p.unexpected().in("path", text)
	}
	return path, nil
}

type pathParser struct {
	rest       string
	namespaces map[string]string
}

// peek reports whether token comes next, after any spaces.
func (p *pathParser) peek(token string) bool {
	p.rest = strings.TrimLeft(p.rest, " \t\r\n")
	return strings.HasPrefix(p.rest, token)
}

func (p *pathParser) skip(token string) bool {
	if !p.peek(token) {
		return false
	}
	p.rest = p.rest[len(token):]
	return true
}

func (p *pathParser) unexpected() *Error {
	if p.rest == "" {
		return problem("a name is missing at the end").fix(pathSyntax)
	}
	return problem("cannot read %q", p.rest).fix(pathSyntax)
}

func (p *pathParser) branch() (b Branch, err *Error) {
	descendant := p.skip("//")
	b.Absolute = descendant || p.skip("/")
	for {
		if err = p.step(&b, descendant); err != nil {
			return b, err
		}
		if descendant = p.skip("//"); !descendant && !p.skip("/") {
			break
		}
		if b.Attr != nil {
			return b, problem("an attribute has no children").fix("end the path at @%s", b.Attr.Local)
		}
	}
	if b.Absolute && len(b.Steps) == 0 {
		return b, problem("no element is named").fix("start with the root element, or with /* for any root")
	}
	return b, nil
}

func (p *pathParser) step(b *Branch, descendant bool) *Error {
	if descendant && (p.peek(".") || p.peek("@")) {
		return problem("// must be followed by an element").fix("write //* for any element, as in .//*/@id")
	}
	switch {
	case p.skip(".."):
		if b.Absolute || len(b.Steps) > 0 {
			return problem(".. can only start a path").fix("remove the step before it and the .. itself")
		}
		b.Up++
	case p.skip("."):
	case p.skip("@"):
		name, err := p.attribute()
		b.Attr = &name
		return err
	default:
		name, err := p.name()
		if err != nil {
			return err
		}
		step := Step{Descendant: descendant, Name: name}
		for p.skip("[") {
			predicate, err := p.predicate()
			if err != nil {
				return err
			}
			step.Predicates = append(step.Predicates, predicate)
		}
		b.Steps = append(b.Steps, step)
	}
	return nil
}

func (p *pathParser) predicate() (pred Predicate, err *Error) {
	text := p.rest
	unsupported := func() *Error {
		return problem("unsupported predicate [%s", text).fix("write a position from 1, as in b[2], or b[@k='v']")
	}
	if p.skip("@") {
		if pred.Attr, err = p.attribute(); err != nil {
			return pred, err
		}
		if !p.skip("=") || !p.peek("'") && !p.peek(`"`) {
			return pred, unsupported()
		}
		// Without the closing quote nothing is left, so the bracket is missed below.
		pred.Value, p.rest, _ = strings.Cut(p.rest[1:], p.rest[:1])
	} else {
		rest := strings.TrimLeft(p.rest, "0123456789")
		position, err := strconv.ParseInt(p.rest[:len(p.rest)-len(rest)], 10, 32)
		if err != nil || position == 0 {
			return pred, unsupported()
		}
		pred.Position, p.rest = int(position), rest
	}
	if !p.skip("]") {
		return pred, unsupported()
	}
	return pred, nil
}

func (p *pathParser) attribute() (Name, *Error) {
	if p.peek("xmlns") && leadingName(p.rest) == "xmlns" {
		return Name{}, problem("a namespace declaration is not an attribute").fix("a column of type xml keeps it")
	}
	name, err := p.name()
	if err == nil && name.Local == "*" {
		return name, problem("@* is not supported").fix("name the attribute, or take them all in a column of type json")
	}
	return name, err
}

func (p *pathParser) name() (n Name, err *Error) {
	p.peek("")
	if n.Local = p.word(); n.Local == "" {
		return n, p.unexpected()
	}
	switch {
	case n.Local == "text" && p.peek("("):
		return n, problem("text() is not needed").fix("remove it: the path of an element gives its text, and . is the current element")
	case p.peek("("):
		return n, problem("functions such as %s() are not supported", n.Local).fix(pathSyntax)
	case p.peek("::"):
		return n, problem("axes such as %s:: are not supported", n.Local).fix(pathSyntax)
	case !p.skip(":"):
		return n, nil
	case n.Local == "*":
		return n, problem("*: is not needed").fix("remove it: a name without a prefix matches in any namespace")
	}
	if n.Prefix, n.Local = n.Local, p.word(); n.Local == "" {
		return n, p.unexpected()
	}
	n.URI, err = p.resolve(n.Prefix)
	return n, err
}

func (p *pathParser) word() string {
	word := leadingName(p.rest)
	if strings.HasPrefix(p.rest, "*") {
		word = "*"
	}
	p.rest = p.rest[len(word):]
	return word
}

func (p *pathParser) resolve(prefix string) (string, *Error) {
	if prefix == "xml" {
		return scanner.XMLNamespace, nil
	}
	if uri, ok := p.namespaces[prefix]; ok {
		return uri, nil
	}
	err := problem("unknown prefix %q", prefix)
	if near, ok := suggest.Nearest(prefix, slices.Sorted(maps.Keys(p.namespaces))); ok {
		return "", err.fix("did you mean %q? Otherwise declare it under namespaces", near)
	}
	return "", err.fix("drop it to match the name in any namespace, or declare it under namespaces in a YAML mapping")
}

// leadingName returns the XML name, without a colon, that text starts with. Beyond ASCII it takes
// everything but spaces and typographic quotes, which is a little more than XML allows.
func leadingName(text string) string {
	for i, r := range text {
		switch {
		case r == '_' || unicode.IsLetter(r):
		case r >= utf8.RuneSelf && !unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Quotation_Mark):
		case i > 0 && (r == '-' || r == '.' || unicode.IsDigit(r)):
		default:
			return text[:i]
		}
	}
	return text
}

// String returns the text that ParsePath reads back as p.
func (p Path) String() string { return p.spell(Name.String) }

// String returns the name with its prefix.
func (n Name) String() string {
	if n.Prefix == "" {
		return n.Local
	}
	return n.Prefix + ":" + n.Local
}

// expanded spells a name so that the choice of prefix does not show.
func (n Name) expanded() string {
	if n.Prefix == "" {
		return n.Local
	}
	return "{" + n.URI + "}" + n.Local
}

func (p Path) spell(name func(Name) string) string {
	branches := make([]string, len(p.Branches))
	for i, b := range p.Branches {
		branches[i] = b.spell(name)
	}
	return strings.Join(branches, "|")
}

func (b Branch) spell(name func(Name) string) string {
	parts := slices.Repeat([]string{".."}, max(b.Up, 0))
	switch {
	case b.Absolute:
		parts = append(parts, "")
	case b.Up == 0 && (len(b.Steps) == 0 && b.Attr == nil || len(b.Steps) > 0 && b.Steps[0].Descendant):
		parts = append(parts, ".")
	}
	for _, step := range b.Steps {
		if step.Descendant {
			parts = append(parts, "")
		}
		text := name(step.Name)
		for _, pred := range step.Predicates {
			text += "[" + pred.spell(name) + "]"
		}
		parts = append(parts, text)
	}
	if b.Attr != nil {
		parts = append(parts, "@"+name(*b.Attr))
	}
	return strings.Join(parts, "/")
}

func (p Predicate) spell(name func(Name) string) string {
	if p.Position > 0 {
		return strconv.Itoa(p.Position)
	}
	quote := "'"
	if strings.Contains(p.Value, quote) {
		quote = `"`
	}
	return "@" + name(p.Attr) + "=" + quote + p.Value + quote
}

func (p Path) reachesAttribute() bool {
	return slices.ContainsFunc(p.Branches, func(b Branch) bool { return b.Attr != nil })
}
