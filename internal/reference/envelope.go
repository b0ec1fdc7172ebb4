package reference

import (
	"reflect"
	"slices"

	"github.com/bulkshred/bulkshred/internal/mapping"
)

// retention decides what stays in the tree outside the open record: only what some column can still reach.
type retention struct {
	whole  bool // all the content is needed
	kept   bool // it stays with its parent once closed
	pinned bool // a pending unit or a witness is in it
}

// search is a column's path on its way down from an element of the envelope.
type search struct {
	from  *node
	steps []mapping.Step
	whole bool
}

// lookout starts searches at the elements that a column may go down from.
type lookout struct {
	at         []mapping.Step
	everywhere bool
	searches   []search
}

func addLookouts(all []lookout, table *mapping.Table) []lookout {
	for _, rows := range table.Rows.Branches {
		for _, r := range reaches(table.Columns) {
			at, exact := climb(rows.Steps, r.Up)
			steps := r.Steps
			if r.Absolute {
				n := alwaysFollowed(r.Steps, rows.Steps)
				at, exact, steps = r.Steps[:n], true, r.Steps[n:]
			}
			i := slices.IndexFunc(all, func(l lookout) bool { return l.everywhere == !exact && reflect.DeepEqual(l.at, at) })
			if i < 0 {
				i, all = len(all), append(all, lookout{at: at, everywhere: !exact})
			}
			all[i].searches = append(all[i].searches, search{steps: steps, whole: r.whole})
		}
	}
	return all
}

// alwaysFollowed counts the leading steps of an absolute column that match the ancestors of every row.
func alwaysFollowed(column, rows []mapping.Step) int {
	for i, step := range column {
		if i == len(rows) || step.Descendant || rows[i].Descendant ||
			!step.Name.Matches(rows[i].Name.URI, rows[i].Name.Local) ||
			len(step.Predicates) > 0 && !slices.Equal(step.Predicates, rows[i].Predicates) {
			return i
		}
	}
	return len(column)
}

// retain works out the retention of a new element or document.
func retain(n *node, lookouts []lookout) {
	if n.record == nil {
		for _, l := range lookouts {
			if l.everywhere || leadsTo(l.at, n) {
				for _, s := range l.searches {
					s.from = n
					s.arrive(n)
				}
			}
		}
	}
	if n.isDocument() {
		return
	}
	if n.parent.whole {
		n.whole, n.kept = true, true
	}
	for _, s := range n.parent.searches {
		if s.steps[0].Descendant {
			s.arrive(n)
		}
		if passes(&s.steps[0], n) {
			s.steps = s.steps[1:]
			s.arrive(n)
		}
	}
}

func (s search) arrive(n *node) {
	if len(s.steps) > 0 {
		n.searches = append(n.searches, s)
		return
	}
	n.whole = n.whole || s.whole
	for ; n != s.from; n = n.parent {
		n.kept = true
	}
}

// pin keeps n and its ancestors from being used again.
func pin(n *node) {
	for ; n != nil; n = n.parent {
		n.pinned = true
	}
}

// forget takes a closed record or element of the envelope from its parent, unless it is still needed there.
func forget(n *node, spare *pool) {
	if siblings := &n.parent.content; !n.kept {
		*siblings = slices.Delete(*siblings, len(*siblings)-1, len(*siblings))
	}
	if n.kept || n.pinned {
		n.detach()
	} else {
		spare.put(n)
	}
}
