// Package sheettest runs a log reader for tests, and hands back its CSV.
package sheettest

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"strings"
	"testing"

	"tierloop/internal/evidence/sheet"
)

// Row is a row of the CSV, by column.
type Row map[string]string

// Convert returns the rows that read makes of log, and the numbers of the lines
// that it skipped. The CSV must be well formed. A log that is refused has no rows.
func Convert(t *testing.T, read func(io.Reader, *sheet.Sheet, func(int, error)) error, log string) (rows []Row, skipped []int) {
	t.Helper()
	out, err := sheet.New("seq", "board_time")
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	var written bytes.Buffer
	if errors.Join(read(strings.NewReader(log), out, func(line int, _ error) { skipped = append(skipped, line) }), out.WriteCSV(&written)) != nil {
		return nil, skipped
	}
	records, err := csv.NewReader(&written).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records[1:] {
		row := Row{}
		for i, cell := range record {
			row[records[0][i]] = cell
		}
		rows = append(rows, row)
	}
	return rows, skipped
}

// Want checks cells, given as "column=value" words.
func (r Row) Want(t *testing.T, cells string) {
	t.Helper()
	for _, cell := range strings.Fields(cells) {
		column, want, _ := strings.Cut(cell, "=")
		if got, ok := r[column]; !ok || got != want {
			t.Errorf("row %s: %s is %q (present: %v), want %q", r["seq"], column, got, ok, want)
		}
	}
}
