package reference

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkshred/bulkshred/internal/mapping"
)

// plan is the part of a mapping that applies to one type of document.
type plan struct {
	tables     []*table
	byRowName  map[string][]*table // those that may have an element of this local name as a row
	anyRowName []*table            // those whose rows may have any name
	records    mapping.Path
	derived    bool // records came from the tables
	rows       []mapping.Path
	predicated []*mapping.Step
	lookouts   []lookout
	// byLocalName says that no step has a predicate or a prefix.
	byLocalName bool
}

func (r *Reader) planFor(root, file string) *plan {
	kind := documentType(r.mapping, root, file)
	if r.plans[kind] == nil {
		r.plans[kind] = newPlan(r.mapping.Record, r.tables, kind)
	}
	return r.plans[kind]
}

func newPlan(record mapping.Path, tables []table, kind string) *plan {
	p := &plan{records: byName(record), derived: len(record.Branches) == 0, byLocalName: true}
	p.addSteps(p.records)
	for i := range tables {
		t := &tables[i]
		if t.Document != "" && !strings.EqualFold(t.Document, kind) {
			continue
		}
		p.tables, p.rows = append(p.tables, t), append(p.rows, byName(t.Rows))
		p.lookouts = addLookouts(p.lookouts, t.Table)
		p.addSteps(t.Rows)
		p.addColumnSteps(t.Columns)
		if p.derived {
			p.deriveRecords(t.Table)
		}
	}
	p.indexTables()
	return p
}

func (p *plan) indexTables() {
	p.byRowName = map[string][]*table{"*": nil}
	for _, t := range p.tables {
		for _, b := range t.Rows.Branches {
			p.byRowName[lastName(b)] = nil
		}
	}
	for local := range p.byRowName {
		for _, t := range p.tables {
			if slices.ContainsFunc(t.Rows.Branches, func(b mapping.Branch) bool { return lastName(b) == local || lastName(b) == "*" }) {
				p.byRowName[local] = append(p.byRowName[local], t)
			}
		}
	}
	p.anyRowName = p.byRowName["*"]
}

func lastName(b mapping.Branch) string { return b.Steps[len(b.Steps)-1].Name.Local }

// tablesFor returns at least the tables that have an element of this local name as a row.
func (p *plan) tablesFor(local string) []*table {
	if len(p.tables) <= 4 {
		return p.tables // trying a few costs less than a look-up
	}
	if tables, ok := p.byRowName[local]; ok {
		return tables
	}
	return p.anyRowName
}

// byName drops the predicates, which have no say in what is a record.
func byName(path mapping.Path) (plain mapping.Path) {
	for _, b := range path.Branches {
		b.Steps = slices.Clone(b.Steps)
		for i := range b.Steps {
			b.Steps[i].Predicates = nil
		}
		plain.Branches = append(plain.Branches, b)
	}
	return plain
}

// documentType returns the type named like the root, else the longest one in the file's name.
func documentType(m *mapping.Mapping, root, file string) (kind string) {
	for i := range m.Tables {
		table := &m.Tables[i]
		if strings.EqualFold(table.Document, root) {
			return table.Document
		}
		if len(table.Document) > len(kind) && strings.Contains(strings.ToLower(filepath.Base(file)), strings.ToLower(table.Document)) {
			kind = table.Document
		}
	}
	return kind
}

func (p *plan) addSteps(path mapping.Path) {
	for _, b := range path.Branches {
		for i := range b.Steps {
			step := &b.Steps[i]
			p.byLocalName = p.byLocalName && step.Name.Prefix == "" && len(step.Predicates) == 0
			if len(step.Predicates) > 0 && !slices.ContainsFunc(p.predicated, func(known *mapping.Step) bool {
				return &known.Predicates[0] == &step.Predicates[0]
			}) {
				p.predicated = append(p.predicated, step)
			}
		}
	}
}

func (p *plan) addColumnSteps(columns []mapping.Column) {
	for _, column := range columns {
		p.addSteps(column.Path)
		p.addColumnSteps(column.Columns)
	}
}

// deriveRecords adds the rows' elements, and each ancestor that a relative column passes through.
func (p *plan) deriveRecords(table *mapping.Table) {
	highest := 0
	for _, r := range reaches(table.Columns) {
		if !r.Absolute {
			highest = max(highest, r.Up)
		}
	}
	for _, rows := range byName(table.Rows).Branches {
		for up := range highest + 1 {
			steps, _ := climb(rows.Steps, up)
			p.records.Branches = append(p.records.Branches, mapping.Branch{Absolute: true, Steps: steps})
		}
	}
}

// isRecord reports whether an element outside every record starts one.
func (p *plan) isRecord(n *node) bool {
	if !p.derived || !n.isRoot() {
		return selects(p.records, n)
	}
	isRow := false
	for _, rows := range p.rows {
		if selects(rows, n) {
			isRow = true
		} else if slices.ContainsFunc(rows.Branches, func(b mapping.Branch) bool { return goesBelow(b.Steps, n) }) {
			return false
		}
	}
	return isRow
}

func goesBelow(steps []mapping.Step, root *node) bool {
	return steps[0].Descendant || len(steps) > 1 && passes(&steps[0], root)
}
