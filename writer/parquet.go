package writer

import (
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	magic = "PAR1"
	// defaultGroupRows keeps tables that compress well from ending up as one task for a reader.
	defaultGroupRows = 2_000_000
	// maxRowGroups is what a row group's 16-bit ordinal can count.
	maxRowGroups = math.MaxInt16
)

// parquetFile is a wavefront: each column takes the batches in order, but
// different columns are at different batches. Whoever needs a step that another
// goroutine has not started does it, so nothing waits on Work that is not running.
type parquetFile struct {
	out     *output
	schema  Schema
	opts    Options
	codec   Compression
	columns []column

	// These belong to the goroutine that appends.
	last       *parquetWork
	appended   int64 // the size of all batches
	rows       int64
	groupRows  int64
	groupStart int64 // the value of appended
	nextCheck  int64 // the value of appended at which the group is measured
	groupCount int
	ended      *rowGroup       // the latest, perhaps not yet written
	copied     []ColumnSummary // of the parts that were concatenated

	taken  atomic.Int64 // the size of the batches that all columns have taken
	stored atomic.Int64 // encoded bytes, written or not, with their share of the footer
	held   atomic.Int64 // memory of sealed pages

	// One rowGroup is written at a time, and adds to these.
	groups       []*groupMeta
	storedBefore int64 // their share of stored
}

func newParquetFile(out *output, schema Schema, opts Options) *parquetFile {
	if opts.RowGroupSize <= 0 {
		opts.RowGroupSize = DefaultRowGroupSize
	}
	leaves := schema.Leaves()
	f := &parquetFile{
		out: out, schema: schema, opts: opts, codec: opts.codec(), last: &parquetWork{},
		columns: make([]column, len(leaves)), copied: make([]ColumnSummary, len(leaves)), nextCheck: opts.RowGroupSize,
	}
	for i, leaf := range leaves {
		f.columns[i].init(f, leaf)
	}
	return f
}

// parquetWork is one batch on its way through the columns.
type parquetWork struct {
	file   *parquetFile
	batch  *Batch
	size   int64
	number int64
	next   *parquetWork
	ended  *rowGroup // the one before this batch, to be written
}

func (f *parquetFile) append(b *Batch) doer {
	_, size := b.sizes()
	w := &parquetWork{file: f, batch: b, size: size, number: f.last.number + 1}
	if f.groupIsFull() {
		w.ended = f.endGroup()
	}
	f.last.next, f.last = w, w
	f.appended += w.size
	f.rows += int64(b.Rows)
	f.groupRows += int64(b.Rows)
	return w
}

// groupIsFull lets the columns settle now and then, so that its answer does not depend on timing.
func (f *parquetFile) groupIsFull() bool {
	target := f.opts.RowGroupSize
	switch {
	case f.groupRows == 0 || f.groupCount >= maxRowGroups-1:
		return false
	case f.groupRows >= defaultGroupRows && target <= DefaultRowGroupSize:
		return true
	case f.appended < f.nextCheck:
		return false
	}
	f.settle()
	for i := range f.columns {
		for _, p := range f.columns[i].pages {
			p.finish()
		}
	}
	size := f.encodedSize() - f.storedBefore
	if size >= target-target/16 {
		return true
	}
	// The cap bounds the group if the rows to come compress worse.
	toFill := float64(target-size) * float64(f.appended-f.groupStart) / float64(max(size, 1))
	f.nextCheck = f.appended + int64(min(toFill, 2*float64(target)))
	return false
}

// settle brings every column up to the last batch, and writes the group that has ended.
func (f *parquetFile) settle() {
	var todo pageList
	for i := range f.columns {
		c := &f.columns[i]
		c.turn.Lock()
		c.catchUp(f.last, i, &todo)
		c.turn.Unlock()
	}
	f.ended.write()
}

func (f *parquetFile) endGroup() *rowGroup {
	f.settle()
	g := &rowGroup{file: f, rows: f.groupRows, chunks: make([][]*page, len(f.columns))}
	for i := range f.columns {
		c := &f.columns[i]
		c.turn.Lock()
		g.chunks[i] = c.endChunk()
		c.turn.Unlock()
	}
	f.stored.Add(int64(len(f.columns)) * chunkFooterSize)
	f.ended, f.groupRows = g, 0
	f.groupCount++
	f.groupStart, f.nextCheck = f.appended, f.appended+f.opts.RowGroupSize
	return g
}

// turnSpins is about 20 µs: turns are shorter, and parking costs more.
const turnSpins = 50_000

func (w *parquetWork) do() error {
	f := w.file
	var todo pageList
	var room [64]int
	later := room[:0]
	for i := range f.columns {
		if c := &f.columns[i]; c.taken.Load() == w.number-1 && c.turn.TryLock() {
			c.catchUp(w, i, &todo)
			c.turn.Unlock()
		} else {
			later = append(later, i)
		}
	}
	for _, i := range later {
		todo.encode() // rather than wait
		f.columns[i].await(w, i, &todo)
	}
	w.batch = nil
	f.taken.Add(w.size)
	todo.encode()
	w.ended.write()
	return f.out.err()
}

// await returns once the column has taken w's batch, by this goroutine or another.
func (c *column) await(w *parquetWork, leaf int, todo *pageList) {
	for spins := 0; !c.turn.TryLock(); spins++ {
		if c.taken.Load() >= w.number {
			return
		}
		if spins == turnSpins {
			c.turn.Lock()
			break
		}
	}
	c.catchUp(w, leaf, todo)
	c.turn.Unlock()
}

// chunkFooterSize is about what a column chunk adds to the footer.
const chunkFooterSize = 100

func (f *parquetFile) encodedSize() int64 {
	size := f.stored.Load()
	for i := range f.columns {
		size += f.columns[i].unencodedSize()
	}
	return size
}

func (f *parquetFile) size() int64 {
	size, taken := f.encodedSize(), f.taken.Load()
	if f.groupRows == 0 {
		return size + int64(len(f.columns))*chunkFooterSize/4
	}
	r := ratioOne / 4
	if taken > 0 {
		r = min(ratioOf(size, taken), ratioOne)
	}
	return size + scale(f.appended-taken, r) + int64(len(f.columns))*chunkFooterSize
}

func (f *parquetFile) buffered() int64 {
	held := f.held.Load()
	for i := range f.columns {
		held += f.columns[i].held.Load()
	}
	return held
}

func (f *parquetFile) flush() (Mark, error) {
	if f.groupRows > 0 && f.out.err() == nil {
		f.endGroup().writeOnAllCores()
	}
	f.ended.write()
	if err := f.out.err(); err != nil {
		return Mark{}, err
	}
	m := Mark{
		Summary: Summary{Rows: f.rows, Bytes: f.out.written, CRC32C: f.out.crc, Columns: make([]ColumnSummary, len(f.columns))},
		groups:  f.groups[:len(f.groups):len(f.groups)],
	}
	for i := range f.columns {
		m.Columns[i] = f.columns[i].totals.summary(f.columns[i].Type).Plus(f.copied[i])
	}
	return m, nil
}

// rowGroup is sealed pages on their way to the output.
type rowGroup struct {
	file   *parquetFile
	rows   int64
	chunks [][]*page
	once   sync.Once
}

// write writes the group, or waits for the goroutine that does. The group before it has been written.
func (g *rowGroup) write() {
	if g != nil {
		g.once.Do(g.writeChunks)
	}
}

// writeOnAllCores shortens the end of a run, when the workers have nothing left to do.
func (g *rowGroup) writeOnAllCores() {
	var waiting int64
	for i := range g.file.columns {
		waiting += g.file.columns[i].waiting.Load()
	}
	pages := slices.Concat(g.chunks...)
	var next atomic.Int64
	finish := func() {
		for i := next.Add(1); i <= int64(len(pages)); i = next.Add(1) {
			pages[int64(len(pages))-i].finish() // from the end, to meet the writer
		}
	}
	var helpers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, int(waiting/numberPageSize)) {
		helpers.Go(finish)
	}
	g.write()
	helpers.Wait()
}
