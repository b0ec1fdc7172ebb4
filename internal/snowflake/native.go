package snowflake

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/store"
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

func (n *native) sources() []string {
	if len(n.XML) == 0 {
		return []string{defaultXML}
	}
	return n.XML
}

// stageXML makes the XML visible in a stage, and returns the COPY statement for it.
func (n *native) stageXML() (string, error) {
	sources := n.sources()
	format := n.object("BULKSHRED_XML")
	n.statement("CREATE OR REPLACE TEMPORARY FILE FORMAT %s\n"+
		"  TYPE = XML DISABLE_AUTO_CONVERT = TRUE STRIP_OUTER_ELEMENT = %s PRESERVE_SPACE = %s",
		format, boolean(n.Flat), boolean(n.keepSpace))
	n.statement("CREATE OR REPLACE TEMPORARY TABLE %s (FILE_NAME VARCHAR, FILE_ROW NUMBER(38,0), DOC VARIANT)", n.documents())
	stage := n.uploadXML
	if slices.ContainsFunc(sources, store.IsURL) {
		stage = n.addressXML
	}
	folder, which, err := stage(sources)
	return fmt.Sprintf("COPY INTO %s (FILE_NAME, FILE_ROW, DOC)\n"+
		"  FROM (SELECT METADATA$FILENAME, METADATA$FILE_ROW_NUMBER, $1 FROM %s)%s\n"+
		"  FILE_FORMAT = (FORMAT_NAME = %s) ON_ERROR = ABORT_STATEMENT",
		n.documents(), at(folder), which, literal(format)), err
}

func boolean(b bool) string { return strings.ToUpper(fmt.Sprint(b)) }

func (n *native) addressXML(sources []string) (folder, which string, err error) {
	address, _, _ := strings.Cut(sources[0], "?")
	if len(sources) > 1 || strings.Contains(address, "*") {
		return "", "", errors.New("XML in an object store must be given as one folder or one file")
	}
	which = "\n  PATTERN = '.*[.]xml([.][a-z0-9]+)?'"
	if dir, file := path.Split(address); strings.Contains(file, ".") && !strings.HasSuffix(dir, "://") {
		address, which = dir, "\n  FILES = ("+literal(file)+")"
	}
	folder, err = n.externalStage(address)
	return folder, which, err
}

// uploadXML gives each local folder its own in the stage, since PUT keeps only a file's name.
func (n *native) uploadXML(sources []string) (folder, which string, err error) {
	var globs []string
	for _, source := range sources {
		more, err := xmlGlobs(source)
		if err != nil {
			return "", "", err
		}
		globs = append(globs, more...)
	}
	folder = n.uploadFolder("BULKSHRED_XML_FILES")
	for i, glob := range globs {
		n.put(glob, fmt.Sprint(folder, "/", i+1), "AUTO_COMPRESS = TRUE OVERWRITE = TRUE")
	}
	return folder, "", nil
}

// xmlGlobs returns what PUT needs for a file, folder or glob; each result stays within one folder.
// The files need not exist yet.
func xmlGlobs(source string) ([]string, error) {
	const inFolder = "/*.xml*"
	full, err := localPath(source)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(source)
	if err != nil {
		dir, name := path.Split(full)
		switch {
		case strings.ContainsAny(filepath.Dir(source), "*?"):
			return nil, fmt.Errorf("%s: PUT would merge files of the same name from different folders; give the folders themselves", source)
		case strings.ContainsAny(name, ".*?"):
			return []string{noGlob(dir) + name}, nil
		}
		return []string{noGlob(full) + inFolder}, nil
	}
	if !info.IsDir() {
		return []string{noGlob(full)}, nil
	}
	var globs []string
	err = fs.WalkDir(os.DirFS(source), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(entry.Name(), ".xml") {
			globs = append(globs, noGlob(path.Join(full, path.Dir(name)))+inFolder)
		}
		return err
	})
	if err == nil && len(globs) == 0 {
		err = fmt.Errorf("%s has no file with .xml in its name: give the files, or a glob", source)
	}
	slices.Sort(globs)
	return slices.Compact(globs), err
}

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
