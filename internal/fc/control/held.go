package control

import (
	"bytes"
	"context"
	"fmt"
	"sync"
)

// maxHeld bounds the memory that a SUT can take by sending outside its steps.
const maxHeld = 16 << 20

// Held keeps back what a stepped SUT sends until a Step awaits it. The zero value is ready.
type Held struct {
	mu       sync.Mutex
	chunks   []chunk
	size     int64 // of chunks
	released int64
	flooded  bool
	more     chan struct{} // closed by the next Add; nil when nobody waits
}

type chunk struct {
	bytes   []byte
	deliver func([]byte)
}

// Add keeps a copy of b, which Release will pass to deliver.
func (h *Held) Add(b []byte, deliver func([]byte)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.flooded = h.flooded || h.size+int64(len(b)) > maxHeld; !h.flooded && len(b) > 0 {
		h.chunks, h.size = append(h.chunks, chunk{bytes.Clone(b), deliver}), h.size+int64(len(b))
	}
	if h.more != nil {
		close(h.more)
		h.more = nil
	}
}

// Restart drops what is held, and counts from zero again.
func (h *Held) Restart() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.chunks, h.size, h.released, h.flooded = nil, 0, 0, false
}

// Release waits until total bytes have come in all, and delivers exactly those.
func (h *Held) Release(ctx context.Context, total int64) error {
	for {
		h.mu.Lock()
		got, flooded := h.released+h.size, h.flooded
		if got >= total && !flooded {
			due := h.take(total)
			h.mu.Unlock()
			for _, c := range due {
				c.deliver(c.bytes)
			}
			return nil
		}
		if h.more == nil {
			h.more = make(chan struct{})
		}
		more := h.more
		h.mu.Unlock()
		if flooded {
			return fmt.Errorf("the SUT sent over %d MiB in one step, or outside its steps", maxHeld>>20)
		}
		select {
		case <-more:
		case <-ctx.Done():
			return fmt.Errorf("the SUT says that it has sent %d bytes, and %d have come: %w", total, got, context.Cause(ctx))
		}
	}
}

func (h *Held) take(total int64) (due []chunk) {
	for h.released < total {
		first := &h.chunks[0]
		n := min(int64(len(first.bytes)), total-h.released)
		due = append(due, chunk{first.bytes[:n], first.deliver})
		h.released, h.size = h.released+n, h.size-n
		if first.bytes = first.bytes[n:]; len(first.bytes) == 0 {
			h.chunks = h.chunks[1:]
		}
	}
	return due
}
