package console

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tierloop/internal/base/exit"
	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
	"tierloop/internal/evidence/summary"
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
	c.envelopes(&out, record)
	out.WriteString("\n")
	for _, fault := range record.Run.Faults() {
		out.WriteString(indent(fault, "", "  "))
	}
	for _, flake := range record.Flaky() {
		fmt.Fprintf(&out, "%s %s passed %d of %d runs\n", c.paint.in("33", "flaky:"), text.Line(fmt.Sprintf("%s %s", flake.ID, flake.Cell)), flake.Passed, flake.Runs)
	}
	c.caveats(&out, record)
	c.unverified(&out, record)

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

// problems prints each cause once: a dead simulator or a wrong id ends many rows alike.
func (c *Console) problems(out *strings.Builder, record *results.Record, dir string) {
	causes := summary.Causes(record.Rows)
	for _, cause := range causes[:min(len(causes), maxProblems)] {
		out.WriteString("\n")
		for _, i := range cause.Rows[:min(len(cause.Rows), maxLabels)] {
			row := &record.Rows[i]
			fmt.Fprintf(out, "%s %s  %s\n", c.paint.result(row.Result), text.Line(row.Label()), c.paint.dim(text.Line(row.TestName)))
		}
		if more := len(cause.Rows) - maxLabels; more > 0 {
			fmt.Fprintf(out, "      and %d more\n", more)
		}
		first := &record.Rows[cause.Rows[0]]
		lines := strings.Split(text.Cut(first.Message, 2000), "\n")
		if more := len(lines) - maxMessageLines; more > 1 {
			lines = append(lines[:maxMessageLines], fmt.Sprintf("(%d more lines in the report)", more))
		}
		if slices.ContainsFunc(cause.Rows, func(i int) bool { return record.Rows[i].Message != first.Message }) {
			lines = append(lines, "(that is the first row's message; the report has each row's own)")
		}
		if others := cause.Others(record.Rows); len(others) > 0 {
			lines = append(lines, "later rows also fail: "+clip(text.Line(strings.Join(others, ", ")), 300))
		}
		if len(first.Evidence) > 0 {
			lines = append(lines, "evidence: "+text.Line(filepath.Join(dir, first.Dir())))
		}
		if first.Rerun != "" {
			lines = append(lines, "run it again: "+text.Line(first.Rerun))
		}
		out.WriteString(indent(strings.Join(lines, "\n"), "      ", "      "))
	}
	if more := len(causes) - maxProblems; more > 0 {
		fmt.Fprintf(out, "\n%d more failures are in the report\n", more)
	}
}

// envelopes says where the SUT stops passing in a run with --vary.
func (c *Console) envelopes(out *strings.Builder, record *results.Record) {
	all := summary.Envelopes(record.Rows)
	for _, e := range all[:min(len(all), maxProblems)] {
		fmt.Fprintf(out, "\nenvelope of %s\n", text.Line(e.Label))
		sentences := e.Words()
		for _, sentence := range sentences[:min(len(sentences), maxMessageLines)] {
			out.WriteString(indent(clip(text.Line(sentence), 400), "      ", "      "))
		}
		if more := len(sentences) - maxMessageLines; more > 0 {
			fmt.Fprintf(out, "      (%d more lines in the report)\n", more)
		}
	}
	if more := len(all) - maxProblems; more > 0 {
		fmt.Fprintf(out, "\n%d more envelopes are in the report\n", more)
	}
}

// unverified lists the requirements that fail --require-verified, grouped by reason.
func (c *Console) unverified(out *strings.Builder, record *results.Record) {
	if !record.Run.RequireVerified || record.Run.Shard.Count > 1 {
		return
	}
	var reasons []string
	ids := map[string][]string{}
	for _, coverage := range record.Unverified() {
		why := strings.Join(coverage.Why, "; ")
		if ids[why] == nil {
			reasons = append(reasons, why)
		}
		ids[why] = append(ids[why], coverage.ID)
	}
	for _, why := range reasons[:min(len(reasons), maxProblems)] {
		fmt.Fprintf(out, "%s %s: %s\n", c.paint.in("33", "not verified:"), clip(text.Line(strings.Join(ids[why], ", ")), 200), clip(text.Line(why), 200))
	}
	if len(reasons) > maxProblems {
		fmt.Fprintf(out, "%s has the other requirements that are not verified\n", results.CoverageFile)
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
