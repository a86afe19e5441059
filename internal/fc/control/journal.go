package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"tierloop/e2e/link"
	"tierloop/internal/wire"
)

const (
	blockSize = 64 << 10
	// gatherFor is how long a subscriber's records are gathered into one write.
	gatherFor = 100 * time.Millisecond
)

// Journal keeps a link's records in a temporary file, and never makes the link
// wait for its subscribers. The zero value is ready.
type Journal struct {
	mu     sync.Mutex
	window *window
}

// window is the records from one Reset to the next. The journal's lock guards it.
type window struct {
	file    *os.File // nil until the first block is full
	stored  int64    // bytes in the file
	tail    []byte   // those that follow
	err     error    // why records were lost
	taken   int64    // how far TakeFromSUT has read
	readers int
	closed  bool
	changed chan struct{} // closed at the next change; nil when nobody waits
}

func (j *Journal) current() *window {
	if j.window == nil {
		j.window = new(window)
	}
	return j.window
}

// Add appends a copy of r.
func (j *Journal) Add(r link.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	w := j.current()
	if w.err != nil {
		return
	}
	if w.tail = appendRecord(w.tail, r); len(w.tail) >= blockSize {
		if err := w.store(); err != nil {
			w.err = fmt.Errorf("the link's records were lost: %w", err)
		}
	}
	w.announce()
}

func (w *window) store() (err error) {
	if w.file == nil {
		if w.file, err = os.CreateTemp("", "tierloop-link-"); err != nil {
			return err
		}
		if err := os.Remove(w.file.Name()); err != nil { // it lasts while it is open
			return err
		}
	}
	if _, err := w.file.Write(w.tail); err != nil {
		return err
	}
	w.stored, w.tail = w.stored+int64(len(w.tail)), w.tail[:0]
	return nil
}

func (w *window) announce() {
	if w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
}

func (w *window) size() int64 { return w.stored + int64(len(w.tail)) }

// read fills b with the bytes from an offset on.
func (w *window) read(b []byte, offset int64) error {
	if w.err != nil {
		return w.err
	}
	if n := min(w.stored-offset, int64(len(b))); n > 0 {
		if _, err := w.file.ReadAt(b[:n], offset); err != nil {
			return err
		}
		b, offset = b[n:], w.stored
	}
	copy(b, w.tail[max(offset-w.stored, 0):])
	return nil
}

func (w *window) closeIfUnused() {
	if w.closed && w.readers == 0 && w.file != nil {
		_ = w.file.Close() // nothing in it is needed
	}
}

// Reset starts a new window. Subscriptions to the old one run out.
func (j *Journal) Reset() {
	j.mu.Lock()
	defer j.mu.Unlock()
	w := j.current()
	j.window, w.closed = nil, true
	w.announce()
	w.closeIfUnused()
}

// TakeFromSUT returns the window's records in that direction that it has not returned before.
func (j *Journal) TakeFromSUT() ([]link.Record, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	w := j.current()
	rest := make([]byte, w.size()-w.taken)
	if err := w.read(rest, w.taken); err != nil {
		return nil, err
	}
	w.taken = w.size()
	var records []link.Record
	for len(rest) > 0 {
		r, size := parseHeader(rest)
		if r.Bytes, rest = rest[recordHeader:][:size:size], rest[recordHeader+size:]; r.Direction == link.FromSUT {
			records = append(records, r)
		}
	}
	return records, nil
}

func (j *Journal) serve(ctx context.Context, _ wire.None, client io.ReadWriter) error {
	j.mu.Lock()
	w := j.current()
	w.readers++
	j.mu.Unlock()
	defer func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		w.readers--
		w.closeIfUnused()
	}()
	if _, err := client.Write([]byte{0}); err != nil {
		return err
	}

	ended, end := context.WithCancel(ctx)
	go func() {
		defer end()
		_, _ = io.Copy(io.Discard, client) // until the client ends the subscription, or is lost
	}()
	for offset, buffer := int64(0), make([]byte, blockSize); ; {
		last := ended.Err() != nil
		size, changed := j.watch(w)
		for offset < size {
			block := buffer[:min(size-offset, blockSize)]
			j.mu.Lock()
			err := w.read(block, offset)
			j.mu.Unlock()
			if err == nil {
				_, err = client.Write(block)
			}
			if err != nil {
				return err
			}
			offset += int64(len(block))
		}
		if last || changed == nil {
			return errors.Join(ctx.Err(), j.failure(w))
		}
		select {
		case <-changed:
		case <-ended.Done():
		}
		select {
		case <-time.After(gatherFor):
		case <-ended.Done():
		}
	}
}

// watch returns a window's size, and a channel that tells of more, or nil if no more will come.
func (j *Journal) watch(w *window) (size int64, changed <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if w.changed == nil && !w.closed && w.err == nil {
		w.changed = make(chan struct{})
	}
	return w.size(), w.changed
}

func (j *Journal) failure(w *window) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return w.err
}
