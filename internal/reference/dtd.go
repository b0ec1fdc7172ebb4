package reference

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// dtd holds the declarations that change values. The first one of a name wins.
type dtd struct {
	subset     string // the internal one, as written
	entities   map[string]entity
	parameters map[string]entity
	attributes map[string][]attributeRule // by element name as written
	expanding  []string
	// After a parameter entity that was not read, XML ignores the rest of the internal subset.
	internal, ignoring bool
	budget             int64 // bytes that entities may still expand to
}

type entity struct {
	text     string
	external bool
}

type attributeRule struct {
	attribute       // with the default, as written
	tokenized  bool // any type but CDATA
	hasDefault bool
}

// Entities may expand to this much, and to expansionRatio times the text read so far.
const (
	expansionBudget = 256 << 20
	expansionRatio  = 100
)

func parseDTD(internal, external string) (*dtd, error) {
	d := &dtd{
		subset:     internal,
		entities:   map[string]entity{},
		parameters: map[string]entity{},
		attributes: map[string][]attributeRule{},
		budget:     expansionBudget,
	}
	for i, subset := range []string{internal, external} {
		d.internal, d.ignoring = i == 0, false
		if err := d.declarations(normalizeLineEnds(strings.TrimPrefix(subset, byteOrderMark))); err != nil {
			return nil, fmt.Errorf("in the DTD: %w", err)
		}
	}
	return d, nil
}

var (
	declarationPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^<!(?:[^"'>]|"[^"]*"|'[^']*')*>`)
	})
	// A word is a literal, a group, a parameter entity reference or a name.
	wordPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`"[^"]*"|'[^']*'|\([^)]*\)|%[^\s;%"']+;|%|[^\s"'(%]+`)
	})
)

func (d *dtd) declarations(text string) error {
	for text = trim(text); text != ""; text = strings.TrimLeft(text, whitespace) {
		var err error
		found := true
		switch {
		case strings.HasPrefix(text, "<!--"):
			_, text, found = strings.Cut(text[len("<!--"):], "-->")
		case strings.HasPrefix(text, "<?"):
			_, text, found = strings.Cut(text, "?>")
		case strings.HasPrefix(text, "<!["):
			text, err = d.conditional(text)
		case text[0] == '%':
			var name string
			name, text, found = strings.Cut(text[1:], ";")
			if e, declared := d.parameters[name]; d.internal && (!declared || e.external) {
				d.ignoring = true
			}
			err = d.expandParameter(name, d.declarations)
		default:
			declaration := declarationPattern().FindString(text)
			if declaration == "" {
				return fmt.Errorf("%.20q is no declaration", text)
			}
			text = text[len(declaration):]
			err = d.declare(declaration[len("<!") : len(declaration)-1])
		}
		if err != nil {
			return err
		}
		if !found {
			return errors.New("a comment, instruction or reference does not end")
		}
	}
	return nil
}

// conditional handles the INCLUDE or IGNORE section that starts text, and returns what follows it.
func (d *dtd) conditional(text string) (string, error) {
	keyword, text, _ := strings.Cut(text[len("<!["):], "[")
	words, err := d.words(keyword)
	if err != nil {
		return "", err
	}
	for i, depth := 0, 0; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], "<!["):
			depth++
		case strings.HasPrefix(text[i:], "]]>") && depth > 0:
			depth--
		case strings.HasPrefix(text[i:], "]]>"):
			if slices.Equal(words, []string{"INCLUDE"}) {
				err = d.declarations(text[:i])
			}
			return text[i+len("]]>"):], err
		}
	}
	return "", errors.New("a conditional section does not end")
}

func (d *dtd) words(text string) ([]string, error) {
	var words []string
	for _, word := range wordPattern().FindAllString(text, -1) {
		if word[0] != '%' || word == "%" {
			words = append(words, word)
			continue
		}
		err := d.expandParameter(word[1:len(word)-1], func(text string) error {
			inner, err := d.words(text)
			words = append(words, inner...)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return words, nil
}

func (d *dtd) declare(declaration string) error {
	words, err := d.words(declaration)
	if err != nil || d.ignoring {
		return err
	}
	if len(words) >= 2 {
		switch words[0] {
		case "ELEMENT", "NOTATION":
			return nil
		case "ATTLIST":
			return d.declareAttributes(words[1], words[2:])
		case "ENTITY":
			if words[1] == "%" {
				return d.declareEntity(d.parameters, words[2:])
			}
			return d.declareEntity(d.entities, words[1:])
		}
	}
	return fmt.Errorf("<!%.20s is no declaration", declaration)
}

func (d *dtd) declareEntity(into map[string]entity, words []string) (err error) {
	if len(words) < 2 {
		return errors.New("an entity has no value")
	}
	literal, internal := unquote(words[1])
	e := entity{external: !internal}
	if internal {
		if e.text, err = d.replacementText(literal); err != nil {
			return err
		}
	}
	if _, declared := into[words[0]]; !declared {
		into[words[0]] = e
	}
	return nil
}

// replacementText resolves character and parameter references, and leaves general entities for later.
func (d *dtd) replacementText(literal string) (string, error) {
	var out strings.Builder
	for literal != "" {
		if !strings.HasPrefix(literal, "&#") && literal[0] != '%' {
			out.WriteByte(literal[0])
			literal = literal[1:]
			continue
		}
		name, rest, found := strings.Cut(literal[1:], ";")
		if !found {
			return "", errors.New("a reference does not end")
		}
		if literal[0] == '%' {
			err := d.expandParameter(name, func(text string) error {
				out.WriteString(text)
				return nil
			})
			if err != nil {
				return "", err
			}
		} else if character, ok := builtInReference(name); ok {
			out.WriteString(character)
		} else {
			return "", fmt.Errorf("&%s; is no character", name)
		}
		literal = rest
	}
	return out.String(), nil
}

func (d *dtd) declareAttributes(element string, words []string) error {
	words = slices.DeleteFunc(words, func(word string) bool { return word == "#FIXED" })
	for len(words) > 0 {
		if len(words) > 1 && words[1] == "NOTATION" {
			words = slices.Delete(words, 1, 2)
		}
		if len(words) < 3 {
			return fmt.Errorf("the attribute list of %s is incomplete", element)
		}
		rule := attributeRule{attribute: attribute{name: newName(words[0])}, tokenized: words[1] != "CDATA"}
		rule.value, rule.hasDefault = unquote(words[2])
		if !slices.ContainsFunc(d.attributes[element], func(r attributeRule) bool { return r.written == rule.written }) {
			d.attributes[element] = append(d.attributes[element], rule)
		}
		words = words[3:]
	}
	return nil
}

func unquote(word string) (string, bool) {
	if word[0] != '"' && word[0] != '\'' {
		return "", false
	}
	return word[1 : len(word)-1], true
}

// expandParameter takes a parameter entity that is not at hand as empty, since no file is ever opened for one.
func (d *dtd) expandParameter(name string, use func(text string) error) error {
	return d.guarded("%"+name, d.parameters[name].text, use)
}

func (d *dtd) expandEntity(name string, use func(text string) error) error {
	e, declared := d.entities[name]
	if !declared || e.external {
		return fmt.Errorf("the text of &%.40s; is not known", name)
	}
	return d.guarded("&"+name, e.text, use)
}

func (d *dtd) guarded(reference, text string, use func(text string) error) error {
	if slices.Contains(d.expanding, reference) {
		return fmt.Errorf("%s; refers to itself", reference)
	}
	if d.budget -= int64(len(text)); d.budget < 0 {
		return errors.New("entities expand to too much text")
	}
	d.expanding = append(d.expanding, reference)
	defer func() { d.expanding = d.expanding[:len(d.expanding)-1] }()
	return use(text)
}

// builtInReference resolves the references that need no DTD.
func builtInReference(name string) (string, bool) {
	switch name {
	case "lt":
		return "<", true
	case "gt":
		return ">", true
	case "amp":
		return "&", true
	case "apos":
		return "'", true
	case "quot":
		return `"`, true
	}
	digits, numeric := strings.CutPrefix(name, "#")
	base := 10
	if hex, ok := strings.CutPrefix(digits, "x"); ok {
		digits, base = hex, 16
	}
	code, err := strconv.ParseUint(digits, base, 31)
	return string(rune(code)), numeric && err == nil && isCharacter(rune(code))
}

// resolve walks text: literal stretches go to literal, built-in references to character,
// and the replacement texts of other entities to replaced.
func (d *dtd) resolve(text string, literal, character, replaced func(string) error) error {
	for {
		before, after, found := strings.Cut(text, "&")
		if err := literal(before); err != nil || !found {
			return err
		}
		name, rest, found := strings.Cut(after, ";")
		if !found {
			return errors.New("a & starts no reference")
		}
		var err error
		if c, ok := builtInReference(name); ok {
			err = character(c)
		} else {
			err = d.expandEntity(name, replaced)
		}
		if err != nil {
			return err
		}
		text = rest
	}
}
