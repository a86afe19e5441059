package track

import (
	"bufio"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"tierloop/e2e/geo"
	"tierloop/internal/base/text"
)

// maxText bounds a label or an event's text, in bytes.
const maxText = 500

// lineFile writes lines of fields. It does without encoding/csv, whose strings
// would cost more than the rest of a step. Write errors wait for close.
type lineFile struct {
	name      string
	file      io.WriteCloser
	out       *bufio.Writer
	separator byte
	line      []byte
}

// appendNumber rounds to a number of decimals, and writes no trailing zeros.
func appendNumber(to []byte, value float64, decimals int) []byte {
	scale := math.Pow10(decimals)
	if rounded := math.Round(value*scale) / scale; finite(rounded) {
		value = rounded
	}
	if value == 0 { // also -0
		return append(to, '0')
	}
	return strconv.AppendFloat(to, value, 'f', -1, 64)
}

func finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// numbers adds a field for each value, which is empty for NaN.
func (f *lineFile) numbers(decimals int, values ...float64) *lineFile {
	for _, value := range values {
		if !math.IsNaN(value) {
			f.line = appendNumber(f.line, value, decimals)
		}
		f.line = append(f.line, f.separator)
	}
	return f
}

func (f *lineFile) time(at time.Duration) *lineFile { return f.numbers(6, at.Seconds()) }

func (f *lineFile) point(p geo.Point) *lineFile { return f.numbers(8, p.Lat, p.Lon) }

// place is point, with empty fields for no position.
func (f *lineFile) place(p geo.Point) *lineFile {
	if !Placed(p) {
		return f.numbers(0, math.NaN(), math.NaN())
	}
	return f.point(p)
}

func (f *lineFile) flag(set bool) *lineFile {
	if set {
		return f.numbers(0, 1)
	}
	return f.numbers(0, 0)
}

func (f *lineFile) texts(values ...string) *lineFile {
	for _, value := range values {
		if value = text.Cell(text.Line(text.Cut(value, maxText))); strings.ContainsAny(value, `,"`) {
			value = `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
		}
		f.line = append(append(f.line, value...), f.separator)
	}
	return f
}

func (f *lineFile) end() {
	f.line[len(f.line)-1] = '\n'
	_, _ = f.out.Write(f.line) // close reports it
	f.line = f.line[:0]
}

func (f *lineFile) close() error { return errors.Join(f.out.Flush(), f.file.Close()) }
