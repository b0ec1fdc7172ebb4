package mapping

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/bulkshred/bulkshred/scanner"
)

var testNamespaces = map[string]string{"pay": "urn:pay"}

var goodPaths = map[string]string{
	"/a/b": "/a/b", "//b": "//b", "/*": "/*", ".": ".", "..": "..", "./a": "a", "a/.": "a", "./@x": "@x",
	".//b": ".//b", "a//b": "a//b", "..//b": "..//b", "./../../@id": "../../@id", "@xml:lang": "@xml:lang",
	"pay:a/pay:*/@pay:b": "pay:a/pay:*/@pay:b", "a.b-c/größe": "a.b-c/größe", "text": "text", "@xmlnsx": "@xmlnsx",
	` b [ @k = "v" ] [ 2 ] | /c `: "b[@k='v'][2]|/c", `b[@k="it's|]/"]`: `b[@k="it's|]/"]`, "b[@k=' ']": "b[@k=' ']",
}

func TestPathsAreWrittenAsTheyMean(t *testing.T) {
	for text, want := range goodPaths {
		if path, err := ParsePath(text, testNamespaces); err != nil || path.String() != want {
			t.Errorf("%q: got %q, %v; want %q", text, path, err, want)
		}
	}
}

func TestPathStructure(t *testing.T) {
	got, err := ParsePath("../..//pay:a[@k='v'][2]/@xml:lang|/r|.", testNamespaces)
	want := Path{Branches: []Branch{
		{
			Up: 2,
			Steps: []Step{{
				Descendant: true,
				Name:       Name{Prefix: "pay", URI: "urn:pay", Local: "a"},
				Predicates: []Predicate{{Attr: Name{Local: "k"}, Value: "v"}, {Position: 2}},
			}},
			Attr: &Name{Prefix: "xml", URI: scanner.XMLNamespace, Local: "lang"},
		},
		{Absolute: true, Steps: []Step{{Name: Name{Local: "r"}}}},
		{},
	}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
}

func TestBadPaths(t *testing.T) {
	for text, want := range map[string]string{
		"": "missing", "/": "missing", "a/": "missing", "a|": "missing", "/@x": "no element", "a b": `"b"`, "1a": `"1a"`,
		"a/../b": "only start", "/..": "only start", "a/text()": "gives its text", "count(a)": "count()", "child::a": "axes",
		"@x/a": "no children", "@*": "json", "//@x": "//*", "a//.": "//*", "*:a": "any namespace", "@xmlns:a": "declaration",
		"a[0]": "from 1", "a[last()]": "predicate", "a[b='c']": "predicate", "a[@k]": "predicate", "a[@k='v": "predicate",
		"a[@k=1]": "predicate", "a[@k='v' and @j='w']": "predicate", "a[@k=‘v’]": "predicate", "a[99999999999]": "predicate",
		"py:a": `did you mean "pay"`, "soap:Body": "namespaces", "pay:": "missing",
	} {
		var mistake *Error
		if _, err := ParsePath(text, testNamespaces); !errors.As(err, &mistake) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an *Error with %q", text, err, want)
		}
	}
}

func FuzzParsePath(f *testing.F) {
	for text := range goodPaths {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path, err := ParsePath(text, testNamespaces)
		if err != nil {
			return
		}
		if again, err := ParsePath(path.String(), testNamespaces); err != nil || !reflect.DeepEqual(again, path) {
			t.Fatalf("%q is written as %q, which reads as %q, %v", text, path, again, err)
		}
	})
}
