package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Warnings returns those that a single run would give in place of the tasks'.
func Warnings(notes []*Note) []string {
	return append(neverMatched(notes), addedUp(notes)...)
}

// neverMatched keeps a warning about a table or a column if every task with rows of the table has it.
func neverMatched(notes []*Note) (warnings []string) {
	withRows, agreeing := map[string]int{}, map[string]int{} // tasks, by table and by subject
	for _, note := range notes {
		for table, rows := range note.Rows {
			withRows[table] += int(min(rows, 1))
		}
		for _, warning := range note.Warnings {
			if subject, table := subjectOf(warning); subject != "" {
				if _, seen := agreeing[subject]; !seen {
					warnings = append(warnings, warning)
				}
				agreeing[subject] += int(min(note.Rows[table], 1))
			}
		}
	}
	return slices.DeleteFunc(warnings, func(warning string) bool {
		subject, table := subjectOf(warning)
		return agreeing[subject] < withRows[table]
	})
}

// subjectOf reads "[column C of ]table T never matched ...". For any other warning the subject is empty.
func subjectOf(warning string) (subject, table string) {
	subject, _, found := strings.Cut(warning, " never matched")
	if !found {
		return "", ""
	}
	return subject, subject[strings.LastIndex(subject, "table ")+len("table "):]
}

// addedUp returns each of the other warnings once, with the sum of the counts that they may begin with.
func addedUp(notes []*Note) (warnings []string) {
	sums := map[string]int64{}
	for _, note := range notes {
		for _, warning := range note.Warnings {
			if subject, _ := subjectOf(warning); subject != "" {
				continue
			}
			first, rest, _ := strings.Cut(warning, " ")
			count, err := strconv.ParseInt(first, 10, 64)
			if err == nil {
				warning = rest
			}
			if _, seen := sums[warning]; !seen {
				warnings = append(warnings, warning)
			}
			sums[warning] += count
		}
	}
	for i, warning := range warnings {
		if sum := sums[warning]; sum > 0 {
			warnings[i] = fmt.Sprint(sum, " ", warning)
		}
	}
	return warnings
}
