package regress_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/regress"
	"tierloop/internal/evidence/results"
	"tierloop/internal/test/testenv"
)

func atMost(name, unit string, value, limit float64) results.Measurement {
	return results.Measurement{Name: name, Unit: unit, Value: new(results.Number(value)), Limit: results.Limit{Max: new(results.Number(limit))}}
}

// lastStart gives each run of these tests a time of its own.
var lastStart = time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)

// sound is a new run with the rows A and B, which pass.
func sound() *results.Record {
	lastStart = lastStart.Add(time.Minute)
	r := &results.Record{Run: results.Run{FormatVersion: results.FormatVersion, ID: "r", StartedAt: lastStart, State: results.Complete, Settings: json.RawMessage(`{"world.wind":"4"}`)}}
	for _, id := range []string{"A", "B"} {
		r.Rows = append(r.Rows, results.Row{
			Planned: results.Planned{TestID: id, Cell: results.Cell{Adapter: "inav", Strategy: "okvis2"}}, Result: results.Pass, Clock: results.Wall,
			StartedAt: lastStart,
			Measurements: []results.Measurement{
				atMost("error_p95", "m", 6, 50), atMost("latency_p95", "ms", 120, 400),
				{Name: "rate", Unit: "Hz", Value: new(results.Number(5)), Limit: results.Limit{Min: new(results.Number(3))}},
			},
		})
	}
	return r
}

func set(r *results.Record, measurement int, value float64) {
	r.Rows[0].Measurements[measurement].Value = new(results.Number(value))
}

// check compares the first record with the others.
func check(t *testing.T, o regress.Options, records ...*results.Record) (code exit.Code, printed, out string) {
	t.Helper()
	var dirs []string
	root := t.TempDir()
	for i, r := range records {
		for n := range r.Rows {
			r.Rows[n].Index = n
			r.Plan.Lines = append(r.Plan.Lines, r.Rows[n].Planned)
		}
		var stream strings.Builder
		dir := filepath.Join(root, fmt.Sprint("run-", i))
		testenv.Check(t, results.Encode(&stream, append([]results.Entry{{Run: &r.Run}, {Plan: &r.Plan}}, results.Entries(r.Rows)...)...),
			os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, results.StreamFile), []byte(stream.String()), 0o644))
		dirs = append(dirs, dir)
	}
	var console strings.Builder
	code, err := regress.Check(&console, dirs[0], dirs[1:], o)
	testenv.Check(t, err)
	return code, strings.Join(strings.Fields(console.String()), " "), filepath.Join(root, "regress-0")
}

func TestVerdicts(t *testing.T) {
	type record = results.Record
	for name, c := range map[string]struct {
		change  func(run, baseline *record)
		options regress.Options
		code    exit.Code
		says    string
	}{
		"same":         {change: func(_, _ *record) {}, says: "no worse: 2 rows and 6 measurements"},
		"jitter":       {change: func(r, _ *record) { set(r, 0, 7); set(r, 1, 150) }, says: "no worse"},
		"bias":         {change: func(r, _ *record) { set(r, 0, 9.5) }, code: exit.Failed, says: "A inav/okvis2 error_p95 went from 6 to 9.5 m"},
		"latency":      {change: func(r, _ *record) { set(r, 1, 220) }, code: exit.Failed, says: "latency_p95 went from 120 to 220 ms"},
		"slower":       {change: func(r, _ *record) { set(r, 2, 3.5) }, code: exit.Failed, says: "rate went from 5 to 3.5 Hz"},
		"not a number": {change: func(r, _ *record) { set(r, 0, math.NaN()) }, code: exit.Failed, says: "to NaN"},
		"better":       {change: func(r, _ *record) { set(r, 1, 20) }, says: "better: A"},
		"tolerated": {
			change: func(r, _ *record) { set(r, 1, 220) }, says: "typo matches no measurement",
			options: regress.Options{Tolerances: map[string]regress.Tolerance{"latency_p95": {Absolute: 1}, "A/latency_p95": {Percent: 90}, "typo": {}}},
		},
		"tight":           {change: func(r, _ *record) { set(r, 0, 6.1) }, options: regress.Options{Tolerances: map[string]regress.Tolerance{"error_p95": {}}}, code: exit.Failed},
		"newly fails":     {change: func(r, _ *record) { r.Rows[1].Result = results.Fail }, code: exit.Failed, says: "B inav/okvis2 was PASS and is FAIL"},
		"still fails":     {change: func(r, b *record) { r.Rows[1].Result, b.Rows[1].Result = results.Fail, results.Fail }, says: "still fails"},
		"missing":         {change: func(r, _ *record) { r.Rows = r.Rows[:1] }, code: exit.Failed, says: "B inav/okvis2 went missing"},
		"missing allowed": {change: func(r, _ *record) { r.Rows = r.Rows[:1] }, options: regress.Options{AllowMissing: true}},
		"other cell":      {change: func(_, b *record) { b.Rows[1].Adapter = "other" }, options: regress.Options{OwnCells: true}, says: "no worse: 1 row"},
		"skipped":         {change: func(r, _ *record) { r.Rows[1].Result = results.Skip }, code: exit.Failed, says: "is now skipped"},
		"error":           {change: func(r, _ *record) { r.Rows[1].Result = results.Error }, code: exit.NoVerdict, says: "is ERROR"},
		"other data":      {change: func(r, _ *record) { r.Run.Settings = json.RawMessage(`{"world.wind":"9"}`) }, code: exit.NoVerdict, says: "world.wind is 9 in the run and 4 in the baseline"},
		"other data in a merge's later part": {
			change: func(r, _ *record) {
				r.Run.Settings, r.Run.Shards = nil, []results.Run{sound().Run, {Settings: json.RawMessage(`{"world.wind":"9"}`)}}
			},
			code: exit.NoVerdict, says: "world.wind is 4 | 9 in the run",
		},
		"other data in a merge of merges": {
			change: func(r, _ *record) {
				r.Run.Settings, r.Run.Shards = nil, []results.Run{{Shards: []results.Run{{Settings: json.RawMessage(`{"world.wind":"9"}`)}}}}
			},
			code: exit.NoVerdict, says: "world.wind is 9 in the run",
		},
		"a merge of like parts": {change: func(r, _ *record) { r.Run.Settings, r.Run.Shards = nil, []results.Run{sound().Run, sound().Run} }, says: "no worse"},
		"other clock":           {change: func(r, _ *record) { r.Rows[0].Clock = results.Stepped }, code: exit.NoVerdict, says: "the clock is stepped"},
		"other parts":           {change: func(r, _ *record) { r.Rows[0].StandIns = []string{"stand-in iNav"} }, code: exit.NoVerdict, says: "stand-in iNav"},
		"first release":         {change: func(_, b *record) { b.Run.Settings, b.Rows[0].Clock = nil, "" }, says: "no worse: 2 rows"},
	} {
		t.Run(name, func(t *testing.T) {
			run, baseline := sound(), sound()
			c.change(run, baseline)
			if code, printed, _ := check(t, c.options, run, baseline); code != c.code || !strings.Contains(printed, c.says) {
				t.Errorf("exit %d, want %d with %q:\n%s", code, c.code, c.says, printed)
			}
		})
	}
}

// A pattern such as run-* matches a run's shards too, in which a new failure would look like an old one.
func TestARunsOwnShardsAreNoBaseline(t *testing.T) {
	for _, judged := range []string{"merged", "shard"} {
		merged, shard := sound(), sound()
		merged.Run.ID, shard.Run.ID = "42", "42-1"
		merged.Rows[0].Result, shard.Rows[0].Result = results.Fail, results.Fail
		merged.Run.Shards = []results.Run{shard.Run}
		records := []*results.Record{merged, sound(), shard}
		if judged == "shard" {
			slices.Reverse(records)
		}
		if code, printed, _ := check(t, regress.Options{}, records...); code != exit.Failed || !strings.Contains(printed, "with 1 baseline") {
			t.Errorf("%s: exit %d:\n%s", judged, code, printed)
		}
	}
}

func TestACopyOfTheRunIsNoBaseline(t *testing.T) {
	for _, id := range []string{"r", "renamed"} {
		earlier, run := sound(), sound()
		run.Rows[0].Result = results.Fail
		copied := &results.Record{Run: run.Run, Rows: slices.Clone(run.Rows)}
		copied.Run.ID = id
		if code, printed, _ := check(t, regress.Options{}, run, earlier, copied); code != exit.Failed || !strings.Contains(printed, "with 1 baseline") {
			t.Errorf("%s: exit %d:\n%s", id, code, printed)
		}
	}
}

// Latency that scatters by 40 ms is beyond the default tolerance, and several baselines show that it is noise.
func TestNoiseComesFromTheBaselines(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	alarms := func(added float64) (n int) {
		for range 20 {
			var records []*results.Record
			for range 9 {
				records = append(records, sound())
				set(records[len(records)-1], 1, 120+40*random.NormFloat64())
			}
			*records[0].Rows[0].Measurements[1].Value += results.Number(added)
			if code, _, _ := check(t, regress.Options{}, records...); code == exit.Failed {
				n++
			}
		}
		return n
	}
	if quiet, slow := alarms(0), alarms(270); quiet > 0 || slow < 18 {
		t.Errorf("of 20, %d alarms without a change and %d with one", quiet, slow)
	}
}

func TestTheSUTsTextStaysText(t *testing.T) {
	run := sound()
	run.Rows[0].Result, run.Rows[0].Message = results.Fail, "``<img src=x> @all [a](http://b)\x1b"
	set(run, 0, 60)
	_, printed, out := check(t, regress.Options{}, run, sound())
	summary, page := string(testenv.Must(os.ReadFile(filepath.Join(out, regress.SummaryFile)))), string(testenv.Must(os.ReadFile(filepath.Join(out, regress.PageFile))))
	if want := "is FAIL: ``` ``<img src=x> @all [a](http://b)\\x1b ```\n"; !strings.Contains(summary, want) {
		t.Errorf("want %q in\n%s", want, summary)
	}
	if strings.Contains(page, "<img") || strings.Contains(printed, "\x1b") || strings.Count(page, "<svg") != 6 {
		t.Errorf("%d plots, want 6, and no tag or control code of the SUT's:\n%s", strings.Count(page, "<svg"), printed)
	}
}
