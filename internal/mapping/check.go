package mapping

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bulkshred/bulkshred/internal/value"
	"github.com/bulkshred/bulkshred/scanner"
	"github.com/bulkshred/bulkshred/writer"
)

const maxNameLength = 255 // bytes in a folder's name, and characters in a Snowflake identifier

// Check applies to a mapping built in code every rule that Parse applies. The error is an *Error.
func (m *Mapping) Check() error {
	if err := m.check(nil); err != nil {
		return err
	}
	return nil
}

type checker struct {
	namespaces map[string]string
	where      lines
	columns    int
}

func (m *Mapping) check(where lines) *Error {
	k := checker{namespaces: m.Namespaces, where: where}
	var top place
	if err := checkNamespaces(m.Namespaces); err != nil {
		return err.at(where[top.key("namespaces")])
	}
	if len(m.Record.Branches) > 0 {
		if err := k.elementPath("record", m.Record); err != nil {
			return err.at(where[top.key("record")])
		}
	}
	if len(m.Tables) == 0 {
		return problem("the mapping has no tables").fix("add tables:, each with rows: and columns:").at(where[top.key("tables")])
	}
	taken := names{}
	for i := range m.Tables {
		t := &m.Tables[i]
		at := top.named(t.Name)
		if err := cmp.Or(checkTableName(t.Name), taken.add(t.Name), k.table(t, at)); err != nil {
			return err.in("table", t.Name).at(where[at])
		}
	}
	return nil
}

func checkNamespaces(namespaces map[string]string) *Error {
	for _, prefix := range slices.Sorted(maps.Keys(namespaces)) {
		switch {
		case prefix == "" || prefix == "xmlns" || leadingName(prefix) != prefix:
			return problem("%q cannot be a prefix", prefix).fix("choose a short name; a default namespace needs none, as a name without a prefix matches in any namespace")
		case prefix == "xml" && namespaces[prefix] != scanner.XMLNamespace:
			return problem("the prefix xml always means %s", scanner.XMLNamespace).fix("choose another")
		}
	}
	return nil
}

// names finds those that a file system or a database would confuse.
type names map[string]string

// FoldName gives the same result for names that differ only in case, such as those with σ and ς.
func FoldName(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// DeviceNames are those that Windows allows no folder to have.
var DeviceNames = strings.Fields("con prn aux nul com1 com2 com3 com4 com5 com6 com7 com8 com9 lpt1 lpt2 lpt3 lpt4 lpt5 lpt6 lpt7 lpt8 lpt9")

func (n names) add(name string) *Error {
	folded := FoldName(name)
	if other, ok := n[folded]; ok {
		return problem("the name clashes with %q", other).fix("rename one: names must differ in more than case")
	}
	n[folded] = name
	return nil
}

func checkName(name string) *Error {
	switch {
	case strings.TrimSpace(name) == "":
		return problem("the name is empty").fix("give it one")
	case len(name) > maxNameLength:
		return problem("the name is longer than %d bytes", maxNameLength).fix("shorten it")
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return problem("the name has a control character").fix("remove it")
	}
	return nil
}

// checkFolderName refuses what some file system or Parquet reader would not take as a plain folder.
func checkFolderName(name string) *Error {
	const unsafe = `/\:*?"<>|=`
	switch {
	case strings.HasPrefix(name, "_") || strings.HasPrefix(name, "."):
		return problem("readers skip folders whose names start with _ or a dot").fix("start the name with a letter")
	case strings.ContainsAny(name, unsafe):
		return problem("the name becomes a folder, so it cannot have any of %s", unsafe).fix("use _ in their place")
	}
	return nil
}

func checkTableName(name string) *Error {
	if err := cmp.Or(checkName(name), checkFolderName(name)); err != nil {
		return err
	}
	if strings.Trim(name, " .") != name {
		return problem("the name becomes a folder, so it cannot start or end with a space or a dot").fix("remove it")
	}
	if stem, _, _ := strings.Cut(strings.ToLower(name), "."); slices.Contains(DeviceNames, stem) {
		return problem("the name becomes a folder, and Windows reserves it for a device").fix("rename it, say to %s_rows", stem)
	}
	return nil
}

// path checks that a path survives being written and read again.
func (k *checker) path(p Path) *Error {
	again, err := parsePath(p.String(), k.namespaces)
	if err == nil && again.spell(Name.expanded) != p.spell(Name.expanded) {
		return problem("path %q does not agree with the namespaces", p).fix("declare each prefix with the URI that its names have")
	}
	return err
}

func (k *checker) elementPath(key string, p Path) *Error {
	for _, b := range p.Branches {
		switch {
		case b.Attr != nil:
			return problem("%s must select elements, but %q selects an attribute", key, p).fix("end it at the element")
		case !b.Absolute:
			return problem("%s must start with /, but is %q", key, p).fix("write the whole path from the root, or //name for that element at any depth")
		}
	}
	return k.path(p)
}

func (k *checker) table(t *Table, at place) *Error {
	if len(t.Rows.Branches) == 0 {
		return problem("rows is missing").fix("add the path of the elements that become rows, as in rows: /orders/order")
	}
	if err := k.elementPath("rows", t.Rows); err != nil {
		return err.at(k.where[at.key("rows")])
	}
	if len(t.Columns) == 0 {
		return problem("columns is missing").fix("add columns:, with a name and a path on each line below it")
	}
	if err := k.columnList(t.Columns, at, 1, deepest(t.Rows, 0)); err != nil {
		return err
	}
	return t.checkPartitions().at(k.where[at.key("partition_by")])
}

// deepest bounds the depth of what p matches from an element at depth from. The root has depth 1.
func deepest(p Path, from int) (depth int) {
	const unbounded = math.MaxInt32 / 2
	for _, b := range p.Branches {
		start := from - b.Up
		if b.Absolute {
			start = 0
		}
		if slices.ContainsFunc(b.Steps, func(s Step) bool { return s.Descendant }) {
			return unbounded
		}
		depth = max(depth, start+len(b.Steps))
	}
	return depth
}

func tooDeep() *Error {
	return problem("columns nest more than %d deep", maxNesting).fix("move the inner ones to a table of their own")
}

func (k *checker) columnList(columns []Column, at place, nesting, depth int) *Error {
	if nesting > maxNesting {
		return tooDeep()
	}
	taken, hasRest := names{}, false
	for i := range columns {
		c := &columns[i]
		at := at.named(c.Name)
		err := cmp.Or(checkName(c.Name), taken.add(c.Name), k.column(c, at, nesting, depth))
		if err == nil && c.Form == Rest && hasRest {
			err = problem("a table can have only one rest column").fix("remove one")
		}
		if err != nil {
			return err.in("column", c.Name).at(k.where[at])
		}
		hasRest = hasRest || c.Form == Rest
	}
	return nil
}

func (k *checker) column(c *Column, at place, nesting, depth int) *Error {
	if k.columns++; k.columns > maxColumns {
		return problem("the mapping has more than %d columns", maxColumns).fix("keep rare values in a rest column")
	}
	if nesting > 1 && (c.Meta != NoMeta || c.Form == Rest) {
		return problem("meta and rest columns cannot be inside a struct").fix("move it to the table's own columns")
	}
	if c.Meta == NoMeta {
		if err := k.columnPath(c, depth); err != nil {
			return err.at(k.where[at.key("path")])
		}
	}
	if key := c.misplacedOption(); key != "" {
		what := "column of type " + c.TypeName()
		if c.Meta != NoMeta {
			what = "meta column"
		}
		return problem("%s does not apply to a %s", key, what).fix("remove it").at(k.where[at.key(key)])
	}
	if len(c.Columns) > 0 {
		return k.columnList(c.Columns, at, nesting+1, deepest(c.Path, depth))
	}
	if c.Spec.Type != c.leafType() || c.Form == Text && c.Spec.Type.Kind == writer.JSON {
		return problem("its Spec.Type disagrees with its Meta or Form")
	}
	converter, err := value.NewConverter(c.Spec)
	if err != nil {
		return problem("%v", err)
	}
	if c.Default != nil {
		if err := converter.AppendOne(&writer.Vector{}, []byte(*c.Default)); err != nil {
			return problem("default %q: %v", *c.Default, err).at(k.where[at.key("default")])
		}
	}
	return nil
}

func (k *checker) columnPath(c *Column, depth int) *Error {
	if len(c.Path.Branches) == 0 {
		return problem("path is missing").fix("add path:, or meta: for a fact about the row")
	}
	isStruct, first := len(c.Columns) > 0, c.Path.Branches[0]
	for _, b := range c.Path.Branches {
		switch {
		case b.Attr != nil && (isStruct || c.Form != Text):
			return problem("a column of type %s needs an element, but %q selects an attribute", c.TypeName(), c.Path).fix("end the path at the element")
		case b.Up >= depth:
			return problem("path %q climbs above the root element", c.Path).fix("use fewer .. steps")
		case (isStruct || c.List) && (b.Absolute != first.Absolute || b.Up != first.Up):
			return problem("the branches of %q start at different elements", c.Path).fix("in a list or struct, start them all with / or all with the same number of .. steps")
		}
	}
	return k.path(c.Path)
}

func (c *Column) isString() bool {
	return c.Form == Text && len(c.Columns) == 0 && c.Spec.Type.Kind == writer.String
}

// misplacedOption returns the key of a setting that the column would ignore. Which options suit
// which converted type is for value.NewConverter to say.
func (c *Column) misplacedOption() string {
	isMeta := c.Meta != NoMeta
	unconverted := isMeta || len(c.Columns) > 0 || c.Form != Text
	for _, option := range []struct {
		key       string
		misplaced bool
	}{
		{"path", isMeta && len(c.Path.Branches) > 0},
		{"columns", len(c.Columns) > 0 && (isMeta || c.Form != Text)},
		{"type", isMeta && (c.List || c.Form != Text)},
		{"rest", c.Form == Rest && c.List},
		{"trim", c.KeepSpace && (isMeta || !c.isString())},
		{"default", unconverted && c.Default != nil},
		{"null_if", unconverted && len(c.NullIf) > 0},
		{"round", unconverted && c.Spec.Round},
		{"format", unconverted && c.Spec.Format != ""},
		{"decimal_mark", unconverted && c.Spec.DecimalComma},
		{"timezone", unconverted && c.Spec.Timezone != ""},
	} {
		if option.misplaced {
			return option.key
		}
	}
	return ""
}
