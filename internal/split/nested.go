package split

import "github.com/bulkshred/bulkshred/scanner"

// A context that takes most of every piece would multiply the output many times over.
const (
	largeContext = 1 << 20
	leastShare   = 8 // a piece has at least this fraction of its size for more than its context
)

// nested is the layout that keeps records in their ancestors. A piece is one range of the document,
// after its context (the start tags and headers of the elements open there) and before the end tags of
// those open at its end. It grows from one cut to the next for as long as it fits.
type nested struct {
	*cutter
	frames []frame // the first depth are open; the others are kept for their memory
	depth  int

	bare     bool          // the piece lacks headers, so it can take no record
	from     int64         // where the piece's range begins
	cutDepth int           // how many of the open elements began before the cut
	misled   *scanner.Node // see checkRepeats
	lead     []byte        // the comments before the root, until a piece has them
	entities entities
	scratch  []byte
	stretch  []byte
}

func (n *nested) begin(root element) {
	n.sent, n.cut = root.start, root.start
	n.lead = append(n.lead[:0], n.outside.before...)
	n.entities.use(n.subset, n.options.MaxSize)
}

func (n *nested) enter(tag element) error {
	if n.depth == len(n.frames) {
		n.frames = append(n.frames, frame{})
	}
	f := &n.frames[n.depth]
	f.reset(tag)
	f.tag = n.window.appendTo(f.tag, tag.start, tag.end)
	f.endTags = n.endTags(n.depth) + int64(len("</>")+len(tag.node.Qualified))
	n.depth++
	return nil
}

// endTags returns the size of the end tags of the outermost open elements.
func (n *nested) endTags(depth int) int64 {
	if depth == 0 {
		return 0
	}
	return n.frames[depth-1].endTags
}

func (n *nested) leave(tag element) error {
	f := &n.frames[n.depth-1]
	if n.depth > n.cutDepth { // nothing in it was a record, so it is an element like any other
		n.depth--
		return n.unit(element{node: f.node, start: f.start, end: tag.end})
	}
	if !n.fits(tag.end, n.depth-1, 0) && n.window.isBlank(n.cut, tag.start) {
		// The end tag has its room. The blanks before it are not worth a piece.
		n.pause()
		n.sink.write(n.piece, appendEndTag(n.scratch[:0], f.node.Qualified))
		n.sent, n.cut, n.cutDepth = tag.end, tag.end, n.depth-1
	} else if !n.advance(tag.end, n.depth-1, 0) {
		return n.tooMuchText(element{node: f.node, start: n.cut, end: tag.start})
	}
	if n.depth--; n.depth > 0 && !f.hasRecords {
		n.frames[n.depth-1].drop(f.node, run)
	}
	return n.checkRepeats(tag)
}

func (n *nested) unit(e element) error {
	if e.records > 0 {
		n.markGroups()
	} else if n.depth == 0 && placeOf(e.node).role == other {
		n.warn("documents with the root <%s> have no records (those are %s), so they are copied whole", e.node.Qualified, n.records.path)
	} else if n.depth > 0 {
		f := &n.frames[n.depth-1]
		if err := n.noteHeader(f, e); err != nil {
			return err
		}
		// An element stays whole until its first record, unless it is large.
		if n.depth > n.cutDepth && e.end-f.start <= n.options.MaxSize/2 {
			return nil
		}
	}
	if !n.advance(e.end, n.depth, e.records) {
		if err := n.squeeze(e); err != nil {
			return err
		}
	}
	if e.records == 0 && n.depth > 0 {
		n.warnOfTrailer(e)
	}
	return n.checkRepeats(e)
}

// markGroups notes that the open elements hold records.
func (n *nested) markGroups() {
	for i := n.depth - 1; i >= 0 && !n.frames[i].hasRecords; i-- {
		if n.frames[i].hasRecords, n.frames[i].before = true, n.total; i > 0 {
			n.frames[i-1].drop(n.frames[i].node, group)
		}
	}
}

// squeeze places a unit that does not fit in one piece with the text before it.
func (n *nested) squeeze(e element) error {
	if n.window.isBlank(n.cut, e.start) {
		n.sent, n.cut = e.start, e.start
	} else if !n.advance(e.start, n.depth, 0) {
		return n.tooMuchText(element{node: e.node.Parent, start: n.cut, end: e.start})
	}
	if !n.advance(e.end, n.depth, e.records) {
		return n.tooLarge(e, n.weigh(n.context(e.records > 0), e.end)+n.endTags(n.depth))
	}
	return nil
}

// sizeAt returns the size of the piece once it has the text up to end.
func (n *nested) sizeAt(end int64) int64 { return n.piece.entry.Size + n.entities.size + end - n.sent }

func (n *nested) fits(end int64, depth int, records int64) bool {
	p := n.piece
	return p != nil && n.sizeAt(end)+n.endTags(depth) <= n.options.MaxSize &&
		(records == 0 || !n.bare && p.entry.Records+records <= n.options.MaxRecords)
}

// advance moves the cut to end, where depth elements are open, in a new piece if need be.
// It reports whether any piece has room.
func (n *nested) advance(end int64, depth int, records int64) bool {
	declared := len(n.entities.chosen)
	if n.needEntities(end); !n.fits(end, depth, records) {
		n.entities.keep(declared)
		n.close()
		room := n.options.MaxSize - (end - n.cut) - n.endTags(depth)
		context := n.context(true)
		size := n.weigh(context, end)
		if n.bare = size > room || size > largeContext && size > n.options.MaxSize-n.options.MaxSize/leastShare; n.bare {
			if context = n.context(false); records > 0 || n.weigh(context, end) > room {
				return false
			}
		}
		n.open(context)
		n.lead = n.lead[:0]
		n.noteRepeats()
	}
	if n.cut, n.cutDepth = end, depth; records > 0 {
		if n.piece.entry.Records == 0 {
			n.warnOfRuns()
		}
		n.piece.entry.Records += records
	}
	return true
}

// needEntities chooses those of the text from the cut to end.
func (n *nested) needEntities(end int64) {
	if n.entities.byName != nil && n.cut < end {
		n.stretch = n.window.appendTo(n.stretch[:0], n.cut, end)
		n.entities.need(n.stretch)
	}
}

// weigh chooses the entities of a new piece with the text up to end, and returns their size plus the context's.
func (n *nested) weigh(context []byte, end int64) int64 {
	n.entities.keep(0)
	n.entities.need(context)
	n.needEntities(end)
	return int64(len(context)) + n.entities.size
}

// open starts a piece with the context that was weighed last.
func (n *nested) open(context []byte) {
	if n.piece, n.from = n.startPiece(), n.cut; n.entities.byName != nil {
		n.piece.held = []byte{}
	}
	n.sink.write(n.piece, context)
}

// context returns what a piece that starts at the cut begins with.
func (n *nested) context(headers bool) []byte {
	n.scratch = append(appendProlog(n.scratch[:0], n.root.Qualified, n.entities.always), n.lead...)
	for i := range n.cutDepth {
		f := &n.frames[i]
		if n.scratch = append(n.scratch, f.tag...); headers {
			n.scratch = f.appendHeaders(n.scratch, n.cut)
		}
	}
	return n.scratch
}

func (n *nested) end() error {
	after := n.outside.after
	if len(after) > 0 && n.sizeAt(n.cut)+1+int64(len(after)) > n.options.MaxSize {
		// The comments get an empty root to stand after.
		n.close()
		if len(n.frames) > 0 && n.frames[0].node == n.root && n.frames[0].hasRecords {
			text := appendEndTag(append(n.context(false), n.frames[0].tag...), n.root.Qualified)
			if n.weigh(text, n.cut)+1+int64(len(after)) <= n.options.MaxSize {
				n.open(text)
			}
		}
		if n.piece == nil {
			return n.tooMuchText(element{node: n.root.Parent, start: n.rootEnd, end: n.rootEnd + int64(len(after))})
		}
	}
	if n.pause(); n.sizeAt(n.cut) < n.options.MaxSize {
		n.sink.write(n.piece, append(append(n.scratch[:0], '\n'), after...))
	}
	n.close()
	return nil
}

func (n *nested) close() {
	if n.piece == nil {
		return
	}
	n.pause()
	n.scratch = n.scratch[:0]
	for i := n.cutDepth - 1; i >= 0; i-- {
		n.scratch = appendEndTag(n.scratch, n.frames[i].node.Qualified)
	}
	n.sink.write(n.piece, n.scratch)
	if n.piece.held != nil {
		n.sink.release(n.piece, n.entities.declareIn(n.piece.held))
	}
	n.sink.finish(n.piece)
	n.piece = nil
}
