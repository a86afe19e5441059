package mavlink

import (
	"errors"
	"io"
	"iter"
	"slices"
)

// Split yields the frames in a datagram, or in any other complete run of
// bytes, and passes over everything else. The frames share b's memory.
func Split(b []byte) iter.Seq[Frame] {
	return func(yield func(Frame) bool) {
		for rest := b; ; {
			f, skipped := find(rest, true)
			if f == nil || !yield(f) {
				return
			}
			rest = rest[skipped+len(f):]
		}
	}
}

// find returns the first frame in b, if any, and how many bytes before it are
// of no use. Unless b is complete, it stops at what may be the start of one.
func find(b []byte, complete bool) (f Frame, skipped int) {
	for i := range b {
		f, err := Parse(b[i:])
		if err == nil && !f.Known() {
			err = checkUnknown(b[i:], len(f), complete)
		}
		if err == nil {
			return f, i
		}
		if !complete && errors.Is(err, ErrShort) {
			return nil, i
		}
	}
	return nil, len(b)
}

// checkUnknown is a second look at the first size bytes of b. One run of noise
// in 256 passes for an unknown message, and must not swallow a real frame.
func checkUnknown(b []byte, size int, complete bool) error {
	for i := 1; i < size; i++ {
		f, err := Parse(b[i:])
		if err == nil && f.Known() {
			return ErrNotFrame
		}
		if !complete && errors.Is(err, ErrShort) {
			return err
		}
	}
	return nil
}

// Scanner finds the frames in a byte stream or a series of datagrams. After
// noise or a bad checksum it looks again from the next byte, so it loses no
// intact frame.
type Scanner struct {
	r       io.Reader
	buffer  []byte
	unread  []byte
	err     error
	skipped int64
}

// NewScanner reads from r.
func NewScanner(r io.Reader) *Scanner {
	return &Scanner{r: r, buffer: make([]byte, 64<<10+MaxFrameSize)} // room for any datagram
}

// Next returns the next frame, which the caller may keep. It can be called
// again after an error that passes, such as a timeout or a refused datagram.
func (s *Scanner) Next() (Frame, error) {
	for {
		f, skipped := find(s.unread, errors.Is(s.err, io.EOF))
		s.skipped += int64(skipped)
		s.unread = s.unread[skipped+len(f):]
		if f != nil {
			return slices.Clone(f), nil
		}
		if err := s.err; err != nil {
			s.err = nil
			return nil, err
		}
		kept := copy(s.buffer, s.unread)
		n, err := s.r.Read(s.buffer[kept:])
		s.unread, s.err = s.buffer[:kept+n], err
	}
}

// Skipped counts the bytes so far that were part of no frame.
func (s *Scanner) Skipped() int64 { return s.skipped }
