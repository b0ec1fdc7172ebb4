package reference

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// This file reads the tokens of XML 1.0, fifth edition. Numbers in brackets are its productions.

const (
	whitespace    = " \t\r\n"
	byteOrderMark = "\uFEFF"
)

// isCharacter is [2].
func isCharacter(r rune) bool {
	return r >= 0x20 && r <= 0xD7FF || r == '\t' || r == '\n' || r == '\r' ||
		r >= 0xE000 && r <= 0xFFFD || r >= 0x10000 && r <= 0x10FFFF
}

// isSpace is [3].
func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\t' || b == '\r' }

// startsName is [4].
func startsName(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r == ':' || r == '_' ||
		r >= 0xC0 && r <= 0x2FF && r != 0xD7 && r != 0xF7 || r >= 0x370 && r <= 0x1FFF && r != 0x37E ||
		r == 0x200C || r == 0x200D || r >= 0x2070 && r <= 0x218F || r >= 0x2C00 && r <= 0x2FEF ||
		r >= 0x3001 && r <= 0xD7FF || r >= 0xF900 && r <= 0xFDCF || r >= 0xFDF0 && r <= 0xFFFD ||
		r >= 0x10000 && r <= 0xEFFFF
}

// continuesName is [4a].
func continuesName(r rune) bool {
	return startsName(r) || r == '-' || r == '.' || r >= '0' && r <= '9' ||
		r == 0xB7 || r >= 0x300 && r <= 0x36F || r == 0x203F || r == 0x2040
}

// traits say which kinds of byte a text holds. Most rules concern one kind, and most texts lack it.
type traits uint8

const (
	nonASCII  traits = 1 << iota
	suspect          // a control character, or the first byte of U+FFFE and U+FFFF
	special          // & < ] or a carriage return
	lineOrTab        // \n or \t
	colon
	endsName // ASCII that no name has
)

var byteTraits = func() (table [256]traits) {
	for b := range rune(len(table)) {
		for trait, holds := range map[traits]bool{
			nonASCII:  b >= utf8.RuneSelf,
			suspect:   !isCharacter(b) || b == 0xEF,
			special:   strings.ContainsRune("&<]\r", b),
			lineOrTab: b == '\n' || b == '\t',
			colon:     b == ':',
			endsName:  b < utf8.RuneSelf && !continuesName(b),
		} {
			if holds {
				table[b] |= trait
			}
		}
	}
	return table
}()

func traitsOf(s string) (all traits) {
	for ; len(s) >= 4; s = s[4:] {
		all |= byteTraits[s[0]] | byteTraits[s[1]] | byteTraits[s[2]] | byteTraits[s[3]]
	}
	for i := range len(s) {
		all |= byteTraits[s[i]]
	}
	return all
}

// checkCharacters takes a text and its traits.
func checkCharacters(s string, has traits) error {
	if has&nonASCII != 0 && !utf8.ValidString(s) {
		return errors.New("the text is not valid UTF-8")
	}
	if has&suspect != 0 {
		for _, r := range s {
			if !isCharacter(r) {
				return fmt.Errorf("%U is not an XML character", r)
			}
		}
	}
	return nil
}

// space reads [3], and reports whether there was any.
func (in *input) space() bool {
	start := in.at
	for in.at < len(in.window) && isSpace(in.window[in.at]) {
		in.at++
	}
	return in.at > start
}

// name reads [5].
func (in *input) name(into *name) error {
	rest, n := in.rest(), 0
	var has traits
	for ; n < len(rest) && byteTraits[rest[n]]&endsName == 0; n++ {
		has |= byteTraits[rest[n]]
	}
	written := in.take(n)
	first, _ := utf8.DecodeRuneInString(written)
	if n == 0 || !startsName(first) ||
		has&nonASCII != 0 && (!utf8.ValidString(written) || strings.TrimFunc(written, continuesName) != "") {
		return fmt.Errorf("%.20q is not a name", rest)
	}
	if into.written, into.local = written, written; has&colon != 0 {
		*into = newName(written)
	}
	return nil
}

// characters reads [14] and references, unchecked, up to the next markup.
func (in *input) characters() string {
	n := strings.IndexByte(in.rest(), '<')
	if n < 0 {
		n = len(in.rest())
	}
	return in.take(n)
}

// startTag reads [40] or [44] after the <. The attributes' values are as written, and unchecked.
func (in *input) startTag(n *node) (empty bool, err error) {
	if err := in.name(&n.name); err != nil {
		return false, err
	}
	for {
		spaced := in.space()
		switch {
		case in.accept(">"):
			return false, nil
		case in.accept("/>"):
			return true, nil
		case !spaced:
			return false, fmt.Errorf("<%s needs white space or > before %.20q", n.written, in.rest())
		}
		n.attributes = append(n.attributes, attribute{})
		if err := in.attribute(&n.attributes[len(n.attributes)-1]); err != nil {
			return false, err
		}
	}
}

// attribute reads [41].
func (in *input) attribute(a *attribute) error {
	if err := in.name(&a.name); err != nil {
		return err
	}
	in.space()
	equals := in.accept("=")
	in.space()
	if rest := in.rest(); equals && rest != "" && (rest[0] == '"' || rest[0] == '\'') {
		if n := strings.IndexByte(rest[1:], rest[0]); n >= 0 {
			a.value = in.take(n + 2)[1 : n+1]
			return nil
		}
	}
	return fmt.Errorf("the attribute %s needs = and a value in quotes, without <", a.written)
}

// endTag reads [42] after the </, and reports whether it has this name.
func (in *input) endTag(name string) bool {
	if !in.accept(name) {
		return false
	}
	in.space()
	return in.accept(">")
}

// through reads past end, and returns the checked text before it.
func (in *input) through(end string) (string, error) {
	n := in.after(0, end)
	if n < 0 {
		return "", fmt.Errorf("the text ends before %s", end)
	}
	text := in.take(n)[:n-len(end)]
	return text, checkCharacters(text, traitsOf(text))
}

// comment reads [15] after the <!--.
func (in *input) comment() error {
	_, err := in.through("--")
	if err == nil && !in.accept(">") {
		return errors.New("a comment holds --")
	}
	return err
}

// instruction reads [16] after the <?.
func (in *input) instruction() error {
	var target name
	if err := in.name(&target); err != nil {
		return err
	}
	text, err := in.through("?>")
	if err == nil && (strings.EqualFold(target.written, "xml") || text != "" && !isSpace(text[0])) {
		return errors.New("a processing instruction has a bad target")
	}
	return err
}

// doctype reads [28] after the <!DOCTYPE, and returns its internal subset.
func (in *input) doctype() (string, error) {
	start, end, inSubset := 0, 0, false
	for i := 0; i >= 0 && (i < len(in.rest()) || in.extend()); {
		next := in.rest()[i:]
		switch i++; {
		case next[0] == '"' || next[0] == '\'':
			i = in.after(i, next[:1])
		case strings.HasPrefix(next, "<!--"):
			i = in.after(i+len("!--"), "-->")
		case strings.HasPrefix(next, "<?"):
			i = in.after(i+len("?"), "?>")
		case next[0] == '[' && !inSubset:
			start, inSubset = i, true
		case next[0] == ']' && inSubset:
			end, inSubset = i-1, false
		case next[0] == '>' && !inSubset:
			text := in.take(i)
			return text[start:end], checkCharacters(text, traitsOf(text))
		}
	}
	return "", errors.New("the text ends inside a DOCTYPE")
}

// passOver finds the end of an open element whose content the reader of another share checks.
// In well-formed content every < starts markup, so it is enough to count the element's namesakes.
func (in *input) passOver(name string) (err error) {
	for depth := 1; depth > 0 && err == nil; {
		if in.ended() {
			return fmt.Errorf("the text ends inside <%s>", name)
		}
		in.characters()
		switch {
		case !in.accept("<"):
		case in.accept("/"):
			if in.endTag(name) {
				depth--
			}
		case in.accept("!--"):
			err = in.comment()
		case in.accept("![CDATA["):
			_, err = in.through("]]>")
		case in.accept("?"):
			err = in.instruction()
		case strings.HasPrefix(in.rest(), name):
			var n node
			var empty bool
			if empty, err = in.startTag(&n); n.written == name && !empty {
				depth++
			}
		}
	}
	return err
}

func trim[T string | []byte](s T) T {
	for len(s) > 0 && isSpace(s[0]) {
		s = s[1:]
	}
	for len(s) > 0 && isSpace(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return s
}

func normalizeLineEnds(s string) string {
	if strings.IndexByte(s, '\r') < 0 {
		return s
	}
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
}
