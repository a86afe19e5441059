package tlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"tierloop/e2e/mavlink"
)

// lookahead holds a record, and enough of the next to see that it is one.
const lookahead = 2 * (stampSize + mavlink.MaxFrameSize)

// Damage is what a Reader passed over.
type Damage struct {
	Bytes        int64 // all that belonged to no intact record
	BadChecksums int64 // records among them that failed their checksum
	Cut          bool  // the log ends inside a record
}

// String is empty for an intact log.
func (d Damage) String() string {
	if d.Bytes == 0 {
		return ""
	}
	parts := []string{fmt.Sprintf("skipped bytes: %d", d.Bytes)}
	if d.BadChecksums > 0 {
		parts = append(parts, fmt.Sprintf("bad checksums: %d", d.BadChecksums))
	}
	if d.Cut {
		parts = append(parts, "the last record is cut short")
	}
	return strings.Join(parts, ", ")
}

// Reader streams a log in constant memory and verifies every checksum. After
// damage it looks again from the next byte, so it loses no intact record. A
// frame whose timestamp is damaged is skipped.
type Reader struct {
	r      io.Reader
	buffer []byte
	unread []byte
	err    error
	damage Damage

	begun    bool
	previous uint64 // the last record's timestamp
}

// NewReader reads from r, which needs no buffering.
func NewReader(r io.Reader) *Reader { return &Reader{r: r, buffer: make([]byte, 128<<10)} }

// Damage is complete once Next has returned io.EOF.
func (r *Reader) Damage() Damage { return r.damage }

// Next returns the next record, or io.EOF. Its frame is valid until the next
// call: clone it to keep it.
func (r *Reader) Next() (Record, error) {
	cut := false
	for inStep := true; ; inStep = false {
		if len(r.unread) < lookahead {
			if r.fill(); len(r.unread) == 0 {
				r.damage.Cut = r.damage.Cut || cut
				return Record{}, r.err
			}
		}
		frame, err := parse(r.unread)
		if frame != nil && !frame.Known() {
			err = judgeUnknown(err == nil, inStep, r.unread, stampSize+len(frame))
		}
		if err == nil && r.timeFits(inStep, r.unread[stampSize+len(frame):]) {
			stamp := binary.BigEndian.Uint64(r.unread)
			r.unread, r.previous, r.begun = r.unread[stampSize+len(frame):], stamp, true
			return Record{time.UnixMicro(int64(stamp &^ linkMask)), uint8(stamp & linkMask), frame}, nil
		}
		if inStep && errors.Is(err, mavlink.ErrChecksum) {
			r.damage.BadChecksums++
		}
		cut = cut || inStep && errors.Is(err, mavlink.ErrShort)
		r.damage.Bytes++
		r.unread = r.unread[1:]
	}
}

// timeFits judges the next record's timestamp, which no checksum covers, by its
// neighbours'. Far from both, it is damage if bytes were just skipped or if they agree.
func (r *Reader) timeFits(inStep bool, following []byte) bool {
	near := func(a, b uint64) bool { return max(a, b)-min(a, b) < uint64(time.Hour.Microseconds()) }
	stamp := binary.BigEndian.Uint64(r.unread)
	if r.begun && near(stamp, r.previous) {
		return true
	}
	if _, err := parse(following); err != nil {
		return inStep || !r.begun
	}
	next := binary.BigEndian.Uint64(following)
	return near(stamp, next) || inStep && (!r.begun || !near(r.previous, next))
}

func (r *Reader) fill() {
	for len(r.unread) < lookahead && r.err == nil {
		kept := copy(r.buffer, r.unread)
		n, err := r.r.Read(r.buffer[kept:])
		r.unread, r.err = r.buffer[:kept+n], err
	}
}

// parse returns the frame of the record at the start of b.
func parse(b []byte) (mavlink.Frame, error) {
	if len(b) < stampSize {
		return nil, mavlink.ErrShort
	}
	if binary.BigEndian.Uint64(b) >= maxStamp {
		return nil, mavlink.ErrNotFrame
	}
	return mavlink.Parse(b[stampSize:])
}

// judgeUnknown decides whether the first size bytes of b are a record of a
// message outside the dialect, whose checksum proves little. They must hide no
// verified record, and show two of three signs: the checksum could be right, a
// record ends where they start, and one starts where they end.
func judgeUnknown(checksumFits, inStep bool, b []byte, size int) error {
	for i := 1; i < size; i++ {
		if frame, err := parse(b[i:]); err == nil && frame.Known() {
			return mavlink.ErrChecksum
		}
	}
	_, err := parse(b[size:])
	followed := !errors.Is(err, mavlink.ErrNotFrame)
	if checksumFits && inStep || followed && (checksumFits || inStep) {
		return nil
	}
	return mavlink.ErrChecksum
}
