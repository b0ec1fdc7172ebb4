package reference

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/bulkshred/bulkshred/internal/mapping"
)

// lookahead is how long a unit waits for a value from the envelope. The engine gives up sooner.
const lookahead = 12 << 20

// shredder builds the tree of one text from a parser's elements, and turns each unit into rows once it is closed.
type shredder struct {
	*Reader
	opts Options
	emit func(PackedUnit) error

	plan     *plan      // of the open document
	file     node       // counts the rows that are roots
	rows     []*node    // of the open record
	waiting  []*pending // oldest first
	sawChild bool
}

// pending is a closed unit whose rows are not yet known.
type pending struct {
	element *node // nil once they are
	rows    []*node
}

// suspense is what depends on the rest of an open element of the envelope.
type suspense struct {
	waiting []*pending
	// witnesses holds, for each path, the first row that was given out although it followed that into this element.
	// It must still be the same when the element closes.
	witnesses []witness
}

type witness struct {
	look     look
	element  *node
	position position
	withRest bool
	values   Packed
}

// look is the last steps of a column's branch.
type look struct {
	branch *mapping.Branch
	steps  int
}

// classify finds out what the mapping makes of a new element.
func (s *shredder) classify(n *node) {
	siblings := n.parent
	if n.isRoot() {
		s.plan, siblings = s.planFor(n.local, s.opts.File), &s.file
		s.parser.byLocalName = s.plan.byLocalName
	}
	for _, step := range s.plan.predicated {
		judge(step, n)
	}
	for _, t := range s.plan.tablesFor(n.local) {
		if selects(t.Rows, n) {
			n.positions = append(n.positions, position{t, siblings.count(t, nil)})
		}
	}
}

func (s *shredder) start(n *node) bool {
	s.classify(n)
	if n.isRoot() {
		retain(n.parent, s.plan.lookouts)
	} else {
		s.sawChild = true
	}
	if n.record = n.parent.record; n.record == nil && s.plan.isRecord(n) {
		n.record = n
	}
	if n.record != nil && n.isRow() {
		s.rows = append(s.rows, n)
	}
	retain(n, s.plan.lookouts)
	n.parent.content = append(n.parent.content, content{element: n})
	// The rows of this share may look into another's record.
	return n.record != n || s.opts.Share.has(n.offset) || n.kept || len(n.searches) > 0
}

func (s *shredder) text(parent *node, text string) {
	if parent.record != nil || parent.whole {
		parent.content = append(parent.content, content{text: text})
	}
}

func (s *shredder) skipped(first *node) { s.classify(first) }

func (s *shredder) end(n *node) error {
	if n.record != nil && n.record != n {
		return nil
	}
	if n.suspense != nil {
		if err := s.endSuspense(n); err != nil {
			return err
		}
	}
	if n.record == nil && n.isRow() {
		s.rows = append(s.rows, n)
	}
	if (n.record == n || n.isRow()) && s.opts.Share.has(n.offset) {
		if err := s.settle(&pending{n, s.rows}, true); err != nil {
			return err
		}
	}
	s.rows = s.rows[:0]
	for len(s.waiting) > 0 && (s.waiting[0].element == nil || n.end-s.waiting[0].element.end > lookahead) {
		if err := s.settle(s.waiting[0], false); err != nil {
			return err
		}
		s.waiting = s.waiting[1:]
	}
	forget(n, &s.parser.nodes)
	return nil
}

func (s *shredder) endSuspense(n *node) error {
	due := n.suspense
	n.suspense = nil
	for _, w := range due.witnesses {
		s.evaluation.reset(w.withRest)
		if values, err := s.evaluation.evaluate(w.element, w.position); err != nil || !bytes.Equal(values, w.values) {
			return fmt.Errorf("<%s> gives the row at byte %d a second value, or one that comes too late", n.written, w.element.offset)
		}
	}
	for _, p := range due.waiting {
		if err := s.settle(p, true); err != nil {
			return err
		}
	}
	return nil
}

// settle emits a unit, unless it is patient and the envelope may yet give it a value. It leaves p done either way.
func (s *shredder) settle(p *pending, patient bool) error {
	n, rows, e := p.element, p.rows, &s.evaluation
	if n == nil {
		return nil
	}
	*p = pending{}
	unit := PackedUnit{Range: Range{n.offset, n.end - n.offset}, Record: n.record == n, Rows: s.unitRows[:0]}
	e.reset(s.opts.NeedsRest == nil || s.opts.NeedsRest(n.offset))
	for _, row := range rows {
		for _, position := range row.positions {
			values, err := e.evaluate(row, position)
			unit.Rows = append(unit.Rows, TableRow[Packed]{Table: position.table.index, Offset: row.offset, Values: values, order: row.order})
			if err != nil {
				unit.Err = cmp.Or(unit.Err, err)
			}
		}
	}
	s.unitRows = unit.Rows
	for i := range e.doubts {
		// Once a row has done without a value, it is too late for that to come.
		if d := &e.doubts[i]; d.wait && patient && !d.open.hasWitness(d.look) {
			s.postpone(&pending{n, slices.Clone(rows)}, d.open)
			return nil
		}
	}
	if unit.Err != nil {
		unit.Rows, e.doubts = nil, e.doubts[:0]
	}
	for i := range e.doubts {
		if d := &e.doubts[i]; !d.open.hasWitness(d.look) {
			pin(d.element)
			d.values = slices.Clone(d.values)
			d.open.suspense.witnesses = append(d.open.suspense.witnesses, d.witness)
		}
	}
	return s.emit(unit)
}

func (s *shredder) postpone(p *pending, open *node) {
	pin(p.element)
	on := open.suspended()
	// The front of the list may have run out of patience. Dropping it keeps the list short.
	for len(on.waiting) > 0 && on.waiting[0].element == nil {
		on.waiting = on.waiting[1:]
	}
	on.waiting, s.waiting = append(on.waiting, p), append(s.waiting, p)
}

func (n *node) hasWitness(l look) bool {
	witnesses := n.suspended().witnesses
	for i := range witnesses {
		if witnesses[i].look == l {
			return true
		}
	}
	return false
}

func (n *node) suspended() *suspense {
	if n.suspense == nil {
		n.suspense = &suspense{}
	}
	return n.suspense
}
