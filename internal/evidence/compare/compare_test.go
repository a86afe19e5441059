package compare

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/results"
)

func TestWhatMayDifferBetweenIdenticalRuns(t *testing.T) {
	failed := func(message string) func(*sketch) {
		return func(s *sketch) { s.outcome.Result, s.outcome.Message = results.Fail, message }
	}
	for name, change := range map[string][2]func(*sketch){
		"ids and times": {},
		"key order, spaces, escapes and number forms": {1: func(s *sketch) {
			s.replace(segment, estimate(10, `"lat":50.6`), `{ "payload": {"l\u0061t": 5.060e1, "frame_id": 10.0}, "kind": "estimate", "ts": "NOW" }`+"\n")
		}},
		"record order and segments": {1: func(s *sketch) {
			s.replace(segment, estimate(10, `"lat":50.6`), "")
			s.files["fdr/a/5.jsonl"] = estimate(10, `"lat":50.6`)
			s.files[results.SatAudit] = strings.Replace(firstTile, "50.1", "50.2", 1) + firstTile
		}},
		"how often something was sent": {1: func(s *sketch) {
			s.positions(0, 0, 1, 1, 1, 2, 3, 3)
			s.files[segment] += estimate(10, `"lat":50.6`) + `{"ts":"NOW","kind":"log"}` + "\n"
		}},
		"how long the lead-in took": {1: func(s *sketch) {
			s.files[results.ReplayCSV] = "item,number,lead_in\nframe,0,1\nframe,1,1\ntelemetry,9,1\nframe,9,0\n"
			s.files[segment] += estimate(0, `"lat":50`) + strings.Replace(estimate(1, `"lat":50`), ":1,", `:"00000001.jpg",`, 1)
		}},
		"a field that the user calls volatile": {1: func(s *sketch) { s.replace(segment, `"n":1`, `"n":1,"mine":{"a":2}`) }},
		"measured values in a message":         {failed("rate is 0.41 Hz after 1m2.5s: see run-ID/x"), failed("rate is 12 Hz after 59s: see run-ID/x")},
	} {
		result, printed := compared(t, write(t, change[0]), write(t, change[1]), Options{Volatile: []string{"mine"}})
		if result.Verdict != Identical || len(result.Scopes) != 4 || result.Verdict.Code() != exit.Verified {
			t.Errorf("%s:\n%s", name, printed)
		}
		for _, s := range result.Scopes {
			if want := map[string]int{"report": 1, "fdr": 2, "sat-audit": 2, "fc-output": 6}[s.Scope]; len(s.A.Digest) != 64 || s.A.Digest != s.B.Digest || s.B.Records != want {
				t.Errorf("%s: %+v, want %d records", name, s, want)
			}
		}
	}
}

func TestDriftNamesTheRecordAndTheField(t *testing.T) {
	a := write(t, nil)
	for _, c := range []struct {
		scope, want string
		change      func(*sketch)
	}{
		{"fdr", "changed: FT-1/inav-okvis2 estimate frame 10\n    payload.lat: 50.6 -> 50.600000001\n", func(s *sketch) { s.replace(segment, "50.6", "50.600000001") }},
		{"fdr", "payload.count: 9007199254740992 -> 9007199254740993", func(s *sketch) { s.replace(segment, "740992", "740993") }},
		{"fdr", `payload.lat: 50.6 -> "50.6"`, func(s *sketch) { s.replace(segment, "50.6", `"50.6"`) }},
		{"fdr", `payload.deep: [{"n":1}] -> [{"n":2}]`, func(s *sketch) { s.replace(segment, `"n":1`, `"n":2`) }},
		{"fdr", `payload.\x1b[2J: absent -> null`, func(s *sketch) { s.replace(segment, "50.6", `50.6,"\u001b[2J":null`) }},
		{"fdr", "only in A: FT-1/inav-okvis2 estimate frame 10\n  only in B: FT-1/inav-okvis2 estimate frame 11", func(s *sketch) { s.replace(segment, `"frame_id":10`, `"frame_id":11`) }},
		{"report", "changed: FT-1 inav/okvis2\n    result: \"PASS\" -> \"XFAIL\"", func(s *sketch) { s.outcome.Result = results.XFail }},
		{"report", `error_message: "" -> "stand-in:`, func(s *sketch) { s.outcome.StandIns = []string{results.PlaceholderSUT} }},
		{"sat-audit", "quality.horizontal_accuracy_m: 5 -> 6", func(s *sketch) { s.replace(results.SatAudit, ":5}", ":6}") }},
		{"sat-audit", "only in B: FT-1/inav-okvis2 tile at 50.1000000,36.1000000 zoom 18 #2", func(s *sketch) { s.files[results.SatAudit] += firstTile }},
		{"fc-output", "GPS_INPUT from 1/191 #2\n    lat_e7: 2 -> 7", func(s *sketch) { s.positions(1, 7, 3) }},
		{"fc-output", "MSP2_SENSOR_GPS #2\n    lat_e7: 2 -> 3", func(s *sketch) { s.positions(1, 3, 2) }},
		{"fc-output", "only in B: FT-1/inav-okvis2 MSP2_SENSOR_GPS #4", func(s *sketch) { s.positions(1, 2, 3, 1) }},
	} {
		result, printed := compared(t, a, write(t, c.change), Options{})
		if result.Verdict.Code() != exit.Failed || !strings.Contains(printed, c.want) || !strings.HasSuffix(printed, "\ndrift\n") {
			t.Errorf("want %q:\n%s", c.want, printed)
		}
		for _, s := range result.Scopes {
			if drifts := s.Scope == c.scope; drifts != (s.Verdict == Drift) || drifts != (s.A.Digest != s.B.Digest) {
				t.Errorf("want drift in %s alone: %+v", c.scope, s)
			}
		}
	}
}

func TestFramesAreKnownByTheFieldThatTheRunWasGiven(t *testing.T) {
	renamed := func(lat string) func(*sketch) {
		return func(s *sketch) {
			s.replace(segment, `"frame_id":10,"lat":50.6`, `"frame":10,"lat":`+lat)
			s.update = func(run *results.Run) { run.Settings = []byte(`{"sut.fdr.frame_field":"frame"}`) }
		}
	}
	result, printed := compared(t, write(t, renamed("50.6")), write(t, renamed("50.7")), Options{})
	if result.Verdict != Drift || !strings.Contains(printed, "payload.lat: 50.6 -> 50.7") {
		t.Error(printed)
	}
}

func TestWhatIsIndeterminate(t *testing.T) {
	chop := func(n int) func(string) string { return func(s string) string { return s[:len(s)-n] } }
	cut := func(file string) func(*sketch) { return func(s *sketch) { s.files[file] = chop(5)(s.files[file]) } }
	remove := func(name string) func(string) { return func(dir string) { check(os.Remove(filepath.Join(dir, name))) } }
	sound := write(t, nil)
	for _, c := range []struct {
		scope, want string
		before      func(*sketch)
		after       func(dir string)
	}{
		{"sat-audit", "missing or empty", func(s *sketch) { delete(s.files, results.SatAudit) }, nil},
		{"sat-audit", "missing or empty", func(s *sketch) { s.files[results.SatAudit] = "" }, nil},
		{"fdr", "no record with a frame (sut.fdr.frame_field)", func(s *sketch) { s.files[segment] = `{"ts":"NOW","kind":"log"}` }, nil},
		{"fc-output", "no position", func(s *sketch) { s.positions(0, 0) }, nil},
		{"report", "no scenario ran", func(s *sketch) { s.outcome.Result = results.Error }, nil},
		{"fdr", "0.jsonl:3: the last line is cut short", cut(segment), nil},
		{"sat-audit", "cut short", cut(results.SatAudit), nil},
		{"fc-output", "fc.tlog: cut short", cut(results.FCTlog), nil},
		{"fc-output", "fc.msp.jsonl: cut short", cut(results.FCMSPLog), nil},
		{"fdr", "duplicate object member", func(s *sketch) { s.replace(segment, "50.6", `50.6,"lat":1`) }, nil},
		{"fdr", `its state is "interrupted"`, func(s *sketch) { s.state = results.Interrupted }, nil},
		{"fdr", "disk full", func(s *sketch) { s.update = func(r *results.Run) { r.Problems = []string{"disk full"} } }, nil},
		{"fdr", "leaked a secret", func(s *sketch) {
			s.update = func(r *results.Run) {
				r.Scan = &results.Scan{Outcome: results.ScanQuarantined, Findings: []string{"passkey"}}
			}
		}, nil},
		{"fdr", "0.jsonl is missing", nil, remove(row + "/" + segment)},
		{"report", "report.csv is missing", nil, remove(results.CSVFile)},
		{"report", "has no results.jsonl", nil, remove(results.StreamFile)},
		{"report", "cannot be tied to it", nil, remove(results.ManifestFile)},
		{"report", "cut short", nil, func(dir string) { edit(dir, results.CSVFile, chop(9)) }},
		{"report", "cut short", nil, func(dir string) { edit(dir, results.StreamFile, chop(9)) }},
		{"fdr", "does not match the manifest", nil, func(dir string) { // cut between two lines
			edit(dir, row+"/"+segment, func(s string) string { return s[:strings.LastIndex(s, `{"ts"`)] })
		}},
		{"fdr", "does not match the manifest", nil, func(dir string) { // borrowed from the other run
			edit(dir, row+"/"+segment, func(string) string {
				content, _ := os.ReadFile(filepath.Join(sound, row, segment))
				return string(content)
			})
		}},
		{"fdr", "1.jsonl is not tied to the run", nil, func(dir string) { edit(dir, row+"/fdr/1.jsonl", func(string) string { return "" }) }},
	} {
		broken := write(t, c.before)
		if c.after != nil {
			c.after(broken)
		}
		for side, pair := range map[string][2]string{"run A: ": {broken, sound}, "run B: ": {sound, broken}} {
			result, printed := compared(t, pair[0], pair[1], Options{Scopes: []string{c.scope}})
			wantIndeterminate(t, result, printed, side, c.want)
		}
	}
}

func wantIndeterminate(t *testing.T, result *Result, printed string, want ...string) {
	t.Helper()
	asJSON, err := json.Marshal(result)
	check(err)
	if result.Verdict != Indeterminate || result.Verdict.Code() != exit.NoVerdict || strings.Contains(string(asJSON), "digest") || strings.Contains(printed, "identical") ||
		slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(printed, part) }) {
		t.Errorf("want indeterminate with %q:\n%s%s", want, printed, asJSON)
	}
}

func TestARunIsNotIdenticalToItself(t *testing.T) {
	a, copied, renamed := write(t, nil), t.TempDir(), t.TempDir()
	check(os.CopyFS(copied, os.DirFS(a)))
	check(os.CopyFS(renamed, os.DirFS(a)))
	edit(renamed, results.StreamFile, func(s string) string { return strings.ReplaceAll(s, `"run_id":"`, `"run_id":"new-`) })
	for _, b := range []string{a, copied, renamed} {
		result, printed := compared(t, a, b, Options{})
		wantIndeterminate(t, result, printed, "A and B are one run")
	}
}

func TestAnEditedRecordDriftsWithANote(t *testing.T) {
	a, b := write(t, nil), write(t, nil)
	edit(b, row+"/"+segment, func(s string) string { return strings.Replace(s, "50.6", "51", 1) })
	result, printed := compared(t, a, b, Options{Scopes: []string{"fdr"}})
	if result.Verdict != Drift || result.Scopes[0].B.Digest != "" || !strings.Contains(printed, "does not match the manifest") || !strings.Contains(printed, "payload.lat: 50.6 -> 51") {
		t.Error(printed)
	}
}

func TestDriftOutranksIndeterminateWhichOutranksIdentical(t *testing.T) {
	a, b := write(t, nil), write(t, func(s *sketch) {
		s.replace(segment, "50.6", "50.7")
		delete(s.files, results.SatAudit)
		s.outcome.Measurements = measured(5.25)
	})
	for scopes, want := range map[string]Verdict{"fdr sat-audit fc-output": Drift, "report sat-audit fc-output": Indeterminate, "report": Identical} {
		if result, printed := compared(t, a, b, Options{Scopes: strings.Fields(scopes)}); result.Verdict != want || !strings.Contains(printed, "FT-1 inav/okvis2 rate: 5 -> 5.25 Hz") {
			t.Errorf("%s: want %s, and the measurement that moved:\n%s", scopes, want, printed)
		}
	}
}

func TestAnUnknownRunOrScopeIsAUsageError(t *testing.T) {
	a := write(t, nil)
	_, run := Runs(t.Context(), a, t.TempDir(), Options{})
	_, scope := Runs(t.Context(), a, a, Options{Scopes: []string{"frd"}})
	if exit.Of(run) != exit.Usage || exit.Of(scope) != exit.Usage {
		t.Errorf("%v\n%v", run, scope)
	}
}

func TestCanonicalForm(t *testing.T) {
	// Names sort by UTF-16 code unit, so U+1F600 comes before U+FB33.
	in := `{"\ufb33":[1.0, 1E21, 0.0000001, -0.0, 18446744073709551615], "ts":1, "😀":"\u00e9\/\u000a", "a":{"ts":{"x":[]}}, "t\u0073":2}`
	want := `{"a":{},"😀":"é/\n","` + "\ufb33" + `":[1,1e+21,1e-7,0,18446744073709551615]}`
	if got, err := (&canonicaliser{volatile: []string{"ts"}}).of([]byte(in)); string(got) != want || err != nil {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestSortingOnDiskIsAStableSort(t *testing.T) {
	defer func(was int) { sortMemory = was }(sortMemory)
	sortMemory = 4000
	r := rand.New(rand.NewPCG(1, 1))
	var s sorter
	defer s.Close()
	var want, got []entry
	for i := range 3000 {
		want = append(want, entry{fmt.Sprint("frame ", r.IntN(1500)), sha256.Sum256(fmt.Append(nil, i))})
		check(s.add(want[i]))
	}
	slices.SortStableFunc(want, func(a, b entry) int { return compareKeys(a.key, b.key) })
	next := s.merged()
	for e, ok := next(); ok; e, ok = next() {
		got = append(got, e)
	}
	if len(s.spills) < 10 || s.err != nil || !slices.Equal(got, want) {
		t.Errorf("%d entries from %d spills: %v", len(got), len(s.spills), s.err)
	}
}
