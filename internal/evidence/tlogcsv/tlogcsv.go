// Package tlogcsv prints a tlog as CSV, in constant memory.
package tlogcsv

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"tierloop/e2e/mavlink"
	"tierloop/e2e/tlog"
	"tierloop/internal/base/exit"
	"tierloop/internal/base/text"
)

const headSize = 1 << 20

// Options select the records and the form of the output.
type Options struct {
	Counts  bool            // a row for each kind of message, not for each record
	Message mavlink.Message // only this kind, with a column for each field
	Source  mavlink.Address // only this sender; a zero part matches any
}

func (o Options) keep(f mavlink.Frame) bool {
	if o.Message != nil && f.ID() != o.Message.GetID() {
		return false
	}
	from := f.Source()
	return (o.Source.System == 0 || o.Source.System == from.System) && (o.Source.Component == 0 || o.Source.Component == from.Component)
}

// Convert writes the CSV and returns what it had to pass over.
func Convert(w io.Writer, log io.Reader, options Options) (tlog.Damage, error) {
	// Looking at the head first refuses another kind of file at once, whatever its size.
	head, err := io.ReadAll(io.LimitReader(log, headSize))
	if err != nil {
		return tlog.Damage{}, exit.With(exit.Usage, err)
	}
	if _, err := tlog.NewReader(bytes.NewReader(head)).Next(); err != nil && len(head) > 0 {
		return tlog.Damage{}, exit.Errorf(exit.Usage, "no tlog record in its first %d bytes\n"+
			"  a record is an 8-byte time and a MAVLink frame; compressed, raw (.rlog) and DataFlash (.bin) logs have none", len(head))
	}
	reader := tlog.NewReader(io.MultiReader(bytes.NewReader(head), log))
	out := csv.NewWriter(bufio.NewWriterSize(w, 64<<10))
	if options.Counts {
		err = writeCounts(out, reader, options)
	} else {
		err = writeRecords(out, reader, options)
	}
	out.Flush()
	if err == nil {
		err = out.Error()
	}
	return reader.Damage(), err
}

func writeCounts(out *csv.Writer, reader *tlog.Reader, options Options) error {
	keep := options.keep
	if options == (Options{Counts: true}) {
		keep = nil
	}
	counts, err := reader.Counts(keep)
	if err != nil {
		return err
	}
	rows := [][]string{{"message", "count"}}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		rows = append(rows, []string{name, strconv.FormatInt(counts[name], 10)})
	}
	return out.WriteAll(rows)
}

func writeRecords(out *csv.Writer, reader *tlog.Reader, options Options) error {
	row := []string{"time_utc", "source_system", "source_component", "message"}
	if options.Message == nil {
		row = append(row, "fields")
	} else {
		row = append(row, mavlink.FieldNames(options.Message)...)
	}
	var fields formatter
	for {
		if err := out.Write(row); err != nil {
			return err
		}
		record, err := reader.Next()
		for err == nil && !options.keep(record.Frame) {
			record, err = reader.Next()
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading the log: %w", err)
		}
		f, from := record.Frame.Redacted(), record.Frame.Source()
		row = append(row[:0], record.Time.UTC().Format(text.MicroUTC), strconv.Itoa(int(from.System)), strconv.Itoa(int(from.Component)), f.Name())
		if options.Message == nil {
			row = append(row, fields.object(f.Message()))
		} else {
			row = fields.appendCells(row, f.Message())
		}
	}
}
