package flightlog

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// A DataFlash record is two fixed bytes, its type, and packed little-endian
// fields. Records of type FMT describe the other types. There is no checksum.
const (
	head1, head2 = 0xA3, 0x95
	headSize     = 3
	fmtType      = 128
	fmtSize      = 89
)

// fieldSizes are those of the letters of a format, in bytes.
var fieldSizes = map[byte]int{
	'b': 1, 'B': 1, 'M': 1, 'h': 2, 'H': 2, 'c': 2, 'C': 2, 'g': 2, 'i': 4, 'I': 4, 'e': 4, 'E': 4, 'L': 4, 'f': 4, 'n': 4,
	'd': 8, 'q': 8, 'Q': 8, 'N': 16, 'Z': 64, 'a': 64,
}

// recordType is what a FMT record says.
type recordType struct {
	size     int // 0 for a type that has not been described
	letters  string
	offsets  []int
	instance int // the field that numbers the sensor or the estimator, or -1
	bound    []binding
}

func parseFMT(record []byte) (id byte, t recordType) {
	text := func(b []byte) string { before, _, _ := bytes.Cut(b, []byte{0}); return string(before) }
	t = recordType{size: int(record[4]), letters: text(record[9:25])}
	end := headSize
	for _, letter := range []byte(t.letters) {
		t.offsets, end = append(t.offsets, end), end+fieldSizes[letter]
	}
	if names := strings.Split(text(record[25:]), ","); end == t.size && len(names) == len(t.letters) {
		t.bound = bind(text(record[5:9]), func(field string) int { return slices.Index(names, field) })
		t.instance = max(slices.Index(names, "I"), slices.Index(names, "C"))
	}
	return record[3], t
}

// field returns NaN for one that is no number.
func (t *recordType) field(record []byte, i int) float64 {
	b, le := record[t.offsets[i]:], binary.LittleEndian
	switch t.letters[i] {
	case 'b':
		return float64(int8(b[0]))
	case 'B':
		return float64(b[0])
	case 'h':
		return float64(int16(le.Uint16(b)))
	case 'H':
		return float64(le.Uint16(b))
	case 'c':
		return float64(int16(le.Uint16(b))) / 100
	case 'C':
		return float64(le.Uint16(b)) / 100
	case 'i':
		return float64(int32(le.Uint32(b)))
	case 'I':
		return float64(le.Uint32(b))
	case 'e':
		return float64(int32(le.Uint32(b))) / 100
	case 'E':
		return float64(le.Uint32(b)) / 100
	case 'L':
		return float64(int32(le.Uint32(b))) / 1e7
	case 'f':
		return float64(math.Float32frombits(le.Uint32(b)))
	case 'd':
		return math.Float64frombits(le.Uint64(b))
	case 'q', 'Q':
		return float64(int64(le.Uint64(b)))
	}
	return math.NaN()
}

func (c *collector) readDataFlash(file io.Reader) error {
	in := bufio.NewReaderSize(file, 256<<10)
	var types [256]recordType
	types[fmtType].size = fmtSize
	skipped := 0
	for {
		ahead, err := in.Peek(math.MaxUint8 + 2)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		} else if len(ahead) == 0 {
			break
		}
		record := recordAt(ahead, &types)
		if record == nil {
			skipped++
			_, _ = in.Discard(1) // what was peeked can be discarded
			continue
		}
		if t := &types[record[2]]; record[2] == fmtType {
			if id, described := parseFMT(record); id != fmtType {
				types[id] = described
			}
		} else if t.bound != nil && (t.instance < 0 || t.field(record, t.instance) == 0) {
			for _, b := range t.bound {
				ms, v := b.read(func(place int) float64 { return t.field(record, place) })
				if err := c.add(0, b.source, ms, v); err != nil {
					return err
				}
			}
		}
		_, _ = in.Discard(len(record))
	}
	if skipped > 0 {
		c.notes = append(c.notes, fmt.Sprintf("skipped bytes that are part of no whole record: %d", skipped))
	}
	return nil
}

// recordAt returns the record at the start of b. It must end where the next one
// starts, or the log ends: one that was torn would give made-up values.
func recordAt(b []byte, types *[256]recordType) []byte {
	if len(b) < headSize || b[0] != head1 || b[1] != head2 {
		return nil
	}
	size := types[b[2]].size
	if size < headSize || size > len(b) || !bytes.HasPrefix([]byte{head1, head2}, b[size:min(size+2, len(b))]) {
		return nil
	}
	return b[:size]
}
