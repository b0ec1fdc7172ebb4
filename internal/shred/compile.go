package shred

import (
	"slices"

	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/scanner"
)

// register is the index of a word that ops share: a block's address, a counter or a truth value.
type register uint32

const (
	never register = iota
	always
	recordCount
	fixedRegisters
)

type opcode uint8

// A block is at the address in reg, and a cell is slot arg of it.
const (
	opSpan     opcode = iota // the cell takes the step's span
	opCopy                   // the cell takes the register from
	opRow                    // like opBlock, for a row of the table
	opBlock                  // a new block of arg cells, which begins with the event's place
	opCount                  // reg goes up
	opCursor                 // the cell takes the event's cursor
	opPush                   // the cell, a list, takes the block in from as its last item
	opEmit                   // the block is a row of the table
	opSet                    // reg takes the register from
	opDefer                  // the cell's span is not all of the element's text, so it takes the cursor of its Enter
	opLoose                  // no column takes the value, unless the register from says so
	opTest                   // predicates
	opMark                   // a rest column begins here
	opSkip                   // the scanner passed over malformed input
	opMissed                 // that input may have held a value of the envelope
	opDocument               // chooses the tables for a type of document
)

// op is one thing to do at an event, if its guard is not zero.
type op struct {
	code   opcode
	event  uint8
	guard  register
	reg    register
	arg    uint32
	from   register
	table  uint32
	offset uint32 // of the event, from the start of its edge
	link   uint32 // the slot of a new block that takes the register from
	// A new block makes its counter, if any, go up, and keeps the count in the slot at position, if any.
	counter  register
	position uint32
	detail   any
}

// absorbs reports whether o makes a block, and can do next's copy into it at no cost.
func (o *op) absorbs(next *op) bool {
	return o.code == opRow && o.link == 0 && next.code == opCopy && next.reg == o.reg && next.guard == o.guard
}

func copyOp(guard, block register, slot int, from register) op {
	return op{code: opCopy, guard: guard, reg: block, arg: uint32(slot), from: from}
}

// program is what to do at each crossing of an edge.
type program struct {
	ops []op
	// Most edges only put their span in a cell. Such a last op is held here, where it costs less.
	block register // never if there is none
	slot  uint32
}

// compiler turns the nodes and edges of one scanner into ops, as they appear.
type compiler struct {
	plan      *plan
	seen      *seenPaths
	programs  []program // by edge
	registers []uint64
	sawDTD    bool // so elements may come from entities
	named     map[registerKey]register
	placed    map[threadKey]int // the threads of the node being built
}

type registerKey struct {
	depth int
	what  any
}

type threadKey struct {
	list     *[]thread
	selector *selector
	step     *mapping.Step
	attr     *mapping.Name
	block    register
}

// Forget implements pipeline.Consumer.
func (c *compiler) Forget() {
	c.programs, c.named, c.placed = nil, map[registerKey]register{}, map[threadKey]int{}
	c.registers = make([]uint64, fixedRegisters)
	c.registers[always] = 1
}

func (c *compiler) fresh() register {
	c.registers = append(c.registers, 0)
	return register(len(c.registers) - 1)
}

// shared returns a register that all nodes at a depth have in common. Only one of them is open at a time.
func (c *compiler) shared(depth int, what any) register {
	key := registerKey{depth, what}
	if c.named[key] == never {
		c.named[key] = c.fresh()
	}
	return c.named[key]
}

// and returns a register that says whether both are true, adding to ops what computes it.
func (c *compiler) and(ops *[]op, a, b register) register {
	if b == always {
		return a
	}
	return c.choose(ops, a, b, never)
}

func (c *compiler) or(ops *[]op, a, b register) register {
	switch {
	case a == always || b == never || a == b:
		return a
	case b == always || a == never:
		return b
	}
	return c.choose(ops, a, always, b)
}

// choose returns a register that holds then if the condition is true, and else otherwise.
func (c *compiler) choose(ops *[]op, condition, then, otherwise register) register {
	if condition == always {
		return then
	}
	r := c.fresh()
	*ops = append(*ops, op{code: opSet, guard: always, reg: r, from: otherwise}, op{code: opSet, guard: condition, reg: r, from: then})
	return r
}

// addItem returns the cell for a match's value. In a list or struct, that is in a new item.
func (c *compiler) addItem(ops *[]op, t thread) (block register, slot uint32) {
	item, slot := t.selector.column.item, uint32(t.selector.slot)
	if item == nil {
		return t.block, slot
	}
	block = c.fresh()
	*ops = append(*ops,
		op{code: opBlock, guard: t.guard, reg: block, arg: uint32(item.size)},
		op{code: opPush, guard: t.guard, reg: t.block, arg: slot, from: block})
	return block, firstSlot
}

// compile gives the tape's new edges their programs.
func (c *compiler) compile(t *scanner.Tape) {
	for _, edge := range t.Edges[len(c.programs):] {
		p := program{ops: deferOps(&edge[0])}
		for i := range edge {
			for _, o := range c.opsAt(edge, i) {
				if o.event, o.offset = uint8(i), edge[i].From; !edge[i].Variable && o.code == opSpan {
					o.code = opCursor
				}
				if last := len(p.ops) - 1; last >= 0 && p.ops[last].absorbs(&o) {
					p.ops[last].link, p.ops[last].from = o.arg, o.from
				} else {
					p.ops = append(p.ops, o)
				}
			}
		}
		if n := len(p.ops) - 1; n >= 0 && p.ops[n].code == opSpan && p.ops[n].guard == always {
			p.block, p.slot, p.ops = p.ops[n].reg, p.ops[n].arg, p.ops[:n]
		}
		c.programs = append(c.programs, p)
	}
}

// deferOps returns what to do if an edge begins with e. An element's first text is taken for all of its
// text until more content follows.
func deferOps(e *scanner.Event) (ops []op) {
	element := e.Node
	if e.Kind == scanner.Open || e.Kind == scanner.Skip && element.Record == element {
		element = element.Parent
	} else if e.Kind != scanner.Text {
		return nil
	}
	for _, o := range element.Data.(*node).enter {
		if o.code == opSpan {
			o.code = opDefer
			ops = append(ops, o)
		}
	}
	return ops
}

func (c *compiler) opsAt(edge scanner.Edge, i int) []op {
	e := &edge[i]
	n := e.Node.Data.(*node)
	switch e.Kind {
	case scanner.Open:
		return n.open
	case scanner.Attr:
		if e.Attr.Data == nil {
			e.Attr.Data = c.attributeOps(e.Node, e.Attr)
		}
		return e.Attr.Data.([]op)
	case scanner.Close:
		return n.close
	case scanner.Skip:
		if e.Node.Record != e.Node {
			return []op{{code: opSkip, guard: always}}
		}
		return append(slices.Clip(n.skip), op{code: opSkip, guard: always})
	}

	var ops []op
	if e.Kind == scanner.Enter {
		ops = slices.Clip(n.enter)
	}
	// An empty element that no path names is worth reporting, as its presence may be the value.
	mayBeFlag := e.Kind == scanner.Enter && !n.touched && (e.Variable || edge[i+1].Kind == scanner.Close)
	if n.textTaken != always && (e.Variable || mayBeFlag) {
		if n.loose == nil {
			n.loose = &loosePath{element: e.Node, rest: n.restTaken, flag: !n.touched}
		}
		ops = append(ops, op{code: opLoose, guard: always, from: n.textTaken, detail: n.loose})
	}
	return ops
}

func (c *compiler) attributeOps(element *scanner.Node, a *scanner.Attribute) []op {
	c.seen.add(element, a.Local)
	n := element.Data.(*node)
	ops, taken := []op{}, n.allTaken
	var matches []thread
	for _, t := range n.attrs {
		if !t.attr.Matches(a.URI, a.Local) {
			continue
		}
		taken = c.or(&ops, taken, t.guard)
		if i := slices.IndexFunc(matches, func(m thread) bool { return m.selector == t.selector && m.block == t.block }); i >= 0 {
			matches[i].guard = c.or(&ops, matches[i].guard, t.guard)
		} else {
			matches = append(matches, t)
		}
	}
	for _, t := range matches {
		store := op{code: opSpan, guard: t.guard}
		if column := t.selector.column; column.trim && column.converter == nil {
			store.code = opCursor // unlike the elements of its union, it is not trimmed
		}
		store.reg, store.arg = c.addItem(&ops, t)
		ops = append(ops, store)
	}
	for _, t := range n.tests {
		if slices.ContainsFunc(t.step.Predicates, func(p mapping.Predicate) bool { return p.Position == 0 && p.Attr.Matches(a.URI, a.Local) }) {
			taken = c.or(&ops, taken, t.result)
		}
	}
	isSyntax := a.URI == scanner.XSINamespace && a.Local == "nil" || a.URI == scanner.XMLNamespace && a.Local == "space"
	if taken != always && !isSyntax {
		ops = append(ops, op{code: opLoose, guard: always, from: taken, detail: &loosePath{element: element, attr: a, rest: n.restTaken}})
	}
	return ops
}
