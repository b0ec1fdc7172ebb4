package shred

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/bulkshred/bulkshred/scanner"
)

// A chunk gets the values of the envelope by scanning the text that the pipeline keeps of it. What that
// text cannot tell, such as how many records came before, is carried from chunk to chunk in order.

const defaultWait = 8 << 20

// carried holds values by the depth of an open element, and then by plan.carriedID.
type carried []map[int]uint64

func (c carried) get(depth, id int) uint64 {
	if depth >= len(c) {
		return 0
	}
	return c[depth][id]
}

type carriedRegister struct {
	id       int
	reg      register
	position bool
}

// A position under an element from an earlier chunk is counted from zero, with that element's depth
// plus one above this bit. So routing need not wait for the chunks before.
const depthShift = 40

func (c carried) resolve(id int, value uint64) uint64 {
	if depth := int(value>>depthShift) - 1; depth >= 0 {
		return c.get(depth, id) + value%(1<<depthShift)
	}
	return value
}

// watch is a needed cell, as it was before the chunk.
type watch struct {
	need
	depth   int
	address uint64
	before  uint64
}

// openNodes returns the nodes from n up to the document.
func openNodes(n *scanner.Node) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for n != nil && yield(n.Data.(*node)) {
			n = n.Parent
		}
	}
}

// Trim implements pipeline.Consumer. It leaves to the next chunk an envelope element whose rows may still
// get a value from one of its later children.
func (w *worker) Trim(t *scanner.Tape) {
	for n := t.Out; n.Parent != nil; n = n.Parent {
		if len(n.Data.(*node).needs) == 0 {
			continue
		}
		w.compile(t)
		if open, ok := lastOpen(t, len(t.Steps), n); ok && t.Size-t.Pos(open) < w.run.options.Wait && !w.hasAllNeeds(t, open) {
			t.CutBefore(open)
		}
	}
}

// lastOpen is Tape.Opening for an envelope element, passing quickly over records.
func lastOpen(t *scanner.Tape, steps int, n *scanner.Node) (scanner.Cursor, bool) {
	for _, i := range slices.Backward(t.Watched) {
		edge := t.Edges[t.Steps[i].Edge]
		for j := len(edge) - 1; j >= 0 && int(i) < steps; j-- {
			if edge[j].Kind == scanner.Open && edge[j].Node == n {
				return scanner.Cursor{Step: i, Event: uint32(j)}, true
			}
		}
	}
	return scanner.Cursor{}, false
}

// hasAllNeeds reports whether the element that opens at c is sure to have all its values already.
func (w *worker) hasAllNeeds(t *scanner.Tape, open scanner.Cursor) bool {
	missing := slices.Clone(t.Event(open).Node.Data.(*node).needs)
	filled := func(block register, slot uint32) {
		missing = slices.DeleteFunc(missing, func(n need) bool { return n.block == block && n.slot == int(slot) && !n.column.List })
	}
	for _, i := range t.Watched {
		if p := &w.programs[t.Steps[i].Edge]; i >= open.Step {
			filled(p.block, p.slot)
			for _, o := range p.ops {
				if (o.code == opSpan || o.code == opCursor || o.code == opPush) && o.guard == always && (i > open.Step || uint32(o.event) >= open.Event) {
					filled(o.reg, o.arg)
				}
			}
		}
	}
	return len(missing) == 0
}

// routeInContext routes the chunk after its envelope, and exchanges what is carried with its neighbours.
func (w *worker) routeInContext() error {
	mustWait := false
	for n := range openNodes(w.tape.In) {
		mustWait = mustWait || slices.ContainsFunc(n.carried, func(r carriedRegister) bool { return !r.position })
	}
	if !mustWait {
		w.routeAll()
	}
	var err error
	if turnErr := w.chunk.InOrder(func() {
		d := w.chunk.Document
		if d.State == nil && d.Resumed != nil {
			var resumed carried
			err = json.Unmarshal(d.Resumed, &resumed)
			d.State = resumed
		}
		if w.before, _ = d.State.(carried); mustWait {
			w.routeAll()
		}
		w.after = w.carryOn()
		d.State = w.after
	}); turnErr != nil {
		return turnErr
	}
	w.checkLateValues()
	return err
}

func (w *worker) routeAll() {
	w.restore()
	w.route(w.steps, len(w.tape.Steps))
	w.restore()
	for i := range w.rows { // those of the envelope belong to earlier chunks
		w.rows[i] = w.rows[i][:0]
		for _, a := range w.ancestries[i] {
			w.takeCount(a.scope)
		}
	}
	w.registers[recordCount], w.watches = 0, w.watches[:0]
	for n := range openNodes(w.tape.In) {
		// An open element is its parent's last child so far.
		for _, o := range n.positions {
			if w.registers[o.guard] != 0 {
				w.cells[w.registers[o.reg]+uint64(o.arg)] = w.registers[o.from]
			}
		}
		for _, need := range n.needs {
			if address := w.registers[need.block] + uint64(need.slot); n.depth > 0 && w.registers[need.guard] != 0 {
				w.watches = append(w.watches, watch{need, n.depth, address, w.cells[address]})
			}
		}
	}
	w.route(0, w.steps)
}

func (w *worker) restore() {
	for n := range openNodes(w.tape.In) {
		for _, r := range n.carried {
			if r.position {
				w.registers[r.reg] = uint64(n.depth+1) << depthShift
			} else {
				w.registers[r.reg] = w.before.get(n.depth, r.id)
			}
		}
	}
}

// carryOn returns what the next chunk needs of the elements that are still open.
func (w *worker) carryOn() carried {
	var next carried
	set := func(depth, id int, value uint64) {
		for len(next) <= depth {
			next = append(next, map[int]uint64{})
		}
		next[depth][id] = value
	}
	for element := w.tape.Out; element != nil; element = element.Parent {
		n := element.Data.(*node)
		for _, r := range n.carried {
			set(n.depth, r.id, w.before.resolve(r.id, w.registers[r.reg]))
		}
		if len(n.needs) == 0 || n.depth == 0 {
			continue
		}
		open, isNew := lastOpen(w.tape, w.steps, element)
		for i, need := range n.needs {
			if i > 0 && n.needs[i-1].block == need.block {
				continue
			}
			if id := w.plan.carriedID[servedKey{need.scope}]; !isNew && w.before.get(n.depth, id) != 0 || w.served(need, open, isNew) {
				set(n.depth, id, 1)
			}
		}
	}
	return next
}

// served reports whether a row of this chunk read the block of an open element, which may be new at open.
func (w *worker) served(n need, open scanner.Cursor, isNew bool) bool {
	for _, row := range slices.Backward(w.rows[n.scope.table.index]) {
		// Only rows link to blocks directly. Any row, even one before the element, may read it through a struct.
		if n.scope.link == 0 || n.scope.nested || w.cells[row+n.scope.link] == w.registers[n.block] {
			return true
		}
		if isNew && w.order(cursorOf(w.cells[row+cursorSlot]), open) < 0 {
			break
		}
	}
	return false
}

// checkLateValues fails the source if a value arrived for rows that earlier chunks have written.
func (w *worker) checkLateValues() {
	for _, v := range w.watches {
		cell, c := w.cells[v.address], v.column
		if cell == v.before || w.before.get(v.depth, w.plan.carriedID[servedKey{v.scope}]) == 0 {
			continue
		}
		if c.item != nil {
			cell = w.cells[cell+cursorSlot]
		}
		var err error = repeatedError{c}
		if v.before == 0 || c.List {
			err = fmt.Errorf("column %s of table %s needs this value, but it comes after rows that were already written, more than %d MiB into the element that they share; "+
				"give it a table of its own, or name that element as the `record:`", c.name, c.table.Name, w.run.options.Wait>>20)
		}
		w.failures = append(w.failures, failure{at: w.locate(cell), err: err, fatal: true})
	}
}

// checkpoint returns what a run needs to go on after the chunk. Numbers and bytes cannot fail to marshal.
func (w *worker) checkpoint() json.RawMessage {
	c, _ := w.chunk.Checkpoint()
	if w.after != nil {
		c.State, _ = json.Marshal(w.after)
	}
	data, _ := json.Marshal(c)
	return data
}
