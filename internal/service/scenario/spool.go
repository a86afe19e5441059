package scenario

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"time"

	"tierloop/e2e/stats"
	"tierloop/internal/base/disk"
)

// blockItems is how many of a spool's items stay in memory.
const blockItems = 1024

// timed is what a spool can hold.
type timed interface{ Time() time.Time }

// spool is a list in order of time, most of which is on disk, so that a long flight costs no memory.
type spool[T timed] struct {
	count  int
	tail   []T
	file   *os.File
	size   int64
	blocks []block
	err    error
}

type block struct {
	first, last  time.Time
	offset, size int64
}

func (s *spool[T]) add(item T) {
	s.count++
	if s.tail = append(s.tail, item); len(s.tail) == blockItems {
		s.err, s.tail = errors.Join(s.err, s.store()), nil
	}
}

func (s *spool[T]) store() (err error) {
	if s.file == nil {
		if s.file, err = disk.Nameless(); err != nil {
			return err
		}
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(s.tail); err != nil {
		return err
	}
	b := block{s.tail[0].Time(), s.tail[len(s.tail)-1].Time(), s.size, int64(encoded.Len())}
	s.blocks, s.size = append(s.blocks, b), s.size+b.size
	_, err = s.file.WriteAt(encoded.Bytes(), b.offset)
	return err
}

// during returns the items of a span. A span without an end reaches until now.
func (s *spool[T]) during(span stats.Span) ([]T, error) {
	if span.To.IsZero() {
		span.To = time.Unix(1<<40, 0)
	}
	var found []T
	keep := func(items []T) {
		for _, item := range items {
			if span.Contains(item.Time()) {
				found = append(found, item)
			}
		}
	}
	for _, b := range s.blocks {
		if b.last.Before(span.From) || !b.first.Before(span.To) {
			continue
		}
		var items []T
		if err := gob.NewDecoder(io.NewSectionReader(s.file, b.offset, b.size)).Decode(&items); err != nil {
			return nil, err
		}
		keep(items)
	}
	keep(s.tail)
	return found, s.err
}

func (s *spool[T]) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is needed
	}
}

// during answers a route from a spool. What was seen stays readable after the clock has stopped.
func during[T timed](of func(*session) *spool[T]) handler[stats.Span, []T] {
	return func(s *session, _ context.Context, span stats.Span) ([]T, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		_ = s.settle() // its error is in the row already
		return of(s).during(span)
	}
}
