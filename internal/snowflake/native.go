package snowflake

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bulkshred/bulkshred/internal/mapping"
)

// Native returns a script that fills the mapping's tables from XML, with Snowflake's own XML functions.
// Its opening comment names what in the mapping has no equivalent there.
func Native(m *mapping.Mapping, o Options) (string, error) {
	return write(m, o, func(s *script) error {
		plan, err := s.planNative()
		if err != nil {
			return err
		}
		s.comment("Shreds XML inside Snowflake. Run it in a client that stops at the first error.")
		plan.explain()
		s.createTables()
		s.requireEmptyTables()
		load, err := plan.stageXML()
		if err != nil {
			return err
		}
		s.statement("%s", load)
		plan.checkDocuments()
		s.statement("BEGIN TRANSACTION")
		s.run(plan.inserts)
		s.statement("COMMIT")
		return nil
	})
}

// native is a mapping translated to Snowflake's functions.
type native struct {
	*script
	records   []mapping.Branch
	inserts   []string
	notes     []string
	keepSpace bool
	// differs holds the columns that need not equal bulkshred's.
	differs map[*mapping.Column]bool
	// The names that are looked up as they are, and would be missed if they had a prefix.
	plainElements, plainAttrs map[string]bool
	uris                      map[string]map[string]bool // the namespaces that paths give to a local name
	lambdas                   int
}

func (s *script) planNative() (*native, error) {
	n := &native{
		script: s, records: recordsOf(s.mapping), differs: map[*mapping.Column]bool{},
		plainElements: map[string]bool{}, plainAttrs: map[string]bool{}, uris: map[string]map[string]bool{},
	}
	if err := n.readPieces(); err != nil {
		return nil, err
	}
	for _, t := range s.mapping.Tables {
		n.survey(t.Rows, t.Columns)
	}
	for i := range s.mapping.Tables {
		n.insert(&s.mapping.Tables[i])
	}
	return n, nil
}

func (n *native) survey(p mapping.Path, columns []mapping.Column) {
	see := func(name mapping.Name) {
		if name.Prefix == "" {
			return
		}
		if n.uris[name.Local] == nil {
			n.uris[name.Local] = map[string]bool{}
		}
		n.uris[name.Local][name.URI] = true
	}
	for _, b := range p.Branches {
		for _, step := range b.Steps {
			see(step.Name)
		}
		if b.Attr != nil {
			see(*b.Attr)
		}
	}
	for _, c := range columns {
		n.keepSpace = n.keepSpace || c.KeepSpace
		n.survey(c.Path, c.Columns)
	}
}

func (n *native) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(n.notes, text) {
		n.notes = append(n.notes, text)
	}
}

func (n *native) explain() {
	n.comment("Where bulkshred stops with an error, Snowflake takes the first of several matches, rounds surplus")
	n.comment("digits and drops a timestamp's offset. It does not heed xml:space, and an element that has child")
	n.comment("elements where the mapping shows none gives its markup, not its text. A column's path through")
	n.comment("a repeated element may look only in the first one.")
	if len(n.notes) > 0 {
		n.comment("No exact equivalent in Snowflake:")
	}
	for _, note := range n.notes {
		n.comment("  %s", note)
	}
	n.text.WriteByte('\n')
}

func (n *native) documents() string { return n.object("BULKSHRED_DOCUMENTS") }

// checkDocuments writes a query that fails where the INSERTs would quietly find nothing.
func (n *native) checkDocuments() {
	checks := []string{failIf("COUNT(*) = 0", "'no XML was loaded'") + " AS HAS_DOCUMENTS"}
	var patterns []string
	names := func(set map[string]bool) string {
		sorted := slices.Sorted(maps.Keys(set))
		for i, name := range sorted {
			sorted[i] = regexp.QuoteMeta(name)
		}
		return "(" + strings.Join(sorted, "|") + ")"
	}
	if len(n.plainElements) > 0 {
		patterns = append(patterns, `<[^\s<>/:]+:`+names(n.plainElements)+`[\s/>]`)
	}
	if len(n.plainAttrs) > 0 {
		patterns = append(patterns, `<[^<>]*\s[^\s<>="]+:`+names(n.plainAttrs)+`="`)
	}
	if len(patterns) > 0 {
		found := "COUNT_IF(REGEXP_INSTR(TO_XML(DOC), " + literal(strings.Join(patterns, "|")) + ") > 0) > 0"
		checks = append(checks, failIf(found, "'the XML has namespace prefixes: make this script with --any-prefix'")+" AS NAMES_MATCH")
	}
	n.statement("SELECT\n  %s\nFROM %s", strings.Join(checks, ",\n  "), n.documents())
}
