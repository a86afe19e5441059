package command

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"tierloop/internal/evidence/results"
)

// Outcome is what a command left behind.
type Outcome struct {
	ExitCode int
	Files    fs.FS                    // the folder that Env named
	Output   string                   // its last lines, ready to close a message
	Limits   map[string]results.Limit // the configuration's, by measurement
}

// Rows judges a command: one row for each JUnit case, and one for the command
// itself if it has no cases or has something of its own to report.
//
// base is its row as for any scenario. If that is FAIL or ERROR, because the
// command hung or the SUT crashed under it, no case passes.
func (s *Scenario) Rows(base results.Row, outcome Outcome) []results.Row {
	own := base
	if base.Result.Bad() {
		own.Result, own.Message = results.Pass, "" // it is put back on every row below
	}
	cases, errCases := parseFile(outcome.Files, junitFile, parseJUnit)
	rows := caseRows(base, cases)
	status := fmt.Sprintf("the command exited with status %d%s", outcome.ExitCode, outcome.Output)

	switch absent := errors.Is(errCases, fs.ErrNotExist); {
	case base.Result.Bad(): // which explains whatever else is missing
	case outcome.ExitCode == 126 || outcome.ExitCode == 127:
		own = worse(own, results.Error, "it could not be run: "+status)
	case absent && s.JUnit:
		own = worse(own, results.Error, "no JUnit file was written to $"+junitVariable+" (for pytest, add --junitxml=$"+junitVariable+"): "+status)
	case absent && outcome.ExitCode != 0:
		own = worse(own, results.Fail, status)
	case absent:
	case errCases != nil:
		own = worse(own, results.Error, errCases.Error())
	case len(cases) == 0:
		own = worse(own, results.Error, "its JUnit file has no cases: "+status)
	case outcome.ExitCode != 0 && !slices.ContainsFunc(cases, junitCase.failed):
		own = worse(own, results.Error, "no case failed, yet "+status)
	}

	measurements, err := parseFile(outcome.Files, measurementsFile, parseMeasurements)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		own = worse(own, results.Error, err.Error())
	}
	measurements = resolve(slices.Concat(s.Measurements, measurements))
	own = distribute(measurements, outcome.Limits, own, rows, cases)
	for _, name := range slices.Sorted(maps.Keys(outcome.Limits)) {
		if !own.Result.Bad() && !base.Result.Bad() && !slices.ContainsFunc(measurements, func(m Measurement) bool { return m.Name == name }) {
			own = worse(own, results.Error, "limits has an entry for "+name+", which the command did not measure")
		}
	}
	if !own.Result.Bad() {
		own = measured(own)
	}
	for i := range rows {
		rows[i] = s.declared(measured(rows[i]), cases[i])
	}

	if len(rows) == 0 || own.Result.Bad() || len(own.Measurements) > 0 {
		rows = append(rows, own)
	} else {
		rows[0].Steps, rows[0].Plots = own.Steps, own.Plots
	}
	for i, row := range rows {
		if base.Result.Bad() && row.Result != results.Skip {
			rows[i] = worse(row, base.Result, base.Message)
		}
	}
	return rows
}

func (c junitCase) failed() bool {
	result, _ := c.result()
	return result.Bad()
}

// worse puts a cause in front of whatever the row says.
func worse(row results.Row, result results.Result, cause string) results.Row {
	row.Result, row.Message = result, strings.TrimSuffix(cause+"; "+row.Message, "; ")
	return row
}

func caseRows(base results.Row, cases []junitCase) []results.Row {
	base.Measurements, base.Steps, base.Plots = nil, nil, nil
	rows := make([]results.Row, len(cases))
	seen := map[string]int{}
	for i, c := range cases {
		row := base
		row.Case, row.ExecutionMS = c.id(), c.milliseconds()
		if seen[row.Case]++; seen[row.Case] > 1 {
			row.Case += fmt.Sprintf(" (%d)", seen[row.Case])
		}
		row.Result, row.Message = c.result()
		rows[i] = row
	}
	return rows
}

// distribute hands each measurement to its case's row, or else to the command's own.
func distribute(measurements []Measurement, limits map[string]results.Limit, own results.Row, rows []results.Row, cases []junitCase) results.Row {
	const ambiguous = -1
	at := map[string]int{}
	for i, c := range cases {
		if first, taken := at[c.Name]; !taken {
			at[c.Name] = i
		} else if first != ambiguous && cases[first].id() != c.id() {
			at[c.Name] = ambiguous
		}
	}
	for i, row := range rows {
		at[row.Case] = i
	}
	for _, m := range measurements {
		target := &own
		if i, ok := at[m.Case]; m.Case != "" && ok && i != ambiguous {
			target = &rows[i]
		} else if m.Case != "" && !own.Result.Bad() {
			own = worse(own, results.Error, fmt.Sprintf("measurement %q names the case %q, which is not exactly one case of the JUnit file", m.Name, m.Case))
		}
		judged := results.Measurement{Name: m.Name, Unit: m.Unit, Value: m.Value, Limit: results.Limit{Min: m.Min, Max: m.Max}}
		target.Measurements = append(target.Measurements, judged.Overridden(limits[m.Name]))
	}
	return own
}

func measured(row results.Row) results.Row {
	if failures := results.Failures(row.Measurements); len(failures) > 0 && row.Result == results.Pass {
		return worse(row, results.Fail, strings.Join(failures, "; "))
	}
	return row
}

// declared holds a case to what the manifest allows.
func (s *Scenario) declared(row results.Row, c junitCase) results.Row {
	skip, expected := c.declaredAs(s.Skips), c.declaredAs(s.ExpectedFailures)
	switch {
	case row.Result == results.Skip && skip != "":
		return worse(row, results.Skip, skip)
	case row.Result == results.Skip:
		return worse(row, results.Error, "the case was skipped, and the manifest does not declare it under skips")
	case row.Result == results.XFail && expected == "":
		return worse(row, results.Error, "the case is an expected failure, and the manifest does not declare it under expected_failures")
	case row.Result == results.XFail:
		return worse(row, results.XFail, expected)
	case expected != "":
		return row.Expecting(expected)
	}
	return row
}
