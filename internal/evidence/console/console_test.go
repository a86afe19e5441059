package console

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
	"tierloop/internal/test/testenv"
)

func record(rows ...results.Row) *results.Record {
	began := time.Unix(0, 0)
	r := &results.Record{Run: results.Run{
		ID: "42", State: results.Complete, Tier: results.Tier1, BuildKind: "production", StartedAt: began, EndedAt: began.Add(83 * time.Second),
	}}
	for i, row := range rows {
		row.Index, row.Cell = i, results.Cell{Adapter: "inav", Strategy: "okvis2"}
		r.Rows, r.Plan.Lines = append(r.Rows, row), append(r.Plan.Lines, row.Planned)
	}
	return r
}

func row(id string, repeat int, result results.Result, message string) results.Row {
	r := results.Row{Planned: results.Planned{TestID: id, TestName: "a test", TracesTo: []string{"R-" + id}, Repeat: repeat}, Result: result, Message: message, ExecutionMS: 1500}
	if result == results.Skip {
		r.SkipReason = message
	}
	return r
}

func play(c *Console, r *results.Record) {
	c.Begin(r)
	c.Status("starting the stack")
	for _, row := range r.Rows {
		if row.SkipReason == "" {
			c.Started(row.Planned)
			c.Ended(row)
		}
	}
	c.Summary(r, "out")
}

func mixed() *results.Record {
	r := record(
		row("A", 1, results.Pass, ""), row("A", 2, results.Fail, "no fix\nfix_type is 1"),
		row("B", 0, results.Error, "inav-sitl died"), row("C", 0, results.Error, "inav-sitl died"),
		row("D", 0, results.Skip, "Tier-2 only — Jetson hardware required"),
	)
	r.Rows[0].StandIns, r.Rows[0].Shortened = []string{"stand-in iNav"}, results.Shorten(1, 2)
	r.Rows[1].Evidence = []string{r.Rows[1].Dir() + "/sut.log"}
	return r
}

const plain = `run 42: 4 to run, 1 skipped (tier1-docker, production)
[1/4] PASS  A inav/okvis2 #1    1.5s  stand-in
[2/4] FAIL  A inav/okvis2 #2    1.5s  no fix
[3/4] ERROR B inav/okvis2       1.5s  inav-sitl died
[4/4] ERROR C inav/okvis2       1.5s  inav-sitl died

FAIL  A inav/okvis2 #2  a test
      no fix
      fix_type is 1
      evidence: out/evidence/A/inav-okvis2-r2

ERROR B inav/okvis2  a test
ERROR C inav/okvis2  a test
      inav-sitl died

flaky: A inav/okvis2 passed 1 of 2 runs
stand-in: stand-in iNav; rows that used them do not verify the real system
shortened: 1 of the rows ran for less than the specified length; --full runs all of it
skipped: Tier-2 only (1)
requirements: 0 verified, 1 failed, 0 partial, 3 not covered
report: out/report.html
1 FAIL, 2 ERROR, 1 PASS, 1 SKIP in 1m23s: a scenario failed (exit 1)
`

func TestPlainLines(t *testing.T) {
	var out strings.Builder
	play(New(&out), mixed())
	if diff := cmp.Diff(plain, out.String()); diff != "" {
		t.Error(diff)
	}
}

var (
	colour = regexp.MustCompile(`\x1b\[[\d;]*m`)
	erase  = regexp.MustCompile(`\r\x1b\[(\d+)A\x1b\[J`)
)

// screen is what a terminal shows after output.
func screen(output string) string {
	output = colour.ReplaceAllString(output, "")
	for {
		at := erase.FindStringSubmatchIndex(output)
		if at == nil {
			return output
		}
		up, _ := strconv.Atoi(output[at[2]:at[3]])
		lines := strings.SplitAfter(output[:at[0]], "\n")
		output = strings.Join(lines[:len(lines)-1-up], "") + output[at[1]:]
	}
}

func TestLiveProgressLeavesThePlainLines(t *testing.T) {
	const columns = 36
	var out strings.Builder
	c := New(&out)
	c.paint, c.size = true, func() (int, int) { return columns, 24 }
	play(c, mixed())
	if diff := cmp.Diff(plain, screen(out.String())); diff != "" {
		t.Error(diff)
	}
	progress := regexp.MustCompile(`(?m)(  running|[█░]).*$`).FindAllString(colour.ReplaceAllString(out.String(), ""), -1)
	if !strings.Contains(strings.Join(progress, "\n"), "running B inav/okvis2") {
		t.Errorf("progress was %q", progress)
	}
	for _, line := range progress {
		if len([]rune(line)) >= columns {
			t.Errorf("%q would wrap", line)
		}
	}
}

func TestAwkwardTextStaysText(t *testing.T) {
	for _, s := range append(testenv.Awkward, "x\n[9/9] PASS  forged") {
		bad := row("A", 0, results.Fail, s)
		bad.TestName, bad.Case = s, s
		r := record(bad)
		r.Run.Problems = []string{s}
		var out strings.Builder
		c := New(&out)
		c.Notice("%s", s)
		play(c, r)
		got := out.String()
		if text.Clean(got) != got || regexp.MustCompile(`(?m)^\s*::|##\[|^\[9/9\]`).MatchString(got) {
			t.Errorf("%q is printed as\n%q", s, got)
		}
	}
}
