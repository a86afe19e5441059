package compare

import (
	"bufio"
	"bytes"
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

	"tierloop/internal/base/disk"
)

// sortMemory is how many bytes of entries a sorter holds before it spills them.
var sortMemory = 16 << 20

type entry struct {
	key string
	sum [sha256.Size]byte
}

// compareKeys puts frame 9 before frame 10.
func compareKeys(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }

// sorter is a stable sort in bounded memory. The zero value is ready; close it.
type sorter struct {
	// The entries are packed, as in a spill, so that the collector has nothing to scan.
	packed []byte
	places []place
	file   *os.File
	spills []*io.SectionReader
	err    error // from reading the spills back
}

// place is where an entry is in packed. Its key's length comes first, and its sum last.
type place struct{ start, key, end int32 }

func (s *sorter) add(e entry) error {
	if len(s.places) == 1<<12 { // it is a large one, and growing by steps would cost more than the sort
		s.packed = slices.Grow(s.packed, max(sortMemory-len(s.packed), 0))
	}
	start := len(s.packed)
	s.packed = binary.AppendUvarint(s.packed, uint64(len(e.key)))
	key := len(s.packed)
	s.packed = append(append(s.packed, e.key...), e.sum[:]...)
	s.places = append(s.places, place{int32(start), int32(key), int32(len(s.packed))})
	if len(s.packed)+1024 < sortMemory { // room for the next, unless its key is long
		return nil
	}
	return s.spill()
}

// sorted returns the packed entries in order. They are valid until the next add.
func (s *sorter) sorted() []byte {
	key := func(p place) []byte { return s.packed[p.key : p.end-sha256.Size] }
	order := func(a, b place) int { // that of compareKeys, and then of arrival
		return cmp.Or(len(key(a))-len(key(b)), bytes.Compare(key(a), key(b)), int(a.start-b.start))
	}
	sorted := s.packed
	if !slices.IsSortedFunc(s.places, order) {
		slices.SortFunc(s.places, order)
		sorted = make([]byte, 0, len(s.packed))
		for _, p := range s.places {
			sorted = append(sorted, s.packed[p.start:p.end]...)
		}
	}
	s.packed, s.places = s.packed[:0], s.places[:0]
	return sorted
}

func (s *sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = disk.Nameless(); err != nil {
			return err
		}
	}
	start, err := s.file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	size, err := s.file.Write(s.sorted())
	s.spills = append(s.spills, io.NewSectionReader(s.file, start, int64(size)))
	return err
}

// stream gives entries in order, then false.
type stream func() (entry, bool)

// merged gives everything that was added. Check err when it has ended.
func (s *sorter) merged() stream {
	var streams []stream
	for _, spill := range s.spills {
		streams = append(streams, s.reader(spill))
	}
	return merge(append(streams, s.reader(bytes.NewReader(s.sorted()))))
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
			for more && len(batch) < batchSize {
				var e entry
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
