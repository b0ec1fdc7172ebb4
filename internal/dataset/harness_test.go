package dataset_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"go.uber.org/goleak"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/writer"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// scratch prefers memory, where thousands of syncs cost nothing.
func scratch(t tester) string {
	dir, err := os.MkdirTemp("/dev/shm", "dataset")
	if err != nil {
		dir, err = os.MkdirTemp("", "dataset")
	}
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return filepath.Join(dir, "out")
}

func openStore(t tester, dir string) store.Store {
	st, err := store.Open(context.Background(), dir)
	check(t, err)
	return st
}

// Every record gives a row to big, and each tenth one to slow.
var tableNames = []string{"big", "slow", "never"}

func testMapping(t tester, partitionBy string) *mapping.Mapping {
	const columns = `columns: {id: {path: "@id", type: int64, required: true}, text: text, kind: kind}`
	if partitionBy != "" {
		partitionBy = "partition_by: [" + partitionBy + "], "
	}
	m, err := mapping.Parse("m.yaml", fmt.Appendf(nil,
		"tables:\n  big: {rows: /d/r, %s%s}\n  slow: {rows: /d/r/s, %[2]s}\n  never: {rows: /d/r/n, %[1]s%[2]s}\n", partitionBy, columns))
	check(t, err)
	return m
}

type row struct {
	ID   int64   `parquet:"id"`
	Text string  `parquet:"text,optional"`
	Kind *string `parquet:"kind,optional"`
}

func (r row) String() string {
	if r.Kind == nil {
		return fmt.Sprint(r.ID, " ", r.Text)
	}
	return fmt.Sprint(r.ID, " ", r.Text, " ", *r.Kind)
}

// input stands for an XML file.
type input struct {
	name    string
	version int   // changes its bytes
	pieces  []int // records in each
	badAt   int   // the piece, from 1, that cannot be read
	stream  bool
	touched int
	kinds   []string // in turn; "null" is null
	rejects bool     // each seventh record
}

func (in *input) records(pieces int) (n int) {
	for _, count := range in.pieces[:pieces] {
		n += count
	}
	return n
}

func (in *input) end() dataset.SourceEnd {
	return dataset.SourceEnd{Size: int64(100 + in.records(len(in.pieces))), CRC32C: crc32.ChecksumIEEE(fmt.Append(nil, in.name, in.version))}
}

func (in *input) source() *dataset.Source {
	s := &dataset.Source{Name: in.name, Key: "/in/" + in.name, Size: in.end().Size, Stream: in.stream}
	if s.ModTime = time.Unix(int64(1e9+in.version*1000+in.touched), 5); in.stream {
		s.Size, s.ModTime = -1, time.Time{}
	}
	return s
}

func (in *input) rejected(n int) bool { return in.rejects && n%7 == 6 }

func (in *input) rows(table int, idBase int64, from, to int) (rows []row) {
	for n := from; n < to && table < 2; n++ {
		if in.rejected(n) || table == 1 && n%10 != 0 {
			continue
		}
		noise := uint64(n+1) * 0x9e3779b97f4a7c15 * uint64(2*len(in.name)+1+2*int(in.end().CRC32C))
		r := row{ID: idBase + int64(n), Text: in.name + "." + strconv.Itoa(in.version) + "." + strconv.FormatUint(noise^noise>>29, 36)}
		if len(in.kinds) > 0 && in.kinds[n%len(in.kinds)] != "null" {
			r.Kind = &in.kinds[n%len(in.kinds)]
		}
		rows = append(rows, r)
	}
	return rows
}

func appendText(v *writer.Vector, text string) {
	v.Spans = append(v.Spans, writer.Span{Start: uint32(len(v.Bytes)), End: uint32(len(v.Bytes) + len(text))})
	v.Bytes = append(v.Bytes, text...)
}

func batchOf(rows []row) writer.Batch {
	c := make([]writer.Vector, 3)
	for _, r := range rows {
		c[0].Int64 = append(c[0].Int64, r.ID)
		appendText(&c[1], r.Text)
		if c[2].Def = append(c[2].Def, 0); r.Kind != nil {
			c[2].Def[len(c[2].Def)-1] = 1
			appendText(&c[2], *r.Kind)
		}
	}
	return writer.Batch{Rows: len(rows), Columns: c}
}

func (in *input) piece(idBase int64, i int) *dataset.Piece {
	from, to := in.records(i), in.records(i+1)
	p := &dataset.Piece{Records: int64(to - from), Unmapped: []dataset.PathCount{{Path: "/d/r/x", Count: int64(to - from)}}}
	for table := range tableNames {
		p.Tables = append(p.Tables, batchOf(in.rows(table, idBase, from, to)))
	}
	for n := from; n < to; n++ {
		if in.rejected(n) {
			p.Rejects = append(p.Rejects, dataset.Reject{File: in.name, Line: 1, Offset: int64(n), Reason: "bad", XML: []byte("<r>\xe9</r>")})
		}
	}
	if !in.stream {
		p.Checkpoint = func() json.RawMessage { return strconv.AppendInt(nil, int64(i+1), 10) }
	}
	if end := in.end(); i == len(in.pieces)-1 {
		p.End = &end
	}
	return p
}

// spoil overwrites a piece, as the engine does when it uses the memory again.
func spoil(p *dataset.Piece) {
	for _, b := range p.Tables {
		for _, v := range b.Columns {
			clear(v.Int64)
			clear(v.Bytes)
			clear(v.Def)
		}
	}
}

var (
	errBadInput    = errors.New("bad input")
	errInterrupted = errors.New("interrupted")
)

// job stands for the engine.
type job struct {
	dataset.Options
	inputs      []*input
	skipFile    bool
	interruptAt int    // pieces, from 1
	beforeClose func() // called when all pieces are in

	pieces, checksums int   // that the last run read
	err               error // of the last mustFail
}

func (j *job) plan(d *dataset.Dataset) ([]*dataset.Source, error) {
	sources := make([]*dataset.Source, len(j.inputs))
	for i, in := range j.inputs {
		sources[i] = in.source()
	}
	var mu sync.Mutex
	return sources, d.Plan(sources, func(i int) (dataset.SourceEnd, error) {
		mu.Lock()
		defer mu.Unlock()
		j.checksums++
		return j.inputs[i].end(), nil
	})
}

func (j *job) run(st store.Store) (dataset.Summary, error) {
	j.pieces, j.checksums, j.Version = 0, 0, "1.2.3"
	d, err := dataset.Open(context.Background(), st, j.Options)
	if err != nil {
		return dataset.Summary{}, err
	}
	var outcome dataset.Outcome
	sources, err := j.plan(d)
	if outcome.Err = err; err == nil {
		outcome = j.feed(d, sources)
	}
	if j.beforeClose != nil {
		j.beforeClose()
	}
	summary, err := d.Close(outcome)
	return summary, cmp.Or(err, outcome.Err)
}

func (j *job) feed(d *dataset.Dataset, sources []*dataset.Source) (outcome dataset.Outcome) {
	var workers sync.WaitGroup
	slots, failure := make(chan struct{}, 3), make(chan error, 1)
	defer func() {
		if workers.Wait(); len(failure) > 0 {
			outcome = dataset.Outcome{Err: <-failure}
		}
	}()
	for n, in := range j.inputs {
		s, first := sources[n], 0
		if s.Action == dataset.Resume {
			first, _ = strconv.Atoi(string(s.Checkpoint))
		}
		for i := first; i < len(in.pieces) && s.Action != dataset.Skip; i++ {
			if i+1 == in.badAt && !j.skipFile {
				return dataset.Outcome{Err: errBadInput, Source: s}
			} else if i+1 == in.badAt {
				if err := d.Drop(s, dataset.Reject{File: in.name, Line: 1, Offset: -1, Reason: "unreadable"}); err != nil {
					return dataset.Outcome{Err: err}
				}
				break
			}
			if j.pieces++; j.pieces == j.interruptAt {
				return dataset.Outcome{Err: errInterrupted}
			}
			piece := in.piece(s.IDBase, i)
			slots <- struct{}{}
			work, err := d.Append(s, piece)
			if err != nil {
				return dataset.Outcome{Err: err}
			}
			workers.Go(func() {
				if err := work.Do(); err != nil {
					select {
					case failure <- err:
					default:
					}
				}
				spoil(piece)
				<-slots
			})
		}
	}
	return outcome
}

// filesIn lists every file below dir, in name order.
func filesIn(t tester, dir string) (names []string) {
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		check(t, err)
	}
	slices.Sort(names)
	return names
}

// decoded has the rows of files by their content, since sweeps meet the same ones again and again.
var decoded sync.Map

func readFile[T any](t tester, name string) []T {
	t.Helper()
	data, err := os.ReadFile(name)
	check(t, err)
	if rows, ok := decoded.Load(string(data)); ok {
		return rows.([]T)
	}
	rows, err := parquet.Read[T](bytes.NewReader(data), int64(len(data)))
	check(t, err)
	decoded.Store(string(data), rows)
	return rows
}

// readTable gives the rows as a reader with a glob finds them.
func readTable(t tester, dir, table string) (rows []row) {
	t.Helper()
	for _, name := range filesIn(t, filepath.Join(dir, table)) {
		switch name = filepath.Join(dir, table, name); filepath.Ext(name) {
		case ".parquet":
			rows = append(rows, readFile[row](t, name)...)
		case ".csv":
			data, err := os.ReadFile(name)
			check(t, err)
			lines, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
			check(t, err)
			for _, line := range lines[1:] {
				r := row{Text: line[1]}
				r.ID, err = strconv.ParseInt(line[0], 10, 64)
				check(t, err)
				if line[2] != "" {
					r.Kind = &line[2]
				}
				rows = append(rows, r)
			}
		}
	}
	return rows
}

func sameRows(t tester, what string, got, want []row) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i].String() != want[i].String() {
			t.Fatalf("%s: row %d is %v, want %v", what, i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s: %d rows, want %d", what, len(got), len(want))
	}
}

// audit checks the dataset against its manifest, and that it holds the rows of just these inputs.
func audit(t tester, dir string, want []*input) *dataset.Manifest {
	t.Helper()
	m := readManifest(t, dir)
	var complete []dataset.SourceEntry
	var read int64
	for i, s := range m.Sources {
		for _, other := range m.Sources[:min(i, 50)] {
			if s.IDBase < other.IDBase+other.IDSpan && other.IDBase < s.IDBase+s.IDSpan {
				t.Fatalf("%s and %s share ids", s.Name, other.Name)
			}
		}
		if s.Complete {
			complete = append(complete, s)
			read += s.Records.Read
		}
	}
	if len(complete) != len(want) {
		t.Fatalf("%d complete sources, want %d: %+v", len(complete), len(want), m.Sources)
	}
	if read > 0 && !slices.Equal(m.Unmapped, []dataset.PathCount{{Path: "/d/r/x", Count: read}}) {
		t.Fatalf("unmapped %v after %d records", m.Unmapped, read)
	}
	byName := map[string]*input{}
	for _, in := range want {
		byName[in.name] = in
	}
	for table, entry := range m.Tables {
		var rows []row
		for _, s := range complete {
			in := byName[s.Name]
			if in == nil || uint32(s.CRC32C) != in.end().CRC32C {
				t.Fatalf("unexpected source %+v", s)
			}
			own := in.rows(table, s.IDBase, 0, in.records(len(in.pieces)))
			if s.Rows[table] != int64(len(own)) || table == 0 && s.Records.Written != int64(len(own)) || s.Records.Read != int64(in.records(len(in.pieces))) {
				t.Fatalf("%+v gave %d rows to %s", s, len(own), entry.Name)
			}
			rows = append(rows, own...)
		}
		auditTable(t, dir, entry, rows)
	}
	if m.Rejects.Rows != m.Records.Rejected {
		t.Fatalf("%d rows for %d rejects", m.Rejects.Rows, m.Records.Rejected)
	}
	if m.Format == "parquet" {
		var rows, sum int64
		for _, f := range m.Rejects.Files {
			for _, r := range readFile[rejectRow](t, filepath.Join(dir, f.Path)) {
				rows, sum = rows+1, sum+r.Offset
			}
		}
		if rows != m.Rejects.Rows || fmt.Sprint(sum) != m.Rejects.Columns[2].Sum {
			t.Fatalf("rejects have %d rows and offsets of %d: %+v", rows, sum, m.Rejects)
		}
	}
	auditFiles(t, dir, m)
	return m
}

type rejectRow struct {
	File     string `parquet:"file"`
	Offset   int64  `parquet:"offset"`
	XML      string `parquet:"xml"`
	XMLBytes []byte `parquet:"xml_bytes,optional"`
}

func auditTable(t tester, dir string, entry dataset.TableEntry, want []row) {
	t.Helper()
	got := readTable(t, dir, entry.Name)
	if len(entry.Files) > 0 && strings.Contains(entry.Files[0].Path, "=") {
		byKind := func(a, b row) int {
			return strings.Compare(row{Kind: a.Kind}.String(), row{Kind: b.Kind}.String())
		}
		slices.SortStableFunc(got, byKind)
		slices.SortStableFunc(want, byKind)
	}
	sameRows(t, entry.Name, got, want)
	var sum, nulls int64
	for _, r := range want {
		if sum += r.ID; r.Kind == nil {
			nulls++
		}
	}
	if entry.Rows != int64(len(want)) || entry.Columns[2].Nulls != nulls || len(want) < 1e4 && entry.Columns[0].Sum != fmt.Sprint(sum) {
		t.Fatalf("%s has %d rows, %d nulls and the sum %d: %+v", entry.Name, len(want), nulls, sum, entry)
	}
}

func auditFiles(t tester, dir string, m *dataset.Manifest) {
	t.Helper()
	want := []string{dataset.ManifestName, dataset.MappingName}
	for _, table := range append(slices.Clone(m.Tables), m.Rejects) {
		if len(table.Files) == 0 && table.Name != dataset.RejectsName && m.Complete {
			t.Fatalf("%s has no file", table.Name)
		}
		for _, f := range table.Files {
			data, err := os.ReadFile(filepath.Join(dir, f.Path))
			check(t, err)
			if int64(len(data)) != f.Bytes || crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) != uint32(f.CRC32C) {
				t.Fatalf("%s differs from the manifest", f.Path)
			}
			want = append(want, f.Path)
		}
	}
	slices.Sort(want)
	got := slices.DeleteFunc(filesIn(t, dir), func(name string) bool {
		return strings.HasSuffix(name, ".txt") || !m.Complete && strings.HasPrefix(name, "_bulkshred/")
	})
	if !slices.Equal(got, want) {
		t.Fatalf("files %v, want %v", got, want)
	}
}

func repeat(records, pieces int) []int { return slices.Repeat([]int{records}, pieces) }

func readManifest(t tester, dir string) *dataset.Manifest {
	m, err := dataset.ReadManifest(context.Background(), openStore(t, dir))
	check(t, err)
	return m
}
