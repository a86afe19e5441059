package fdr

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/fvbommel/sortorder"
)

// MaxLine is the longest record that is read, in bytes.
const MaxLine = 16 << 20

// Records reads the FDR that fsys is the root of, oldest segment first. A line
// that is not a record comes as a *LineError, after which the caller may go on;
// any other error is the last item. A segment that the SUT rotates away before
// it is opened is left out.
func Records(fsys fs.FS) iter.Seq2[Record, error] { return records(fsys, Segments) }

// Unordered is Records with the segments in any order, which saves opening each twice.
func Unordered(fsys fs.FS) iter.Seq2[Record, error] {
	return records(fsys, func(fsys fs.FS) ([]string, error) { return list(fsys, ".") })
}

func records(fsys fs.FS, segments func(fs.FS) ([]string, error)) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		names, err := segments(fsys)
		if err != nil {
			yield(Record{}, err)
			return
		}
		for _, name := range names {
			for record, err := range Segment(fsys, name) {
				if errors.Is(err, fs.ErrNotExist) {
					break
				}
				if !yield(record, err) || err != nil && !isLineError(err) {
					return
				}
			}
		}
	}
}

func isLineError(err error) bool {
	_, ok := errors.AsType[*LineError](err)
	return ok
}

// Segments lists the *.jsonl files, oldest first. SUTs name them as they like,
// so the order is that of their first records, and only then of their names.
func Segments(fsys fs.FS) ([]string, error) {
	names, err := list(fsys, ".")
	if err != nil || len(names) < 2 {
		return names, err
	}
	starts := make(map[string]time.Time, len(names))
	for _, name := range names {
		starts[name] = time.Unix(1<<40, 0) // one with no record yet is the newest
		for record, err := range Segment(fsys, name) {
			if err == nil {
				starts[name] = record.Time
			}
			break
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(starts[a].Compare(starts[b]), sortorder.NaturalCompare(a, b)) })
	return names, nil
}

// list does not follow links: "current.jsonl" would double a segment's records.
func list(fsys fs.FS, dir string) ([]string, error) {
	entries, err := fs.ReadDir(fsys, dir)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		switch {
		case entry.IsDir():
			inside, err := list(fsys, name)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			names = append(names, inside...)
		case entry.Type().IsRegular() && strings.HasSuffix(name, ".jsonl"):
			names = append(names, name)
		}
	}
	return names, nil
}

// Segment is Records for one file.
func Segment(fsys fs.FS, name string) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for line, err := range Lines(fsys, name) {
			if err != nil {
				yield(Record{}, err)
			} else if !yield(line.Record()) {
				return
			}
		}
	}
}

// Line is a line of a segment that is not blank. It is valid until the next is read.
type Line struct {
	Text   []byte
	File   string
	Number int

	last   bool
	parser *parser
}

// Record parses a copy of the line. Its error is a *LineError.
func (l Line) Record() (Record, error) {
	record, err := l.parser.parse(bytes.Clone(l.Text))
	record.File, record.Line = l.File, l.Number
	if err == nil {
		return record, nil
	}
	if l.last && isCut(l.Text, err) {
		err = ErrCut
	}
	return record, &LineError{l.File, l.Number, err}
}

// Lines is Segment for a caller that has a parser of its own. An error is the last item.
func Lines(fsys fs.FS, name string) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		file, err := fsys.Open(name)
		if err != nil {
			yield(Line{}, err)
			return
		}
		defer file.Close()
		reader, p := bufio.NewReaderSize(file, 64<<10), new(parser)
		for number, last := 1, false; !last; number++ {
			line, err := readLine(reader)
			if last = errors.Is(err, io.EOF); err != nil && !last {
				yield(Line{}, fmt.Errorf("%s:%d: %w", name, number, err))
				return
			}
			if number == 1 {
				line = bytes.TrimPrefix(line, []byte("\ufeff"))
			}
			if line = bytes.TrimSpace(line); len(line) > 0 && !yield(Line{line, name, number, last, p}, nil) {
				return
			}
		}
	}
}

// isCut also knows the zeros that a power cut leaves at the end of a file.
func isCut(line []byte, err error) bool {
	return errors.Is(err, io.ErrUnexpectedEOF) || line[len(line)-1] == 0
}

// readLine returns bytes that are valid until the next read.
func readLine(reader *bufio.Reader) ([]byte, error) {
	var line []byte
	for {
		part, err := reader.ReadSlice('\n')
		if line == nil && err == nil {
			return part, nil
		}
		if line = append(line, part...); len(line) > MaxLine {
			return nil, fmt.Errorf("the line is longer than %d MiB", MaxLine>>20)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}
