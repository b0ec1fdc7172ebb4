package verify

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/reference"
	_ "github.com/bulkshred/bulkshred/internal/testenv" // seeds the properties
	"github.com/bulkshred/bulkshred/internal/verify/readback"
	"github.com/bulkshred/bulkshred/internal/xmlgen"
	"github.com/bulkshred/bulkshred/writer"
)

// Even small sources and files are then read in shares.
func init() { leastShare = 1 }

const ordersMapping = `
tables:
  orders:
    rows: /d/o
    partition_by: [kind, month(placed)]
    columns:
      id: {meta: id}
      file: {meta: file}
      kind: "@kind"
      placed: {path: placed, type: date}
      from: from
      to: to
      other: {rest: true}
  lines:
    rows: /d/o/l
    columns:
      n: {meta: position}
      price: {path: ., type: "decimal(30,2)"}
      weight: {path: "@w", type: float64}
`

func orders(from, to int) string {
	var out strings.Builder
	out.WriteString("<d>")
	for i := from; i < to; i++ {
		fmt.Fprintf(&out, `<o kind=%q><placed>2026-0%d-01</placed><from>A%d</from><to>B%d</to><l w="0.%d">-%d.25</l><l>3</l></o>`,
			[]string{"a/b", "", "null"}[i%3], 1+i%2, i, i, i, i)
	}
	return out.String() + "</d>"
}

func newOrders(t *testing.T) *fixture {
	return &fixture{dir: t.TempDir(), mapping: ordersMapping, files: map[string]string{"a.xml": orders(0, 30), "b.xml": orders(30, 50)}}
}

func (f *fixture) verify(t failer, opts Options) *Report {
	t.Helper()
	opts.Workers = cmp.Or(opts.Workers, 5)
	report, err := Run(context.Background(), f.path("out"), opts)
	check(t, err)
	return report
}

func (f *fixture) linesFile(t *testing.T) string {
	files, _ := filepath.Glob(f.path("out", "lines", "part-*"))
	if len(files) != 1 {
		t.Fatalf("lines has the files %v", files)
	}
	return files[0]
}

func edit(t *testing.T, path string, change func([]byte) []byte) {
	data, err := os.ReadFile(path)
	check(t, err)
	check(t, os.WriteFile(path, change(data), 0o666))
}

func replace(t *testing.T, path, from, to string) {
	edit(t, path, func(data []byte) []byte { return bytes.Replace(data, []byte(from), []byte(to), 1) })
}

func (f *fixture) editManifest(t *testing.T, change func(*dataset.Manifest)) {
	edit(t, f.path("out", dataset.ManifestName), func(data []byte) []byte {
		var m dataset.Manifest
		check(t, json.Unmarshal(data, &m))
		change(&m)
		data, err := json.Marshal(&m)
		check(t, err)
		return data
	})
}

func kinds(findings []Finding) string {
	var all []string
	for _, f := range findings {
		all = append(all, string(f.Kind))
	}
	return strings.Join(slices.Compact(all), " ")
}

func TestFaults(t *testing.T) {
	type tables = [][]reference.Row
	tamper := func(change func(tables)) func(*fixture) {
		return func(f *fixture) { f.tamper = func(all tables, _ []dataset.Reject) { change(all) } }
	}
	for _, c := range []struct {
		name   string
		before func(*fixture)
		after  func(*testing.T, *fixture)
		opts   Options
		kinds  string
		says   string
	}{
		{name: "none", says: "agrees with its manifest and its sources"},
		{name: "flipped bit", kinds: "checksum", after: func(t *testing.T, f *fixture) {
			edit(t, f.linesFile(t), func(data []byte) []byte { data[40] ^= 4; return data })
		}},
		{name: "missing file", kinds: "missing_file", after: func(t *testing.T, f *fixture) { check(t, os.Remove(f.linesFile(t))) }},
		{name: "stray file", kinds: "stray_file", after: func(t *testing.T, f *fixture) {
			check(t, os.Link(f.linesFile(t), f.path("out", "lines", "copy")))
		}},
		{name: "file beside the dataset", says: "notes.txt: it is no part", after: func(t *testing.T, f *fixture) {
			check(t, os.WriteFile(f.path("out", "notes.txt"), nil, 0o666))
		}},
		{name: "changed source", kinds: "changed_source", after: func(t *testing.T, f *fixture) { replace(t, f.path("in", "b.xml"), "A31", "A13") }},
		{name: "changed mapping", kinds: "mapping", after: func(t *testing.T, f *fixture) {
			replace(t, f.path("out", dataset.MappingName), "@kind", "@sort")
		}},
		{name: "swapped columns", kinds: "record values", says: `from is "B`, before: tamper(func(all tables) {
			for _, row := range all[0] {
				row[4], row[5] = row[5], row[4]
			}
		})},
		{name: "one value outside the sample", kinds: "values", opts: Options{Sample: 1}, says: "values of to are not",
			before: tamper(func(all tables) { all[0][7][5] = "elsewhere" })},
		{name: "values in the wrong row", kinds: "values", opts: Options{Sample: 1}, says: "wrong row",
			before: tamper(func(all tables) { all[0][7][5], all[0][8][5] = all[0][8][5], all[0][7][5] })},
		{name: "lost cent", kinds: "record source_totals values", says: "price adds up to",
			before: tamper(func(all tables) { all[1][0][1] = "-0.26" })},
		{name: "lost row", kinds: "record source_totals values", says: "it has 98 rows, but the sources give 100",
			before: tamper(func(all tables) { all[1] = all[1][1:] })},
		{name: "invented catch-all value", kinds: "record values", before: tamper(func(all tables) { all[0][0][6] = `{"x":"1"}` })},
		{name: "wrong sum in the manifest", kinds: "totals", opts: Options{SkipSources: true}, after: func(t *testing.T, f *fixture) {
			f.editManifest(t, func(m *dataset.Manifest) { m.Tables[1].Columns[2].Sum += "1" })
		}},
		{name: "another table's file", kinds: "schema", after: func(t *testing.T, f *fixture) {
			f.editManifest(t, func(m *dataset.Manifest) {
				lines, other := &m.Tables[1].Files[0], m.Tables[0].Files[1]
				check(t, os.Remove(f.path("out", lines.Path)))
				check(t, os.Link(f.path("out", other.Path), f.path("out", lines.Path)))
				lines.Bytes, lines.CRC32C = other.Bytes, other.CRC32C
			})
		}},
		{name: "rows in the wrong folder", kinds: "partition", opts: Options{SkipSources: true}, after: func(t *testing.T, f *fixture) {
			f.editManifest(t, func(m *dataset.Manifest) {
				file := &m.Tables[0].Files[len(m.Tables[0].Files)-1]
				moved := strings.Replace(file.Path, "2026-", "2025-", 1)
				check(t, os.Rename(filepath.Dir(f.path("out", file.Path)), filepath.Dir(f.path("out", moved))))
				file.Path = moved
			})
		}},
		{name: "incomplete source", kinds: "incomplete_source", before: func(f *fixture) { f.files["c.xml"] = "<d><o>" }},
		{name: "absent source", says: "NOT compared with 1 source", after: func(t *testing.T, f *fixture) { check(t, os.Remove(f.path("in", "a.xml"))) }},
		{name: "skipped sources", says: "NOT compared with 2 sources", opts: Options{SkipSources: true}},
		{name: "rejects", says: "Rejects: 2", before: func(f *fixture) {
			f.files = map[string]string{"a.xml": "<d><o>\xff&</o><o><l>x</l></o><o><l>1</l></o></d>"}
			f.skip = []reference.Range{{Offset: 3, Length: 9}}
		}},
		{name: "reject with other text", kinds: "record", says: "the reject at byte 3", before: func(f *fixture) {
			f.files = map[string]string{"a.xml": "<d><o><l>x</l></o><o/></d>"}
			f.tamper = func(_ tables, rejects []dataset.Reject) { rejects[0].XML[6] = 'y' }
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newOrders(t)
			if c.before != nil {
				c.before(f)
			}
			f.build(t)
			if c.after != nil {
				c.after(t, f)
			}
			report := f.verify(t, c.opts)
			if kinds(report.Problems) != c.kinds || report.OK != (c.kinds == "") || !strings.Contains(report.String(), c.says) {
				t.Errorf("want problems of kind %q and the words %q, got %q:\n%s", c.kinds, c.says, kinds(report.Problems), report)
			}
		})
	}
}

func TestMovedArchiveAndDTD(t *testing.T) {
	var archive bytes.Buffer
	members := zip.NewWriter(&archive)
	for i := range 2 {
		member, err := members.Create(fmt.Sprintf("%d.xml", i))
		check(t, err)
		fmt.Fprint(member, strings.ReplaceAll(orders(5*i, 5*i+5), ">A", ">&a;"))
	}
	check(t, members.Close())
	f := newOrders(t)
	f.files, f.dtd = map[string]string{"all.zip": archive.String()}, `<!ENTITY a "Ä">`
	f.settings = map[string]string{SettingDTD: f.path("gone.dtd")}
	f.build(t)
	check(t, os.Rename(f.path("in"), f.path("moved")))
	check(t, os.WriteFile(f.path("x.dtd"), []byte(f.dtd), 0o666))

	opts := Options{Inputs: []string{f.path("moved")}}
	if report := f.verify(t, opts); !report.OK || report.Sources.Read != 0 || !strings.Contains(report.String(), "--dtd") {
		t.Errorf("without the DTD:\n%s", report)
	}
	opts.DTD = f.path("x.dtd")
	if report := f.verify(t, opts); !report.OK || report.Sources.Records != 10 || !report.Tables[0].Reconciled {
		t.Errorf("with the DTD:\n%s", report)
	}
}

func TestAMovedSourceIsNotTakenForItsNamesake(t *testing.T) {
	for _, place := range []string{"tuesday", "archive"} {
		f := newOrders(t)
		f.files = map[string]string{"monday/feed.xml": orders(0, 5), "tuesday/feed.xml": orders(5, 20)}
		f.build(t)
		check(t, os.Rename(f.path("in", "tuesday"), f.path(place)))
		if report := f.verify(t, Options{Inputs: []string{f.path(place)}}); !report.OK || report.Sources.Read != 2 {
			t.Error(report)
		}
	}
}

func TestNamesThatAreNotUTF8(t *testing.T) {
	f := newOrders(t)
	f.files = map[string]string{"caf\xe9.xml": strings.ReplaceAll(orders(0, 5), ">A", ">&a;"), `caf\xE8.xml`: orders(5, 9)}
	f.dtd, f.settings = `<!ENTITY a "Ä">`, map[string]string{SettingDTD: f.path("\xff.dtd")}
	if os.WriteFile(f.settings[SettingDTD], []byte(f.dtd), 0o666) != nil || runtime.GOOS == "windows" {
		t.Skip("this file system refuses such names")
	}
	f.build(t)
	if report := f.verify(t, Options{}); !report.OK || !report.Tables[0].Reconciled {
		t.Error(report)
	}
}

// Whichever reader's share it is, the fault is named and not what the others make of it.
func TestSharesReportTheFirstFault(t *testing.T) {
	m, err := mapping.Parse("m.yaml", []byte(ordersMapping))
	check(t, err)
	text := strings.Replace(orders(0, 25_000), "</o>", "</x>", 1) // longer than the blocks in flight
	for shares := 1; shares <= mostShares; shares++ {
		_, err := readInShares(strings.NewReader(text), shares, func(text io.Reader, share reference.Share) (int64, error) {
			return reference.Read(text, m, reference.Options{Share: share}, func(reference.Unit) error { return nil })
		})
		if err == nil || !strings.Contains(err.Error(), "</x>") {
			t.Errorf("%d shares: %v", shares, err)
		}
	}
}

func TestLargeSource(t *testing.T) {
	f := newOrders(t)
	f.files = map[string]string{"a.xml": orders(0, 25_000)}
	f.build(t)
	if report := f.verify(t, Options{}); !report.OK || !report.Tables[1].Reconciled || report.Sources.Records != 25_000 {
		t.Error(report)
	}
}

func TestSampleDependsOnlyOnTheSeed(t *testing.T) {
	f := newOrders(t)
	f.tamper = func(all [][]reference.Row, _ []dataset.Reject) {
		for _, row := range all[0] {
			row[5] = nil
		}
	}
	f.build(t)
	report := func(seed uint64, workers int) string {
		text, err := json.Marshal(f.verify(t, Options{Sample: 3, Seed: seed, Workers: workers}).Problems)
		check(t, err)
		return string(text)
	}
	if first := report(1, 1); first != report(1, 4) || first == report(2, 1) {
		t.Errorf("one worker: %s\nfour: %s\nanother seed: %s", first, report(1, 4), report(2, 1))
	}
}

func TestErrors(t *testing.T) {
	if _, err := Run(t.Context(), t.TempDir(), Options{}); !errors.Is(err, dataset.ErrNoDataset) {
		t.Errorf("an empty folder gives %v", err)
	}
	f := newOrders(t)
	f.build(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, f.path("out"), Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled run gives %v", err)
	}
}

// Whatever the types, nesting and format, rows read back as they were written, and verify finds no fault.
func TestSoundDatasets(t *testing.T) {
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		c := xmlgen.Cases().Draw(t, "case")
		m, err := mapping.Parse("m.yaml", []byte(c.Mapping))
		check(t, err)
		result, err := reference.Shred(strings.NewReader(c.XML), m, reference.Options{})
		if err != nil || len(result.Rejected) > 0 {
			t.Skip("the mapping does not fit")
		}
		dir, err := os.MkdirTemp(parent, "")
		check(t, err)
		f := &fixture{dir: dir, mapping: c.Mapping, files: map[string]string{"a.xml": c.XML}}
		f.format = rapid.SampledFrom([]writer.Options{
			{}, {Compression: writer.Snappy, PlainOnly: true}, {Format: writer.CSV},
			{Format: writer.CSV, Compression: writer.Gzip, RawCSV: true}, {Format: writer.CSV, Compression: writer.Zstd},
		}).Draw(t, "format")
		f.build(t)
		got, err := readback.Load(context.Background(), f.path("out"))
		check(t, err)
		for i, rows := range f.written {
			if len(rows) != len(got.Tables[i]) {
				t.Fatalf("table %d has %d rows, not %d", i, len(got.Tables[i]), len(rows))
			}
			for r, row := range rows {
				if d := reference.Diff(m.Tables[i].Columns, row, got.Tables[i][r]); d != nil {
					t.Fatalf("table %d, row %d: %v", i, r, d)
				}
			}
		}
		if report := f.verify(t, Options{}); !report.OK || !report.Tables[0].Reconciled {
			t.Fatal(report)
		}
	})
}
