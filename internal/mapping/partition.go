package mapping

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bulkshred/bulkshred/writer"
)

var grainNames = [...]string{ByDay: "day", ByMonth: "month", ByYear: "year"}

// String returns "day", "month" or "year", and "" for ByValue.
func (g Grain) String() string { return grainNames[g] }

// String returns the item as partition_by spells it.
func (p Partition) String() string {
	if p.By == ByValue {
		return p.Column
	}
	return p.By.String() + "(" + p.Column + ")"
}

// Key returns the name before the = in the partition's folders.
func (p Partition) Key() string {
	if p.By == ByValue {
		return p.Column
	}
	return p.Column + "_" + p.By.String()
}

func (t *Table) parsePartition(text string) (Partition, *Error) {
	function, rest, _ := strings.Cut(text, "(")
	column, isCall := strings.CutSuffix(rest, ")")
	if !isCall || t.column(text) != nil {
		return Partition{Column: text}, nil
	}
	grain := slices.Index(grainNames[:], strings.ToLower(strings.TrimSpace(function)))
	if grain <= int(ByValue) {
		return Partition{}, unknown("partition function", function, grainNames[ByDay:])
	}
	return Partition{Column: strings.TrimSpace(column), By: Grain(grain)}, nil
}

func (t *Table) column(name string) *Column {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return &t.Columns[i]
	}
	return nil
}

func (t *Table) checkPartitions() *Error {
	for i, p := range t.PartitionBy {
		err := t.checkPartition(p)
		if err == nil && slices.Contains(t.PartitionBy[:i], p) {
			err = problem("it is listed twice").fix("remove one")
		}
		if err != nil {
			return err.in("partition_by", p.String())
		}
	}
	if len(t.PartitionBy) > 0 && len(t.HeadSchema()) == 0 {
		return problem("partition_by takes every column").fix("add a column that is not in it")
	}
	return nil
}

func (t *Table) checkPartition(p Partition) *Error {
	c := t.column(p.Column)
	if c == nil {
		known := make([]string, len(t.Columns))
		for i, c := range t.Columns {
			known[i] = c.Name
		}
		return unknown("column", p.Column, known)
	}
	kind := c.Spec.Type.Kind
	hasDate := kind == writer.Date || kind == writer.Timestamp || kind == writer.TimestampTZ
	switch {
	case c.List || len(c.Columns) > 0 || c.Form != Text || kind == writer.Binary || kind == writer.Float32 || kind == writer.Float64:
		return problem("a column of type %s cannot name folders", c.TypeName()).fix("use a string, bool, integer, decimal, date or time column")
	case p.By != ByValue && !hasDate:
		return problem("%s() needs a date or a timestamp, not type %s", p.By, c.TypeName()).fix("change the column's type, or partition by its value")
	case p.By != ByValue && slices.ContainsFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, p.Key()) }):
		return problem("its folders are named %s=, which readers would confuse with the column of that name", p.Key()).fix("rename that column")
	case strings.ContainsFunc(p.Column, needsEscape) || strings.HasSuffix(p.Column, "."):
		return problem("readers cannot take this name from a folder").fix("rename the column with letters, digits and _")
	}
	return checkFolderName(p.Column)
}

// IsPlain reports whether r is an ASCII character that a folder's name has as it is.
func IsPlain(r rune) bool {
	return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' || r == '-' || r == '_' || r == '.'
}

// needsEscape reports whether a folder's name would have r as %XX, which readers undo only in values.
func needsEscape(r rune) bool { return r < utf8.RuneSelf && !IsPlain(r) }

// HeadSchema returns the columns that no folder is named after.
func (t *Table) HeadSchema() writer.Schema {
	return slices.DeleteFunc(t.Schema(), func(f writer.Field) bool {
		return slices.Contains(t.PartitionBy, Partition{Column: f.Name})
	})
}
