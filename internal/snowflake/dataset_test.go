package snowflake_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/bulkshred/bulkshred"
	"github.com/bulkshred/bulkshred/internal/snowflake"
)

const feed = `<b><g k="x"><e id="1" d="2024-02-29"><p>-0.05</p><f>1e300</f><s>0.1</s><l>1</l><l>2</l></e></g>
<g k=""><e id="9223372036854775807"><p>99999999.99</p><f>NaN</f><s>16777217</s><t/></e>
<e id="9223372036854775807"><f>-INF</f><t>\N</t></e></g></b>`

const feedMapping = `record: /b/g
tables:
  entries:
    rows: /b/g/e
    partition_by: [k]
    columns:
      row: {meta: id}
      k: ../@k
      id: {path: "@id", type: int64}
      day: {path: "@d", type: date}
      net price: {path: p, type: "decimal(10,2)"}
      f: {path: f, type: float64}
      s: {path: s, type: float32}
      t: t
      never: {path: x, type: "decimal(5,1)"}
      l: {path: l, type: "list<int32>"}
      all: {path: ., type: json}
  none: {rows: /b/g/none, partition_by: [k], columns: {k: "@k", n: {path: ., type: int8}}}
`

// inFeed returns the mapping of a feed.xml in the current folder, which is new.
func inFeed(t *testing.T) *bulkshred.Mapping {
	t.Chdir(t.TempDir())
	m, err := bulkshred.ParseMapping("m.yaml", []byte(feedMapping))
	if err == nil {
		err = os.WriteFile("feed.xml", []byte(feed), 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestARealDatasetPassesItsChecks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("check.py takes the paths of PUT as they are")
	}
	home, _ := filepath.Abs(".")
	m := inFeed(t)
	if _, err := bulkshred.Shred(t.Context(), []string{"feed.xml"}, "out", bulkshred.ShredOptions{Mapping: m}); err != nil {
		t.Fatal(err)
	}
	sql, err := bulkshred.SnowflakeSQL(t.Context(), bulkshred.SnowflakeLoad, bulkshred.SnowflakeOptions{Mapping: m})
	if err != nil || strings.Count(sql, "MATCHES_MANIFEST") != 2 {
		t.Fatalf("the default dataset is not checked: %v\n%s", err, sql)
	}
	t.Chdir(home)
	// One wrong total shows that the checks ran.
	got := snowflake.Check(t, strings.Replace(sql, "= 99999999.94", "= 7", 1), "load", t.TempDir())
	if len(got) != 1 || !strings.Contains(got[0], "manifest: sum of net price: 99999999.94, not 99999999.94'") {
		t.Errorf("got %q", got)
	}
}

func TestWhatIsOnDisk(t *testing.T) {
	m, ctx := inFeed(t), t.Context()
	_, err := bulkshred.Shred(ctx, []string{"feed.xml"}, "out", bulkshred.ShredOptions{})
	for folder, o := range map[string]bulkshred.SplitOptions{"nested": {}, "pieces": {Flat: true, Record: "/b/g/e"}} {
		if err == nil {
			_, err = bulkshred.Split(ctx, []string{"feed.xml"}, folder, o)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	for want, o := range map[string]bulkshred.SnowflakeOptions{
		"No manifest was at hand":                         {},
		"other tables, columns or types":                  {Dataset: "out"},
		"_manifest.json is missing":                       {Dataset: "typo"},
		"STRIP_OUTER_ELEMENT = TRUE":                      {},
		"entries.k: a value from outside the records":     {},
		"STRIP_OUTER_ELEMENT = FALSE":                     {XML: []string{"nested"}},
		"nested and the rest of the call disagree":        {XML: []string{"nested"}, Flat: true},
		"pieces and the rest of the call disagree":        {XML: []string{"nested", "pieces"}},
		"URL = 'azure://a.blob.core.windows.net/c/path/'": {Dataset: "azure://a.blob.core.windows.net/c/path"},
	} {
		o.Mapping = m
		got, err := bulkshred.SnowflakeSQL(ctx, bulkshred.SnowflakeBench, o)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %.300s, want %q", got, want)
		}
	}
}
