package snowflake

import (
	"fmt"
	"strings"

	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/writer"
)

const longText = "VARCHAR(134217728)" // plain VARCHAR ends at 16 MB

// DDL returns the CREATE TABLE statements of a mapping.
func DDL(m *mapping.Mapping, o Options) (string, error) {
	return write(m, o, func(s *script) error {
		s.createTables()
		return nil
	})
}

func (s *script) createTables() {
	for i := range s.mapping.Tables {
		t := &s.mapping.Tables[i]
		columns := make([]string, len(t.Columns))
		for j := range t.Columns {
			c := &t.Columns[j]
			columns[j] = identifier(c.Name) + " " + columnType(c)
			if c.Required && !c.List {
				columns[j] += " NOT NULL"
			}
		}
		s.statement("CREATE TABLE IF NOT EXISTS %s (\n  %s\n)", s.table(t), strings.Join(columns, ",\n  "))
	}
}

func columnType(c *mapping.Column) string {
	switch {
	case c.List:
		return "ARRAY"
	case len(c.Columns) > 0:
		return "OBJECT"
	case c.Form == mapping.JSON || c.Form == mapping.Rest:
		return "VARIANT"
	}
	return scalarType(c.Spec.Type)
}

func scalarType(t writer.Type) string {
	digits := "(6)"
	if t.Nanos {
		digits = "(9)"
	}
	switch t.Kind {
	case writer.JSON:
		return "VARIANT"
	case writer.Binary:
		return "BINARY(67108864)"
	case writer.Bool:
		return "BOOLEAN"
	case writer.Int8, writer.Int16, writer.Int32, writer.Int64:
		return "NUMBER(38,0)"
	case writer.Float32, writer.Float64:
		return "FLOAT"
	case writer.Decimal:
		return fmt.Sprintf("NUMBER(%d,%d)", t.Precision, t.Scale)
	case writer.Date:
		return "DATE"
	case writer.Time:
		return "TIME" + digits
	case writer.Timestamp:
		return "TIMESTAMP_NTZ" + digits
	case writer.TimestampTZ:
		return "TIMESTAMP_LTZ" + digits
	}
	return longText
}

// requireEmptyTables guards a load that cannot tell which rows a table already has.
func (s *script) requireEmptyTables() {
	s.comment("A second run would double the rows, so the tables must be empty. To append, delete these checks.")
	for i := range s.mapping.Tables {
		table := s.table(&s.mapping.Tables[i])
		s.statement("SELECT %s AS IS_EMPTY FROM %s", failIf("COUNT(*) > 0", literal(table+" already has rows")), table)
	}
}
