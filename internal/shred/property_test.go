package shred

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/reference"
	_ "github.com/bulkshred/bulkshred/internal/testenv" // seeds the properties
	"github.com/bulkshred/bulkshred/internal/xmlgen"
)

func drawStrategy(t *rapid.T, size int) strategy {
	return strategy{
		Workers:    rapid.IntRange(1, 4).Draw(t, "workers"),
		ChunkSize:  rapid.IntRange(1, size+1).Draw(t, "chunk size"),
		NoLearning: rapid.Bool().Draw(t, "no learning"),
		NoGuessing: rapid.Bool().Draw(t, "no guessing"),
	}
}

// compare fails unless a strategy gives what the reference gives.
func compare(t *rapid.T, f feed, xml string, s strategy) *outcome {
	want, wantErr := reference.Shred(strings.NewReader(xml), f.mapping, reference.Options{File: fileName, IDBase: idBase})
	got, err := f.shred(t, setup{strategy: s})
	if wantErr == nil {
		for _, unit := range want.Rejected {
			if !unit.Record {
				wantErr = unit.Err
			}
		}
	}
	if err != nil || wantErr != nil {
		// A bad value in the envelope fails the source, where the reference rejects each record that takes it.
		if err == nil || wantErr == nil && len(want.Rejected) == 0 {
			t.Fatalf("%+v: got the error %v, want %v", s, err, wantErr)
		}
		return nil
	}
	if got.records != want.Records || len(got.rejects) != len(want.Rejected) {
		for _, unit := range want.Rejected {
			t.Logf("want a reject at %d: %v", unit.Offset, unit.Err)
		}
		t.Fatalf("%+v: got %d records, want %d; rejects:%s", s, got.records, want.Records, reasons(got))
	}
	for i, unit := range want.Rejected {
		reject := got.rejects[i]
		if line := 1 + strings.Count(xml[:unit.Offset], "\n"); reject.Offset != unit.Offset || reject.Line != int64(line) || string(reject.XML) != xml[unit.Offset:][:unit.Length] {
			t.Fatalf("%+v: got the reject %+v, want %+v", s, reject, unit)
		}
	}
	for i, table := range f.mapping.Tables {
		if len(got.tables[i]) != len(want.Tables[i]) {
			t.Fatalf("%+v: table %s has the rows %v, want %v", s, table.Name, got.tables[i], want.Tables[i])
		}
		if len(table.Rows.Branches) > 1 || strings.Contains(table.Rows.String(), "//") {
			// A row that holds records comes after the rows inside it.
			sameOrder(table.Columns, want.Tables[i], got.tables[i])
		}
		for row := range want.Tables[i] {
			if diff := reference.Diff(table.Columns, want.Tables[i][row], got.tables[i][row]); len(diff) > 0 {
				t.Fatalf("%+v: table %s, row %d: %v", s, table.Name, row, diff)
			}
		}
	}
	return got
}

// sameOrder moves each row that came late to where want has it.
func sameOrder(columns []mapping.Column, want, got []reference.Row) {
	for i, row := range want {
		if late := slices.IndexFunc(got[i:], func(other reference.Row) bool { return reference.Distance(columns, row, other) == 0 }); late > 0 {
			moved := got[i+late]
			copy(got[i+1:], got[i:i+late])
			got[i] = moved
		}
	}
}

func TestRowsAreTheReferences(test *testing.T) {
	dir := test.TempDir()
	rapid.Check(test, func(t *rapid.T) {
		c := xmlgen.Cases().Draw(t, "case")
		f := newFeed(test, t, dir, c.XML, c.Mapping)
		first := compare(t, f, c.XML, strategies[0])
		for _, s := range append(strategies[1:len(strategies):len(strategies)], drawStrategy(t, len(c.XML))) {
			got := compare(t, f, c.XML, s)
			if (got == nil) != (first == nil) || got != nil && summarize(got) != summarize(first) {
				t.Fatalf("%+v gives\n%s\nand one chunk gives\n%s", s, summarize(got), summarize(first))
			}
		}
	})
}

var tooLate = regexp.MustCompile("comes after rows that were already written|is required, but")

// Small documents are held back whole for their late values. Without that, the envelope is carried as in a large one.
func TestRowsWithoutWaitingAreTheSameOrRefused(test *testing.T) {
	dir := test.TempDir()
	rapid.Check(test, func(t *rapid.T) {
		c := xmlgen.Cases().Draw(t, "case")
		f := newFeed(test, t, dir, c.XML, c.Mapping)
		want, _ := f.shred(t, setup{strategy: strategies[0]})
		for _, s := range append(strategies[2:len(strategies):len(strategies)], drawStrategy(t, len(c.XML))) {
			got, err := f.shred(t, setup{strategy: s, wait: 1})
			if err != nil && (want == nil || len(want.rejects) > 0 || tooLate.MatchString(err.Error())) {
				continue
			}
			if summarize(got) != summarize(want) {
				t.Fatalf("%+v gives\n%s\n%v\nand one chunk gives\n%s", s, summarize(got), err, summarize(want))
			}
		}
	})
}

func summarize(o *outcome) string {
	if o == nil {
		return "an error"
	}
	return fmt.Sprintf("%q\n%d records%s\n%v", o.tables, o.records, reasons(o), o.unmapped)
}

func reasons(o *outcome) (text string) {
	for _, r := range o.rejects {
		text += fmt.Sprintf("\n%d bytes at %d, line %d, %s: %s", len(r.XML), r.Offset, r.Line, r.Path, r.Reason)
	}
	return text
}

func TestEveryCutGivesTheSameRows(test *testing.T) {
	dir := test.TempDir()
	for seed := range 5 {
		c := xmlgen.Cases().Filter(func(c xmlgen.Case) bool { return len(c.XML) > 300 && len(c.XML) < 1000 }).Example(seed)
		f := newFeed(test, test, dir, c.XML, c.Mapping)
		want, wantErr := f.shred(test, setup{strategy: strategies[0]})
		for size := 1; size < len(c.XML); size++ {
			got, err := f.shred(test, setup{strategy: strategy{Workers: 1 + size%4, ChunkSize: size, NoGuessing: true}})
			if fmt.Sprint(err) != fmt.Sprint(wantErr) || summarize(got) != summarize(want) {
				test.Fatalf("%#v\ncut at %d gives\n%s\n%v\nwant\n%s\n%v", c, size, summarize(got), err, summarize(want), wantErr)
			}
		}
	}
}

func TestDamageCostsTheSameAtEveryChunkSize(test *testing.T) {
	dir := test.TempDir()
	rapid.Check(test, func(t *rapid.T) {
		c := xmlgen.Cases().Draw(t, "case")
		xml := xmlgen.Break(t, c.XML)
		f := newFeed(test, t, dir, xml, c.Mapping)
		abort, s := rapid.Bool().Draw(t, "abort"), drawStrategy(t, len(xml))
		want, wantErr := f.shred(t, setup{strategy: strategies[0], abort: abort})
		got, err := f.shred(t, setup{strategy: s, abort: abort})
		if (err == nil) != (wantErr == nil) || summarize(got) != summarize(want) {
			t.Fatalf("%q\n%+v gives\n%s\n%v\nand one chunk gives\n%s\n%v", xml, s, summarize(got), err, summarize(want), wantErr)
		}
	})
}

func TestResumingGivesTheRowsThatWereLeft(test *testing.T) {
	dir := test.TempDir()
	rapid.Check(test, func(t *rapid.T) {
		c := xmlgen.Cases().Draw(t, "case")
		f := newFeed(test, t, dir, c.XML, c.Mapping)
		wait := rapid.IntRange(0, 1).Draw(t, "wait")
		whole, err := f.shred(t, setup{strategy: strategy{Workers: 1, ChunkSize: 1}, wait: wait})
		if err != nil || len(whole.stops) == 0 {
			return
		}
		from := rapid.SampledFrom(whole.stops).Draw(t, "stop")
		rest, err := f.shred(t, setup{strategy: drawStrategy(t, len(c.XML)), from: from.checkpoint, wait: wait})
		if err != nil && wait > 0 && tooLate.MatchString(err.Error()) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		for i, table := range whole.tables {
			if want := table[from.rows[i]:]; len(want)+len(rest.tables[i]) > 0 && !reflect.DeepEqual(rest.tables[i], want) {
				t.Fatalf("from %+v, table %d has the rows %v, want %v", from.checkpoint, i, rest.tables[i], want)
			}
		}
	})
}
