package scan

import (
	"context"
	"errors"
	"io"
	"sync"
)

// bufferSize fits in a core's cache beside the filters, so that the search
// reads what the kernel has just copied there.
const bufferSize = 256 << 10

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// place is a hit in a stream.
type place struct {
	Hit
	offset int64
}

// piece says how a reader relates to the stream that it is part of.
type piece struct {
	offset int64
	last   bool
}

// read returns the first whole and the first partial hit of each pattern, even
// when r fails later.
func (m *Matcher) read(ctx context.Context, r io.Reader, at piece) ([]place, error) {
	pooled := buffers.Get().(*[]byte)
	defer buffers.Put(pooled)
	if size := bufferSize + 2*m.overlap; len(*pooled) != size {
		*pooled = make([]byte, size)
	}
	var places []place
	whole, partial := make([]bool, len(m.patterns)), make([]bool, len(m.patterns))
	for buffer, kept := *pooled, 0; ctx.Err() == nil; kept = m.overlap {
		n, err := fill(r, buffer[kept:])
		w := window{buffer[:kept+n], at.offset == 0, err != nil && at.last}
		m.search(w, whole, func(s span) {
			seen := whole
			if s.partial {
				seen = partial
			}
			if !seen[s.id] {
				seen[s.id] = true
				places = append(places, place{s.hit(), at.offset + int64(s.start)})
			}
		})
		if errors.Is(err, io.EOF) {
			return places, nil
		} else if err != nil {
			return places, err
		}
		copy(buffer, buffer[len(buffer)-m.overlap:])
		at.offset += int64(len(buffer) - m.overlap)
	}
	return places, ctx.Err()
}

// fill is io.ReadFull, except that it tells the end of r from an archive that is cut short.
func fill(r io.Reader, buffer []byte) (n int, err error) {
	for n < len(buffer) && err == nil {
		var more int
		more, err = r.Read(buffer[n:])
		n += more
	}
	return n, err
}
