package shred

import (
	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/scanner"
)

// route runs the programs of a range of steps, which puts each value in its cell.
func (w *worker) route(from, to int) {
	steps := w.tape.Steps[:to]
	for step, next := from, 0; ; {
		if step, next = w.routeCommon(steps, step, next); step == to {
			return
		}
		p := &w.programs[steps[step].Edge]
		if next == len(p.ops) { // the cell is taken
			fill(&w.cells[w.registers[p.block]+uint64(p.slot)], 0, step, uint8(len(w.tape.Edges[steps[step].Edge])-1))
			step, next = step+1, 0
		} else if o := &p.ops[next]; w.rareOp(o, scanner.Cursor{Step: uint32(step), Event: uint32(o.event)}) {
			next++
		}
	}
}

// routeCommon goes on from op k of step i, and returns the first op that it cannot do without a call.
// Having none keeps the loop in registers.
func (w *worker) routeCommon(steps []scanner.Step, i, k int) (int, int) {
	programs, regs, cells := w.programs, w.registers, w.cells
	for uint(i) < uint(len(steps)) {
		step := &steps[i]
		p := &programs[step.Edge]
		for ops := p.ops; uint(k) < uint(len(ops)); k++ {
			o := &ops[k]
			switch {
			case regs[o.guard] == 0:
			case o.code == opRow || o.code == opBlock:
				block := w.top
				if block+int(o.arg) > len(cells) {
					return i, k
				}
				if o.code == opRow {
					rows := &w.rows[o.table]
					n := len(*rows)
					if n == cap(*rows) {
						return i, k
					}
					*rows = (*rows)[:n+1]
					(*rows)[n] = block
				}
				if o.counter != never {
					regs[o.counter]++
					cells[block+int(o.position)] = regs[o.counter]
				}
				w.top, regs[o.reg] = block+int(o.arg), uint64(block)
				cells[block+int(o.link)] = regs[o.from]
				cells[block+cursorSlot], cells[block+startSlot] = cursorCell(i, o.event), uint64(step.At+o.offset)
			case o.code == opCount:
				regs[o.reg]++
			case o.code == opSet:
				regs[o.reg] = regs[o.from]
			case o.code == opCopy:
				cells[regs[o.reg]+uint64(o.arg)] = regs[o.from]
			case o.code == opSpan:
				fill(&cells[regs[o.reg]+uint64(o.arg)], spanCell(step), i, o.event)
			case o.code == opPush:
				last := &cells[regs[o.reg]+uint64(o.arg)]
				cells[regs[o.from]+previousSlot], *last = *last, regs[o.from]
			case o.code == opCursor:
				fill(&cells[regs[o.reg]+uint64(o.arg)], cursorCell(i, o.event), i, o.event)
			default:
				return i, k
			}
		}
		// Steps that only store their span stay in this loop.
		for {
			if p.block != never {
				cell := &cells[regs[p.block]+uint64(p.slot)]
				if *cell != 0 {
					return i, len(p.ops)
				}
				*cell = spanCell(step)
			}
			if i++; uint(i) >= uint(len(steps)) {
				break
			}
			step = &steps[i]
			if p = &programs[step.Edge]; len(p.ops) > 0 {
				break
			}
		}
		k = 0
	}
	return i, 0
}

func fill(cell *uint64, value uint64, step int, event uint8) {
	if *cell == 0 {
		*cell = value
	} else if !isRepeated(*cell) {
		*cell = cursorCell(step, event) | repeatedTag
	}
}

// rareOp does an op, or else makes room for it to be tried again.
func (w *worker) rareOp(o *op, c scanner.Cursor) (done bool) {
	switch o.code {
	case opRow, opBlock:
		if need := w.top + int(o.arg); need > len(w.cells) {
			cells := make([]uint64, w.tape.Forecast(need, int(c.Step)))
			copy(cells, w.cells[:w.top])
			w.cells = cells
		}
		if rows := w.rows[o.table]; len(rows) == cap(rows) {
			w.rows[o.table] = append(make([]int, 0, w.tape.Forecast(len(rows), int(c.Step))), rows...)
		}
		return false
	case opDefer:
		if cell := &w.cells[w.registers[o.reg]+uint64(o.arg)]; !isCursor(*cell) {
			enter := w.tape.Prev(c)
			*cell = cursorCell(int(enter.Step), uint8(enter.Event))
		}
	case opLoose:
		if w.registers[o.from] == 0 {
			w.addLoose(o.detail.(*loosePath), c)
		}
	case opTest:
		if t := o.detail.(*test); !t.carried || !w.replaying(c) {
			w.registers[t.result] = w.passes(t, c)
		}
	case opEmit:
		w.rows[o.table] = append(w.rows[o.table], int(w.registers[o.reg]))
	case opMark:
		w.marks[c.Step] |= 1 << c.Event
	case opSkip:
		w.skips = append(w.skips, c)
	case opMissed:
		w.checkMissed(o, c)
	case opDocument:
		w.chooseTables(c)
	}
	return true
}

// passes returns 1 if the element that opens at c passes the predicates.
func (w *worker) passes(t *test, c scanner.Cursor) uint64 {
	for i := range t.step.Predicates {
		if p := &t.step.Predicates[i]; p.Position > 0 {
			if w.registers[t.counters[i]]++; w.registers[t.counters[i]] != uint64(p.Position) {
				return 0
			}
		} else if !hasAttribute(w.tape, c, p.Attr, &p.Value) {
			return 0
		}
	}
	return 1
}

// hasAttribute reports whether the element that opens at c has an attribute, with this value unless it is nil.
func hasAttribute(t *scanner.Tape, c scanner.Cursor, name mapping.Name, value *string) bool {
	for {
		c = t.Next(c)
		e := t.Event(c)
		if e.Kind != scanner.Attr {
			return false
		}
		if name.Matches(e.Attr.URI, e.Attr.Local) && (value == nil || string(t.Bytes(c)) == *value) {
			return true
		}
	}
}
