// Package sheet writes CSV whose columns are not known until the last row:
// a board's sensors and rails come and go. Rows wait in a temporary file.
package sheet

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"

	"tierloop/internal/base/disk"
	"tierloop/internal/base/text"
)

// MaxColumns is how many the rows may add: ten times what any board needs. Without
// a limit, a log of ever new names would take time and space by the square of its size.
const MaxColumns = 1000

// ErrTooWide reports rows with too many different columns.
var ErrTooWide = fmt.Errorf("more than %d different cores, sensors and rails", MaxColumns)

// Sheet collects rows. Columns appear in the order of their first use.
type Sheet struct {
	index map[string]int
	names []string
	cells [][]byte // of the row being filled
	line  []byte
	rows  int

	limit   int // on len(names)
	tooWide bool

	file  *os.File
	spool *bufio.Writer
}

// New returns a sheet that starts with the given columns. Close it.
func New(columns ...string) (*Sheet, error) {
	file, err := disk.Nameless()
	if err != nil {
		return nil, err
	}
	s := &Sheet{index: map[string]int{}, limit: len(columns) + MaxColumns, file: file, spool: bufio.NewWriterSize(file, 64<<10)}
	for _, name := range columns {
		s.cell(name)
	}
	return s, nil
}

func (s *Sheet) cell(column string) *[]byte {
	i, ok := s.index[column]
	if !ok && len(s.names) == s.limit {
		s.tooWide = true
		return new([]byte)
	}
	if !ok {
		i, column = len(s.names), strings.Clone(column)
		s.index[column] = i
		s.names, s.cells = append(s.names, column), append(s.cells, nil)
	}
	return &s.cells[i]
}

// Number sets a cell of the current row. NaN, which stands for a value that
// was not measured, leaves it empty.
func (s *Sheet) Number(column string, value float64) {
	cell := s.cell(column)
	switch whole := int64(value); {
	case math.IsNaN(value):
	case float64(whole) == value:
		*cell = strconv.AppendInt((*cell)[:0], whole, 10)
	default:
		*cell = strconv.AppendFloat((*cell)[:0], value, 'f', -1, 64)
	}
}

// Numeral sets a cell of the current row to a JSON number as it was written,
// which keeps the digits that a float64 would lose.
func (s *Sheet) Numeral(column string, number []byte) {
	cell := s.cell(column)
	*cell = append((*cell)[:0], number...)
}

// Text sets a cell of the current row.
func (s *Sheet) Text(column, value string) {
	cell := s.cell(column)
	*cell = appendText((*cell)[:0], value)
}

func appendText(cell []byte, value string) []byte {
	if value = text.Cell(value); strings.ContainsAny(value, ",\"\n") {
		value = `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
	}
	return append(cell, value...)
}

// EndRow keeps the current row and begins the next.
func (s *Sheet) EndRow() {
	const header = 8 // width and length
	line := append(s.line[:0], make([]byte, header)...)
	for i, cell := range s.cells {
		if i > 0 {
			line = append(line, ',')
		}
		line, s.cells[i] = append(line, cell...), cell[:0]
	}
	binary.BigEndian.PutUint32(line, uint32(len(s.cells)))
	binary.BigEndian.PutUint32(line[4:], uint32(len(line)-header))
	_, _ = s.spool.Write(line) // WriteCSV's flush reports it
	s.line = line
	s.rows++
}

// Rows counts the rows that have ended.
func (s *Sheet) Rows() int { return s.rows }

// TooWide reports whether the rows have tried to add more than MaxColumns.
func (s *Sheet) TooWide() bool { return s.tooWide }

// WriteCSV writes the header and every row so far, all of one width.
func (s *Sheet) WriteCSV(w io.Writer) error {
	if s.tooWide {
		return ErrTooWide
	}
	if err := s.spool.Flush(); err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	var header []byte
	for _, name := range s.names {
		header = append(appendText(header, name), ',')
	}
	_, _ = out.Write(append(header[:max(len(header)-1, 0)], '\n')) // Flush reports it

	in := bufio.NewReaderSize(io.NewSectionReader(s.file, 0, math.MaxInt64), 64<<10)
	padding := strings.Repeat(",", len(s.names)) + "\n"
	for range s.rows {
		var row struct{ Width, Length uint32 }
		if err := binary.Read(in, binary.BigEndian, &row); err != nil {
			return err
		}
		_, errCells := io.CopyN(out, in, int64(row.Length))
		_, errPadding := out.WriteString(padding[row.Width:])
		if err := errors.Join(errCells, errPadding); err != nil {
			return err
		}
	}
	return out.Flush()
}

// Close discards the rows.
func (s *Sheet) Close() error { return s.file.Close() }

// Round keeps three decimals of a value that we computed.
func Round(value float64) float64 { return math.Round(value*1000) / 1000 }
