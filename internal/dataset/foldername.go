package dataset

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/writer"
)

// What folders show in place of a value. A value with the same text has its first character escaped.
const (
	nullValue  = "__HIVE_DEFAULT_PARTITION__"
	emptyValue = "__EMPTY__" // Spark refuses a folder with nothing after the =
	// headValue sorts before every value, and is text to every reader.
	headValue = "!schema"
)

// folderOf returns the partition's part of a file's path.
func folderOf(file string) string {
	_, folder, _ := strings.Cut(path.Dir(file), "/")
	return folder
}

func folderValue(text string, null bool) string {
	switch {
	case null:
		return nullValue
	case text == "":
		return emptyValue
	case text == nullValue, text == emptyValue, strings.EqualFold(text, "null"): // DuckDB reads the last as a null
		return fmt.Sprintf("%%%02X%s", text[0], text[1:])
	}
	return escape(text)
}

// ParseFolderValue returns the text, or nil, that stands after the = in a folder's name.
func ParseFolderValue(escaped string) (any, error) {
	switch escaped {
	case nullValue:
		return nil, nil
	case emptyValue:
		return "", nil
	}
	return url.PathUnescape(escaped)
}

// escape leaves characters beyond ASCII as they are, because Spark decodes each %XX by itself.
func escape(text string) string {
	var escaped []byte
	valid := utf8.ValidString(text)
	for i, c := range []byte(text) {
		// Windows drops a final dot.
		if mapping.IsPlain(rune(c)) && (c != '.' || i < len(text)-1) || c >= utf8.RuneSelf && valid {
			escaped = append(escaped, c)
		} else {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		}
	}
	return string(escaped)
}

// head returns the folder and columns of the empty file that must come before the files in these
// folders, which are in name order. The schema is nil if none is needed.
//
// pyarrow takes a table's schema from its first file, and fails if a folder is named after a column of it.
// And all readers guess a folder's type from the values they see, which would turn "007" into 7.
func (r *router) head(folders []string) (string, writer.Schema) {
	names := strings.Split(folders[0], "/")
	for i, l := range r.levels {
		if !slices.ContainsFunc(folders, func(folder string) bool {
			return l.settlesType(strings.Split(folder, "/")[i][len(l.key)+1:])
		}) {
			names[i] = l.key + "=" + headValue
		}
	}
	folder, schema := strings.Join(names, "/"), r.headSchema
	if folder == folders[0] && len(schema) == len(r.table.schema) {
		return "", nil
	}
	return folder, schema
}

// settlesType reports whether a folder with this value leads readers to a type that holds every value.
func (l level) settlesType(value string) bool {
	if value == nullValue {
		return false
	}
	switch l.typ.Kind {
	case writer.Bool, writer.Int8, writer.Int16, writer.Int32, writer.Int64, writer.Date:
		return true
	}
	first, _ := utf8.DecodeRuneInString(value)
	return l.by != mapping.ByValue ||
		unicode.IsLetter(first) && !slices.Contains([]string{"nan", "inf", "infinity", "epoch"}, strings.ToLower(value))
}
