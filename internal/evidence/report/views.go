package report

import (
	"encoding/json"
	"errors"
	"io"
	"sync"

	"tierloop/internal/base/disk"
	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/report/page"
	"tierloop/internal/evidence/results"
)

type view func(io.Writer, *results.Record) error

var viewNames = []string{
	results.RunFile, results.CSVFile, results.JUnitFile,
	results.MeasurementsFile, results.CoverageFile, results.HTMLFile,
}

var views = map[string]view{
	results.RunFile:          writeRun,
	results.CSVFile:          writeCSV,
	results.JUnitFile:        writeJUnit,
	results.MeasurementsFile: writeMeasurements,
	results.CoverageFile:     writeCoverage,
}

func (w *Writer) view(v view) func(io.Writer) error {
	return func(out io.Writer) error { return v(out, &w.record) }
}

func (w *Writer) writeViews(names ...string) error {
	errs := make([]error, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		draw := views[name]
		if name == results.HTMLFile { // the one that reads the evidence too
			draw = func(out io.Writer, r *results.Record) error { return page.Write(out, r, w.dir) }
		}
		write := func() { errs[i] = disk.Replace(w.path(name), 0o666, w.view(draw)) }
		if name == results.RunFile || name == results.CSVFile {
			write() // before the rest, for a disk that has room for only some
		} else {
			group.Go(write)
		}
	}
	group.Wait()
	return errors.Join(errs...)
}

func writeStream(out io.Writer, r *results.Record) error {
	return errors.Join(
		results.Encode(out, results.Entry{Run: &r.Run}, results.Entry{Plan: &r.Plan}),
		results.Encode(out, results.Entries(r.Rows)...),
	)
}

func writeRun(out io.Writer, r *results.Record) error {
	code, verdict := r.Verdict()
	return writeJSON(out, struct {
		results.Run
		ExitCode exit.Code              `json:"exit_code"`
		Verdict  string                 `json:"verdict"`
		Counts   map[results.Result]int `json:"counts"`
		StandIns []string               `json:"stand_ins,omitempty"`
		Flaky    []results.Flake        `json:"flaky,omitempty"`
	}{r.Run, code, verdict, r.Counts(), r.StandIns(), r.Flaky()})
}

func writeJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
