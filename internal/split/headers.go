package split

import (
	"slices"

	"github.com/bulkshred/bulkshred/internal/infer"
	"github.com/bulkshred/bulkshred/scanner"
)

// Headers are the children of an open element that are not records. These limits tell a short list
// in a header from a run of some other kind of record, and so bound what is repeated.
const (
	maxListItems = 64
	listShare    = 4 // a list takes at most this fraction of a piece
	maxKinds     = 10_000
)

// status says what the children with one name have proved to be.
type status uint8

const (
	header status = iota // they are repeated in later pieces
	group                // one of them holds records
	run                  // there are too many, or they alternate with records
)

// kind sums up the children of an element that have one name.
type kind struct {
	node    *scanner.Node
	status  status
	count   int
	size    int64
	records int64 // how many came before the first
	copied  bool  // a later piece has repeated them
}

// frame is an open element.
type frame struct {
	node       *scanner.Node
	start      int64
	tag        []byte
	endTags    int64 // the size of its own and its ancestors'
	hasRecords bool
	before     int64 // how many records came before its first

	kinds   []kind
	byName  map[infer.Name]int
	headers []headerSpan
	text    []byte // of the headers
}

type headerSpan struct {
	kind int
	size int
	end  int64 // in the document
}

func (f *frame) reset(tag element) {
	if len(f.byName) > maxListItems || f.byName == nil {
		f.byName = map[infer.Name]int{}
	}
	clear(f.byName)
	*f = frame{node: tag.node, start: tag.start, tag: f.tag[:0], kinds: f.kinds[:0], byName: f.byName, headers: f.headers[:0], text: f.text[:0]}
}

// kindOf returns the index of a child's kind. Past maxKinds, all new names are one run.
func (f *frame) kindOf(child *scanner.Node) int {
	if last := len(f.kinds) - 1; last >= 0 && f.kinds[last].node == child {
		return last
	}
	i, found := f.byName[nameOf(child)]
	switch {
	case found:
		return i
	case len(f.kinds) < maxKinds:
		f.byName[nameOf(child)] = len(f.kinds)
		f.kinds = append(f.kinds, kind{node: child})
	case len(f.kinds) == maxKinds:
		f.kinds = append(f.kinds, kind{node: child, status: run})
	}
	return len(f.kinds) - 1
}

// drop stops the children with this one's name from being headers. Part of a list would mislead.
func (f *frame) drop(child *scanner.Node, why status) {
	i := f.kindOf(child)
	k := &f.kinds[i]
	if k.status == header && k.count > 0 {
		rest, kept := f.text, f.text[:0]
		for _, h := range f.headers {
			if h.kind != i {
				kept = append(kept, rest[:h.size]...)
			}
			rest = rest[h.size:]
		}
		f.text, f.headers = kept, slices.DeleteFunc(f.headers, func(h headerSpan) bool { return h.kind == i })
	}
	if k.status != group {
		k.status = why
	}
}

// appendHeaders appends those that end by the cut.
func (f *frame) appendHeaders(dst []byte, cut int64) []byte {
	size := 0
	for _, h := range f.headers {
		if h.end <= cut {
			size += h.size
		}
	}
	return append(dst, f.text[:size]...)
}

// noteHeader takes a child that has no records.
func (n *nested) noteHeader(f *frame, e element) error {
	i := f.kindOf(e.node)
	k := &f.kinds[i]
	if k.status != header {
		return nil
	}
	if k.count == 0 {
		k.records = n.total
	}
	k.count++
	k.size += e.end - e.start
	isRun := k.count > maxListItems || k.count > 1 && (k.size > n.options.MaxSize/listShare || k.records != n.total)
	switch {
	case (isRun || k.copied) && !n.records.mayRepeat(e.node):
		return n.wrongGuess(e, "repeats")
	case isRun:
		f.drop(e.node, run)
	case int64(len(f.text)) <= 2*n.options.MaxSize: // beyond that, no piece could hold them anyway
		f.text = n.window.appendTo(f.text, e.start, e.end)
		f.headers = append(f.headers, headerSpan{i, int(e.end - e.start), e.end})
	default:
		return n.fault(e, "the elements here that are not records add up to more than --max-size; add them to --record, as in '%s|%s/*'",
			n.records.path, f.node.Path())
	}
	return nil
}

// noteRepeats notes that a new piece has repeated the headers.
func (n *nested) noteRepeats() {
	for i := range n.cutDepth {
		f := &n.frames[i]
		for _, h := range f.headers {
			if k := &f.kinds[h.kind]; h.end <= n.cut && !n.bare {
				if k.copied = true; k.count > 1 && !n.records.mayRepeat(k.node) {
					n.misled = k.node
				}
			}
		}
	}
}

// checkRepeats fails if what was repeated as a header may be records that the sample lacked.
func (n *nested) checkRepeats(at element) error {
	if n.misled == nil {
		return nil
	}
	return n.wrongGuess(element{node: n.misled, start: at.start}, "repeats")
}

// warnOfRuns names what stands before a piece's first record, and may be in earlier pieces only.
func (n *nested) warnOfRuns() {
	for i := range n.depth {
		for _, k := range n.frames[i].kinds {
			if k.status == run && n.frames[i].start < n.from {
				n.warn("%s is neither a record nor a header that fits, so each is in one piece only; add it to --record to count it", k.node.Path())
			}
		}
	}
}

// warnOfTrailer names a child that comes too late for the pieces that have its parent's first records.
func (n *nested) warnOfTrailer(e element) {
	f := &n.frames[n.depth-1]
	if f.hasRecords && n.piece.entry.FirstRecord > f.before+1 && f.kinds[f.kindOf(e.node)].status == header {
		n.warn("%s follows records that are in earlier pieces, and those pieces lack it; to load it with them, join on its parent's key", e.node.Path())
	}
}
