package verify

import (
	"errors"
	"io"
	"math"
	"sync"

	"github.com/bulkshred/bulkshred/internal/reference"
)

// leastShare is how many stored bytes are worth a worker of their own. Tests lower it.
var leastShare int64 = 128 << 10

// workersFor gives a job its proportion of the workers, so that one large source or file keeps them all busy.
func (v *verifier) workersFor(size, total int64) int {
	proportion := math.Ceil(float64(v.opts.Workers) * float64(size) / float64(max(total, 1)))
	return int(max(min(int64(proportion), size/leastShare), 1))
}

const (
	// Each reader of a text still finds the end of every record, so more would add work and hardly any speed.
	mostShares = 8
	blockSize  = 256 << 10
	// blocksAhead is how far one reader may run ahead of another.
	blocksAhead = 8
)

// readInShares reads text once, and gives all of it to n readers at the same time. Each says how far it came.
// The error is that of the one which failed earliest in the text: after a fault the others may lose their way.
func readInShares(text io.Reader, n int, read func(io.Reader, reference.Share) (int64, error)) (int64, error) {
	if n == 1 {
		return read(text, reference.Share{})
	}
	var readers sync.WaitGroup
	feeds, reached, errs := make([]chan []byte, n), make([]int64, n), make([]error, n)
	for i := range feeds {
		feeds[i] = make(chan []byte, blocksAhead)
		readers.Go(func() {
			own := &blockReader{blocks: feeds[i]}
			reached[i], errs[i] = read(own, reference.Share{Index: i, Of: n})
			_, _ = io.Copy(io.Discard, own) // or the others would wait for it
		})
	}
	err := feed(text, feeds)
	readers.Wait()
	first := 0
	for i := range errs {
		if errs[i] != nil && (errs[first] == nil || reached[i] < reached[first]) {
			first = i
		}
	}
	if err == nil {
		err = errs[first]
	}
	return reached[first], err
}

func feed(text io.Reader, feeds []chan []byte) (err error) {
	// Besides those that wait, one block is being read and one filled.
	var blocks [blocksAhead + 2][]byte
	for i := 0; err == nil; i = (i + 1) % len(blocks) {
		if blocks[i] == nil {
			blocks[i] = make([]byte, blockSize)
		}
		var n int
		n, err = text.Read(blocks[i])
		for _, feed := range feeds {
			feed <- blocks[i][:n]
		}
	}
	for _, feed := range feeds {
		close(feed)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

type blockReader struct {
	blocks <-chan []byte
	block  []byte
}

func (r *blockReader) Read(p []byte) (int, error) {
	for len(r.block) == 0 {
		var open bool
		if r.block, open = <-r.blocks; !open {
			return 0, io.EOF
		}
	}
	n := copy(p, r.block)
	r.block = r.block[n:]
	return n, nil
}
