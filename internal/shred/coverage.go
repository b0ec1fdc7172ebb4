package shred

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/pipeline"
	"github.com/bulkshred/bulkshred/internal/suggest"
	"github.com/bulkshred/bulkshred/scanner"
)

const (
	maxSeenPaths = 5000
	maxSeenDepth = 40
	// muchUnmapped values in a source without records are more than a header.
	muchUnmapped = 1000
)

// seenPaths holds real paths, without prefixes, to suggest in place of those that match nothing.
type seenPaths struct {
	mutex sync.Mutex
	paths map[string]bool // true for an attribute
}

func (s *seenPaths) add(element *scanner.Node, attribute string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.paths) >= maxSeenPaths || element.Depth > maxSeenDepth {
		return
	}
	path := ""
	if attribute != "" {
		path = "/@" + attribute
	}
	for ; element.Parent != nil; element = element.Parent {
		path = "/" + element.Local + path
	}
	s.paths[path] = attribute != ""
}

// nearest returns a clause that names the real path most like a wanted one.
func (s *seenPaths) nearest(wanted string, attributes bool) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(s.paths)), func(p string) bool { return s.paths[p] && !attributes })
	switch path, _ := suggest.Nearest(wanted, paths); path {
	case "":
		return ""
	case wanted:
		return "; " + path + " is there, so check the predicates and namespaces"
	default:
		return "; the nearest real path is " + path
	}
}

func plain(p pattern, attr *mapping.Name) string {
	p = slices.Clone(p)
	for i := range p {
		p[i].Name.Prefix = ""
	}
	if attr != nil {
		return p.String() + "/@" + attr.Local
	}
	return p.String()
}

// Warnings names the tables and columns that never matched. It is called after the run.
func (r *Run) Warnings() []string {
	var warnings []string
	var check func(owner *scope, columns []*column)
	check = func(owner *scope, columns []*column) {
		for _, c := range columns {
			if slices.ContainsFunc(r.workers, func(w *worker) bool { return w.matched[c.index] }) {
				check(c.item, c.fields)
				continue
			}
			warning := fmt.Sprintf("column %s of table %s never matched %s", c.name, c.table.Name, c.Path)
			if wanted := itemPatterns(owner.patterns, c.Path); len(wanted) > 0 {
				warning += r.seen.nearest(plain(wanted[0], c.Path.Branches[0].Attr), true)
			}
			warnings = append(warnings, warning)
		}
	}
	for _, t := range r.plan.tables {
		if r.rows[t.index] > 0 {
			check(t.rows.scope, t.columns)
		} else if !slices.ContainsFunc(r.workers, func(w *worker) bool { return w.hadRows[t.index] }) && r.hasDocument && (r.hasRecords || r.recordless != "") {
			warnings = append(warnings, fmt.Sprintf("table %s never matched %s%s", t.Name, t.Rows, r.seen.nearest(plain(t.rows.scope.patterns[0], nil), false)))
		}
		warnings = append(warnings, r.barrenWarning(t)...)
	}
	return warnings
}

// barrenWarning tells of the outermost parents whose values a table takes, and that had no row in it.
func (r *Run) barrenWarning(t *table) (warning []string) {
	up := 0
	for i, s := range t.rows.scope.ancestors {
		count := 0
		for _, w := range r.workers {
			count += w.ancestries[t.index][i].barren
		}
		if count > 0 && s.up > up {
			up, warning = s.up, []string{fmt.Sprintf("%d of %s had no row in table %s, so the values that it takes from them are left out; give them a table of their own to keep these",
				count, s.patterns[0], t.Name)}
		}
	}
	return warning
}

// tally is what a source has given so far.
type tally struct {
	records, unmapped int64
	content           *scanner.Node // an element just below a root, while there are no records
}

// firstContent returns the chunk's first element that is a child of a root, if any.
func (w *worker) firstContent() *scanner.Node {
	for _, step := range w.tape.Steps[:w.steps] {
		for _, e := range w.tape.Edges[step.Edge] {
			if e.Kind == scanner.Open && e.Node.Depth == 2 {
				return e.Node
			}
		}
	}
	return nil
}

// checkRecords fails a finished source in which the mapping found no record. One that has only a header
// passes, as long as another has records.
func (r *Run) checkRecords(s *pipeline.Source, t *tally) error {
	if t.records == 0 && t.content != nil && s.From == nil {
		if root := t.content.Parent.Data.(*node); !root.touched && len(root.threads) == 0 {
			return r.noRecord(s.Name, "; the nearest real path is "+t.content.Path())
		}
		if r.recordless = cmp.Or(r.recordless, s.Name); t.unmapped >= muchUnmapped {
			return r.noRecord(s.Name, "")
		}
	}
	switch {
	case r.hasRecords || s.Index < len(r.options.Sources)-1:
	case r.recordless != "":
		return r.noRecord(r.recordless, "")
	case !r.hasDocument:
		return &pipeline.Error{File: s.Name, Err: errors.New("neither this nor any other input is XML; name the files that are, or check --include")}
	}
	return nil
}

func (r *Run) noRecord(file, hint string) error {
	wanted := r.plan.roots[len(r.plan.roots)-1].branches
	if !r.plan.explicitRecords {
		wanted = r.plan.tables[0].Rows.Branches
	}
	if hint == "" {
		hint = r.seen.nearest(plain(withoutPredicates(wanted[0].Steps), nil), false)
	}
	return &pipeline.Error{File: file, Err: fmt.Errorf("no record matches %s%s; mend the mapping, or leave this file out", mapping.Path{Branches: wanted}, hint)}
}
