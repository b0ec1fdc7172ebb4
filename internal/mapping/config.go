package mapping

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
)

// The fields of a config table, which lists one column of one type of document in each row.
const (
	fieldID = iota
	fieldXMLType
	fieldTagPath
	fieldColumnName
	fieldDataType
)

var configFields = [...]string{"id", "xml_type", "tag_path", "column_name", "data_type"}

// configReader reads the rows below a header.
type configReader struct {
	csv     *csv.Reader
	header  []string
	line    int                    // of the header
	index   [len(configFields)]int // of each field in a row; -1 if the header lacks it
	matches int                    // how many fields the header has
}

type configRow struct {
	id      int64
	xmlType string
	column  Column
	line    int
}

// openConfig reads the header with the separator under which it has the most known fields.
func openConfig(text []byte) (best configReader) {
	// After a closing quote, spaces would make the next line part of the field.
	var trimmed []byte
	for line := range bytes.Lines(text) {
		trimmed = append(append(trimmed, bytes.TrimRight(line, " \r\n")...), '\n')
	}
	for i, separator := range ",;\t" {
		r := configReader{csv: csv.NewReader(bytes.NewReader(trimmed))}
		r.csv.Comma, r.csv.FieldsPerRecord, r.csv.TrimLeadingSpace = separator, -1, separator != '\t'
		r.csv.LazyQuotes = true // for b[@k="v"] typed by hand; an unclosed quote shows as a short row
		for {
			header, err := r.csv.Read()
			if err != nil {
				break
			}
			// Spreadsheets may write their separator, or empty rows, above the header.
			if joined := strings.TrimSpace(strings.Join(header, "")); joined != "" && joined != "sep=" {
				r.header = header
				r.line, _ = r.csv.FieldPos(0)
				break
			}
		}
		for j, name := range r.header {
			r.header[j] = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), " ", "_")
		}
		for field, name := range configFields {
			if r.index[field] = slices.Index(r.header, name); r.index[field] >= 0 {
				r.matches++
			}
		}
		if i == 0 || r.matches > best.matches {
			best = r
		}
	}
	return best
}

func hasConfigHeader(text []byte) bool {
	r := openConfig(text)
	// A first line of YAML that lists these words is a comment, or has a key.
	return r.matches >= 3 && !strings.HasPrefix(r.header[0], "#") && !strings.Contains(r.header[0], ":")
}

func parseConfigTable(text []byte, where lines) (*Mapping, *Error) {
	r := openConfig(text)
	rows, err := r.rows()
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(rows, func(a, b configRow) int { return cmp.Compare(a.id, b.id) })
	m, tables := &Mapping{}, map[string]int{}
	for _, row := range rows {
		name := "final_" + strings.ToLower(row.xmlType)
		at := place("").named(name)
		i, ok := tables[name]
		if !ok {
			i = len(m.Tables)
			tables[name], where[at] = i, row.line
			anyRoot := Branch{Absolute: true, Steps: []Step{{Name: Name{Local: "*"}}}}
			m.Tables = append(m.Tables, Table{Name: name, Document: row.xmlType, Rows: Path{Branches: []Branch{anyRoot}}})
		}
		where[at.named(row.column.Name)] = row.line
		m.Tables[i].Columns = append(m.Tables[i].Columns, row.column)
	}
	return m, nil
}

func (r *configReader) rows() (rows []configRow, _ *Error) {
	for field, name := range configFields {
		if r.index[field] < 0 {
			err := problem("the config table's header has no %s", name)
			if r.matches == 0 {
				err = problem("the config table does not start with its header")
			}
			return nil, err.fix("start the file with the line %s", strings.Join(configFields[:], ",")).at(r.line)
		}
		if slices.Contains(r.header[r.index[field]+1:], name) {
			return nil, problem("the config table's header has %s twice", name).fix("remove one").at(r.line)
		}
	}
	for {
		record, err := r.csv.Read()
		switch {
		case errors.Is(err, io.EOF) && len(rows) == 0:
			return nil, problem("the config table has no rows").fix("add one for each column").at(r.line)
		case errors.Is(err, io.EOF):
			return rows, nil
		case err != nil:
			return nil, problem("not valid CSV: %v", err)
		case strings.TrimSpace(strings.Join(record, "")) == "":
			continue
		}
		line, _ := r.csv.FieldPos(0)
		row, mistake := r.row(record)
		if mistake != nil {
			return nil, mistake.at(line)
		}
		row.line = line
		rows = append(rows, row)
	}
}

func (r *configReader) row(record []string) (row configRow, mistake *Error) {
	if len(record) > len(r.header) && strings.TrimSpace(strings.Join(record[len(r.header):], "")) != "" || len(record) <= slices.Max(r.index[:]) {
		return row, problem("the row has %d fields, but the header has %d", len(record), len(r.header)).
			fix(`close every quote, and put quotes around a field with a comma in it, as in "NUMBER(10,2)"`)
	}
	var fields [len(configFields)]string
	for field, i := range r.index {
		// Snowflake unloads a null as \N, and may escape the backslash.
		if fields[field] = strings.TrimSpace(record[i]); slices.Contains([]string{"", `\N`, `\\N`}, fields[field]) {
			return row, problem("%s is empty", configFields[field]).fix("fill it in, or remove the row")
		}
	}
	id, err := strconv.ParseInt(strings.TrimSuffix(fields[fieldID], ".0"), 10, 64)
	if err != nil {
		return row, problem("id %q is not a whole number", fields[fieldID]).fix("number the rows in the order of the columns")
	}
	row = configRow{id: id, xmlType: fields[fieldXMLType], column: Column{Name: unquoteIdentifier(fields[fieldColumnName])}}
	if row.column.Path, mistake = parseTagPath(fields[fieldTagPath]); mistake == nil {
		mistake = row.column.setType(fields[fieldDataType])
	}
	return row, mistake.in("column", row.column.Name)
}

// unquoteIdentifier undoes the SQL quotes that a name such as "Order Date" needs in the procedure.
func unquoteIdentifier(name string) string {
	if len(name) < 2 || name[0] != '"' || name[len(name)-1] != '"' {
		return name
	}
	return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
}

// parseTagPath reads a.b[1].@c. It drops prefixes, as the table cannot declare them. Text with a
// slash is an ordinary path, so that names with dots can be reached.
func parseTagPath(tagPath string) (Path, *Error) {
	var out []byte
	var quote byte
	nameStart, strayDot := 0, false
	for i, b := range []byte(tagPath) {
		switch {
		case quote != 0:
			if b == quote {
				quote = 0
			}
		case b == '\'' || b == '"':
			quote = b
		case b == '/' || tagPath == ".":
			return parsePath(tagPath, nil)
		case b == ':' && string(out[nameStart:]) != "xml":
			out = out[:nameStart]
			continue
		case b == '.':
			strayDot = strayDot || len(bytes.TrimSpace(out[nameStart:])) == 0 || i == len(tagPath)-1
			b, nameStart = '/', len(out)+1
		case b == '@' || b == '|':
			nameStart = len(out) + 1
		}
		out = append(out, b)
	}
	if strayDot {
		return Path{}, problem("tag_path %q has a stray dot", tagPath).fix("put one dot between each two names")
	}
	return parsePath(string(out), nil)
}
