// Package table owns the reading of CSV files that people and spreadsheets
// wrote. It finds the header and the delimiter by the columns that the caller
// wants, so their order and spelling, title rows and blank rows do not matter.
// Every error names the file, the line and the cause, and is a usage error.
package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"
	"unicode"

	"tierloop/internal/base/exit"
)

// head is how much of a file is searched for the header and the decimal mark.
// It is also the longest row.
const head = 1 << 20

// Column is one that the caller wants.
type Column struct {
	Name     string
	Aliases  []string // other names for it; case, spaces and punctuation never count
	Optional bool
}

// Table is an open file, read one row at a time.
type Table struct {
	Path      string
	Header    []string // as written
	Delimiter rune

	file       *os.File
	input      *bufio.Reader
	headerLine int
	index      map[string]int // Column.Name to its place, when present
	style
}

// Open finds the first line that has all the columns that are not optional or, if all are, two of them.
func Open(path string, columns ...Column) (*Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	t := &Table{Path: path, file: file, input: bufio.NewReaderSize(&lines{text: decoded(file)}, head)}
	if err := t.findHeader(columns); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return t, nil
}

// Close releases the file.
func (t *Table) Close() error { return t.file.Close() }

// Index is where a column is in Header, or -1.
func (t *Table) Index(column string) int {
	if i, ok := t.index[column]; ok {
		return i
	}
	return -1
}

// Errorf is a usage error about a line, or about the whole file when line is 0.
func (t *Table) Errorf(line int, format string, args ...any) error {
	if line == 0 {
		return exit.Errorf(exit.Usage, "%s: %w", t.Path, fmt.Errorf(format, args...))
	}
	return exit.Errorf(exit.Usage, "%s:%d: %w", t.Path, line, fmt.Errorf(format, args...))
}

func (t *Table) findHeader(columns []Column) error {
	start, err := t.input.Peek(head)
	if err != nil && !errors.Is(err, io.EOF) {
		return t.Errorf(0, "%w", err)
	}
	var nearest []string // what the most header-like line lacks
	nearestLine, offset := 0, 0
	for line := range bytes.Lines(start) {
		t.headerLine++
		offset += len(line)
		for _, t.Delimiter = range ",;\t|" {
			if t.Header, err = t.reader(bytes.NewReader(line)).Read(); err != nil {
				continue
			}
			missing, err := t.match(columns)
			if err != nil {
				return err
			}
			if len(missing) == 0 && len(t.index) >= min(len(columns), 2) {
				t.style = t.findStyle(start[offset:])
				_, err = t.input.Discard(offset)
				return err
			}
			if len(t.index) > 0 && len(missing) > 0 && (nearest == nil || len(missing) < len(nearest)) {
				nearest, nearestLine = missing, t.headerLine
			}
		}
		if t.headerLine == 100 {
			break
		}
	}
	switch {
	case nearest != nil:
		return t.Errorf(nearestLine, "the header has no column %s", strings.Join(nearest, ", "))
	case len(bytes.TrimSpace(start)) == 0:
		return t.Errorf(0, "the file is empty")
	case bytes.IndexByte(start, 0) >= 0:
		return t.Errorf(0, "this is not a text file: save it as CSV (UTF-8)")
	}
	t.Header = nil
	all, _ := t.match(columns)
	if all == nil {
		all = []string{columns[0].Name, "and the like"}
	}
	return t.Errorf(1, "no header row: want one with the columns %s", strings.Join(all, ", "))
}

// match fills t.index from t.Header. A column's own name wins over its aliases.
func (t *Table) match(columns []Column) (missing []string, err error) {
	t.index = map[string]int{}
	names := make([]string, len(t.Header))
	for i, cell := range t.Header {
		names[i] = fold(cell)
	}
	for _, column := range columns {
		for _, name := range append([]string{column.Name}, column.Aliases...) {
			if i := slices.Index(names, fold(name)); i >= 0 {
				t.index[column.Name] = i
				if j := slices.Index(names[i+1:], names[i]); j >= 0 {
					err = t.Errorf(t.headerLine, "columns %d and %d are both %s: remove one", i+1, i+j+2, column.Name)
				}
				break
			}
		}
		if t.Index(column.Name) < 0 && !column.Optional {
			missing = append(missing, column.Name)
		}
	}
	if len(missing) > 0 {
		return missing, nil
	}
	return nil, err
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

func (t *Table) reader(input io.Reader) *csv.Reader {
	reader := csv.NewReader(input)
	reader.Comma, reader.FieldsPerRecord = t.Delimiter, -1
	reader.TrimLeadingSpace = t.Delimiter != '\t' // or it would swallow empty cells
	return reader
}

// Rows reads the rest of the file, without blank rows, comment lines and
// repeats of the header. An error is the last item; having no rows is one.
func (t *Table) Rows() iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		reader := t.reader(t.input)
		for rows := 0; ; {
			cells, err := reader.Read()
			if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
				yield(nil, t.Errorf(t.headerLine+syntax.StartLine, "%w", syntax.Err))
				return
			} else if errors.Is(err, io.EOF) {
				if rows == 0 {
					yield(nil, t.Errorf(t.headerLine, "no rows follow the header"))
				}
				return
			} else if err != nil {
				yield(nil, t.Errorf(0, "%w", err))
				return
			}
			used := len(cells)
			for used > 0 && trim(cells[used-1]) == "" {
				used--
			}
			comment := used == 1 && strings.HasPrefix(cells[0], "#")
			if used == 0 || comment || slices.EqualFunc(cells, t.Header, func(a, b string) bool { return fold(a) == fold(b) }) {
				continue
			}
			line, _ := reader.FieldPos(0)
			row := &Row{Cells: cells, Line: t.headerLine + line, table: t}
			if used > len(t.Header) {
				yield(nil, t.Errorf(row.Line, "%d cells under a header of %d: a cell that holds %q needs quotes", used, len(t.Header), t.Delimiter))
				return
			}
			if rows++; !yield(row, nil) {
				return
			}
		}
	}
}

// lines ends every line with LF alone, which encoding/csv does not do for the
// bare CR of Excel's "CSV (Macintosh)", and stops at a line without end.
type lines struct {
	text    io.Reader
	afterCR bool
	length  int
}

func (l *lines) Read(p []byte) (int, error) {
	n, err := l.text.Read(p)
	kept := p[:0]
	for _, b := range p[:n] {
		switch l.length++; {
		case b == '\n' && l.afterCR:
		case b == '\n' || b == '\r':
			kept, l.length = append(kept, '\n'), 0
		case l.length >= head:
			return len(kept), fmt.Errorf("a line is longer than %d MiB: this is not a CSV file", head>>20)
		default:
			kept = append(kept, b)
		}
		l.afterCR = b == '\r'
	}
	return len(kept), err
}
