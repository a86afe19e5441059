// Package fdrcsv turns an FDR into CSV.
package fdrcsv

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"tierloop/e2e/fdr"
	"tierloop/internal/base/exit"
	"tierloop/internal/base/text"
	"tierloop/internal/evidence/sheet"
)

var envelope = []string{"ts", "producer_id", "kind", "schema_version", "file", "line"}

// Convert writes the records of a folder or of one segment. Given a kind, it
// writes only those, with their payloads spread over columns. A cut last line
// goes to warn; any other bad line is an error.
func Convert(ctx context.Context, w io.Writer, path, kind string, warn func(error)) error {
	if kind != "" {
		return spread(ctx, w, path, kind, warn)
	}
	out := csv.NewWriter(bufio.NewWriterSize(w, 256<<10))
	header := append(slices.Clip(envelope), "payload", "extra")
	var cells []string
	err := each(ctx, path, warn, func(r fdr.Record) error {
		if cells == nil {
			_ = out.Write(header) // the next write fails too
		}
		cells = append(appendEnvelope(cells[:0], r), cell(r.Payload), cell(r.Extra))
		return out.Write(cells)
	})
	out.Flush()
	return errors.Join(err, out.Error())
}

func appendEnvelope(cells []string, r fdr.Record) []string {
	return append(cells, r.Time.Format(text.MicroUTC), text.Cell(r.Producer), text.Cell(r.Kind), cell(r.SchemaVersion), text.Cell(r.File), strconv.Itoa(r.Line))
}

// cell is a string's content, nothing for null, and any other value as JSON.
func cell(value []byte) string {
	switch jsontext.Value(value).Kind() {
	case '"':
		content, _ := jsontext.AppendUnquote(nil, value) // bad UTF-8 is replaced
		return text.Cell(string(content))
	case 'n':
		return ""
	}
	return string(value)
}

func each(ctx context.Context, path string, warn func(error), visit func(fdr.Record) error) error {
	info, err := os.Stat(path)
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	records := fdr.Records(os.DirFS(path))
	if !info.IsDir() {
		records = fdr.Segment(os.DirFS(filepath.Dir(path)), filepath.Base(path))
	}
	count := 0
	for record, err := range records {
		switch {
		case errors.Is(err, fdr.ErrCut):
			warn(err)
			continue
		case err != nil:
			return exit.With(exit.Usage, err)
		case ctx.Err() != nil:
			return ctx.Err()
		}
		count++
		if err := visit(record); err != nil {
			return err
		}
	}
	if count == 0 {
		return exit.Errorf(exit.Usage, "%s holds no FDR record: want *.jsonl files with one JSON record a line", path)
	}
	return nil
}

func spread(ctx context.Context, w io.Writer, path, kind string, warn func(error)) error {
	rows, err := sheet.New(envelope...)
	if err != nil {
		return err
	}
	defer rows.Close()
	kinds := map[string]bool{}
	var decoder jsontext.Decoder
	err = each(ctx, path, warn, func(r fdr.Record) error {
		if r.Kind != kind {
			if len(kinds) < 50 {
				kinds[strconv.Quote(r.Kind)] = true
			}
			return nil
		}
		for i, value := range appendEnvelope(nil, r) {
			rows.Text(envelope[i], value)
		}
		if r.Payload != nil {
			decoder.Reset(bytes.NewBuffer(r.Payload), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
			flatten(&decoder, "payload", func(column string, value jsontext.Value) {
				if value.Kind() == '0' {
					rows.Numeral(column, value)
				} else {
					rows.Text(column, cell(value))
				}
			})
		}
		if rows.TooWide() {
			return exit.Errorf(exit.Usage, "%s:%d: the payloads have more than %d different fields: leave out --kind to get them as JSON", r.File, r.Line, sheet.MaxColumns)
		}
		rows.EndRow()
		return nil
	})
	if err != nil {
		return err
	}
	if rows.Rows() == 0 {
		return exit.Errorf(exit.Usage, "%s holds no record of kind %q: it has %s", path, kind, strings.Join(slices.Sorted(maps.Keys(kinds)), ", "))
	}
	return rows.WriteCSV(w)
}

// flatten visits what is not an object under dotted names. The JSON is known to be sound.
func flatten(d *jsontext.Decoder, name string, visit func(string, jsontext.Value)) {
	if d.PeekKind() != '{' {
		value, _ := d.ReadValue()
		visit(name, value)
		return
	}
	_, _ = d.ReadToken()
	for d.PeekKind() == '"' {
		field, _ := d.ReadToken()
		flatten(d, name+"."+field.String(), visit)
	}
	_, _ = d.ReadToken()
}
