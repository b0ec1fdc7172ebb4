package writer

import (
	"encoding/binary"
	"math"
	"math/bits"
	"sync"
	"sync/atomic"
)

// Page sizes count the bytes that are buffered, before any encoding.
const (
	firstPageSize   = 8 << 10 // pages start small, so that Size soon knows how they compress
	numberPageSize  = 128 << 10
	textPageSize    = 512 << 10
	openPagesBudget = 12 << 20 // shared by a file's columns
)

const (
	maxDictionaryBytes = 1 << 20
	// dictionaryEntriesBudget is shared by a file's columns; an entry takes about 50 bytes of memory.
	dictionaryEntriesBudget = 1 << 20
	// cachedKeysBudget is how many of those entries stay in a core's cache.
	cachedKeysBudget = 16 << 10
	// With this many rows for each stored string, PLAIN would multiply the input.
	wideFanOut = 8
	// Integers that have risen this often and never fallen are taken for ids or times, which deltas suit.
	manyRises = 64
)

// column gathers one leaf's values into pages. Batches take it in turn.
type column struct {
	Leaf
	file           *parquetFile
	storage        storage
	maxPageSize    int
	maxDictEntries int

	// Waiting goroutines poll these two, so they have a cache line to themselves.
	_     [56]byte
	taken atomic.Int64 // last.number
	turn  sync.Mutex   // guards what follows
	_     [56]byte

	last *parquetWork // the last that was taken in
	open *page
	// pages is the row group's sealed data pages.
	pages      []*page
	sealedSize int // of all pages so far, in all row groups
	sealed     int // pages, likewise
	dict       dictionary
	plain      bool // the chunk has given up its dictionary
	dictPages  int  // how many of pages use it
	lookups    int  // stored values looked up
	references int  // entries that refer to the dictionary
	trend      trend
	trials     trials
	dictRatio  ratio
	dictProbed int // its size when dictRatio was measured

	// These are for readers that do not hold the turn.
	openWeight atomic.Int64 // of the open page
	dictSize   atomic.Int64 // compressed, estimated
	held       atomic.Int64 // memory of the open page and the dictionary
	waiting    atomic.Int64 // weight of the pages sealed and not yet encoded
	ratio      atomic.Int64 // of the latest encoded page, to its weight

	done      sync.Mutex // guards what follows, and stores to ratio
	totals    totals
	ratioPage int
}

func (c *column) init(f *parquetFile, leaf Leaf) {
	columns := len(f.columns)
	c.Leaf, c.file, c.storage, c.last = leaf, f, leaf.Type.storage(), f.last
	c.maxPageSize = max(openPagesBudget/columns, firstPageSize)
	switch {
	case c.storage == inSpans:
		c.maxDictEntries = 128 << 10
	case c.mayUseDelta():
		c.maxDictEntries = 8 << 10 // beyond that, deltas are about as small, and much faster
	default:
		c.maxDictEntries = 32 << 10
	}
	c.maxDictEntries = min(c.maxDictEntries, max(dictionaryEntriesBudget/columns, 1<<10))
	c.ratio.Store(ratioOne)
	c.startChunk()
}

func (c *column) mayUseDelta() bool {
	return !c.file.opts.PlainOnly && c.Type.Kind != Bool && c.storage.isInteger()
}

func (c *column) startChunk() {
	c.dict.forget()
	c.pages, c.dict = nil, dictionary{storage: c.storage}
	c.plain, c.trend = c.Type.Kind == Bool, trend{last: math.MinInt64, fell: !c.mayUseDelta()}
	c.dictPages, c.lookups, c.references, c.dictProbed, c.dictRatio = 0, 0, 0, 0, ratioOne
}

// endChunk returns the row group's pages, any dictionary page first.
func (c *column) endChunk() []*page {
	c.sealAtDictionaryEnd(nil)
	pages := c.pages
	if c.dictPages > 0 {
		p := &page{column: c, isDictionary: true, dict: c.dict.entries, entries: c.dictEntries()}
		p.expected = scale(int64(len(c.dict.data)), c.dictRatio)
		c.file.stored.Add(p.expected)
		pages = append([]*page{p}, pages...)
	}
	c.startChunk()
	c.publish()
	return pages
}

func (c *column) dictEntries() int {
	if c.storage == inSpans {
		return len(c.dict.offsets)
	}
	return len(c.dict.data) / c.storage.width()
}

// catchUp takes in every batch up to w's. The caller holds the turn, and must encode what is added to todo.
func (c *column) catchUp(w *parquetWork, leaf int, todo *pageList) {
	if c.last.number >= w.number {
		return
	}
	for c.last != w {
		c.last = c.last.next
		c.take(&c.last.batch.Columns[leaf], c.last.batch.Rows, todo)
	}
	c.publish()
	c.taken.Store(w.number)
}

func (c *column) publish() {
	weight, held := 0, c.dict.memory()
	if p := c.open; p != nil {
		weight, held = c.weigh(p), held+p.memory()
	}
	c.openWeight.Store(int64(weight))
	storeIfChanged(&c.held, int64(held))
	storeIfChanged(&c.dictSize, scale(int64(len(c.dict.data)), c.dictRatio))
}

func storeIfChanged(a *atomic.Int64, n int64) {
	if a.Load() != n {
		a.Store(n)
	}
}

// weigh guesses the open page's size before compression.
func (c *column) weigh(p *page) int {
	n := (len(p.def) + len(p.rep)) / 8
	switch {
	case c.Type.Kind == Bool:
		return n + p.present/8
	case c.plain:
		return n + len(p.values) - levelRoom
	}
	return n + p.present*c.indexWidth()/8
}

func (c *column) indexWidth() int { return bits.Len(uint(max(c.dictEntries()-1, 1))) }

// unencodedSize estimates what is not yet counted in the file's stored bytes.
func (c *column) unencodedSize() int64 {
	return scale(c.openWeight.Load()+c.waiting.Load(), c.ratio.Load()) + c.dictSize.Load()
}

func (c *column) pageLimit() int {
	limit := numberPageSize
	if c.plain && c.storage == inSpans {
		limit = textPageSize
	}
	return min(limit, c.maxPageSize, max(firstPageSize, 2*c.sealedSize))
}

func (c *column) openPage() *page {
	if c.open == nil {
		c.open = &page{column: c, integers: noIntegers}
		room := 0
		if n := len(c.pages); n > 0 {
			room = min(c.pages[n-1].valuesSize*5/4, 2*c.pageLimit())
		}
		c.open.values = newBuffer(levelRoom + room)[:levelRoom]
	}
	return c.open
}

func (c *column) take(v *Vector, rows int, todo *pageList) {
	present := v.present(c.storage)
	measured := noIntegers
	if c.storage.isInteger() && present > 0 {
		if measured = c.measureIntegers(v); !c.plain {
			c.dict.expect(measured.lo, measured.hi, present)
		}
	}
	if !c.plain && (c.trend.onlyRises(v) || !c.takeIndexed(v)) {
		c.giveUpDictionary(todo)
	}
	if c.plain && c.storage == inSpans {
		c.takeText(v, rows, todo)
		return
	}
	p := c.openPage()
	if memory := v.memory(c.storage); c.plain && len(v.Index) > 0 {
		p.values = c.storage.pushGathered(p.values, memory, v.Index)
	} else if c.plain {
		p.values = append(reserve(p.values, len(memory)), memory...)
	}
	p.integers.include(measured)
	p.addLevels(v, 0, max(rows, len(v.Def)), rows, present)
	if p.size() >= c.pageLimit() {
		c.seal(todo)
	}
}

func (c *column) measureIntegers(v *Vector) integers {
	memory := v.memory(c.storage)
	if len(v.Index) > 0 && c.Type.Numeric() {
		memory = c.storage.pushGathered(nil, memory, v.Index)
		defer freeBuffer(memory)
	}
	return scanIntegers(c.storage, memory)
}

// takeText adds PLAIN byte arrays, over as many pages as they need.
func (c *column) takeText(v *Vector, rows int, todo *pageList) {
	spans := v.Spans
	if len(v.Index) > 0 {
		scratch := inSpans.pushGathered(nil, v.memory(inSpans), v.Index)
		defer freeBuffer(scratch)
		spans = view[Span](scratch)
	}
	entries, size := max(rows, len(v.Def)), spanBytes(spans)
	for from := 0; from < entries; {
		to, partRows, present, partSize := entries, rows, len(spans), size
		if size > textPageSize {
			to, partRows, present, partSize = c.leadingRows(v, from, entries, spans)
		}
		if partSize > textPageSize {
			c.seal(todo)
		}
		p := c.openPage()
		p.values = appendPlain(reserve(p.values, partSize+4*present+spanSlack), spans[:present], v.Bytes)
		p.addLevels(v, from, to, partRows, present)
		if p.size() >= c.pageLimit() {
			c.seal(todo)
		}
		from, rows, spans, size = to, rows-partRows, spans[present:], size-partSize
	}
}

// leadingRows measures the whole rows, starting at an entry, that fill a page.
func (c *column) leadingRows(v *Vector, from, entries int, spans []Span) (to, rows, present, size int) {
	for to = from; to < entries; to++ {
		if len(v.Rep) == 0 || v.Rep[to] == 0 {
			if size >= textPageSize/2 {
				break
			}
			rows++
		}
		if len(v.Def) == 0 || v.Def[to] == c.MaxDef {
			size += int(spans[present].End - spans[present].Start)
			present++
		}
	}
	return to, rows, present, size
}

// appendPlain needs room in dst for the values and spanSlack more.
func appendPlain(dst []byte, spans []Span, buf []byte) []byte {
	at := len(dst)
	dst = dst[:cap(dst)]
	for _, s := range spans {
		value := buf[s.Start:s.End]
		binary.LittleEndian.PutUint32(dst[at:], uint32(len(value)))
		copyText(dst[at+4:], value)
		at += 4 + len(value)
	}
	return dst[:at]
}

func (c *column) seal(todo *pageList) {
	p := c.open
	if c.open = nil; p == nil {
		return
	}
	if p.entries == 0 {
		freeBuffer(p.values)
		return
	}
	p.weight, p.valuesSize = int64(c.weigh(p)), len(p.values)
	if !c.plain {
		p.dict, p.indexWidth = c.dict.entries, c.indexWidth()
		c.dictPages++
	}
	c.sealed++
	c.sealedSize += p.size()
	p.number = c.sealed
	c.trials.assign(p)
	c.pages = append(c.pages, p)
	c.waiting.Add(p.weight)
	c.file.held.Add(int64(p.memory()))
	todo.add(p)
}

// pageList is sealed pages that a goroutine encodes once it has left the turns.
type pageList struct {
	pages []*page
	size  int
}

// maxPutOff bounds the memory when one batch fills many pages.
const maxPutOff = 8 << 20

func (l *pageList) add(p *page) {
	if l == nil {
		return
	}
	if l.size > maxPutOff {
		l.encode()
	}
	l.pages, l.size = append(l.pages, p), l.size+p.valuesSize
}

func (l *pageList) encode() {
	for _, p := range l.pages {
		p.finish()
	}
	l.pages, l.size = l.pages[:0], 0
}
