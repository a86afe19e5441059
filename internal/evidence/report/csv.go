package report

import (
	"io"
	"strings"

	"github.com/gocarina/gocsv"

	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
)

// csvRow is the specification's 11 columns, in its order.
type csvRow struct {
	TestID      string `csv:"test_id"`
	TestName    string `csv:"test_name"`
	TracesTo    string `csv:"traces_to"`
	Adapter     string `csv:"fc_adapter"`
	Strategy    string `csv:"vio_strategy"`
	Tier        string `csv:"tier"`
	StartedAt   string `csv:"started_at_utc"`
	ExecutionMS int64  `csv:"execution_time_ms"`
	Result      string `csv:"result"`
	Message     string `csv:"error_message"`
	Evidence    string `csv:"evidence_paths"`
}

func csvRows(rows []results.Row) []csvRow {
	out := make([]csvRow, len(rows))
	for i := range rows {
		r := &rows[i]
		out[i] = csvRow{
			text.Cell(r.ID()), text.Cell(r.TestName), text.Cell(strings.Join(r.TracesTo, ",")),
			text.Cell(r.Adapter), text.Cell(r.Strategy), text.Cell(string(r.Tier)),
			r.StartedAt.UTC().Format(text.MilliUTC), r.ExecutionMS, string(r.Result),
			text.Cell(r.ErrorMessage()), text.Cell(strings.Join(r.Evidence, ";")),
		}
	}
	return out
}

func writeCSV(out io.Writer, r *results.Record) error { return gocsv.Marshal(csvRows(r.Rows), out) }

func appendCSV(out io.Writer, rows []results.Row) error {
	return gocsv.MarshalWithoutHeaders(csvRows(rows), out)
}

type measurementRow struct {
	TestID   string `csv:"test_id"`
	Adapter  string `csv:"fc_adapter"`
	Strategy string `csv:"vio_strategy"`
	Tier     string `csv:"tier"`
	Repeat   int    `csv:"repeat"`
	Name     string `csv:"measurement"`
	Value    string `csv:"value"`
	Unit     string `csv:"unit"`
	Min      string `csv:"min"`
	Max      string `csv:"max"`
	Result   string `csv:"result"`
	Note     string `csv:"note"`
}

func writeMeasurements(out io.Writer, r *results.Record) error {
	exact := func(n *results.Number) string {
		if n == nil {
			return ""
		}
		return n.Exact()
	}
	var rows []measurementRow
	for i := range r.Rows {
		row := &r.Rows[i]
		for _, m := range row.Measurements {
			result := results.Pass
			if !m.OK() {
				result = results.Fail
			}
			note := results.Row{StandIns: row.StandIns, Message: m.LimitNote(), Shortened: row.Shortened}.ErrorMessage()
			rows = append(rows, measurementRow{
				text.Cell(row.ID()), text.Cell(row.Adapter), text.Cell(row.Strategy), text.Cell(string(row.Tier)), max(row.Repeat, 1),
				text.Cell(m.Name), exact(m.Value), text.Cell(m.Unit), exact(m.Min), exact(m.Max), string(result), text.Cell(note),
			})
		}
	}
	return gocsv.Marshal(rows, out)
}

type coverageRow struct {
	Requirement string `csv:"requirement"`
	Text        string `csv:"text"`
	Coverage    string `csv:"coverage"`
	Scenarios   string `csv:"test_ids"`
	Why         string `csv:"why"`
}

func writeCoverage(out io.Writer, r *results.Record) error {
	var rows []coverageRow
	for _, c := range r.Coverage() {
		rows = append(rows, coverageRow{
			text.Cell(c.ID), text.Cell(c.Text), string(c.Level),
			text.Cell(strings.Join(c.Scenarios, ",")), text.Cell(strings.Join(c.Why, "; ")),
		})
	}
	return gocsv.Marshal(rows, out)
}
