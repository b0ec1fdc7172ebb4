package splitter

import (
	"bytes"
	"slices"

	"github.com/bulkshred/bulkshred/scanner"
)

// A lookout reads on from where a scan got stuck, at far less cost, for what may let it get further.
type lookout interface {
	sees(text []byte) bool
}

// newLookout returns nil if the tape, whose text begins at offset, does not say what to look for.
func newLookout(tape *scanner.Tape, offset int64) lookout {
	text := tape.Buf[:tape.Size]
	switch awaits := tape.Awaits; {
	case awaits.Nested:
		text = text[awaits.Start:]
		name := text[1 : 1+slices.IndexFunc(text[1:], endsName)]
		l := &nameLookout{name: string(name), offset: offset + int64(awaits.Start)}
		if awaits.Start == tape.Scanned && tape.Out.Parent != nil {
			l.parent = tape.Out.Qualified
		}
		if !l.sees(text) {
			return l
		}
	case len(awaits.Words) > 0:
		return &wordLookout{words: awaits.Words, seam: bytes.Clone(tail(text))}
	}
	return nil
}

// wordLookout looks for any of some words.
type wordLookout struct {
	words []string
	seam  []byte // the last bytes so far, in which a word may begin
}

func (l *wordLookout) sees(text []byte) bool {
	l.seam = append(l.seam, text[:min(len(text), maxLandmark)]...)
	found := slices.ContainsFunc(l.words, func(word string) bool {
		return len(word) > maxLandmark || bytes.Contains(l.seam, []byte(word)) || bytes.Contains(text, []byte(word))
	})
	if len(text) > maxLandmark {
		l.seam = append(l.seam[:0], tail(text)...)
	}
	l.seam = tail(l.seam)
	return found
}

func tail(text []byte) []byte { return text[max(0, len(text)-maxLandmark):] }

// maxOpen bounds a nameLookout's memory. It is far above the default limit on depth.
const maxOpen = 1 << 16

// unclosed is a record that lacks its end tag, and so ends where the next begins.
type unclosed struct {
	start, shown int64 // a text from start to shown holds that place
	presumed     bool  // the tag may yet come, after the size limit
}

// nameLookout follows the tags of an element's name and of its parent's, until either ends. It is exact for
// well-formed text, and reads other text as the scanner does when it looks for a malformed record's end.
type nameLookout struct {
	name, parent string
	open         []unclosed // the element, and its namesakes within; shown is 0 until another is in them
	parents      int
	orphaned     bool // the parent has ended

	text   []byte // what is too short to judge
	offset int64  // of text
	closer string // of the comment, CDATA section or processing instruction that text is in
	tag    string // the name or the parent, if text is in such a start tag
	quote  byte
	last   byte
}

func (l *nameLookout) sees(text []byte) bool {
	for part := range slices.Chunk(text, maxWindow) {
		l.text = append(l.text, part...)
		rest := l.text
		for n := l.step(rest); n > 0; n = l.step(rest) {
			if rest, l.offset = rest[n:], l.offset+int64(n); l.orphaned || len(l.open) == 0 || len(l.open) > maxOpen {
				return true
			}
		}
		l.text = append(l.text[:0], rest...)
	}
	return false
}

// step returns how much of the text it has dealt with, or 0 if it needs more.
func (l *nameLookout) step(text []byte) int {
	switch {
	case len(text) == 0:
		return 0
	case l.closer != "":
		i := bytes.Index(text, []byte(l.closer))
		if i < 0 {
			return max(0, len(text)-len(l.closer))
		}
		i, l.closer = i+len(l.closer), ""
		return i
	case text[0] == '<':
		l.tag, l.quote, l.last = "", 0, 0
		return l.markup(text)
	case l.tag != "":
		l.inTag(text[0])
		return 1
	}
	return l.skip(text)
}

// skip passes over text, and over the tags whose first letter rules them out.
func (l *nameLookout) skip(text []byte) (pos int) {
	for ; ; pos++ {
		i := bytes.IndexByte(text[pos:], '<')
		if i < 0 {
			return len(text)
		}
		if pos += i; pos+2 >= len(text) {
			return pos
		}
		first := text[pos+1]
		if first == '/' {
			first = text[pos+2]
		}
		if first == '!' || first == '?' || first == l.name[0] || l.parent != "" && first == l.parent[0] {
			return pos
		}
	}
}

func (l *nameLookout) markup(text []byte) int {
	if len(text) < 2 {
		return 0
	}
	if text[1] == '!' || text[1] == '?' {
		for _, section := range scanner.Sections {
			if opener := section.Opener; bytes.HasPrefix(text, []byte(opener)) {
				l.closer = section.Closer
				return len(opener)
			} else if len(text) < len(opener) && string(text) == opener[:len(text)] {
				return 0
			}
		}
		return 1
	}
	isEnd, from := text[1] == '/', 1
	if isEnd {
		from++
	}
	end := from
	for end < len(text) && scanner.MayBeInName(text[end]) {
		end++
	}
	switch name := text[from:end]; {
	case end == len(text) && len(name) <= max(len(l.name), len(l.parent)):
		return 0
	case string(name) == l.name && isEnd:
		l.open = l.open[:len(l.open)-1]
	case string(name) == l.name:
		if n := len(l.open); n > 0 && l.open[n-1].shown == 0 {
			l.open[n-1].shown = l.offset + int64(end+scanner.Padding)
		}
		l.open, l.tag = append(l.open, unclosed{start: l.offset}), l.name
	case string(name) != l.parent || l.parent == "":
	case isEnd:
		l.parents--
		l.orphaned = l.parents < 0
	default:
		l.parents, l.tag = l.parents+1, l.parent
	}
	return end
}

// inTag takes a byte of a start tag, and undoes the tag if it ends with "/>".
func (l *nameLookout) inTag(c byte) {
	switch {
	case c == l.quote:
		l.quote = 0
	case l.quote != 0:
	case c == '"' || c == '\'':
		l.quote = c
	case c == '>':
		if l.last == '/' && l.tag == l.name {
			l.open = l.open[:len(l.open)-1]
		} else if l.last == '/' {
			l.parents--
		}
		l.tag = ""
	}
	l.last = c
}

// unclosed lists the open elements that hold another. Unless the document or the parent has ended, those
// in the second half of the limit have been followed too little to judge them.
func (l *nameLookout) unclosed(ended bool, limit int64) (list []unclosed) {
	for _, u := range l.open {
		if u.shown == 0 || !ended && !l.orphaned && u.start-l.open[0].start >= limit/2 {
			break
		}
		u.presumed = !ended && !l.orphaned || l.offset-u.start > limit
		list = append(list, u)
	}
	return list
}
