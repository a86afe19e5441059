package console

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"tierloop/internal/base/exit"
	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
)

// How much of a bad run the summary spells out. The reports have all of it.
const (
	maxProblems     = 20
	maxLabels       = 4
	maxMessageLines = 14
)

// Summary closes the console and says what failed, where its evidence is, what
// was a stand-in or shortened, and what the run adds up to.
func (c *Console) Summary(record *results.Record, dir string) {
	c.Close()
	var out strings.Builder
	c.problems(&out, record, dir)
	out.WriteString("\n")
	for _, fault := range record.Run.Faults() {
		out.WriteString(indent(fault, "", "  "))
	}
	for _, flake := range record.Flaky() {
		fmt.Fprintf(&out, "%s %s passed %d of %d runs\n", c.paint.in("33", "flaky:"), text.Line(fmt.Sprintf("%s %s", flake.ID, flake.Cell)), flake.Passed, flake.Runs)
	}
	c.caveats(&out, record)

	var levels, counts []string
	covered := map[results.Level]int{}
	for _, coverage := range record.Coverage() {
		covered[coverage.Level]++
	}
	for _, level := range results.Levels {
		levels = append(levels, fmt.Sprintf("%d %s", covered[level], level))
	}
	tally := record.Counts()
	for _, result := range results.Results {
		if tally[result] > 0 {
			counts = append(counts, c.paint.in(colours[result], fmt.Sprintf("%d %s", tally[result], result)))
		}
	}
	code, verdict := record.Verdict()
	colour := colours[results.Fail]
	if code == exit.Verified {
		colour = colours[results.Pass]
	}
	fmt.Fprintf(&out, "requirements: %s\n", strings.Join(levels, ", "))
	fmt.Fprintf(&out, "report: %s\n", text.Line(filepath.Join(dir, results.HTMLFile)))
	fmt.Fprintf(&out, "%s in %s: %s (exit %d)\n", cmp.Or(strings.Join(counts, ", "), "no rows"),
		text.Duration(max(record.Run.EndedAt.Sub(record.Run.StartedAt), 0)), c.paint.in(colour, verdict), code)
	c.change(out.String)
}

// problems prints each distinct failure once: a dead simulator ends many rows alike.
func (c *Console) problems(out *strings.Builder, record *results.Record, dir string) {
	type cause struct {
		result  results.Result
		message string
	}
	var causes []cause
	rows := map[cause][]*results.Row{}
	for _, result := range []results.Result{results.Fail, results.Error} {
		for i := range record.Rows {
			if row := &record.Rows[i]; row.Result == result {
				key := cause{result, row.Message}
				if rows[key] == nil {
					causes = append(causes, key)
				}
				rows[key] = append(rows[key], row)
			}
		}
	}
	for _, key := range causes[:min(len(causes), maxProblems)] {
		alike := rows[key]
		out.WriteString("\n")
		for _, row := range alike[:min(len(alike), maxLabels)] {
			fmt.Fprintf(out, "%s %s  %s\n", c.paint.result(row.Result), text.Line(row.Label()), c.paint.dim(text.Line(row.TestName)))
		}
		if more := len(alike) - maxLabels; more > 0 {
			fmt.Fprintf(out, "      and %d more\n", more)
		}
		lines := strings.Split(text.Cut(key.message, 2000), "\n")
		if more := len(lines) - maxMessageLines; more > 1 {
			lines = append(lines[:maxMessageLines], fmt.Sprintf("(%d more lines in the report)", more))
		}
		out.WriteString(indent(strings.Join(lines, "\n"), "      ", "      "))
		for i, row := range alike[:min(len(alike), maxLabels)] {
			if len(row.Evidence) > 0 && (i == 0 || alike[i-1].Index != row.Index) {
				fmt.Fprintf(out, "      evidence: %s\n", text.Line(filepath.Join(dir, row.Dir())))
			}
		}
	}
	if more := len(causes) - maxProblems; more > 0 {
		fmt.Fprintf(out, "\n%d more failures are in the report\n", more)
	}
}

func (c *Console) caveats(out *strings.Builder, record *results.Record) {
	for _, caveat := range record.Caveats() {
		fmt.Fprintf(out, "%s %s\n", c.paint.in("33", caveat.Kind+":"), text.Line(caveat.Text))
	}
	var reasons []string
	skipped := map[string]int{}
	for i := range record.Rows {
		if row := &record.Rows[i]; row.Result == results.Skip {
			reason, _, _ := strings.Cut(row.Message, " — ")
			if skipped[reason]++; skipped[reason] == 1 {
				reasons = append(reasons, reason)
			}
		}
	}
	for i, reason := range reasons {
		reasons[i] = fmt.Sprintf("%s (%d)", reason, skipped[reason])
	}
	if len(reasons) > 0 {
		fmt.Fprintf(out, "skipped: %s\n", clip(text.Line(strings.Join(reasons, ", ")), 400))
	}
}
