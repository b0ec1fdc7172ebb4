package reference

import (
	"cmp"
	"slices"

	"github.com/bulkshred/bulkshred/internal/mapping"
)

// judge settles the predicates of step for a new element. That is done at its start tag
// because the earlier siblings, which a position counts, may be forgotten by the time a path is followed.
func judge(step *mapping.Step, n *node) {
	if !n.is(&step.Name) {
		return
	}
	for i, p := range step.Predicates {
		holds := slices.ContainsFunc(n.attributes, func(a attribute) bool {
			return a.is(&p.Attr) && a.value == p.Value
		})
		if p.Position > 0 {
			holds = n.parent.count(nil, &step.Predicates[i]) == int64(p.Position)
		}
		if !holds {
			return
		}
	}
	n.passed = append(n.passed, &step.Predicates[0])
}

func (n *name) is(test *mapping.Name) bool {
	return (n.local == test.Local || test.Local == "*") && (test.Prefix == "" || n.uri == test.URI)
}

func passes(step *mapping.Step, n *node) bool {
	if len(step.Predicates) > 0 {
		return slices.Contains(n.passed, &step.Predicates[0])
	}
	return !n.isDocument() && n.is(&step.Name)
}

// leadsTo reports whether steps lead from the document to n.
func leadsTo(steps []mapping.Step, n *node) bool {
	if len(steps) == 0 {
		return n.isDocument()
	}
	earlier, last := steps[:len(steps)-1], &steps[len(steps)-1]
	if !passes(last, n) {
		return false
	}
	for above := n.parent; above != nil; above = above.parent {
		if leadsTo(earlier, above) {
			return true
		}
		if !last.Descendant {
			break
		}
	}
	return false
}

func selects(path mapping.Path, n *node) bool {
	for i := range path.Branches {
		if leadsTo(path.Branches[i].Steps, n) {
			return true
		}
	}
	return false
}

// match is an element, or one of its attributes.
type match struct {
	element   *node
	attribute int // an index, or noAttribute
}

const noAttribute = -1

// origin returns where a branch starts to go down, and by which steps. Above the document there is nil.
func origin(b *mapping.Branch, row, current *node) (*node, []mapping.Step) {
	if b.Absolute {
		for followed := len(b.Steps); ; followed-- {
			for n := row; n != nil; n = n.parent {
				if leadsTo(b.Steps[:followed], n) {
					return n, b.Steps[followed:]
				}
			}
		}
	}
	for up := 0; up < b.Up && current != nil; up++ {
		current = current.parent
	}
	return current, b.Steps
}

// descend adds what steps and a final attribute test select below n.
func descend(found []match, n *node, steps []mapping.Step, attr *mapping.Name) []match {
	switch {
	case len(steps) > 0:
		step, among := &steps[0], n.content
		if !step.Descendant {
			among = n.candidates(step.Name.Local)
		}
		for _, c := range among {
			if c.element != nil && passes(step, c.element) {
				found = descend(found, c.element, steps[1:], attr)
			}
			if c.element != nil && step.Descendant {
				found = descend(found, c.element, steps, attr)
			}
		}
	case attr == nil:
		found = append(found, match{n, noAttribute})
	default:
		for i := range n.attributes {
			if n.attributes[i].is(attr) {
				found = append(found, match{n, i})
			}
		}
	}
	return found
}

// inDocumentOrder sorts matches and drops the repeated ones.
func inDocumentOrder(found []match) []match {
	slices.SortFunc(found, func(a, b match) int {
		return cmp.Or(cmp.Compare(a.element.order, b.element.order), cmp.Compare(a.attribute, b.attribute))
	})
	return slices.Compact(found)
}

// reach is a column's branch as seen from the row, whatever structs lie between.
type reach struct {
	mapping.Branch
	whole bool // the content of the match is needed
}

// reaches lists everything that columns can touch. With // before a .. it lists too much, never too little.
func reaches(columns []mapping.Column) []reach {
	var all []reach
	for _, column := range columns {
		for _, outer := range column.Path.Branches {
			all = append(all, reach{outer, outer.Attr == nil && column.Columns == nil && column.Form != mapping.Rest})
			for _, inner := range reaches(column.Columns) {
				all = append(all, reach{joined(outer, inner.Branch), inner.whole})
			}
		}
	}
	return all
}

func joined(outer, inner mapping.Branch) mapping.Branch {
	if inner.Absolute {
		return inner
	}
	kept := max(len(outer.Steps)-inner.Up, 0)
	below := slices.Clone(inner.Steps)
	if hasDescendant(outer.Steps[kept:]) {
		if len(below) == 0 {
			below = []mapping.Step{{Name: mapping.Name{Local: "*"}}}
		}
		below[0].Descendant = true
	}
	return mapping.Branch{
		Absolute: outer.Absolute,
		Up:       outer.Up + max(inner.Up-len(outer.Steps), 0),
		Steps:    slices.Concat(outer.Steps[:kept], below),
		Attr:     inner.Attr,
	}
}

func hasDescendant(steps []mapping.Step) bool {
	return slices.ContainsFunc(steps, func(s mapping.Step) bool { return s.Descendant })
}

// climb drops up to n last steps. It stops at a //, above which the path does not say what lies.
func climb(steps []mapping.Step, n int) (above []mapping.Step, exact bool) {
	for ; n > 0 && len(steps) > 0; n-- {
		if steps[len(steps)-1].Descendant {
			return steps, false
		}
		steps = steps[:len(steps)-1]
	}
	return steps, true
}
