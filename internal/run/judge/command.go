package judge

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"tierloop/internal/evidence/results"
	"tierloop/internal/plan/command"
)

// Left is what a command left behind.
type Left struct {
	ExitCode int
	Files    fs.FS  // the folder that command.Env named
	Output   string // its last lines, ready to close a message
}

// Command judges a command: one row for each JUnit case, and one for the command
// itself if it has no cases or has something of its own to report. If the command
// hung or the SUT crashed under it, no case passes.
func (o *Outcome) Command(base results.Row, s *command.Scenario, left Left, rules Rules) []results.Row {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.done = true // whether it ran to its end is for its exit status and its files to show
	rows := commandRows(o.row(base, rules), s, left, rules.Limits)
	for i := range rows {
		rows[i] = o.settle(rows[i], rules)
	}
	return rows
}

func commandRows(base results.Row, s *command.Scenario, left Left, limits map[string]results.Limit) []results.Row {
	own := base
	if base.Result.Bad() {
		own.Result, own.Message = results.Pass, "" // it is put back on every row below
	}
	report, errCases := command.ReadReport(left.Files, left.Output)
	cases := report.Cases
	rows := caseRows(base, cases)
	status := fmt.Sprintf("the command exited with status %d%s", left.ExitCode, left.Output)

	switch absent := errors.Is(errCases, fs.ErrNotExist); {
	case base.Result.Bad(): // which explains whatever else is missing
	case left.ExitCode == 126 || left.ExitCode == 127:
		own = overruled(own, results.Error, "it could not be run: "+status)
	case absent && s.JUnit:
		own = overruled(own, results.Error, "no JUnit file was written to $"+command.JUnitVariable+" "+forPytest+": "+status)
	case absent && left.ExitCode != 0:
		own = overruled(own, results.Fail, status)
	case absent:
	case errCases != nil:
		own = overruled(own, results.Error, errCases.Error())
	case report.Incomplete != "":
		own = overruled(own, results.Error, report.Incomplete)
	case len(cases) == 0:
		own = overruled(own, results.Error, "its JUnit file has no cases: "+status)
	case left.ExitCode != 0 && !slices.ContainsFunc(cases, failed):
		own = overruled(own, results.Error, "no case failed, yet "+status)
	}

	measurements, err := s.ReadMeasurements(left.Files)
	if err != nil {
		own = overruled(own, results.Error, err.Error())
	}
	own = distribute(measurements, limits, own, rows, cases)
	all := slices.Clone(own.Measurements)
	for _, row := range rows {
		all = append(all, row.Measurements...)
	}
	if unused := unusedLimits(limits, all); len(unused) > 0 && !own.Result.Bad() && !base.Result.Bad() {
		own = overruled(own, results.Error, unused[0])
	}
	if !own.Result.Bad() {
		own = measured(own)
	}
	if !own.Result.Bad() && !base.Result.Bad() && len(cases) == 0 && !slices.ContainsFunc(all, verifies) {
		own = silent(s, own)
	}
	for i := range rows {
		rows[i] = declared(s, measured(rows[i]), cases[i])
	}

	noCaseRan := !slices.ContainsFunc(rows, func(row results.Row) bool { return row.Result != results.Skip })
	if len(rows) > 0 && noCaseRan && !own.Result.Bad() && !base.Result.Bad() && !slices.ContainsFunc(own.Measurements, verifies) {
		own = overruled(own, results.Skip, "every case was skipped")
	}

	// A skipped case stays SKIP, so without another only the command's own row can show a crash.
	if len(rows) == 0 || own.Result.Bad() || len(own.Measurements) > 0 || noCaseRan && base.Result.Bad() {
		rows = append(rows, own)
	} else {
		rows[0].Steps, rows[0].Plots = own.Steps, own.Plots
	}
	for i, row := range rows {
		if base.Result.Bad() && row.Result != results.Skip {
			rows[i] = overruled(row, base.Result, base.Message)
		}
	}
	return rows
}

const forPytest = "(for pytest, add --junitxml=$" + command.JUnitVariable + ")"

// silent judges a command that exited with 0 and reported nothing. pytest does the same when it skips every case.
func silent(s *command.Scenario, row results.Row) results.Row {
	const report = "write a JUnit file " + forPytest + " or a measurement with a limit, or "
	switch {
	case !s.StatusOnly:
		return overruled(row, results.Error, "the command verified nothing: "+report+"set junit: false if its exit status is the whole check")
	case len(s.TracesTo) > 0:
		return overruled(row, results.Error, "an exit status alone cannot verify "+strings.Join(s.TracesTo, ", ")+": "+report+"remove traces_to")
	}
	return row
}

func failed(c command.Case) bool {
	result, _ := c.Reported()
	return result.Bad()
}

func caseRows(base results.Row, cases []command.Case) []results.Row {
	base.Measurements, base.Steps, base.Plots = nil, nil, nil
	rows := make([]results.Row, len(cases))
	seen := map[string]int{}
	for i, c := range cases {
		row := base
		row.Case, row.ExecutionMS = c.ID(), c.Milliseconds()
		if seen[row.Case]++; seen[row.Case] > 1 {
			row.Case += fmt.Sprintf(" (%d)", seen[row.Case])
		}
		row.Result, row.Message = c.Reported()
		rows[i] = row
	}
	return rows
}

// distribute hands each measurement to its case's row, or else to the command's own.
func distribute(measurements []command.Measurement, limits map[string]results.Limit, own results.Row, rows []results.Row, cases []command.Case) results.Row {
	const ambiguous = -1
	at := map[string]int{}
	for i, c := range cases {
		if first, taken := at[c.Name]; !taken {
			at[c.Name] = i
		} else if first != ambiguous && cases[first].ID() != c.ID() {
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
			own = overruled(own, results.Error, fmt.Sprintf("measurement %q names the case %q, which is not exactly one case of the JUnit file", m.Name, m.Case))
		}
		judged := results.Measurement{Name: m.Name, Unit: m.Unit, Value: m.Value, Limit: results.Limit{Min: m.Min, Max: m.Max}}
		target.Measurements = append(target.Measurements, judged.Overridden(limits[m.Name]))
	}
	return own
}

func measured(row results.Row) results.Row {
	if failures := results.Failures(row.Measurements); len(failures) > 0 && row.Result == results.Pass {
		return overruled(row, results.Fail, strings.Join(failures, "; "))
	}
	return row
}

// declared holds a case to what the manifest allows.
func declared(s *command.Scenario, row results.Row, c command.Case) results.Row {
	skip, expected := c.DeclaredAs(s.Skips), c.DeclaredAs(s.ExpectedFailures)
	switch {
	case row.Result == results.Skip && skip != "":
		return overruled(row, results.Skip, skip)
	case row.Result == results.Skip:
		return overruled(row, results.Error, "the case was skipped, and the manifest does not declare it under skips")
	case row.Result == results.XFail && expected == "":
		return overruled(row, results.Error, "the case is an expected failure, and the manifest does not declare it under expected_failures")
	case row.Result == results.XFail:
		return overruled(row, results.XFail, expected)
	case expected != "":
		return expecting(row, expected)
	}
	return row
}
