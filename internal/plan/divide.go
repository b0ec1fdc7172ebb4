package plan

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/bulkshred/bulkshred/internal/pipeline"
	"github.com/bulkshred/bulkshred/internal/store"
)

// Divide fills in the plan's tasks, in the order of its sources.
func (p *Plan) Divide(ctx context.Context, c *Cutter) error {
	cuts, exact := make([][]cut, len(p.Sources)), make([]bool, len(p.Sources))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(store.Calls / 2)
	for i := range p.Sources {
		if s := &p.Sources[i]; s.Size > c.TaskSize {
			group.Go(func() (err error) {
				if cuts[i], err = c.guess(groupCtx, s); errors.Is(err, errNoGuess) {
					exact[i], err = true, nil
				}
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	first := 0
	for i := range p.Sources {
		s := &p.Sources[i]
		if exact[i] {
			var err error
			if cuts[i], err = c.exact(ctx, s); err != nil {
				return err
			}
		}
		if s.Size > c.TaskSize {
			p.addGroups(first, i, c.TaskSize)
			p.addRanges(i, cuts[i])
			first = i + 1
		}
	}
	p.addGroups(first, len(p.Sources), c.TaskSize)
	return nil
}

// shares returns how many tasks some bytes need.
func shares(bytes, taskSize int64) int64 { return (max(bytes, 1)-1)/taskSize + 1 }

// addGroups shares out small sources evenly.
func (p *Plan) addGroups(first, end int, taskSize int64) {
	var left int64
	for _, s := range p.Sources[first:end] {
		left += s.Size
	}
	for first < end {
		t, target := Task{Source: first, Count: 1, Bytes: p.Sources[first].Size}, left/shares(left, taskSize)
		for _, s := range p.Sources[first+1 : end] {
			if t.Bytes+s.Size > taskSize || t.Bytes+s.Size/2 > target {
				break
			}
			t.Count, t.Bytes = t.Count+1, t.Bytes+s.Size
		}
		p.Tasks, first, left = append(p.Tasks, t), first+t.Count, left-t.Bytes
	}
}

func (p *Plan) addRanges(index int, cuts []cut) {
	size := p.Sources[index].Size
	if len(cuts) == 0 {
		p.Tasks = append(p.Tasks, Task{Source: index, Count: 1, Bytes: size})
		return
	}
	r := &Range{}
	add := func(end int64) {
		r.End = end
		p.Tasks = append(p.Tasks, Task{Source: index, Count: 1, Bytes: end - r.Start, Range: r})
	}
	for i, c := range cuts {
		add(c.offset)
		if i == 0 || !sameState(c.state, cuts[i-1].state) {
			p.States = append(p.States, pipeline.Checkpoint{Doctype: c.state.Doctype, Envelope: c.state.Envelope, State: c.state.State})
		}
		r = &Range{Start: c.offset, State: len(p.States) - 1, Line: c.line}
	}
	add(size)
}
