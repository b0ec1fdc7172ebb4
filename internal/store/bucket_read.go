package store

import (
	"context"
	"io"
	"io/fs"
	"sync"
)

const (
	blockSize  = 4 << 20
	leastBlock = 64 << 10
	// blocksAhead is how many requests run ahead of a reader, once it has gone through that many blocks in order.
	blocksAhead = 6
	maxBlocks   = 16
)

var blockPool = sync.Pool{New: func() any { return new([blockSize]byte) }}

// remoteObject serves small reads from large blocks, which it fetches ahead of readers that go in order.
type remoteObject struct {
	ctx     context.Context
	cancel  context.CancelFunc
	size    int64
	fetch   func(ctx context.Context, p []byte, off int64) error
	running sync.WaitGroup

	start, end int64 // of what the blocks cover
	blockSize  int64

	mu     sync.Mutex
	blocks map[int64]*block
	clock  int64
}

type block struct {
	data  []byte
	err   error
	ready chan struct{}

	// These are guarded by remoteObject.mu.
	users   int   // the fetch, and the reads that are copying
	served  int   // bytes read from it
	touched int64 // when it was last wanted
	run     int   // how many blocks, ending with it, have been read in order
}

func newRemoteObject(ctx context.Context, size int64, fetch func(context.Context, []byte, int64) error) *remoteObject {
	o := &remoteObject{size: size, end: size, blockSize: blockSize, fetch: fetch, blocks: map[int64]*block{}}
	o.ctx, o.cancel = context.WithCancel(ctx)
	return o
}

func (o *remoteObject) Size() int64 { return o.size }

// Narrow promises, before an object's first read, that all will be within size bytes from offset.
// A remote one then fetches nothing else, and holds about so much memory.
func Narrow(object Object, offset, size, memory int64) {
	const usualBlocks = blocksAhead + 2
	if o, ok := object.(*remoteObject); ok {
		o.start, o.end, o.blockSize = offset, min(offset+size, o.size), min(max(memory/usualBlocks, leastBlock), blockSize)
	}
}

func (o *remoteObject) ReadAt(p []byte, off int64) (n int, err error) {
	if off < o.start {
		return 0, fs.ErrInvalid
	}
	for n < len(p) {
		if off >= o.end {
			return n, io.EOF
		}
		b, err := o.acquire((off - o.start) / o.blockSize)
		if err != nil {
			return n, err
		}
		copied := 0
		if <-b.ready; b.err == nil {
			copied = copy(p[n:], b.data[(off-o.start)%o.blockSize:])
		}
		o.release(b, copied)
		if b.err != nil {
			return n, b.err
		}
		n, off = n+copied, off+int64(copied)
	}
	return n, nil
}

func (o *remoteObject) offset(index int64) int64 { return o.start + index*o.blockSize }

func (o *remoteObject) acquire(index int64) (*block, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.ctx.Err(); err != nil {
		return nil, err
	}
	b := o.want(index, index)
	b.users++
	if b.run == 0 {
		b.run = 1
		if previous := o.blocks[index-1]; previous != nil {
			b.run += previous.run
		}
		for next := index + 1; next <= index+int64(min(2*(b.run-1), blocksAhead)) && o.offset(next) < o.end; next++ {
			o.want(next, index)
		}
	}
	return b, nil
}

func (o *remoteObject) release(b *block, served int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	b.users--
	b.served += served
}

// want returns a block, and starts to fetch it if need be.
func (o *remoteObject) want(index, reading int64) *block {
	o.clock++
	if b := o.blocks[index]; b != nil {
		b.touched = o.clock
		return b
	}
	o.evict(reading)
	b := &block{ready: make(chan struct{}), users: 1, touched: o.clock}
	if size := min(o.blockSize, o.end-o.offset(index)); size < blockSize {
		b.data = make([]byte, size)
	} else {
		b.data = blockPool.Get().(*[blockSize]byte)[:]
	}
	o.blocks[index] = b
	o.running.Go(func() {
		b.err = o.fetch(o.ctx, b.data, o.offset(index))
		close(b.ready)
		o.release(b, 0)
	})
	return b
}

// evict drops the blocks that have been read through and left behind, and more if there is no room.
func (o *remoteObject) evict(reading int64) {
	oldest := int64(-1)
	for index, b := range o.blocks {
		switch {
		case b.users > 0:
		case b.served >= len(b.data) && index < reading-1:
			o.drop(index)
		case oldest < 0 || b.touched < o.blocks[oldest].touched:
			oldest = index
		}
	}
	if len(o.blocks) >= maxBlocks && oldest >= 0 {
		o.drop(oldest)
	}
}

func (o *remoteObject) drop(index int64) {
	if b := o.blocks[index]; len(b.data) == blockSize && b.users == 0 {
		blockPool.Put((*[blockSize]byte)(b.data))
	}
	delete(o.blocks, index)
}

func (o *remoteObject) Close() error {
	o.mu.Lock()
	o.cancel()
	o.mu.Unlock()
	o.running.Wait()
	o.mu.Lock()
	defer o.mu.Unlock()
	for index := range o.blocks {
		o.drop(index)
	}
	return nil
}
