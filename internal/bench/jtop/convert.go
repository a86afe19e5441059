package jtop

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"tierloop/internal/evidence/sheet"
)

const maxRecord = 64 << 10

// Read adds a row to out for each record in a log. Whatever else is not blank
// goes to skipped, with the reason.
func Read(log io.Reader, out *sheet.Sheet, skipped func(line int, why error)) error {
	add := func(line int, s Sample, err error) {
		if err != nil {
			skipped(line, err)
			return
		}
		s.Fill(out)
		out.EndRow()
	}
	in := bufio.NewReaderSize(log, maxRecord)
	if start, _ := in.Peek(maxRecord); !bytes.Contains(start, []byte("{")) {
		return readCSV(in, start, add)
	}
	return readRecords(in, add)
}

// readRecords takes records however they are laid out in lines. One ends at its
// closing brace or, when it was cut, where the next begins.
func readRecords(in io.Reader, add func(int, Sample, error)) error {
	record, first, n := "", 0, 0
	flush := func() {
		if record != "" {
			s, err := Parse(record)
			add(first, s, err)
		}
		record = ""
	}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxRecord)
	for lines.Scan() {
		n++
		for part := range strings.SplitAfterSeq(lines.Text(), "}") {
			// An array has these between its records, and a power cut leaves NULs.
			bare := strings.TrimLeft(part, space+"[,]\x00")
			if strings.HasPrefix(bare, "{") || len(record) > maxRecord {
				flush()
			}
			if record == "" {
				first, part = n, bare
			}
			if record += part; !strings.HasPrefix(record, "{") || strings.HasSuffix(part, "}") {
				flush()
			}
		}
	}
	flush()
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is over 64 KiB long: %w", n+1, ErrNoSample)
	}
	return lines.Err()
}

func readCSV(in io.Reader, start []byte, add func(int, Sample, error)) error {
	// What follows the first core's name is the separator: a spreadsheet may
	// have changed it.
	_, after, _ := bytes.Cut(start, []byte("CPU1"))
	if after = bytes.TrimLeft(after, `" `); len(after) == 0 || !bytes.ContainsAny(after[:1], ",;\t") {
		return nil
	}
	rows := csv.NewReader(in)
	rows.Comma, rows.FieldsPerRecord, rows.LazyQuotes, rows.ReuseRecord = rune(after[0]), -1, true, true
	var header []string
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for i, cell := range row {
			row[i] = strings.TrimSpace(cell)
		}
		line, _ := rows.FieldPos(0)
		switch {
		case slices.Max(row) == "":
		case slices.Contains(row, "CPU1") && len(row) <= maxFields: // again, when the logger appends
			header = slices.Clone(row)
		case len(row) != len(header):
			add(line, Sample{}, fmt.Errorf("%d cells under a header of %d", len(row), len(header)))
		default:
			var fields []field
			for i, key := range header {
				if key != "" {
					fields = append(fields, field{key, row[i]})
				}
			}
			s, err := newSample(fields)
			add(line, s, err)
		}
	}
}
