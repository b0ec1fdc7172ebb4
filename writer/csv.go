package writer

import (
	"bytes"
	"sync"
	"sync/atomic"
)

const (
	// csvBlockSize is the text that is compressed, as one member or frame, and written at once.
	csvBlockSize = 256 << 10
	// csvBacklog is how many blocks may wait for a slow output before Do waits too.
	csvBacklog = 16
)

// csvFile renders batches in parallel, joins their text in order into blocks,
// compresses those in parallel, and writes them in order.
type csvFile struct {
	out    *output
	codec  Compression
	layout *csvLayout
	header []byte // as text

	// These belong to the goroutine that appends.
	rows     int64
	appended int64 // the size of all batches
	copied   []ColumnSummary

	mu       sync.Mutex // guards what follows
	works    []*csvWork // not yet joined
	joined   int64      // bytes of text
	open     []byte
	blocks   []*csvBlock // not yet written
	totals   []totals
	rendered struct{ batches, text int64 } // sizes
	packed   struct{ text, stored int64 }  // sizes of the compressed blocks
	fixed    int64                         // the header and concatenated parts
	held     int64

	writing sync.Mutex // guards out
}

func newCSVFile(out *output, schema Schema, opts Options) *csvFile {
	layout := newCSVLayout(schema, !opts.RawCSV)
	f := &csvFile{
		out: out, codec: opts.codec(), layout: layout, header: layout.header(),
		totals: make([]totals, len(layout.leaves)), copied: make([]ColumnSummary, len(layout.leaves)),
	}
	f.fixed = int64(len(f.header))
	return f
}

type csvWork struct {
	file  *csvFile
	batch *Batch
	size  int64
	once  sync.Once
	text  []byte // set under the file's lock
}

type csvBlock struct {
	data []byte
	once sync.Once
	done atomic.Bool
}

func (f *csvFile) append(b *Batch) doer {
	_, size := b.sizes()
	w := &csvWork{file: f, batch: b, size: size + int64(b.Rows)}
	f.rows += int64(b.Rows)
	f.appended += w.size
	f.mu.Lock()
	f.works = append(f.works, w)
	f.mu.Unlock()
	return w
}

func (w *csvWork) do() error {
	w.once.Do(w.render)
	f := w.file
	f.mu.Lock()
	sealed := f.join()
	backlog := len(f.blocks)
	f.mu.Unlock()
	for _, b := range sealed {
		f.pack(b)
	}
	if backlog > csvBacklog {
		f.writing.Lock()
	} else if backlog == 0 || !f.writing.TryLock() {
		return f.out.err()
	}
	defer f.writing.Unlock()
	return f.writeBlocks(false)
}

func (w *csvWork) render() {
	f := w.file
	r := renderers.Get().(*renderer)
	defer renderers.Put(r)
	text := r.render(f.layout, w.batch)
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := range f.totals {
		f.totals[i].add(&r.totals[i])
	}
	w.text, w.batch = text, nil
	f.rendered.batches += w.size
	f.rendered.text += int64(len(text))
	f.held += int64(cap(text))
}

// join moves the text that is next in order into blocks, and returns the new ones.
func (f *csvFile) join() (sealed []*csvBlock) {
	for len(f.works) > 0 && f.works[0].text != nil {
		text := f.works[0].text
		f.works[0].text, f.works[0], f.works = nil, nil, f.works[1:]
		// Text needs no copy unless it is short, or compresses better with more around it.
		limit := int64(csvBlockSize / 8)
		if f.codec != None {
			limit = min(csvBlockSize, max(firstPageSize, f.joined/2))
		}
		f.joined += int64(len(text))
		if f.open == nil {
			f.open = text
		} else {
			f.held -= int64(cap(f.open) + cap(text))
			f.open = append(reserve(f.open, len(text)), text...)
			f.held += int64(cap(f.open))
			freeBuffer(text)
		}
		if int64(len(f.open)) >= limit {
			sealed = append(sealed, f.seal())
		}
	}
	return sealed
}

func (f *csvFile) seal() *csvBlock {
	b := &csvBlock{data: f.open}
	f.blocks, f.open = append(f.blocks, b), nil
	return b
}

func (f *csvFile) compress(text []byte) []byte {
	dst := newBuffer(compressedRoom(len(text)))
	if f.codec == Zstd {
		return zstdFrames.compress(dst, text)
	}
	return f.codec.compress(dst, text)
}

// pack compresses a block, or waits for the goroutine that does.
func (f *csvFile) pack(b *csvBlock) {
	b.once.Do(func() {
		if text := b.data; f.codec != None {
			b.data = f.compress(text)
			f.mu.Lock()
			f.packed.text += int64(len(text))
			f.packed.stored += int64(len(b.data))
			f.held += int64(cap(b.data) - cap(text))
			f.mu.Unlock()
			freeBuffer(text)
		}
		b.done.Store(true)
	})
}

// writeBlocks writes all blocks, or only those that are ready. The caller holds writing.
func (f *csvFile) writeBlocks(all bool) error {
	if f.out.written == 0 {
		f.out.write(f.compress(f.header))
	}
	for {
		f.mu.Lock()
		if len(f.blocks) == 0 || !all && len(f.blocks) <= csvBacklog && !f.blocks[0].done.Load() {
			f.mu.Unlock()
			return f.out.flush()
		}
		b := f.blocks[0]
		f.blocks[0], f.blocks = nil, f.blocks[1:]
		f.mu.Unlock()
		f.pack(b)
		f.out.write(b.data)
		f.mu.Lock()
		f.held -= int64(cap(b.data))
		f.mu.Unlock()
		freeBuffer(b.data)
	}
}

func (f *csvFile) size() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	text := f.appended
	if f.rendered.batches > 0 {
		text = scale(f.appended-f.rendered.batches, ratioOf(f.rendered.text, f.rendered.batches)) + f.rendered.text
	}
	if f.packed.text > 0 {
		return f.fixed + f.packed.stored + scale(text-f.packed.text, ratioOf(f.packed.stored, f.packed.text))
	}
	if f.codec != None {
		text /= 3
	}
	return f.fixed + text
}

func (f *csvFile) buffered() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.held
}

func (f *csvFile) flush() (Mark, error) {
	f.mu.Lock()
	works := append([]*csvWork(nil), f.works...)
	f.mu.Unlock()
	for _, w := range works {
		w.once.Do(w.render)
	}
	f.mu.Lock()
	if f.join(); f.open != nil {
		f.seal()
	}
	f.mu.Unlock()

	f.writing.Lock()
	defer f.writing.Unlock()
	if err := f.writeBlocks(true); err != nil {
		return Mark{}, err
	}
	m := Mark{Summary: Summary{Rows: f.rows, Bytes: f.out.written, CRC32C: f.out.crc}}
	for i, leaf := range f.layout.leaves {
		m.Columns = append(m.Columns, f.totals[i].summary(leaf.Type).Plus(f.copied[i]))
	}
	return m, nil
}

func (f *csvFile) concat(p Part) error {
	header := f.compress(f.header)
	found := make([]byte, min(int64(len(header)), p.Mark.Bytes))
	if err := p.read(found, 0); err != nil {
		return err
	}
	if !bytes.Equal(found, header) || len(p.Mark.Columns) != len(f.copied) {
		return errPartDiffers
	}
	f.rows += p.Mark.Rows
	f.fixed += p.Mark.Bytes - int64(len(header))
	for i, c := range p.Mark.Columns {
		f.copied[i] = f.copied[i].Plus(c)
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	return f.out.copyPart(p, int64(len(header)), p.Mark.Bytes)
}

func (f *csvFile) finish([]KeyValue) error { return nil }
