package reference

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// handler receives a parser's elements. The parser links a node to its parent, and the handler does the rest.
type handler interface {
	// start returns false to have the element's content passed over, unchecked.
	start(n *node) bool
	text(parent *node, s string)
	end(n *node) error
	// skipped tells of the element that starts a stretch which was left out.
	skipped(first *node)
}

// parser checks a run of documents and resolves their references, defaults and namespaces.
type parser struct {
	file    input
	handler handler
	nodes   pool
	// byLocalName says that the handler's start needs neither attributes nor namespace below the root.
	byLocalName bool

	external  string  // the DTD given from outside
	known     [2]*dtd // the last one without an internal subset, and the last one with
	dtd       *dtd
	credited  int64 // the offset up to which dtd.budget was raised
	open      *node // nil between documents
	elements  int64
	needsRoot bool
	afterSkip bool   // only white space has followed a stretch that was left out
	start     int64  // of the markup or text being read
	scratch   []byte // an attribute's value
}

// run reads p.file, with a DTD from outside and without some stretches.
func (p *parser) run(external string, skips []Range) error {
	if external != p.external {
		p.external, p.known = external, [2]*dtd{}
	}
	p.dtd, p.credited, p.open, p.needsRoot, p.afterSkip, p.start = nil, 0, nil, true, false, 0
	if err := p.useSubset(""); err != nil {
		return err
	}
	if err := p.documents(skips); err != nil || p.file.err != nil {
		return fmt.Errorf("at byte %d: %w", p.start, cmp.Or(p.file.err, err))
	}
	return nil
}

func (p *parser) documents(skips []Range) error {
	for _, skip := range skips {
		if skip.Offset < p.file.offset() {
			return fmt.Errorf("the stretches to leave out overlap at byte %d", skip.Offset)
		}
		p.file.limit = skip.Offset
		if err := p.content(&p.file); err != nil {
			return err
		}
		if err := p.skip(skip); err != nil {
			return err
		}
	}
	p.file.limit = noLimit
	if err := p.content(&p.file); err != nil {
		return err
	}
	if err := p.closeIfCutShort(); err != nil {
		return err
	}
	switch {
	case p.open != nil:
		return fmt.Errorf("the text ends inside <%s>", p.open.written)
	case p.needsRoot && !p.afterSkip:
		return errors.New("there is no root element")
	}
	return nil
}

// closeIfCutShort ends a document whose end tags were left out or never came.
func (p *parser) closeIfCutShort() error {
	for p.afterSkip && p.open != nil {
		if err := p.closeElement(); err != nil {
			return err
		}
	}
	return nil
}

// content reads the file, or an entity's replacement text, to its end.
func (p *parser) content(in *input) error {
	outer, isEntity := p.open, in != &p.file
	for {
		if !isEntity {
			p.start = in.offset()
		}
		if in.ended() {
			break
		}
		var err error
		switch {
		case !in.accept("<"):
			err = p.characters(in)
		case in.accept("/"):
			if isEntity && p.open == outer {
				return errors.New("an entity closes an element that it did not open")
			}
			err = p.endTag(in)
		case in.accept("?"):
			err = p.instruction(in)
		case in.accept("!"):
			err = p.exclamation(in)
		default:
			err = p.element(in)
		}
		if err != nil {
			return err
		}
	}
	if isEntity && p.open != outer {
		return errors.New("an entity leaves an element open")
	}
	return nil
}

// literal gives the text of in as an application sees it. An entity's line ends were settled when it was declared.
func (p *parser) literal(in *input, s string) string {
	if in == &p.file {
		return normalizeLineEnds(s)
	}
	return s
}

func (p *parser) characters(in *input) error {
	raw := in.characters()
	has := traitsOf(raw)
	if has&(nonASCII|suspect) != 0 {
		if err := checkCharacters(raw, has); err != nil {
			return err
		}
	}
	p.afterSkip = p.afterSkip && trim(raw) == ""
	switch {
	case p.open == nil && strings.Trim(raw, whitespace+byteOrderMark) != "":
		return errors.New("there is text outside the root element")
	case p.open == nil:
		return nil
	case has&special == 0:
		return p.addText(raw)
	case strings.Contains(raw, "]]>"):
		return errors.New("text holds ]]>")
	}
	p.creditBudget()
	return p.dtd.resolve(p.literal(in, raw), p.addText, p.addText, p.replaced)
}

func (p *parser) creditBudget() {
	p.dtd.budget += (p.start - p.credited) * expansionRatio
	p.credited = p.start
}

func (p *parser) addText(s string) error {
	if s != "" {
		p.handler.text(p.open, s)
	}
	return nil
}

func (p *parser) replaced(text string) error {
	if !strings.ContainsAny(text, "<&") {
		return p.addText(text)
	}
	return p.content(&input{window: text})
}

func (p *parser) instruction(in *input) error {
	if rest := in.rest(); len(rest) > 3 && rest[:3] == "xml" && isSpace(rest[3]) {
		return p.declaration(in)
	}
	p.afterSkip = false
	return in.instruction()
}

// xmlDeclaration is [23], without its <? and ?>.
var xmlDeclaration = sync.OnceValue(func() *regexp.Regexp {
	pair := func(name, value string) string {
		return `\s+` + name + `\s*=\s*(?:"` + value + `"|'` + value + `')`
	}
	return regexp.MustCompile(`^xml` + pair("version", `1\.\d+`) +
		`(?:` + pair("encoding", `[A-Za-z][\w.-]*`) + `)?(?:` + pair("standalone", `(?:yes|no)`) + `)?\s*$`)
})

// declaration starts a document. The text is UTF-8 by now, whatever encoding it names.
func (p *parser) declaration(in *input) error {
	if err := p.closeIfCutShort(); err != nil {
		return err
	}
	text, err := in.through("?>")
	if err != nil {
		return err
	}
	if p.open != nil || !xmlDeclaration().MatchString(text) {
		return errors.New("an XML declaration is malformed or out of place")
	}
	p.needsRoot, p.afterSkip = true, false
	return p.useSubset("")
}

// exclamation reads what starts with <!.
func (p *parser) exclamation(in *input) error {
	if in.accept("DOCTYPE") {
		return p.doctype(in)
	}
	p.afterSkip = false
	switch {
	case in.accept("--"):
		return in.comment()
	case !in.accept("[CDATA["):
		return fmt.Errorf("%.20q is not XML markup", "<!"+in.rest())
	case p.open == nil:
		return errors.New("there is CDATA outside the root element")
	}
	text, err := in.through("]]>")
	if err != nil {
		return err
	}
	return p.addText(p.literal(in, text))
}

func (p *parser) doctype(in *input) error {
	if p.open != nil {
		return errors.New("a DOCTYPE is inside an element")
	}
	subset, err := in.doctype()
	if err != nil {
		return err
	}
	p.needsRoot = true
	return p.useSubset(subset)
}

func (p *parser) useSubset(subset string) (err error) {
	known := &p.known[min(len(subset), 1)]
	if *known == nil || (*known).subset != subset {
		if *known, err = parseDTD(subset, p.external); err != nil {
			return err
		}
	}
	if p.dtd != *known {
		p.dtd = *known
		p.dtd.budget = expansionBudget
	}
	return nil
}

func (p *parser) element(in *input) error {
	n := p.newElement()
	empty, err := in.startTag(n)
	if err != nil {
		return err
	}
	// Where it can, the handler judges first: the attributes of what it passes over are another reader's work.
	late := p.byLocalName && p.open != nil
	if !late {
		if err := p.settleAttributes(in, n); err != nil {
			return err
		}
	}
	p.open, p.needsRoot, p.afterSkip = n, false, false
	switch wanted := p.handler.start(n); {
	case wanted && late:
		err = p.settleAttributes(in, n)
	case !wanted && !empty:
		empty, err = true, in.passOver(n.written)
	}
	if err != nil || !empty {
		return err
	}
	return p.closeElement()
}

func (p *parser) newElement() *node {
	parent := p.open
	if parent == nil {
		parent = &node{} // the document
	}
	p.elements++
	n := p.nodes.get()
	n.parent, n.order, n.offset, n.namespaces, n.preserve = parent, p.elements, p.start, parent.namespaces, parent.preserve
	return n
}

func (p *parser) endTag(in *input) error {
	if rest := in.rest(); p.open == nil || !in.endTag(p.open.written) {
		name, _, _ := strings.Cut(rest, ">")
		return fmt.Errorf("</%.40s> closes no open element", name)
	}
	p.afterSkip = false
	return p.closeElement()
}

func (p *parser) closeElement() error {
	n := p.open
	n.closed, n.end, p.open = true, p.file.offset(), n.parent
	if n.isRoot() {
		n.parent.closed, p.open = true, nil
	}
	return p.handler.end(n)
}

// skip passes over a stretch of the file. Its first tag is still read, as far as it can be,
// because a rejected element counts towards the positions of its siblings.
func (p *parser) skip(r Range) error {
	head, err := p.file.drop(r.Length)
	if err != nil {
		return fmt.Errorf("leaving out %d bytes from byte %d: %w", r.Length, r.Offset, err)
	}
	p.afterSkip = true
	first := p.firstElement(head)
	if end := strings.IndexAny(head, whitespace+"/>"); first == nil && end > 0 && head[0] == '<' {
		// The name alone must do, and its prefix may have been declared in the spoilt part.
		_, local, _ := strings.Cut(head[1:end], ":")
		first = cmp.Or(p.firstElement(head[:end]+">"), p.firstElement("<"+local+">"))
	}
	if first != nil {
		p.needsRoot = false
		p.handler.skipped(first)
	}
	return nil
}

// firstElement returns nil unless text starts with a sound start tag.
func (p *parser) firstElement(text string) *node {
	in, n := &input{window: normalizeLineEnds(text)}, p.newElement()
	if !in.accept("<") {
		return nil
	}
	if _, err := in.startTag(n); err != nil || p.settleAttributes(in, n) != nil {
		return nil
	}
	return n
}
