// Package snowflake writes SQL scripts for Snowflake's own clients. It never connects to Snowflake.
package snowflake

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/mapping"
)

// The locations that Options stand for when they name none.
const (
	defaultDataset = "out"
	defaultXML     = "pieces"
)

// Options say where tables and files are. The zero Options will do.
type Options struct {
	Schema string // schema or database.schema, as typed in SQL; by default the session's
	Prefix string // put before each table's name
	Stage  string // as typed in SQL; by default the script names its own

	// Dataset is the output of shred: a folder on the machine that runs the script,
	// or an s3://, gs://, gcs:// or azure:// address.
	Dataset string
	// Manifest, if it is at hand, makes a script load exactly its files and check its totals.
	Manifest *dataset.Manifest
	// Integration is the storage integration that gives access to an address.
	Integration string

	// XML is the input of the native route: files, folders and globs, or one address.
	XML []string
	// Flat says that the XML comes from split --flat. Of a local folder, its manifest tells.
	Flat bool
	// AnyPrefix finds elements and attributes whatever their namespace prefix, which XMLGET cannot.
	AnyPrefix bool
}

// script is SQL in the making.
type script struct {
	Options
	mapping *mapping.Mapping
	schema  []string // identifiers
	stage   string   // Options.Stage as SQL
	text    strings.Builder
}

// write checks the options, lets body write the script and returns it.
func write(m *mapping.Mapping, o Options, body func(*script) error) (string, error) {
	s := &script{Options: o, mapping: m}
	if err := s.readNames(); err != nil {
		return "", err
	}
	if err := body(s); err != nil {
		return "", err
	}
	return strings.TrimSuffix(s.text.String(), "\n"), nil
}

func (s *script) readNames() (err error) {
	if s.Schema != "" {
		if s.schema, err = qualifiedName(s.Schema, 2); err != nil {
			return err
		}
	}
	if s.Stage != "" {
		parts, err := qualifiedName(strings.TrimPrefix(s.Stage, "@"), 3)
		if err != nil {
			return err
		}
		if len(parts) == 1 {
			parts = append(slices.Clone(s.schema), parts...)
		}
		s.stage = strings.Join(parts, ".")
	}
	for _, t := range s.mapping.Tables {
		err = errors.Join(err, checkIdentifier(s.Prefix+t.Name))
		for _, c := range t.Columns {
			err = errors.Join(err, checkIdentifier(c.Name))
		}
	}
	return err
}

// comment writes one line of comment.
func (s *script) comment(format string, args ...any) {
	s.text.WriteString("-- " + oneLine(fmt.Sprintf(format, args...)) + "\n")
}

// statement writes one statement. Its args must be SQL already.
func (s *script) statement(format string, args ...any) {
	fmt.Fprintf(&s.text, format+";\n\n", args...)
}

// object returns the name of something in the script's schema.
func (s *script) object(name string) string {
	return strings.Join(append(slices.Clone(s.schema), identifier(name)), ".")
}

func (s *script) table(t *mapping.Table) string { return s.object(s.Prefix + t.Name) }

// tableAndColumns returns the target of a COPY or an INSERT.
func (s *script) tableAndColumns(t *mapping.Table) string {
	names := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = identifier(c.Name)
	}
	return s.table(t) + " (" + strings.Join(names, ", ") + ")"
}

// failIf returns an expression that is TRUE unless condition holds, and then fails with message
// in its error. Plain SQL has no other way to raise one.
func failIf(condition, message string) string {
	return fmt.Sprintf("TO_BOOLEAN(IFF(%s, %s, 'true'))", condition, message)
}
