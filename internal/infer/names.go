package infer

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bulkshred/bulkshred/internal/mapping"
)

// maxNameBytes keeps a name, with a number to tell it apart, within what folders and databases allow.
const maxNameBytes = 120

// words splits an XML name at punctuation and changes of case, and lowers it.
func words(name string) []string {
	var result []string
	for _, field := range strings.FieldsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r)
	}) {
		runes, start := []rune(field), 0
		for i := 1; i < len(runes); i++ {
			if startsWord(runes, i) {
				result = append(result, lower(runes[start:i]))
				start = i
			}
		}
		result = append(result, lower(runes[start:]))
	}
	if len(result) == 0 {
		return []string{"field"}
	}
	return result
}

func startsWord(runes []rune, i int) bool {
	if !unicode.IsUpper(runes[i]) {
		return false
	}
	if !unicode.IsUpper(runes[i-1]) {
		return true
	}
	// The last capital of an acronym starts the next word (XMLFile), unless a plural s follows (URLs).
	rest := runes[i+1:]
	if len(rest) == 0 || !unicode.IsLower(rest[0]) {
		return false
	}
	return rest[0] != 's' || len(rest) > 1 && unicode.IsLower(rest[1])
}

func lower(runes []rune) string { return strings.ToLower(string(runes)) }

func isPlural(plural, singular string) bool {
	stem, endsInY := strings.CutSuffix(singular, "y")
	return plural == singular+"s" || plural == singular+"es" || endsInY && plural == stem+"ies"
}

// isGeneric reports whether a name says nothing of what the element is.
func isGeneric(name string) bool {
	return slices.Contains([]string{"row", "record", "rec", "item"}, name)
}

// isKeyword reports whether common SQL engines would want the name in quotes.
func isKeyword(name string) bool {
	const keywords = " all alter analyse analyze and anti any array as asc asof at authorization between binary both by case" +
		" cast check collate collation column connect constraint create cross current default delete desc describe distinct" +
		" do drop else end except exists false fetch following for foreign freeze from full glob grant group having in" +
		" increment inner insert intersect into is join lambda lateral leading left like limit minus natural not null of" +
		" offset on only or order outer overlaps pivot primary qualify references returning revoke right row sample" +
		" select semi set show similar some start summarize symmetric table then to trailing trigger true union unique" +
		" update using values verbose when where window with "
	return strings.Contains(keywords, " "+name+" ")
}

// label is a name in the making: the parts that it can be built from, outermost first, and those in use.
type label struct {
	parts [][]string
	use   []bool
	tag   string // tells apart two labels with the same parts
	name  *string
}

// newLabel starts with the last part in use.
func newLabel(name *string, parts [][]string) *label {
	l := &label{parts: parts, use: make([]bool, len(parts)), name: name}
	l.use[len(parts)-1] = true
	return l
}

// String joins the parts without stutter: article and article_title give article_title.
func (l *label) String() string {
	var all []string
	for i, part := range l.parts {
		if !l.use[i] {
			continue
		}
		overlap := min(len(all), len(part))
		for !slices.Equal(all[len(all)-overlap:], part[:overlap]) {
			overlap--
		}
		all = append(all, part[overlap:]...)
	}
	name := strings.Join(all, "_")
	for len(name) > maxNameBytes {
		_, size := utf8.DecodeRuneInString(name)
		name = strings.TrimPrefix(name[size:], "_")
	}
	if first, _ := utf8.DecodeRuneInString(name); !unicode.IsLetter(first) {
		name = "n" + name
	}
	return name
}

// fromEnd returns the index of the i-th part from the end, which is negative if there is none.
func (l *label) fromEnd(i int) int { return len(l.parts) - 1 - i }

// lengthen takes in the nearest part that is not in use.
func (l *label) lengthen() bool {
	for i := len(l.use) - 1; i >= 0; i-- {
		if !l.use[i] {
			l.use[i] = true
			return true
		}
	}
	return false
}

// separate lengthens labels that came out alike by the nearest part in which they differ.
// Part 0 is the table's own element, and is left out: the label nearest to it keeps the short name.
func separate(group []*label) bool {
	longest := 0
	for _, l := range group {
		longest = max(longest, len(l.parts))
	}
	for i := range longest {
		part := func(l *label) []string {
			if at := l.fromEnd(i); at > 0 {
				return l.parts[at]
			}
			return nil
		}
		if !slices.ContainsFunc(group, func(l *label) bool { return !slices.Equal(part(l), part(group[0])) }) {
			continue
		}
		changed := false
		for _, l := range group {
			if at := l.fromEnd(i); at > 0 && !l.use[at] {
				l.use[at], changed = true, true
			}
		}
		if changed {
			return true
		}
	}
	return false
}

// assignNames gives each label the shortest name that sets it apart from the others and from those taken.
func assignNames(labels []*label, taken ...string) {
	for changed := true; changed; {
		changed = false
		groups := map[string][]*label{}
		for _, l := range labels {
			name := mapping.FoldName(l.String())
			groups[name] = append(groups[name], l)
		}
		for name, group := range groups {
			if len(group) > 1 && separate(group) {
				changed = true
			} else if isKeyword(name) || slices.Contains(taken, name) {
				for _, l := range group {
					changed = l.lengthen() || changed
				}
			}
		}
	}
	counts := map[string]int{}
	for _, l := range labels {
		counts[mapping.FoldName(l.String())]++
	}
	used := map[string]bool{}
	for _, name := range taken {
		used[name] = true
	}
	var clashing []*label
	for _, l := range labels {
		name := l.String()
		if key := mapping.FoldName(name); !used[key] && (counts[key] == 1 || l.tag == "") {
			*l.name, used[key] = name, true
		} else {
			clashing = append(clashing, l)
		}
	}
	next := map[string]int{}
	for _, l := range clashing {
		base := l.String()
		if l.tag != "" {
			base += "_" + l.tag
		}
		name := base
		for used[mapping.FoldName(name)] {
			next[base]++
			name = base + "_" + strconv.Itoa(next[base]+1)
		}
		*l.name, used[mapping.FoldName(name)] = name, true
	}
}
