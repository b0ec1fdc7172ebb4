package scanner

import "slices"

// Machine-written XML repeats the bytes between its values, such as "</name>\n  <price>". When the
// general scanner has crossed such a stretch, it is kept as a link: these bytes, in this state, give
// these events and lead to that state. A match is exact, because those very bytes were checked in
// that very state before.

const (
	// A stretch is ended at the next text once it has this many bytes or events, or once its state
	// has this many links. Irregular markup is then learned in pieces that recur.
	longLiteral = 160
	manyEvents  = 20
	manyLinks   = 12

	maxLiteral    = 2048
	maxStateLinks = 48     // beyond this, trying them all costs more than the general scanner
	maxLinks      = 30_000 // about 10 MB
)

// state is a place where a value ends: in an element's content, or in its start tag after a
// certain run of attributes.
type state struct {
	link  // the first; it must be the first field, for the assembly
	node  *Node
	quote byte // that ends the value, inside a start tag
	links int
	// behind is set in a state without links, which makes following pause after a watched edge.
	behind *state
}

type link struct {
	head     [32]byte // the start of the literal
	mask     uint32   // a bit for each byte of head that counts
	size     uint32
	edge     uint32
	attrMask int // all ones if an attribute value follows
	to       *state
	other    *link // the state's next link
	literal  string
}

// tagStateKey tells apart all the ways to get to a point in a start tag, so that what follows the
// point is known to repeat no attribute and to declare the node's namespaces.
type tagStateKey struct {
	node    *Node
	before  *state // nil for the first attribute
	literal string // since the previous value, or since the "<"
}

// trail is the markup that the general scanner has crossed since the last value.
type trail struct {
	from   *state // nil if it cannot be learned
	start  int    // in the text
	step   int    // its first step
	missed bool   // following from here has been tried
}

func newState(node *Node, quote byte) *state {
	// No value ends at a letter, so this matches nothing.
	return &state{link: link{head: [32]byte{'x'}, mask: 1}, node: node, quote: quote}
}

func (n *Node) contentState() *state {
	if n.content == nil {
		n.content = newState(n, 0)
	}
	return n.content
}

// resumeTrail starts a trail at the current position, which is before a tag.
func (s *Scanner) resumeTrail() {
	if !s.options.NoLearning && s.in.base == 0 {
		s.trail = trail{from: s.node.contentState(), start: s.pos, step: len(s.tape.Steps)}
	}
}

// joinsTrail reports whether the text from start to the current position is learned as markup.
func (s *Scanner) joinsTrail(start int) bool {
	t := &s.trail
	return t.from != nil && t.from.links < manyLinks && s.pos-t.start < longLiteral &&
		len(s.tape.Steps)-t.step < manyEvents && IsBlank(s.in.text[start:s.pos])
}

// learnAttribute ends the trail at the attribute value that the last step holds.
func (s *Scanner) learnAttribute(node *Node, a *attribute) {
	t := &s.trail
	if t.from == nil {
		return
	}
	before, start := t.from, t.start
	if start <= s.token {
		before, start = nil, s.token
	}
	literal := s.in.text[start:a.start]
	to := s.trie.tagStates[tagStateKey{node, before, string(literal)}]
	if to == nil {
		if s.trie.links >= maxLinks || len(literal) > maxLiteral {
			*t = trail{}
			return
		}
		to = newState(node, s.in.text[a.end])
		s.trie.tagStates[tagStateKey{node, before, string(literal)}] = to
		s.trie.links++
	}
	s.learn(a.start, to)
	*t = trail{from: to, start: a.end, step: len(s.tape.Steps)}
}

// learn keeps the trail as a link. The value of the last step begins at end.
func (s *Scanner) learn(end int, to *state) {
	from, steps := s.trail.from, s.tape.Steps[s.trail.step:]
	literal := s.in.text[s.trail.start:end]
	if from.links >= maxStateLinks || s.trie.links >= maxLinks || len(literal) > maxLiteral || len(steps) > MaxEvents {
		return
	}
	l := &from.link
	for l.size > 0 {
		if l.literal == string(literal) {
			return
		}
		if l.other == nil {
			l.other = new(link)
		}
		l = l.other
	}

	edge, start := make(Edge, len(steps)), uint32(s.trail.start)
	for i, step := range steps {
		edge[i] = s.tape.Edges[step.Edge][0]
		edge[i].Variable, edge[i].From, edge[i].To = i == len(steps)-1, step.At-start, step.End-start
	}
	*l = link{size: uint32(len(literal)), edge: uint32(len(s.tape.Edges)), to: to, literal: string(literal)}
	l.mask = uint32(uint64(1)<<copy(l.head[:], literal) - 1)
	if to.quote != 0 {
		l.attrMask = -1
	}
	if slices.ContainsFunc(edge, func(e Event) bool { return watched(e.Kind, e.Node) }) {
		l.to = newState(to.node, to.quote)
		l.to.behind = to
	}
	s.tape.addEdge(edge)
	from.links++
	s.trie.links++
}
