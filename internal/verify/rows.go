package verify

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bulkshred/bulkshred/internal/dataset"
	"github.com/bulkshred/bulkshred/internal/mapping"
	"github.com/bulkshred/bulkshred/internal/reference"
	"github.com/bulkshred/bulkshred/internal/verify/readback"
)

// wanted is a row of the sample.
type wanted struct {
	reference.TableRow[reference.Packed]
	document string
	found    bool
	nearest  nearest
}

// nearest is the row of the dataset that differs least from a wanted one.
type nearest struct {
	file        string
	row         int64 // from 1
	differences []string
}

// explained is how many of a table's missing rows are shown beside the nearest row.
const explained = 3

// checkRows compares the rows in the files with those that the sources gave, and with their folders.
func (v *verifier) checkRows(ctx context.Context, sample []sampled) {
	byTable := make([][]*wanted, len(v.tables))
	for _, unit := range sample {
		v.report.Sample.Records++
		for _, row := range unit.Rows {
			v.report.Sample.Rows++
			byTable[row.Table] = append(byTable[row.Table], &wanted{TableRow: row, document: unit.document})
		}
	}
	complete := 0
	for _, s := range v.manifest.Sources {
		if s.Complete {
			complete++
		}
	}
	allRead := !v.opts.SkipSources && v.report.Sources.Read == complete
	matchers := make([]*matcher, len(v.tables))
	for i, t := range v.tables {
		if allRead || len(byTable[i]) > 0 || len(t.spec.PartitionBy) > 0 {
			matchers[i] = newMatcher(t, byTable[i])
		}
	}
	v.matchFiles(ctx, matchers)
	v.each(ctx, len(v.tables), func(i int) {
		m := matchers[i]
		if m == nil || m.failed || !m.isWhole() {
			return // every row of a lost file would be reported
		}
		v.explainMissing(ctx, m.table, slices.DeleteFunc(byTable[i], func(w *wanted) bool { return w.found }))
		if allRead {
			v.reconcile(m.table, m.digest)
			v.report.Tables[i].Reconciled = true
		}
	})
}

// matcher marks the sample's rows that a table's files have, and makes their digest.
type matcher struct {
	*table
	byHash map[uint64]*[]*wanted // those not yet found
	// A bit is set for each key of byHash, which spares most rows the look-up.
	filter [1 << 10]uint64
	digest *digest
	failed bool
}

func newMatcher(t *table, sample []*wanted) *matcher {
	m := &matcher{table: t, byHash: map[uint64]*[]*wanted{}, digest: newDigest(t.spec.Columns)}
	scratch := newDigest(t.spec.Columns)
	for _, w := range sample {
		hash := scratch.addRow(w.Values)
		if m.byHash[hash] == nil {
			m.byHash[hash] = new([]*wanted)
		}
		*m.byHash[hash] = append(*m.byHash[hash], w)
		m.filter[hash>>54] |= 1 << (hash % 64)
	}
	return m
}

func (m *matcher) mark(hash uint64, row reference.Packed) {
	if m.filter[hash>>54]&(1<<(hash%64)) == 0 || m.byHash[hash] == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	*m.byHash[hash] = slices.DeleteFunc(*m.byHash[hash], func(w *wanted) bool {
		w.found = bytes.Equal(w.Values, row) || reference.Distance(m.spec.Columns, w.Values.Unpack(), row.Unpack()) == 0
		return w.found
	})
}

// matchedFile gathers what the shares of a file's rows find.
type matchedFile struct {
	*matcher
	file      dataset.FileEntry
	misplaced int64
	err       error
}

func (v *verifier) matchFiles(ctx context.Context, matchers []*matcher) {
	matchers = slices.DeleteFunc(slices.Clone(matchers), func(m *matcher) bool { return m == nil })
	var total int64
	for _, m := range matchers {
		total += m.entry.Bytes
	}
	var files []*matchedFile
	var jobs []func()
	for _, m := range matchers {
		for _, file := range m.sound {
			f, n := &matchedFile{matcher: m, file: file}, 1
			if files = append(files, f); readback.IsParquet(v.manifest.Definition) {
				n = v.workersFor(file.Bytes, total)
			}
			for i := range n {
				jobs = append(jobs, func() { v.matchShare(ctx, f, reference.Share{Index: i, Of: n}) })
			}
		}
	}
	v.each(ctx, len(jobs), func(i int) { jobs[i]() })
	for _, f := range files {
		if f.misplaced > 0 {
			v.add(WrongPartition, f.file.Path, "it has %s whose values are not those of its folders", count(f.misplaced, "row"))
		}
		if f.err != nil {
			f.failed = true
			v.addReadError(f.file.Path, f.err)
		}
	}
}

func (v *verifier) matchShare(ctx context.Context, f *matchedFile, share reference.Share) {
	own, inFolder := newDigest(f.spec.Columns), folderTest(f.spec, f.file.Path)
	var misplaced int64
	err := v.readRows(ctx, f.table, f.file, share, func(row reference.Packed) error {
		if !inFolder(row) {
			misplaced++
		}
		f.mark(own.addRow(row), row)
		return nil
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	f.digest.add(own)
	f.misplaced, f.err = f.misplaced+misplaced, cmp.Or(f.err, err)
}

func (v *verifier) readRows(ctx context.Context, t *table, file dataset.FileEntry, share reference.Share, visit func(reference.Packed) error) error {
	return readback.Rows(ctx, v.store, v.manifest.Definition, file, t.schema, share, visit)
}

func (v *verifier) explainMissing(ctx context.Context, t *table, missing []*wanted) {
	if len(missing) == 0 {
		return
	}
	v.add(BadValues, t.entry.Name, "it lacks %s of the sample", count(len(missing), "row"))
	missing = missing[:min(len(missing), explained)]
	for _, file := range t.sound {
		if err := v.findNearest(ctx, t, file, missing); err != nil {
			v.addReadError(file.Path, err)
		}
	}
	for _, w := range missing {
		detail := "the table has no rows"
		if n := w.nearest; n.file != "" {
			detail = fmt.Sprintf("in the nearest, row %d of %s, %s", n.row, n.file, strings.Join(n.differences, "; "))
		}
		v.add(BadRecord, w.document, "%s lacks the row at byte %d: %s", t.entry.Name, w.Offset, detail)
	}
}

func (v *verifier) findNearest(ctx context.Context, t *table, file dataset.FileEntry, missing []*wanted) error {
	var number int64
	plain := make([]reference.Row, len(missing))
	for i, w := range missing {
		plain[i] = w.Values.Unpack()
	}
	return v.readRows(ctx, t, file, reference.Share{}, func(packed reference.Packed) error {
		number++
		row := packed.Unpack()
		for i, w := range missing {
			if w.nearest.file == "" || reference.Distance(t.spec.Columns, plain[i], row) < len(w.nearest.differences) {
				w.nearest = nearest{file.Path, number, reference.Diff(t.spec.Columns, plain[i], row)}
			}
		}
		return nil
	})
}

// reconcile compares all of a table with what all the sources gave.
func (v *verifier) reconcile(t *table, inFiles *digest) {
	name, want := t.entry.Name, t.fromSources
	if t.inFiles.Rows != want.totals.Rows {
		v.add(SourceTotals, name, "it has %d rows, but the sources give %d", t.inFiles.Rows, want.totals.Rows)
		return
	}
	for i := range t.inFiles.Columns {
		got, want := &t.inFiles.Columns[i], &want.totals.Columns[i]
		isRest := slices.ContainsFunc(t.spec.Columns, func(c mapping.Column) bool { return c.Form == mapping.Rest && c.Name == got.Path })
		if got.Nulls != want.Nulls && !isRest {
			v.add(SourceTotals, name, "%s has %d nulls, but the sources give %d", got.Path, got.Nulls, want.Nulls)
		}
		if got.Sum() != want.Sum() {
			v.add(SourceTotals, name, "%s adds up to %s, but the sources give %s", got.Path, got.Sum(), want.Sum())
		}
	}
	var differing []string
	for i, c := range t.spec.Columns {
		if inFiles.values[i] != want.digest.values[i] {
			differing = append(differing, c.Name)
		}
	}
	if differing != nil {
		v.add(BadValues, name, "the values of %s are not all those that the sources give", strings.Join(differing, ", "))
	} else if inFiles.rows != want.digest.rows {
		v.add(BadValues, name, "each column has the values that the sources give, but some are in the wrong row")
	}
}
