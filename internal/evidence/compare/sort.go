package compare

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
)

// sortMemory is how many bytes of entries a sorter holds before it spills them.
var sortMemory = 24 << 20

type entry struct {
	key string
	sum [sha256.Size]byte
}

// compareKeys puts frame 9 before frame 10.
func compareKeys(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }

// sorter is a stable sort in bounded memory. The zero value is ready; close it.
type sorter struct {
	entries []entry
	size    int
	file    *os.File
	spills  []*io.SectionReader
	err     error // from reading the spills back
}

func (s *sorter) add(e entry) error {
	const overhead = 56
	if len(s.entries) == 1<<12 { // it is a large one, and growing by steps would cost more than the sort
		s.entries = slices.Grow(s.entries, max(sortMemory/overhead-len(s.entries), 0))
	}
	s.entries = append(s.entries, e)
	if s.size += len(e.key) + overhead; s.size < sortMemory {
		return nil
	}
	return s.spill()
}

func (s *sorter) sort() {
	byKey := func(a, b entry) int { return compareKeys(a.key, b.key) }
	if !slices.IsSortedFunc(s.entries, byKey) {
		slices.SortStableFunc(s.entries, byKey)
	}
}

func (s *sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "tierloop-compare-"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil { // so that not even a kill leaves it behind
			return err
		}
	}
	start, err := s.file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	s.sort()
	out := bufio.NewWriterSize(s.file, 64<<10)
	var size int64
	for _, e := range s.entries {
		line := binary.AppendUvarint(out.AvailableBuffer(), uint64(len(e.key)))
		n, _ := out.Write(append(append(line, e.key...), e.sum[:]...)) // Flush reports it
		size += int64(n)
	}
	s.spills = append(s.spills, io.NewSectionReader(s.file, start, size))
	s.entries, s.size = s.entries[:0], 0
	return out.Flush()
}

// stream gives entries in order, then false.
type stream func() (entry, bool)

// merged gives everything that was added. Check err when it has ended.
func (s *sorter) merged() stream {
	s.sort()
	var streams []stream
	for _, spill := range s.spills {
		streams = append(streams, s.reader(spill))
	}
	return merge(append(streams, func() (e entry, ok bool) {
		if ok = len(s.entries) > 0; ok {
			e, s.entries = s.entries[0], s.entries[1:]
		}
		return e, ok
	}))
}

func (s *sorter) reader(spill io.Reader) stream {
	in := bufio.NewReaderSize(spill, 32<<10)
	var line []byte
	return func() (entry, bool) {
		length, err := binary.ReadUvarint(in)
		if errors.Is(err, io.EOF) {
			return entry{}, false
		} else if err == nil {
			line = slices.Grow(line[:0], int(length)+sha256.Size)[:length+sha256.Size]
			_, err = io.ReadFull(in, line)
		}
		if err != nil {
			s.err = err
			return entry{}, false
		}
		return entry{string(line[:length]), [sha256.Size]byte(line[length:])}, true
	}
}

// merge joins streams two at a time. Of equal keys, the earlier stream's comes first.
func merge(streams []stream) stream {
	if len(streams) == 1 {
		return streams[0]
	}
	left, right := merge(streams[:len(streams)/2]), merge(streams[len(streams)/2:])
	l, moreLeft := left()
	r, moreRight := right()
	return func() (e entry, ok bool) {
		if moreLeft && (!moreRight || compareKeys(l.key, r.key) <= 0) {
			e, ok = l, true
			l, moreLeft = left()
		} else if moreRight {
			e, ok = r, true
			r, moreRight = right()
		}
		return e, ok
	}
}

// ahead reads a stream in a goroutine of its own, which ends with the stream or with ctx.
func ahead(ctx context.Context, group *sync.WaitGroup, next stream) stream {
	const batchSize = 512
	batches := make(chan []entry, 16)
	group.Go(func() {
		defer close(batches)
		for more := true; more; {
			batch := make([]entry, 0, batchSize)
			for e := (entry{}); more && len(batch) < batchSize; {
				if e, more = next(); more {
					batch = append(batch, e)
				}
			}
			select {
			case batches <- batch:
			case <-ctx.Done():
				return
			}
		}
	})
	var batch []entry
	return func() (e entry, ok bool) {
		if len(batch) == 0 {
			batch = <-batches
		}
		if ok = len(batch) > 0; ok {
			e, batch = batch[0], batch[1:]
		}
		return e, ok
	}
}

func (s *sorter) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}
