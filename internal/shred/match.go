package shred

import (
	"cmp"
	"slices"

	"github.com/bulkshred/bulkshred/internal/mapping"
)

// applyMatches gives each match its ops. Blocks come first, since links need them; a match may add more.
func (b *builder) applyMatches() {
	for _, t := range b.matches {
		if t.selector.purpose == findAncestor {
			b.addAncestor(t)
		}
	}
	for i := 0; i < len(b.matches); i++ { //nolint:intrange // the matches grow
		switch t := b.matches[i]; t.selector.purpose {
		case findRows:
			b.addRow(t)
		case findValue:
			b.addValue(t)
		}
	}
	for _, t := range b.attrs {
		b.keepFor(t)
	}
	clear(b.placed)
}

func (b *builder) addAncestor(t thread) {
	s, block := t.selector, b.fresh()
	begin := op{code: opBlock, guard: t.guard, reg: block, arg: uint32(s.scope.size)}
	if s.scope.counted && b.whole && (b.plan.hasRest || !b.matched(findRows)) {
		begin.counter = b.shared(0, s.scope)
	}
	b.open, b.ancestors = append(b.open, begin), append(b.ancestors, ancestorBlock{s, block, t.guard})
	// An item below may itself be kept for longer than this element.
	until := 0
	for _, other := range b.threads {
		if other.until > 0 && other.until < b.depth && other.selector.scope.table == s.scope.table && s.scope.nested {
			until = min(cmp.Or(until, other.until), other.until)
		}
	}
	b.start(s.scope, s.followed, block, t.guard, claim{until: until})
}

func (b *builder) addRow(t thread) {
	own, block := t.selector.scope, b.fresh()
	table := own.table
	begin := op{code: opRow, guard: t.guard, reg: block, arg: uint32(own.size), table: uint32(table.index)}
	if !b.whole {
		// An envelope row is complete, and in whichever chunk that happens, when its element ends.
		begin.code = opBlock
		b.close = append(b.close, op{code: opEmit, guard: t.guard, reg: block, table: uint32(table.index)})
	}
	if table.position > 0 {
		begin.counter, begin.position = b.shared(b.depth-1, positionKey{table}), uint32(table.position)
		b.positions = append(b.positions, copyOp(t.guard, block, table.position, begin.counter))
		if t.guard == always {
			b.skip = append(b.skip, op{code: opCount, guard: always, reg: begin.counter})
		}
	}
	b.open = append(b.open, begin)
	if b.plan.hasParentIDs {
		if table.parent > 0 {
			b.open = append(b.open, copyOp(t.guard, block, table.parent, b.parent.enclosingRow))
		}
		b.enclosingRow = b.choose(&b.open, t.guard, block, b.enclosingRow)
	}
	b.link(own, block, t.guard)
	b.start(own, 0, block, t.guard, claim{})
}

// link points a block at those of its ancestors.
func (b *builder) link(owner *scope, block, guard register) {
	for _, s := range owner.ancestors {
		var candidates []ancestorBlock // the best first
		for n := b.node; n != nil; n = n.parent {
			for _, a := range n.ancestors {
				if a.scope == s && (s.up == 0 || s.up == b.depth-n.depth) {
					candidates = append(candidates, a)
				}
			}
		}
		slices.SortStableFunc(candidates, func(x, y ancestorBlock) int { return y.followed - x.followed })
		if i := slices.IndexFunc(candidates, func(a ancestorBlock) bool { return a.guard == always }); i >= 0 {
			candidates = candidates[:i+1]
		}
		for _, a := range slices.Backward(candidates) {
			both := b.and(&b.open, guard, a.guard)
			b.open = append(b.open, copyOp(both, block, s.link, a.block))
		}
	}
}

// start begins the paths of a scope at this element. They have already come some steps.
func (b *builder) start(s *scope, followed int, block, guard register, c claim) {
	if c.until == 0 && !b.whole {
		c.until = max(b.depth, 1)
	}
	for _, source := range s.selectors {
		below := false
		for _, branch := range source.branches {
			b.place(thread{source, branch.Steps[followed:], branch.Attr, block, guard, c})
			below = below || len(branch.Steps) > followed
		}
		if below && s.outer && !b.whole {
			b.needs = append(b.needs, need{source, block, guard})
		}
	}
}

func (b *builder) addValue(t thread) {
	c := t.selector.column
	b.keepFor(t)
	block, slot := b.addItem(&b.open, t)
	store := op{code: opCursor, guard: t.guard, reg: block, arg: slot}
	switch {
	case b.element.Nil && c.Form != mapping.Rest:
		// The value is null, so whatever the element holds is left over.
		if c.fields == nil && c.Form == mapping.Text {
			b.enter = append(b.enter, store)
		} else if c.fields == nil {
			b.open = append(b.open, store)
		}
	case c.fields != nil:
		b.link(c.item, block, t.guard)
		b.start(c.item, 0, block, t.guard, t.claim)
	case c.Form == mapping.Text:
		if !b.element.Preserve || c.converter != nil {
			store.code = opSpan
		}
		b.enter = append(b.enter, store)
		b.textTaken = b.or(&b.open, b.textTaken, t.guard)
	case c.Form == mapping.Rest:
		b.open = append(b.open, store, op{code: opMark, guard: t.guard})
		b.restTaken = b.or(&b.open, b.restTaken, t.guard)
	default:
		b.open = append(b.open, store)
		b.textTaken = b.or(&b.open, b.textTaken, t.guard)
		b.allTaken = b.or(&b.open, b.allTaken, t.guard)
	}
}
