// Package linejson writes JSON objects that end in long arrays, with a line for each item.
package linejson

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"runtime"

	"github.com/bulkshred/bulkshred/workers"
)

// An array is encoded in about so many batches, of at most maxBatch items.
const (
	batches  = 256
	maxBatch = 1024
)

// Array is a field that is never in memory as a whole.
type Array struct {
	name   string
	length int
	item   func(i int) any
}

// Of returns the field of this name.
func Of[T any](name string, items []T) Array {
	return Array{name, len(items), func(i int) any { return &items[i] }}
}

// Write writes the fields of head, indented, and then the arrays. Head must have a field.
func Write(w io.Writer, head any, arrays ...Array) error {
	var text bytes.Buffer
	encoder := newEncoder(&text)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(head); err != nil {
		return err
	}
	text.Truncate(text.Len() - len("\n}\n"))
	for _, a := range arrays {
		fmt.Fprintf(&text, ",\n  %q: [", a.name)
		if _, err := text.WriteTo(w); err != nil {
			return err
		}
		if err := a.write(w); err != nil {
			return err
		}
		text.WriteString("\n  ]")
	}
	text.WriteString("\n}\n")
	_, err := text.WriteTo(w)
	return err
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// batch is the items [from, to).
type batch struct {
	from, to int
	text     bytes.Buffer
}

func (a Array) write(w io.Writer) error {
	next, step := 0, min(a.length/batches+1, maxBatch)
	pool := workers.Pool[batch]{Turns: 1, Next: func(b *batch) (bool, int, error) {
		b.from, b.to = next, min(next+step, a.length)
		next = b.to
		return b.from < b.to, 0, nil
	}}
	for range min(runtime.GOMAXPROCS(0), a.length/16+1) {
		pool.Workers = append(pool.Workers, func(b *batch, ticket *workers.Ticket) error {
			if err := a.encode(b); err != nil {
				return err
			}
			return ticket.Turn(0, func() error {
				_, err := b.text.WriteTo(w)
				return err
			})
		})
	}
	return pool.Run(context.Background())
}

func (a Array) encode(b *batch) error {
	encoder := newEncoder(&b.text)
	for i := b.from; i < b.to; i++ {
		if i > 0 {
			b.text.WriteByte(',')
		}
		b.text.WriteString("\n    ")
		if err := encoder.Encode(a.item(i)); err != nil {
			return err
		}
		b.text.Truncate(b.text.Len() - len("\n"))
	}
	return nil
}
