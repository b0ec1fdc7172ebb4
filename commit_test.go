package bulkshred_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/bulkshred/bulkshred"
	"github.com/bulkshred/bulkshred/internal/plan"
	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/internal/store/storetest"
	"github.com/bulkshred/bulkshred/internal/xmlgen"
)

func TestTasksGiveWhatASingleRunGives(t *testing.T) {
	startTag, parent := regexp.MustCompile(`<[A-Za-z]`), t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(parent, "")
		if err != nil {
			t.Fatal(err)
		}
		defer os.RemoveAll(dir)
		c := xmlgen.Cases().Draw(t, "case")
		if rapid.IntRange(0, 3).Draw(t, "break") == 3 {
			c.XML = xmlgen.Break(t, c.XML)
		}
		b := newBackfillTrial(t, dir, c.Mapping, int64(len(c.XML)/rapid.IntRange(2, 12).Draw(t, "tasks")+1))
		b.write("a.xml", c.XML)
		b.OnError = rapid.SampledFrom([]bulkshred.ErrorPolicy{bulkshred.SkipRecord, bulkshred.Abort, bulkshred.SkipFile}).Draw(t, "policy")
		b.ChunkSize = rapid.SampledFrom([]int64{0, 30, 200}).Draw(t, "chunk")
		b.ExactCuts = rapid.Bool().Draw(t, "exact")
		if tags := startTag.FindAllStringIndex(c.XML, -1); len(tags) > 1 && rapid.Bool().Draw(t, "cut anywhere") {
			var offsets []int
			for _, tag := range rapid.SliceOfN(rapid.SampledFrom(tags[1:]), 1, 6).Draw(t, "cuts") {
				offsets = append(offsets, tag[0])
			}
			slices.Sort(offsets)
			b.edit = func(p *plan.Plan) {
				if len(p.States) > 0 {
					cutAt(slices.Compact(offsets)...)(p)
				}
			}
		}
		_, _ = b.compare(1) // an error is compared too
	})
}

func TestWrongCutsAreRepaired(t *testing.T) {
	const fake = `<order id="9999"><line>1</line></order>`
	for name, odd := range map[string]string{
		"comment":                  "<!-- " + strings.Repeat(fake, 5) + " -->",
		"CDATA":                    `<order id="1"><note><![CDATA[` + strings.Repeat(fake, 5) + "]]></note></order>",
		"CDATA between records":    "<![CDATA[" + strings.Repeat(fake, 5) + "]]>",
		"nested namesake":          `<order id="1">` + strings.Repeat(fake, 5) + "</order>",
		"processing instruction":   "<?old " + strings.Repeat(fake, 5) + "?>",
		"another envelope":         `</orders><orders batch="b8"><header><sender>B</sender></header>` + strings.Repeat(fake, 5),
		"namesake in the envelope": "<old>" + strings.Repeat(fake, 5) + "</old>",
	} {
		for _, policy := range []bulkshred.ErrorPolicy{bulkshred.Abort, bulkshred.SkipRecord, bulkshred.SkipFile} {
			t.Run(name+"/"+string(policy), func(t *testing.T) {
				b, text := newBackfillTrial(t, t.TempDir(), backfillMapping, 2000), backfillFeed(100, map[int]string{50: odd})
				b.write("a.xml", text)
				at := strings.Index(text, fake) + len(fake)
				b.edit = cutAt(strings.Index(text, `<order id="20"`), at, at+len(fake), at+2*len(fake), strings.Index(text, `<order id="70"`), strings.Index(text, `<order id="90"`))
				b.OnError = policy
				result, err := b.compare(1)
				if err != nil || result.Repaired == 0 || result.Rejects > 0 {
					t.Fatalf("%+v, %v", result, err)
				}
				b.audit()
			})
		}
	}
}

func TestPlanAvoidsWrongCuts(t *testing.T) {
	odd := map[int]string{}
	for i := 10; i < 1000; i++ {
		odd[i] = [...]string{
			`<order id="1"><order id="2"/><order id="3"><line>1</line></order></order>`,
			`<!-- <order id="4"/><order id="5"/> -->`, `<order id="6"><![CDATA[<order id="7"/><order id="8"/>]]></order>`,
		}[i%3]
	}
	b := newBackfillTrial(t, t.TempDir(), backfillMapping, 2100)
	b.write("a.xml", backfillFeed(1000, odd))
	result, err := b.compare(1)
	if err != nil || result.Repaired > 0 || len(b.plan.Tasks) < 25 || !b.plan.Tasks[20].Range.Guessed() {
		t.Fatalf("%+v, %v, %d tasks", result, err, len(b.plan.Tasks))
	}
}

func TestPlanScansWhereTheStateChanges(t *testing.T) {
	groups := func(tag string) string {
		text := "<r>"
		for group := range 4 {
			text += strings.ReplaceAll(tag, "#", fmt.Sprint(group)) + strings.Repeat("<x>1</x>\n", 1000) + "</g>"
		}
		return text + "</r>"
	}
	for name, c := range map[string]struct{ columns, xml string }{
		"positions":   {"n: {meta: position}", "<r><g>" + strings.Repeat("<x>1</x>\n", 4000) + "</g></r>"},
		"attributes":  {"n: /r/g/@n", groups(`<g n="#">`)},
		"children":    {"n: /r/g/n", groups(`<g><n>#</n>`)},
		"bare groups": {"n: {meta: id}", groups(`<g>`)},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBackfillTrial(t, t.TempDir(), "tables: {x: {rows: /r/g/x, columns: {v: ., "+c.columns+"}}}", 4000)
			b.write("a.xml", c.xml)
			result, err := b.compare(1)
			if err != nil || result.Repaired > 0 || len(b.plan.Tasks) < 9 || b.plan.Tasks[1].Range.Guessed() {
				t.Fatalf("%+v, %v, %d tasks", result, err, len(b.plan.Tasks))
			}
		})
	}
}

// mixedInputs has small, large and compressed sources, and bad records in each kind.
func (b *backfillTrial) mixedInputs(bad bool) {
	odd := map[int]string{}
	if bad {
		odd = map[int]string{15: `<order id="x"/>`, 2500: "<order id=\"1\">\n<day>1 May</day></order>", 3900: "<order><line>\n</order>"}
	}
	for i := range 6 {
		b.write(fmt.Sprintf("a%d.xml", i), backfillFeed(200*(i%3), nil))
	}
	b.write("b.xml", backfillFeed(4000, odd))
	b.write("c.xml.gz", backfillFeed(4000, odd))
	b.write("d.xml", backfillFeed(20, odd))
	b.write("notes.txt", "not XML")
}

func TestOptionsWorkThroughTasks(t *testing.T) {
	partitioned := strings.Replace(backfillMapping, "    columns:", "    partition_by: [day]\n    columns:", 1)
	for name, c := range map[string]struct {
		mapping string
		options bulkshred.ShredOptions
	}{
		"defaults":    {backfillMapping, bulkshred.ShredOptions{SHA256: true}},
		"small files": {backfillMapping, bulkshred.ShredOptions{FileSize: 20_000, Compression: "snappy"}},
		"skip-record": {backfillMapping, bulkshred.ShredOptions{OnError: bulkshred.SkipRecord, MaxErrors: 7}},
		"skip-file":   {backfillMapping, bulkshred.ShredOptions{OnError: bulkshred.SkipFile}},
		"CSV":         {backfillMapping, bulkshred.ShredOptions{Format: "csv", Compression: "gzip", OnError: bulkshred.SkipRecord}},
		"partitions":  {partitioned, bulkshred.ShredOptions{}},
		"inferred":    {"", bulkshred.ShredOptions{}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBackfillTrial(t, t.TempDir(), c.mapping, 70_000)
			c.options.Mapping = b.Mapping
			b.ShredOptions = c.options
			b.mixedInputs(b.OnError != "")
			result, err := b.compare(2)
			if err != nil || result.Repaired > 1 || len(result.Warnings) > 0 || (result.Rejects > 0) != (b.OnError != "") {
				t.Fatalf("%+v, %v", result, err)
			}
			if left, _ := filepath.Glob(filepath.Join(b.out, "_bulkshred", "tasks", "*")); len(left) > 0 {
				t.Errorf("the commit left %v", left)
			}
			if b.OnError != bulkshred.SkipFile { // dropped sources are tried again
				b.audit()
			}
		})
	}
}

func TestTasksAreBalanced(t *testing.T) {
	b := newBackfillTrial(t, t.TempDir(), backfillMapping, 50_000)
	for i := range 30 {
		b.write(fmt.Sprintf("a%02d.xml", i), backfillFeed(50, nil))
	}
	b.write("b.xml", backfillFeed(4000, nil))
	b.write("c.xml.gz", backfillFeed(40_000, nil))
	b.divide()
	last := len(b.plan.Tasks) - 1
	for _, task := range b.plan.Tasks[:last] {
		if task.Bytes < 35_000 || task.Bytes > 51_000 {
			t.Errorf("%+v", task)
		}
	}
	if task := b.plan.Tasks[last]; task.Range != nil || task.Bytes < 100_000 {
		t.Errorf("the compressed source is %+v", task)
	}
}

func TestAFaultInARangeHasItsTrueLine(t *testing.T) {
	b := newBackfillTrial(t, t.TempDir(), backfillMapping, 5000)
	b.write("a.xml", backfillFeed(500, map[int]string{400: `<order id="x"/>`}))
	_, err := b.compare(1)
	if fault, ok := errors.AsType[*bulkshred.DataError](err); !ok || fault.Line != 4+3*400 {
		t.Fatal(err)
	}
	if files, _ := filepath.Glob(filepath.Join(b.out, "orders", "*")); len(files) > 0 {
		t.Errorf("a failed commit published %v", files)
	}
}

func TestMaxErrorsCountsAllTasks(t *testing.T) {
	for name, files := range map[string]int{"ranges": 1, "whole files": 3} {
		t.Run(name, func(t *testing.T) {
			b, odd := newBackfillTrial(t, t.TempDir(), backfillMapping, 10_000), map[int]string{50: `<order id="x"/>`}
			odd[150], odd[250] = odd[50], odd[50]
			for i := range files {
				b.write(fmt.Sprint(i, ".xml"), backfillFeed(300/files, odd))
			}
			b.OnError, b.MaxErrors = bulkshred.SkipRecord, 2
			backfill := b.divide()
			b.must(b.runTasks(backfill, 1))
			if _, err := b.commit(backfill); err == nil || !strings.Contains(err.Error(), "the 2 of --max-errors") {
				t.Fatal(err)
			}
		})
	}
}

func TestCommitNamesMissingTasksAndCanBeRepeated(t *testing.T) {
	b := newBackfillTrial(t, t.TempDir(), backfillMapping, 5000)
	b.write("a.xml", backfillFeed(400, nil))
	backfill := b.divide()
	for _, n := range []int{0, 2, 6} {
		_, err := bulkshred.ShredTask(t.Context(), backfill, n, bulkshred.TaskOptions{})
		b.must(err)
	}
	if _, err := b.commit(backfill); err == nil || !strings.HasPrefix(err.Error(), "missing tasks: 1,3-5;") {
		t.Fatal(err)
	}
	b.must(b.runTasks(backfill, 1))
	for _, want := range []int64{400, 0} {
		result, err := b.commit(backfill)
		b.must(err)
		b.equal("records", result.Records.Read, want)
		late, err := bulkshred.ShredTask(t.Context(), backfill, 1, bulkshred.TaskOptions{})
		b.must(err)
		b.equal("a late attempt is already done", late.AlreadyDone, true)
	}
	b.audit()
}

func TestSkipFailedKeepsTheWorkOnOtherSources(t *testing.T) {
	b, bad := newBackfillTrial(t, t.TempDir(), backfillMapping, 5000), map[int]string{0: `<order id="x"/>`}
	for name, text := range map[string]string{
		"a.xml": backfillFeed(10, bad), "b.xml": backfillFeed(300, nil), "c.xml": backfillFeed(300, map[int]string{250: bad[0]}), "d.xml": backfillFeed(10, nil),
	} {
		b.write(name, text)
	}
	backfill := b.divide()
	if b.runTasks(backfill, 1) == nil {
		t.Fatal("no task failed")
	}
	result, err := bulkshred.Commit(t.Context(), backfill, bulkshred.CommitOptions{SkipFailed: true})
	b.must(err)
	b.equal("counts", []any{result.Sources, result.Rejects, result.Tables[0].Rows}, []any{bulkshred.SourceCounts{Done: 2, Dropped: 2}, 2, 310})

	b.write("a.xml", backfillFeed(10, nil))
	b.write("c.xml", backfillFeed(300, nil))
	backfill = b.divide()
	b.must(b.runTasks(backfill, 1))
	result, err = b.commit(backfill)
	b.must(err)
	b.equal("counts", []any{result.Sources, result.DatasetRejects, result.Tables[0].Rows}, []any{bulkshred.SourceCounts{Done: 2, AlreadyDone: 2}, 0, 310})
	b.audit()
}

func TestSkipFailedSparesWhatAnotherRunFinished(t *testing.T) {
	b := newBackfillTrial(t, t.TempDir(), backfillMapping, 5000)
	b.write("a.xml", backfillFeed(10, nil))
	backfill := b.divide()
	_, err := bulkshred.Shred(t.Context(), []string{b.in}, b.out, b.ShredOptions)
	b.must(err)
	result, err := bulkshred.Commit(t.Context(), backfill, bulkshred.CommitOptions{SkipFailed: true})
	b.must(err)
	b.equal("counts", []any{result.Sources, result.DatasetRejects}, []any{bulkshred.SourceCounts{AlreadyDone: 1}, 0})
	b.equal("tasks left", b.divide().Tasks(), 0)
	b.audit()
}

func TestAPlanReadsLittleOfAFlatFile(t *testing.T) {
	b := newBackfillTrial(t, t.TempDir(), backfillMapping, 200_000)
	text := backfillFeed(50_000, map[int]string{10_000: "<order>&</order>"}) // a scan would end there
	b.write("a.xml", text)
	b.equal("tasks", b.divide().Tasks(), len(text)/200_000+1)
}

func TestATaskRefusesAChangedSource(t *testing.T) {
	b := newBackfillTrial(t, t.TempDir(), backfillMapping, 5000)
	b.write("a.xml", backfillFeed(10, nil))
	b.write("b.xml", backfillFeed(400, nil))
	b.OnError = bulkshred.SkipFile
	backfill := b.divide()
	for n, name := range []string{"a.xml", "b.xml"} {
		b.must(os.Chtimes(filepath.Join(b.in, name), time.Time{}, time.Unix(1e9, 0)))
		if _, err := bulkshred.ShredTask(t.Context(), backfill, 2*n, bulkshred.TaskOptions{}); err == nil || !strings.Contains(err.Error(), name+": it has changed since the plan") {
			t.Error(err)
		}
	}
}

func TestPlansExtendAndOverwriteADataset(t *testing.T) {
	b := newBackfillTrial(t, t.TempDir(), backfillMapping, 5000)
	b.write("b.xml", backfillFeed(200, nil))
	_, err := b.compare(1)
	b.must(err)

	b.write("a.xml", backfillFeed(300, nil))
	b.Mapping = nil // the stored one
	result, err := b.compare(1)
	b.must(err)
	b.equal("sources", result.Sources, bulkshred.SourceCounts{Done: 1, AlreadyDone: 1})
	b.audit()

	b.write("b.xml", backfillFeed(100, nil))
	b.Overwrite = true
	result, err = b.compare(1)
	b.must(err)
	b.equal("records", result.Records.Read, int64(400))
	b.audit()
}

func TestAPlanCarriesItsDTD(t *testing.T) {
	b := newBackfillTrial(t, t.TempDir(), backfillMapping, 5000)
	b.write("a.xml", backfillFeed(400, map[int]string{300: `<order id="&n;"/>`}))
	b.DTD = filepath.Join(b.dir, "a.dtd")
	b.must(os.WriteFile(b.DTD, []byte(`<!ENTITY n "7">`), 0o666))
	b.edit = func(*plan.Plan) { b.must(os.Remove(b.DTD)) }
	_, err := b.compare(1)
	b.must(err)
}

func TestTheCommitJudgesWhatNeverMatched(t *testing.T) {
	b := newBackfillTrial(t, t.TempDir(), "tables: {t: {rows: /r/x, columns: {a: a, b: b, c: c}}, u: {rows: /r/y, columns: {v: .}}}", 1)
	b.write("0.xml", "<r><head/></r>")
	if _, err := b.compare(1); err == nil {
		t.Fatal("no record matches, and there is no error")
	}
	b.write("1.xml", "<r><x><a/></x></r>")
	b.write("2.xml", "<r><x><b/></x></r>")
	result, err := b.compare(1)
	b.must(err)
	slices.Sort(result.Warnings)
	if w := result.Warnings; len(w) != 2 || !strings.HasPrefix(w[0], "column c ") || !strings.HasPrefix(w[1], "table u ") {
		t.Errorf("%q", w)
	}
}

func TestTheCommitAddsUpWarnings(t *testing.T) {
	b := newBackfillTrial(t, t.TempDir(), "tables: {t: {rows: /r/x/y, columns: {id: ../@id, v: .}}}", 60)
	for i, barren := range []int{1, 2, 2} {
		b.write(fmt.Sprint(i, ".xml"), `<r><x id="1"><y/></x>`+strings.Repeat(`<x id="2"/>`, barren)+"</r>")
	}
	b.write("3.xml", "<r>"+strings.Repeat(`<x id="2"/>`, 4)+"</r>") // a task with no row at all
	result, err := b.compare(1)
	b.must(err)
	if w := result.Warnings; len(b.plan.Tasks) != 4 || len(w) != 1 || !strings.HasPrefix(w[0], "9 of /r/x had no row") {
		t.Errorf("%q", w)
	}
}

func TestBadPlansAreRefused(t *testing.T) {
	b := newBackfillTrial(t, t.TempDir(), backfillMapping, 5000)
	b.write("a.xml", backfillFeed(400, nil))
	text, err := b.divide().JSON()
	b.must(err)
	b.plan.Tasks = slices.Delete(b.plan.Tasks, 2, 3)
	gap, err := b.plan.Encode()
	b.must(err)
	for want, text := range map[string][]byte{"not a whole plan": text[:len(text)/2], "not a plan": []byte("{}"), "task 2 does not begin": gap} {
		if _, err := bulkshred.ParsePlan("p", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if _, err := bulkshred.Plan(t.Context(), []string{"-"}, b.out, b.PlanOptions); err == nil || !strings.Contains(err.Error(), "pipe") {
		t.Error(err)
	}
}

func TestBackfillInABucket(t *testing.T) {
	bucket := storetest.MinIO(t).Bucket
	b := newBackfillTrial(t, t.TempDir(), backfillMapping, 70_000)
	b.mixedInputs(true)
	st, err := store.Open(t.Context(), bucket+"/in")
	b.must(err)
	defer st.Close()
	files, err := os.ReadDir(b.in)
	b.must(err)
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(b.in, file.Name()))
		b.must(errors.Join(err, store.WriteAll(t.Context(), st, file.Name(), store.New, data)))
	}
	b.in, b.out, b.OnError = bucket+"/in", bucket+"/out", bulkshred.SkipRecord

	b.must(b.divide().Save(t.Context(), bucket+"/plans/p.json"))
	saved, err := bulkshred.LoadPlan(t.Context(), bucket+"/plans/p.json")
	b.must(err)
	b.equal("saved tasks", saved.Tasks(), len(b.plan.Tasks))
	_, err = b.compare(2)
	b.must(err)
	b.audit()
}
