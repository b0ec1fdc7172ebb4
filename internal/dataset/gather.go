package dataset

import (
	"bytes"

	"github.com/bulkshred/bulkshred/writer"
)

// folderReader gives a folder's rows in source order, and has one goroutine's buffers.
type folderReader struct {
	*spiller
	folder  int
	waiting []waitingSlice
	rest    []run // of the rows in memory

	band       writer.Batch
	bandPicker *writer.Picker
	extents    []extent // by load; all zero between bands

	batch   writer.Batch
	raw     []byte
	encoded bytes.Buffer
}

// extent is the rows [from, to) of a load, and how much further on they are in the band.
type extent struct{ from, to, shift int32 }

type waitingSlice struct {
	heap *heap
	heapSlice
}

// inBand is the load of the runs that fetch has moved.
const inBand = -1

// fetch copies the rows of the folders [first, end) to the band, with one visit to each load.
// A visit for each folder's few rows would spend its time on cache misses.
func (r *folderReader) fetch(first, end int) {
	if end-first < 2 {
		return
	}
	runs := r.runs[r.starts[first]:r.starts[end]]
	for _, run := range runs {
		e := &r.extents[run.load]
		if e.to == 0 {
			e.from = run.from
		}
		e.to = run.to
	}
	r.band.Reset()
	fetched := int32(0)
	// Text that rows of several folders share is repeated, so the band may fill early.
	for text := 0; int(fetched) < len(r.extents) && text < 2*bandSize; fetched++ {
		if e := &r.extents[fetched]; e.to > 0 {
			e.shift = int32(r.band.Rows) - e.from
			r.pickers[fetched].AppendRange(&r.band, int(e.from), int(e.to))
			text = textSize(&r.band)
		}
	}
	for i := range runs {
		if run := &runs[i]; run.load < fetched {
			shift := r.extents[run.load].shift
			run.load, run.from, run.to = inBand, run.from+shift, run.to+shift
		}
	}
	clear(r.extents)
	r.bandPicker.Load(&r.band)
}

func textSize(b *writer.Batch) (size int) {
	for i := range b.Columns {
		size += len(b.Columns[i].Bytes)
	}
	return size
}

func (r *folderReader) begin(folder int) {
	r.folder, r.rest = folder, r.runs[r.starts[folder]:r.starts[folder+1]]
	for _, h := range r.heaps {
		for _, s := range h.of(folder) {
			r.waiting = append(r.waiting, waitingSlice{h, s})
		}
	}
}

func (r *folderReader) more() bool { return len(r.waiting) > 0 || len(r.rest) > 0 }

// next fills the batch with up to about gatherSize.
func (r *folderReader) next() (err error) {
	if len(r.waiting) > 0 {
		w := r.waiting[0]
		r.waiting = r.waiting[1:]
		r.raw, err = w.heap.read(w.heapSlice, &r.batch, r.raw)
		return err
	}
	r.batch.Reset()
	// The steps double, so that measuring stays cheap.
	for step := 64; len(r.rest) > 0 && (r.batch.Rows == 0 || r.batch.Size() < min(gatherSize, r.segmentSize()/4)); step = r.batch.Rows {
		r.gather(int32(step))
	}
	return nil
}

// gather adds up to so many of the rows in memory to the batch.
func (r *folderReader) gather(rows int32) {
	for rows > 0 && len(r.rest) > 0 {
		next := &r.rest[0]
		n := min(rows, next.to-next.from)
		p := r.bandPicker
		if next.load != inBand {
			p = r.pickers[next.load]
		}
		p.AppendRange(&r.batch, int(next.from), int(next.from+n))
		if next.from, rows = next.from+n, rows-n; next.from == next.to {
			r.rest = r.rest[1:]
		}
	}
}
