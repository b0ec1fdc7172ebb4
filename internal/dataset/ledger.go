package dataset

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/bulkshred/bulkshred/internal/value"
	"github.com/bulkshred/bulkshred/writer"
)

// ledger is all that is known of one dataset: its manifest plus the journal's records.
// Tables are numbered as in the mapping, and the rejects come last.
type ledger struct {
	definition Definition
	tables     []*tableLedger
	complete   []*SourceEntry // in the order of their rows
	sources    map[string]*SourceEntry
	progress   map[string]*progress // of unfinished sources, by key
	unmapped   pathCounts
	skipped    map[string]bool
	plans      []string
	elapsed    float64
	nextID     int64

	ahead      bool          // of the manifest
	newMapping bool          // the mapping's file is still to be written
	unmoved    []publication // not known to have their final names yet
	garbage    []string      // staged objects that nothing needs once the journal is written
}

type tableLedger struct {
	name    string
	totals  []total // of finished sources
	files   map[string]FileEntry
	pending map[string]*queue // rows of finished sources that are in no file yet, by folder
}

type queue struct {
	segments []*segment
	bytes    int64
}

// pack is a staged object. It holds rows of one table, either all of finished sources or all of
// one unfinished source, so that forgetting a source never means rewriting a file.
type pack struct {
	Name     string     `json:"name"`
	Table    int        `json:"table"`
	Whole    bool       `json:"whole,omitempty"` // its one segment is fit to publish as it is
	Sources  sourceList `json:"sources"`
	Totals   []total    `json:"totals"`
	Segments []*segment `json:"segments"`

	footed    bool // a segment that is alone in its file can be copied as it is
	published int  // segments
}

// segment is a complete Parquet or CSV file inside a pack.
type segment struct {
	Folder string   `json:"folder,omitempty"`
	Offset int64    `json:"offset,omitempty"`
	Bytes  int64    `json:"bytes"`
	Rows   int64    `json:"rows"`
	CRC32C Checksum `json:"crc32c"`
	Last   bool     `json:"last,omitempty"` // it fills the file that the segments before it began

	pack *pack
}

// progress is a stretch of a source that is not finished. Stretches add up.
type progress struct {
	Source     SourceEntry     `json:"source"`
	Checkpoint json.RawMessage `json:"checkpoint,omitempty"`
	Packs      []*pack         `json:"packs,omitempty"`
	Unmapped   pathCounts      `json:"unmapped,omitempty"`
}

// publication gives a staged object its final name.
type publication struct {
	Table    int       `json:"table"`
	Folder   string    `json:"folder,omitempty"`
	Segments int       `json:"segments,omitempty"` // that it takes from the front of the folder's queue
	From     string    `json:"from"`
	File     FileEntry `json:"file"`
}

// total is a writer.ColumnSummary in the journal.
type total struct {
	Nulls int64    `json:"nulls"`
	Sum   *big.Rat `json:"sum,omitempty"`
}

func totalsOf(columns []writer.ColumnSummary) []total {
	totals := make([]total, len(columns))
	for i, c := range columns {
		totals[i] = total(c)
	}
	return totals
}

// addTotals returns a + b, or a - b if sign is negative. Either may be empty.
func addTotals(a, b []total, sign int64) []total {
	sum := make([]total, max(len(a), len(b)))
	copy(sum, a)
	for i, t := range b {
		if t.Nulls *= sign; sign < 0 && t.Sum != nil {
			t.Sum = new(big.Rat).Neg(t.Sum)
		}
		sum[i] = total(writer.ColumnSummary(sum[i]).Plus(writer.ColumnSummary(t)))
	}
	return sum
}

func newLedger(definition Definition, tables []string) *ledger {
	l := &ledger{
		definition: definition,
		sources:    map[string]*SourceEntry{},
		progress:   map[string]*progress{},
		skipped:    map[string]bool{},
	}
	for _, name := range tables {
		l.tables = append(l.tables, &tableLedger{name: name, files: map[string]FileEntry{}, pending: map[string]*queue{}})
	}
	return l
}

// written reports whether some finished source gave a record or a row.
func (l *ledger) written() bool {
	return slices.ContainsFunc(l.complete, (*SourceEntry).gaveAnything)
}

func (l *ledger) apply(r *record) error {
	for _, key := range r.Forget {
		if p := l.progress[key]; p != nil {
			for _, pack := range p.Packs {
				l.garbage = append(l.garbage, pack.Name)
			}
			delete(l.progress, key)
		}
	}
	for _, key := range r.Unlist {
		delete(l.sources, key)
	}
	if len(r.Unlist) > 0 {
		l.complete = slices.DeleteFunc(l.complete, func(e *SourceEntry) bool { return l.sources[e.Key] == nil })
	}
	for _, t := range r.Touched {
		entry := l.sources[t.Key]
		if entry == nil {
			return fmt.Errorf("unknown source %q", t.Key)
		}
		delete(l.sources, t.Key)
		entry.Key, entry.ModTime = t.NewKey, t.ModTime
		l.sources[entry.Key] = entry
	}
	if r.Progress != nil {
		l.advance(r.Progress)
	}
	if r.Restate != nil {
		l.progress[r.Restate.Source.Key] = r.Restate
	}
	var packs []*pack
	for _, entry := range r.Sources {
		packs = append(packs, l.list(entry)...)
	}
	for _, pack := range append(packs, r.Packs...) {
		if pack.Table >= len(l.tables) {
			return fmt.Errorf("unknown table %d", pack.Table)
		}
		l.tables[pack.Table].enqueue(pack)
	}
	l.unmapped.merge(r.Unmapped)
	for _, name := range r.Skipped {
		l.skipped[name] = true
	}
	if r.Plan != "" {
		l.plans = append(l.plans, r.Plan)
	}
	l.elapsed += r.Elapsed
	l.ahead = l.ahead || r.changesManifest()
	for _, p := range r.Publish {
		if err := l.publish(p); err != nil {
			return err
		}
	}
	return nil
}

func (l *ledger) advance(step *progress) {
	key := step.Source.Key
	p := l.progress[key]
	if p == nil {
		p = &progress{Source: step.Source.uncounted()}
		l.progress[key] = p
		l.list(new(p.Source))
	}
	p.Source.addCounts(&step.Source)
	p.Checkpoint = step.Checkpoint
	p.Packs = append(p.Packs, step.Packs...)
	p.Unmapped.merge(step.Unmapped)
}

// list records an entry, and returns the earlier packs of a source that is now complete.
func (l *ledger) list(entry *SourceEntry) (packs []*pack) {
	if known := l.sources[entry.Key]; known != nil && known.Complete && !entry.Complete {
		return nil // its rows are there, and the next run must not add them again
	}
	if p := l.progress[entry.Key]; p != nil && entry.Complete {
		whole := *entry // its record may be still to be written
		whole.addCounts(&p.Source)
		entry, packs = &whole, p.Packs
		l.unmapped.merge(p.Unmapped)
		delete(l.progress, entry.Key)
	}
	if entry.Complete {
		l.complete = append(l.complete, entry)
	}
	l.sources[entry.Key] = entry
	l.nextID = max(l.nextID, entry.IDBase+entry.IDSpan)
	return packs
}

func (e SourceEntry) uncounted() SourceEntry {
	e.Records, e.Rows = Records{}, nil
	return e
}

// addCounts leaves the old Rows slice as it is, since a record may share it.
func (e *SourceEntry) addCounts(other *SourceEntry) {
	e.Records.add(other.Records)
	rows := make([]int64, max(len(e.Rows), len(other.Rows)))
	copy(rows, e.Rows)
	for i, n := range other.Rows {
		rows[i] += n
	}
	e.Rows = rows
}

func (t *tableLedger) enqueue(p *pack) {
	t.totals = addTotals(t.totals, p.Totals, 1)
	for _, s := range p.Segments {
		s.pack = p
		q := t.pending[s.Folder]
		if q == nil {
			q = &queue{}
			t.pending[s.Folder] = q
		}
		q.segments = append(q.segments, s)
		q.bytes += s.Bytes
	}
}

func (l *ledger) publish(p publication) error {
	if p.Table >= len(l.tables) {
		return fmt.Errorf("unknown table %d", p.Table)
	}
	t := l.tables[p.Table]
	t.files[p.File.Path] = p.File
	l.unmoved = append(l.unmoved, p)
	if p.Segments == 0 {
		return nil
	}
	q := t.pending[p.Folder]
	if q == nil || len(q.segments) < p.Segments {
		return fmt.Errorf("%s takes rows that were never staged", p.File.Path)
	}
	for _, s := range q.segments[:p.Segments] {
		q.bytes -= s.Bytes
		if s.pack.published++; s.pack.published == len(s.pack.Segments) && s.pack.Name != p.From {
			l.garbage = append(l.garbage, s.pack.Name)
		}
	}
	if q.segments = q.segments[p.Segments:]; len(q.segments) == 0 {
		delete(t.pending, p.Folder)
	}
	return nil
}

// staged adds the hidden objects that l needs to names.
func (l *ledger) staged(names map[string]bool) {
	for _, p := range l.unmoved {
		names[p.From] = true
	}
	for _, p := range l.progress {
		for _, pack := range p.Packs {
			names[pack.Name] = true
		}
	}
	for _, t := range l.tables {
		for _, q := range t.pending {
			for _, s := range q.segments {
				names[s.pack.Name] = true
			}
		}
	}
}

// incomplete returns the sources that have no rows in the dataset, in the order they were first seen.
func (l *ledger) incomplete() (entries []*SourceEntry) {
	if len(l.complete) == len(l.sources) {
		return nil
	}
	for _, entry := range l.sources {
		if !entry.Complete {
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(a, b *SourceEntry) int { return cmp.Compare(a.IDBase, b.IDBase) })
	return entries
}

func (t *tableLedger) sortedFiles() []FileEntry {
	files := slices.AppendSeq([]FileEntry{}, maps.Values(t.files))
	slices.SortFunc(files, func(a, b FileEntry) int { return strings.Compare(a.Path, b.Path) })
	return files
}

func ledgerOf(m *Manifest) (*ledger, error) {
	entries := append(slices.Clone(m.Tables), m.Rejects)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	l := newLedger(m.Definition, names)
	for i, entry := range entries {
		t := l.tables[i]
		for _, c := range entry.Columns {
			sum, ok := new(big.Rat).SetString(c.Sum)
			if !ok && c.Sum != "" {
				return nil, fmt.Errorf("the sum of %s.%s is no number", entry.Name, c.Name)
			}
			t.totals = append(t.totals, total{c.Nulls, sum})
		}
		for _, f := range entry.Files {
			t.files[f.Path] = f
			if f.Totals != nil {
				t.totals = addTotals(t.totals, f.Totals, -1)
			}
		}
	}
	for i := range m.Sources {
		l.list(&m.Sources[i])
	}
	l.unmapped.add(m.Unmapped)
	l.unmapped.add([]PathCount{{otherPaths, m.UnmappedOther}})
	for _, name := range m.Skipped {
		l.skipped[name] = true
	}
	l.plans, l.elapsed, l.nextID = m.Plans, m.ElapsedSeconds, max(l.nextID, m.Counters.NextID)
	return l, nil
}

// manifest leaves the sources, the version, the time and the counters that span ledgers to the caller.
func (l *ledger) manifest(tables []*table) *Manifest {
	m := &Manifest{
		Kind: manifestKind, FormatVersion: FormatVersion, Definition: l.definition,
		ElapsedSeconds: math.Round(l.elapsed*1e6) / 1e6, Complete: len(l.complete) == len(l.sources),
		Counters: Counters{NextID: l.nextID}, Plans: l.plans, Skipped: slices.Sorted(maps.Keys(l.skipped)),
	}
	m.Unmapped, m.UnmappedOther = l.unmapped.sorted()
	for _, entry := range slices.Concat(l.complete, l.incomplete()) {
		m.Records.add(entry.Records)
	}
	for i, t := range l.tables {
		entry := TableEntry{Name: t.name, Files: t.sortedFiles()}
		totals := addTotals(make([]total, len(tables[i].leaves)), t.totals, 1)
		for _, f := range entry.Files {
			entry.Rows += f.Rows
			entry.Bytes += f.Bytes
			if f.Totals != nil {
				totals = addTotals(totals, f.Totals, 1)
			}
		}
		for j, leaf := range tables[i].leaves {
			c := writer.ColumnSummary(totals[j])
			if c.Sum == nil && leaf.Type.Numeric() {
				c.Sum = new(big.Rat)
			}
			entry.Columns = append(entry.Columns, ColumnEntry{leaf.Path, value.TypeName(leaf.Type), c.Nulls, c.SumText(leaf.Type)})
		}
		m.Tables = append(m.Tables, entry)
	}
	last := len(m.Tables) - 1
	m.Tables, m.Rejects = m.Tables[:last], m.Tables[last]
	return m
}
