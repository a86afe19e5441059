package link

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"tierloop/internal/wire"
)

const (
	blockSize = 64 << 10
	maxKept   = 64 << 20
)

// Journal is the serving side of subscriptions: it keeps a link's records for
// its clients, and never makes the link wait for them. The zero value is ready.
type Journal struct {
	// BeforeReset, if set, is called when a client asks for a new window.
	BeforeReset func()

	mu      sync.Mutex
	blocks  [][]byte // encoded records; a block's bytes never change
	first   int64    // offset of blocks[0]
	end     int64
	window  int64         // offset at the last Reset
	changed chan struct{} // closed by the next Add; nil when nobody waits
}

// Add appends a copy of r. A zero time means now.
func (j *Journal) Add(r Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if r.Time.IsZero() {
		r.Time = time.Now() // under the lock, so that times never go back
	}
	size := recordHeader + len(r.Bytes)
	if n := len(j.blocks); n == 0 || len(j.blocks[n-1])+size > blockSize {
		j.blocks = append(j.blocks, make([]byte, 0, blockSize))
		j.dropBefore(j.end - maxKept)
	}
	last := &j.blocks[len(j.blocks)-1]
	*last = r.append(*last)
	j.end += int64(size)
	if j.changed != nil {
		close(j.changed)
		j.changed = nil
	}
}

// Reset starts a new window. Subscriptions carry on across it.
func (j *Journal) Reset() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.dropBefore(j.window) // a subscriber may still be draining the last window
	j.window = j.end
}

func (j *Journal) dropBefore(offset int64) {
	for len(j.blocks) > 1 && j.first+int64(len(j.blocks[0])) <= offset {
		j.first += int64(len(j.blocks[0]))
		j.blocks[0] = nil
		j.blocks = j.blocks[1:]
	}
}

// Handle serves Client.Subscribe and Client.Reset.
func (j *Journal) Handle(m *wire.Mux) {
	subscribe.Handle(m, j.serve)
	reset.Handle(m, func(context.Context, wire.None) (wire.None, error) {
		if j.BeforeReset != nil {
			j.BeforeReset()
		}
		j.Reset()
		return wire.None{}, nil
	})
}

func (j *Journal) serve(ctx context.Context, from Start, client io.ReadWriter) error {
	j.mu.Lock()
	offset := j.end
	if from == FromWindow {
		offset = j.window
	}
	j.mu.Unlock()
	if _, err := client.Write([]byte{0}); err != nil {
		return err
	}

	ended := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, client) // until the client ends the subscription, or is lost
		close(ended)
	}()
	for {
		last := false
		select {
		case <-ended:
			last = true
		default:
		}
		blocks, changed, err := j.since(offset)
		if err != nil {
			return err
		}
		for _, block := range blocks {
			if _, err := client.Write(block); err != nil {
				return err
			}
			offset += int64(len(block))
		}
		if last {
			return nil
		}
		select {
		case <-changed:
		case <-ended:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// since returns everything after offset, and a channel that tells of more.
func (j *Journal) since(offset int64) ([][]byte, <-chan struct{}, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if offset < j.first {
		return nil, nil, fmt.Errorf("records were lost: the link keeps its last %d MiB, and this subscriber needs older ones", maxKept>>20)
	}
	i, start := len(j.blocks), j.end
	for start > offset {
		i--
		start -= int64(len(j.blocks[i]))
	}
	blocks := append([][]byte(nil), j.blocks[i:]...)
	if len(blocks) > 0 {
		blocks[0] = blocks[0][offset-start:]
	}
	if j.changed == nil {
		j.changed = make(chan struct{})
	}
	return blocks, j.changed, nil
}
