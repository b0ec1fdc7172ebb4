package dataset

import (
	"slices"

	"github.com/bulkshred/bulkshred/writer"
)

// picker has one goroutine's scratch space for a table.
type picker struct {
	*writer.Picker
	order   []int32 // of a batch's rows
	folders []int32 // each row's
	used    []int32 // the distinct folders
	places  []int32 // by folder; all zero between batches
	recent  []recent
}

// copyRows appends the rows [from, to) of src to dst.
func (t *table) copyRows(dst, src *writer.Batch, from, to int) {
	p := t.pickers.Get().(*picker)
	defer t.pickers.Put(p)
	p.Load(src)
	p.AppendRange(dst, from, to)
}

// own replaces a piece's batch with a copy, unless it is one. In a partitioned table it sorts the rows
// by folder, while they are still in the cache.
func (t *table) own(l *load) error {
	if l.batch == nil || l.size > 0 {
		return nil
	}
	p := t.pickers.Get().(*picker)
	defer t.pickers.Put(p)
	p.Load(l.batch)
	p.folders = slices.Grow(p.folders[:0], l.batch.Rows)[:l.batch.Rows]
	if t.router == nil {
		clear(p.folders)
	} else if err := t.router.route(p, l.batch); err != nil {
		return err
	}
	l.runs = p.sortByFolder()
	l.batch = p.Reorder(p.order)
	const runBytes = 32 // here, and in a spill's order
	l.size = l.batch.Size() + int64(len(t.leaves)*vectorOverhead+len(l.runs)*runBytes)
	return nil
}

// run is the rows [from, to) of a load, which all go to one folder.
type run struct{ folder, load, from, to int32 }

// sortByFolder sets the order by a counting sort, at a cost that does not grow with the table's folders.
func (p *picker) sortByFolder() []run {
	if lack := int(slices.Max(p.folders)) + 1 - len(p.places); lack > 0 {
		p.places = append(p.places, make([]int32, lack)...)
	}
	p.used = p.used[:0]
	for _, folder := range p.folders {
		if p.places[folder]++; p.places[folder] == 1 {
			p.used = append(p.used, folder)
		}
	}
	if len(p.places) > 8*len(p.used) {
		slices.Sort(p.used)
	} else { // looking at every folder is quicker
		p.used = p.used[:0]
		for folder, rows := range p.places {
			if rows > 0 {
				p.used = append(p.used, int32(folder))
			}
		}
	}
	runs := make([]run, len(p.used))
	var at int32
	for i, folder := range p.used {
		runs[i] = run{folder: folder, from: at, to: at + p.places[folder]}
		p.places[folder], at = at, runs[i].to
	}
	p.order = slices.Grow(p.order[:0], len(p.folders))[:len(p.folders)]
	for row, folder := range p.folders {
		p.order[p.places[folder]] = int32(row)
		p.places[folder]++
	}
	for _, r := range runs {
		p.places[r.folder] = 0
	}
	return runs
}
