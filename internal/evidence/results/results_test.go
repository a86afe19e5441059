package results_test

import (
	"bytes"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/results"
	"tierloop/internal/test/testenv"
)

func number(v float64) *results.Number { return new(results.Number(v)) }

// record is a complete run with one line, tracing to requirement R, for each result.
func record(outcomes ...results.Result) *results.Record {
	r := &results.Record{Run: results.Run{FormatVersion: results.FormatVersion, State: results.Complete}}
	r.Plan.Requirements = []results.Requirement{{ID: "R", Status: results.Covered}}
	r.Plan.Traced = map[string]int{"R": len(outcomes)}
	for i, result := range outcomes {
		line := results.Planned{Index: i, TestID: string(rune('A' + i)), TracesTo: []string{"R"}}
		r.Plan.Lines, r.Rows = append(r.Plan.Lines, line), append(r.Rows, results.Row{Planned: line, Result: result})
	}
	return r
}

func TestVerdict(t *testing.T) {
	type R = results.Record
	pass, fail, skip, xfail, broken := results.Pass, results.Fail, results.Skip, results.XFail, results.Error
	leak := &results.Scan{Outcome: results.ScanQuarantined, Findings: []string{"passkey in sut.log"}}
	for name, c := range map[string]struct {
		rows   []results.Result
		change func(*R)
		want   exit.Code
	}{
		"passes":              {[]results.Result{pass, skip, xfail}, func(*R) {}, exit.Verified},
		"failure outranks":    {[]results.Result{pass, broken, fail}, func(*R) {}, exit.Failed},
		"error":               {[]results.Result{pass, broken}, func(*R) {}, exit.NoVerdict},
		"only skips":          {[]results.Result{skip}, func(*R) {}, exit.NoVerdict},
		"only expected":       {[]results.Result{xfail, skip}, func(*R) {}, exit.NoVerdict},
		"a shard of skips":    {[]results.Result{skip}, func(r *R) { r.Run.Shard = results.Shard{Index: 1, Count: 2} }, exit.Verified},
		"the only shard":      {[]results.Result{skip}, func(r *R) { r.Run.Shard = results.Shard{Index: 1, Count: 1} }, exit.NoVerdict},
		"a line without rows": {[]results.Result{pass, pass}, func(r *R) { r.Rows = r.Rows[:1] }, exit.NoVerdict},
		"still running":       {[]results.Result{pass}, func(r *R) { r.Run.State = results.Running }, exit.NoVerdict},
		"interrupted":         {[]results.Result{fail}, func(r *R) { r.Run.State = results.Interrupted }, exit.Interrupted},
		"a problem":           {[]results.Result{pass}, func(r *R) { r.Run.Problems = []string{"disk"} }, exit.NoVerdict},
		"a leak":              {[]results.Result{pass, broken}, func(r *R) { r.Run.Scan = leak }, exit.Failed},
		"a scan with holes":   {[]results.Result{pass}, func(r *R) { r.Run.Scan = &results.Scan{Outcome: results.ScanIncomplete} }, exit.NoVerdict},
	} {
		r := record(c.rows...)
		c.change(r)
		if got, why := r.Verdict(); got != c.want {
			t.Errorf("%s: exit %d (%s), want %d", name, got, why, c.want)
		}
	}
}

func TestCoverage(t *testing.T) {
	type R = results.Record
	loosened := results.Measurement{Name: "drift", Value: number(150), Limit: results.Limit{Max: number(100)}}.Overridden(results.Limit{Max: number(200)})
	tightened := results.Measurement{Name: "drift", Value: number(10), Limit: results.Limit{Max: number(100)}}.Overridden(results.Limit{Max: number(20)})
	for name, c := range map[string]struct {
		change func(*R)
		want   results.Level
		why    string
	}{
		"all pass":       {func(*R) {}, results.LevelVerified, ""},
		"one fails":      {func(r *R) { r.Rows[1].Result = results.Fail }, results.LevelFailed, "B failed"},
		"one error":      {func(r *R) { r.Rows[1].Result = results.Error }, results.LevelPartial, "no verdict"},
		"one skip":       {func(r *R) { r.Rows[1].Result = results.Skip }, results.LevelPartial, ""},
		"expected":       {func(r *R) { r.Rows[1].Result = results.XFail }, results.LevelPartial, "as expected"},
		"shortened":      {func(r *R) { r.Rows[0].Shortened = results.Shorten(1, 2) }, results.LevelPartial, "shortened"},
		"stand-in":       {func(r *R) { r.Rows[0].StandIns = []string{"stand-in iNav"} }, results.LevelPartial, "stand-in: stand-in iNav"},
		"narrowed by -k": {func(r *R) { r.Plan.Traced["R"] = 3 }, results.LevelPartial, "only 2 of its 3"},
		"unfinished":     {func(r *R) { r.Rows = r.Rows[:1] }, results.LevelPartial, "incomplete"},
		"looser limit":   {func(r *R) { r.Rows[0].Measurements = []results.Measurement{loosened} }, results.LevelPartial, "configured limit"},
		"tighter limit":  {func(r *R) { r.Rows[0].Measurements = []results.Measurement{tightened} }, results.LevelVerified, ""},
		"partial at best": {func(r *R) {
			r.Plan.Requirements[0].Status, r.Plan.Requirements[0].Mitigation = results.Partial, "no chamber"
		}, results.LevelPartial, "no chamber"},
		"nothing passed": {func(r *R) { r.Rows[0].Result, r.Rows[1].Result = results.Skip, results.Error }, results.LevelNotCovered, ""},
		"no rows":        {func(r *R) { r.Rows, r.Plan.Lines = nil, nil }, results.LevelNotCovered, "not selected"},
		"unlisted":       {func(r *R) { r.Plan.Requirements = nil }, results.LevelVerified, ""},
	} {
		r := record(results.Pass, results.Pass)
		c.change(r)
		got := r.Coverage()
		if len(got) != 1 || got[0].Level != c.want || !strings.Contains(strings.Join(got[0].Why, ";"), c.why) {
			t.Errorf("%s: got %+v, want %s because %q", name, got, c.want, c.why)
		}
	}
}

func TestErrorMessageStartsWithStandIns(t *testing.T) {
	row := results.Row{Message: "no fix", StandIns: []string{results.PlaceholderSUT, "stand-in iNav"}, Shortened: results.Shorten(5*time.Second, time.Minute)}
	if got, want := row.ErrorMessage(), "stand-in: placeholder SUT, stand-in iNav; no fix; shortened: 5s of the specified 1m0s"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := (results.Row{Shortened: results.Shorten(time.Minute, time.Minute)}).ErrorMessage(); got != "" {
		t.Errorf("a real row at full length says %q", got)
	}
}

func TestMeasurement(t *testing.T) {
	limit := results.Limit{Min: number(1), Max: number(2)}
	for _, c := range []struct {
		value *results.Number
		ok    bool
		text  string
	}{
		{number(1), true, "rate is 1 Hz, want 1 to 2"},
		{number(1.23456789), true, "rate is 1.235 Hz, want 1 to 2"},
		{number(2.00001), false, "rate is 2.00001 Hz, want 1 to 2"}, // not "2 Hz"
		{number(123456.7), false, "rate is 123457 Hz, want 1 to 2"},
		{number(math.NaN()), false, "rate is NaN Hz, want 1 to 2"},
		{nil, false, "rate was declared and never set"},
	} {
		if m := (results.Measurement{Name: "rate", Unit: "Hz", Value: c.value, Limit: limit}); m.OK() != c.ok || m.String() != c.text {
			t.Errorf("got %v %q, want %v %q", m.OK(), m, c.ok, c.text)
		}
	}
	if (results.Measurement{Value: number(math.NaN())}).OK() {
		t.Error("NaN passes where there is no limit")
	}
}

func TestFlaky(t *testing.T) {
	r := record(results.Pass, results.Fail, results.Pass, results.Pass, results.Error, results.Fail, results.Fail)
	for i, id := range []string{"flaky", "flaky", "flaky", "unlucky", "unlucky", "broken", "broken"} {
		r.Rows[i].TestID, r.Rows[i].Repeat = id, i+1
	}
	if diff := cmp.Diff([]results.Flake{{ID: "flaky", Passed: 2, Runs: 3}}, r.Flaky()); diff != "" {
		t.Error(diff)
	}
}

func TestThinningKeepsSpikesAndGaps(t *testing.T) {
	for _, track := range []bool{false, true} {
		points := make([]results.Point, 100_003)
		for i := range points {
			points[i] = results.Point{results.Number(i), results.Number(i % 7)}
		}
		points[31_337][1], points[50_001][1], points[70_001][1] = 999, -999, results.Number(math.Inf(1))
		thin := results.Plot{Track: track, Series: []results.Series{{Points: points}}}.Thinned().Series[0].Points
		if len(thin) > results.MaxPoints || !slices.IsSortedFunc(thin, func(a, b results.Point) int { return int(a[0] - b[0]) }) {
			t.Errorf("%d points, or out of order", len(thin))
		}
		for _, i := range []int{0, 31_337, 50_001, 70_001, len(points) - 1} {
			if !slices.Contains(thin, points[i]) {
				t.Errorf("point %d is gone", i)
			}
		}
	}
}

func TestNamesStayInsideTheirFolder(t *testing.T) {
	seen := map[string]bool{}
	for _, s := range append([]string{"", ".", "a b", "a_b", "a/b", "-rf", strings.Repeat("я", 300) + ".png", strings.Repeat("я", 301) + ".png"}, testenv.Awkward...) {
		name := results.FileName(s)
		if seen[name] || len(name) > 128 || !filepath.IsLocal(name) || strings.ContainsAny(name, "/\\;:<>\"\n\x1b ") || strings.ContainsAny(name[:1], ".-") {
			t.Errorf("FileName(%q) = %q", s, name)
		}
		seen[name] = true
		if dir, err := results.RunDir("out", s); s != "a_b" && exit.Of(err) != exit.Usage {
			t.Errorf("run id %q gives %q, %v", s, dir, err)
		}
	}
	if got := results.FileName("track-1.png"); got != "track-1.png" {
		t.Errorf("a plain name became %q", got)
	}
}

// stream has a line with three cases between two plain ones.
func stream(t testing.TB) (*results.Record, []byte) {
	r := record(results.Pass, results.Pass, results.Fail)
	r.Rows[0].Measurements = []results.Measurement{{Name: "error", Value: number(math.Inf(1))}, {Name: "tiny", Value: number(-1.25e-300)}, {Name: "unset"}}
	r.Rows = slices.Insert(r.Rows, 1, r.Rows[1], r.Rows[1])
	var out bytes.Buffer
	if err := results.Encode(&out, append([]results.Entry{{Run: &r.Run}, {Plan: &r.Plan}}, results.Entries(r.Rows)...)...); err != nil {
		t.Fatal(err)
	}
	return r, out.Bytes()
}

func TestStreamCutAnywhereHasOnlyWholeLines(t *testing.T) {
	want, whole := stream(t)
	got, err := results.Decode(bytes.NewReader(whole))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
	planEnd := bytes.Index(whole, []byte(`{"row"`))
	for size := range len(whole) - 1 {
		got, err := results.Decode(bytes.NewReader(whole[:size]))
		if err != nil {
			if size >= planEnd {
				t.Fatalf("cut at %d: %v", size, err)
			}
			continue
		}
		if code, _ := got.Verdict(); code != exit.NoVerdict || !slices.Contains([]int{0, 1, 4}, len(got.Rows)) {
			t.Fatalf("cut at %d: exit %d with %d rows", size, code, len(got.Rows))
		}
	}
}

func TestDamagedStreamsAreRefused(t *testing.T) {
	_, whole := stream(t)
	lines := strings.SplitAfter(string(whole), "\n")
	for want, damaged := range map[string]string{
		"format version is 2":  strings.Replace(string(whole), `"format_version":1`, `"format_version":2`, 1),
		"line 3":               lines[0] + lines[1] + "{oops\n" + lines[2],
		"has ended before":     string(whole) + lines[2],
		"a second plan":        string(whole) + string(whole),
		"are missing":          lines[0] + lines[1] + lines[3] + lines[6],
		"not in the plan":      lines[0] + lines[1] + strings.Replace(lines[2], `"index":0`, `"index":9`, 1),
		"unknown result":       strings.Replace(string(whole), `"FAIL"`, `"FINE"`, 1),
		"not a results stream": `{"kind":"log"}` + "\n",
		"ends before its plan": "",
	} {
		if _, err := results.Decode(strings.NewReader(damaged)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	_, whole := stream(f)
	f.Add(whole)
	f.Fuzz(func(t *testing.T, data []byte) {
		if r, err := results.Decode(bytes.NewReader(data)); err == nil {
			r.Coverage()
			if code, _ := r.Verdict(); code == exit.Verified && len(r.Pending()) > 0 {
				t.Error("verified with lines that never ended")
			}
		}
	})
}

func TestRequireVerified(t *testing.T) {
	type R = results.Record
	skip := func(r *R, mitigation string) {
		r.Rows[1].Result, r.Rows[1].SkipReason, r.Rows[1].Message, r.Rows[1].Mitigation = results.Skip, "why", "why", mitigation
	}
	partial := func(r *R) {
		r.Plan.Requirements[0].Status, r.Plan.Requirements[0].Mitigation = results.Partial, "see traceability matrix, mitigation CHAMBER: none"
	}
	otherController := func(r *R) { r.Rows[1].TestID, r.Rows[1].Adapter = r.Rows[0].TestID, "other" }
	for name, c := range map[string]struct {
		change func(*R)
		level  results.Level
		met    bool
	}{
		"all pass":                          {func(*R) {}, results.LevelVerified, true},
		"shortened":                         {func(r *R) { r.Rows[0].Shortened = results.Shorten(1, 2) }, results.LevelPartial, false},
		"shortened in a shard":              {func(r *R) { r.Rows[0].Shortened, r.Run.Shard.Count = results.Shorten(1, 2), 2 }, results.LevelPartial, true},
		"declared skip on one controller":   {func(r *R) { otherController(r); skip(r, "M") }, results.LevelVerified, true},
		"undeclared skip on one controller": {func(r *R) { otherController(r); skip(r, "") }, results.LevelPartial, false},
		"declared skip of a strategy":       {func(r *R) { otherController(r); skip(r, "M"); r.Rows[1].Strategy = "other" }, results.LevelPartial, false},
		"declared skip of a scenario":       {func(r *R) { skip(r, "M") }, results.LevelPartial, false},
		"its deferred part":                 {func(r *R) { partial(r); skip(r, "CHAMBER") }, results.LevelPartial, true},
		"another part":                      {func(r *R) { partial(r); skip(r, "M") }, results.LevelPartial, false},
		"rendered":                          {func(r *R) { r.Rows[0].Rendered, r.Rows[1].Rendered = true, true }, results.LevelVerified, true},
		"rendered, about pictures": {func(r *R) {
			r.Rows[0].Rendered, r.Rows[1].Rendered, r.Plan.Requirements[0].RealPictures = true, true, true
		}, results.LevelPartial, false},
		"also recorded":      {func(r *R) { r.Rows[0].Rendered, r.Plan.Requirements[0].RealPictures = true, true }, results.LevelVerified, true},
		"on the other tier":  {func(r *R) { skip(r, ""); r.Borrow(record(results.Fail, results.Pass)) }, results.LevelVerified, true},
		"fails on the other": {func(r *R) { skip(r, ""); r.Borrow(record(results.Pass, results.Fail)) }, results.LevelFailed, false},
		"values are not cells": {func(r *R) {
			r.Rows[1].TestID = r.Rows[0].TestID
			r.Rows[1].Vary([]results.Setting{{Key: "wind", Value: "8"}})
			r.Plan.Traced["R"] = 2
		}, results.LevelPartial, false},
	} {
		r := record(results.Pass, results.Pass)
		r.Run.RequireVerified = true
		c.change(r)
		want := map[bool]exit.Code{true: exit.Verified, false: exit.NoVerdict}[c.met]
		if code, _ := r.Verdict(); code != want || r.Coverage()[0].Level != c.level {
			t.Errorf("%s: exit %d with %+v, want %d and %s", name, code, r.Coverage()[0], want, c.level)
		}
	}
}
