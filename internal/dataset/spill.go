package dataset

import (
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/writer"
)

const (
	// With less than this in memory for each folder, rows wait in a heap for more.
	worthEncoding = 256 << 10
	// gatherSize is a batch that stays in the cache until it is encoded.
	gatherSize = 128 << 10
	// bandSize stays in a core's own cache.
	bandSize = 768 << 10
	// maxHeaps are open at once.
	maxHeaps = 32
	// heapedFiles times the file size in heaps makes about one file once it is encoded.
	heapedFiles = 4
)

// spill has the partitioned tables' rows written: to packs if they must be, else perhaps to heaps. A pack has
// a segment for each folder, so that neither memory nor the number of open or hidden files grows with the partitions.
func (d *Dataset) spill(toPacks bool) {
	d.routedSize = 0
	for _, t := range d.tables {
		if len(t.routed) == 0 && (len(t.heaps) == 0 || !toPacks) {
			continue
		}
		t.router.mu.RLock()
		s := &spiller{d: d, table: t, folders: t.router.folders}
		t.router.mu.RUnlock()
		loads, size := t.routed, int64(0)
		for _, l := range loads {
			size += l.size
		}
		t.routed, t.heaped = nil, t.heaped+size
		if !toPacks && size < worthEncoding*int64(len(s.folders)) && len(t.heaps) < maxHeaps && t.heaped/heapedFiles < d.opts.FileSize {
			h := &heap{name: d.stageName()}
			t.heaps = append(t.heaps, h)
			d.spawn(d.spillSlots, make(chan struct{}), func() error { return s.writeHeap(h, loads) })
			continue
		}
		f := d.newPack(t)
		f.footed = toPacks && d.feed == nil && !d.due && d.task == nil // the run's last
		s.heaps, t.heaps, t.heaped = t.heaps, nil, 0
		d.spawn(d.spillSlots, f.done, func() error { return s.writePack(f, loads) })
	}
	// Only one spill runs at a time, so this misses just the last.
	var spilled int64
	for _, f := range d.epoch.packs {
		if d.tables[f.Table].router != nil {
			spilled += f.bytes.Load()
		}
	}
	d.due = d.due || spilled >= d.opts.FileSize
}

// dropHeaps throws a table's heaps away, once they are written.
func (d *Dataset) dropHeaps(t *table) {
	if heaps := t.heaps; len(heaps) > 0 {
		t.heaps, t.heaped = nil, 0
		d.spawn(d.spillSlots, make(chan struct{}), func() error { return d.removeHeaps(heaps) })
	}
}

func (d *Dataset) removeHeaps(heaps []*heap) error {
	return store.Each(heaps, func(h *heap) error { return d.store.Remove(d.ctx, h.name) })
}

// spiller writes one pack or heap.
type spiller struct {
	d       *Dataset
	table   *table
	heaps   []*heap          // with the rows that come before those in memory
	pickers []*writer.Picker // one for each load
	folders []string
	// The rows of folder n are runs[starts[n]:starts[n+1]], in source order.
	starts []int32
	runs   []run

	mu  sync.Mutex
	out store.Writer
}

func (s *spiller) writeHeap(h *heap, loads []load) error {
	defer h.sort()
	return s.write(h.name, loads, func(r *folderReader) error {
		if err := r.next(); err != nil {
			return err
		}
		r.raw = appendBatch(r.raw[:0], &r.batch)
		s.mu.Lock()
		defer s.mu.Unlock()
		return h.add(s.out, r.folder, r.raw)
	})
}

func (s *spiller) writePack(f *futurePack, loads []load) error {
	if s.d.failed() != nil {
		return nil
	}
	err := store.Each(s.heaps, func(h *heap) error {
		object, err := s.d.store.Open(s.d.ctx, h.name)
		if err == nil {
			store.Narrow(object, 0, h.size, s.d.opts.Memory/4/int64(len(s.heaps)))
			h.object = object
		}
		return err
	})
	if err == nil {
		err = s.write(f.Name, loads, func(r *folderReader) error { return s.writeSegment(f, r) })
	}
	for _, h := range s.heaps {
		if h.object != nil {
			h.object.Close()
		}
	}
	if err != nil {
		return err
	}
	return s.d.removeHeaps(s.heaps)
}

// write makes an object by calling take, for several folders at once, until each has no more rows.
func (s *spiller) write(name string, loads []load, take func(*folderReader) error) (err error) {
	if s.d.failed() != nil {
		return nil
	}
	if s.out, err = s.d.store.Create(s.d.ctx, name, store.New); err != nil {
		return err
	}
	defer s.out.Abort()
	s.sort(loads)
	bands := s.bands(loads)
	var group errgroup.Group
	var next atomic.Int32
	for range min(runtime.GOMAXPROCS(0), len(bands)-1) {
		group.Go(func() error {
			r := &folderReader{
				spiller: s, batch: writer.Batch{Columns: make([]writer.Vector, len(s.table.leaves))},
				bandPicker: writer.NewPicker(s.table.schema), extents: make([]extent, len(loads)),
			}
			for n := int(next.Add(1)); n < len(bands); n = int(next.Add(1)) {
				r.fetch(bands[n-1], bands[n])
				for folder := bands[n-1]; folder < bands[n]; folder++ {
					for r.begin(folder); r.more(); {
						if err := take(r); err != nil {
							return err
						}
					}
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return s.out.Commit()
}

// sort is a counting sort by folder.
func (s *spiller) sort(loads []load) {
	s.starts = make([]int32, len(s.folders)+2)
	for _, l := range loads {
		p := writer.NewPicker(s.table.schema)
		p.Load(l.batch)
		s.pickers = append(s.pickers, p)
		for _, r := range l.runs {
			s.starts[r.folder+2]++
		}
	}
	for i := 1; i < len(s.starts); i++ {
		s.starts[i] += s.starts[i-1]
	}
	s.runs = make([]run, s.starts[len(s.starts)-1])
	for i, l := range loads {
		for _, r := range l.runs {
			r.load = int32(i)
			s.runs[s.starts[r.folder+1]] = r
			s.starts[r.folder+1]++
		}
	}
}

// bands cuts the folders into stretches of about bandSize in memory, and returns their bounds. A larger folder is a band by itself.
func (s *spiller) bands(loads []load) []int {
	// Narrow bands share the work among the cores, even where most rows are in heaps.
	bounds, widest := []int{0}, min(len(s.folders)/32, 32)
	var band int64
	for folder := range s.folders {
		var size int64
		for _, r := range s.runs[s.starts[folder]:s.starts[folder+1]] {
			size += loads[r.load].size * int64(r.to-r.from) / int64(loads[r.load].batch.Rows)
		}
		if band += size; folder > 0 && (band > bandSize || folder-bounds[len(bounds)-1] > widest) {
			bounds, band = append(bounds, folder), size
		}
	}
	return append(bounds, len(s.folders))
}

// segmentSize keeps a segment a small part of a file, so that files can be made to size from whole segments.
func (s *spiller) segmentSize() int64 { return s.d.opts.FileSize / 12 }

func (s *spiller) writeSegment(f *futurePack, r *folderReader) error {
	r.encoded.Reset()
	file, err := writer.NewFile(&r.encoded, s.table.schema, s.d.opts.Writer)
	if err != nil {
		return err
	}
	for first := true; r.more() && (first || file.Size() < s.segmentSize()); first = false {
		if err := r.next(); err != nil {
			return err
		}
		if err := file.Append(&r.batch).Do(); err != nil {
			return err
		}
	}
	var footer []writer.KeyValue
	if f.footed {
		footer = s.d.footer(f.Sources)
	}
	summary, err := file.Close(footer)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	f.Totals = addTotals(f.Totals, totalsOf(summary.Columns), 1)
	f.Segments = append(f.Segments, &segment{
		Folder: s.folders[r.folder], Offset: f.bytes.Add(summary.Bytes) - summary.Bytes,
		Bytes: summary.Bytes, Rows: summary.Rows, CRC32C: Checksum(summary.CRC32C),
	})
	_, err = s.out.Write(r.encoded.Bytes())
	return err
}
