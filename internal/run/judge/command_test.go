package judge_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"tierloop/internal/base/logfile"
	"tierloop/internal/evidence/results"
	"tierloop/internal/plan/command"
	"tierloop/internal/run/judge"
	"tierloop/internal/test/testenv"
)

func load(t *testing.T, manifest string) ([]command.Scenario, error) {
	path := filepath.Join(t.TempDir(), "scenarios.yaml")
	if err := os.WriteFile(path, []byte(manifest), 0o644); err != nil {
		t.Fatal(err)
	}
	return command.Load(path)
}

func scenario(t *testing.T, fields string) *command.Scenario {
	t.Helper()
	all, err := load(t, "scenarios: [{id: CMD, command: [check], "+fields+"}]")
	if err != nil {
		t.Fatal(err)
	}
	return &all[0]
}

// wantRows compares each row, as "ID RESULT message", with a prefix and a part of the rest.
func wantRows(t *testing.T, rows []results.Row, want ...string) {
	t.Helper()
	var got []string
	for i, row := range rows {
		line := row.ID() + " " + string(row.Result) + " " + row.Message
		if i < len(want) {
			if start, part, _ := strings.Cut(want[i], "~"); strings.HasPrefix(line, start) && strings.Contains(line, part) {
				line = want[i]
			}
		}
		got = append(got, line)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

var base = results.Row{Planned: results.Planned{TestID: "CMD"}}

func sample(name string) string { return string(testenv.Must(os.ReadFile("testdata/junit/" + name))) }

func TestRows(t *testing.T) {
	const two = `<testsuites><testsuite><testsuite><testcase classname="m" name="a"/></testsuite><testcase classname="m" name="b"/></testsuite></testsuites>`
	for name, c := range map[string]struct {
		fields, junit, measurements string
		code                        int
		want                        []string
	}{
		"reported nothing":               {want: []string{"CMD ERROR~verified nothing"}},
		"only its status":                {fields: "junit: false", want: []string{"CMD PASS"}},
		"only its status, traced":        {fields: "junit: false, traces_to: [AC-4.3]", want: []string{"CMD ERROR~cannot verify AC-4.3"}},
		"a value with no limit":          {measurements: `{"name":"m","value":5}`, want: []string{"CMD ERROR~verified nothing"}},
		"plain failure":                  {code: 4, want: []string{"CMD FAIL~status 4\nlast words"}},
		"not found":                      {code: 127, want: []string{"CMD ERROR~could not be run"}},
		"promised JUnit":                 {fields: "junit: true", want: []string{"CMD ERROR~no JUnit file"}},
		"no cases":                       {junit: `<testsuite tests="0"/>`, want: []string{"CMD ERROR~no cases"}},
		"cut short":                      {junit: two[:70], want: []string{"CMD ERROR~junit.xml"}},
		"counts disagree":                {junit: sample("counts.xml"), want: []string{"CMD::link.rate PASS", `CMD ERROR~suite "accuracy" counts 4 tests, and lists 0`}},
		"a failure that is only counted": {junit: `<testsuite tests="1" failures="1"><testcase name="a"/></testsuite>`, want: []string{"CMD::a PASS", "CMD ERROR~counts 1 failures"}},
		"a skip that is only counted":    {junit: `<testsuite tests="1" skipped="1"><testcase name="a"/></testsuite>`, want: []string{"CMD::a PASS", "CMD ERROR~counts 1 skips"}},
		"the root's count":               {junit: `<testsuites tests="2"><testsuite tests="1"><testcase name="a"/></testsuite></testsuites>`, want: []string{"CMD::a PASS", "CMD ERROR~counts 2 tests"}},
		"too small a count":              {junit: `<testsuite tests="0"><testcase name="a"/></testsuite>`, want: []string{"CMD::a PASS", "CMD ERROR~counts 0 tests"}},
		"not a count":                    {junit: `<testsuite failures="some"><testcase name="a"/></testsuite>`, want: []string{`CMD ERROR~failures="some"`}},
		"pytest 9's subtests":            {junit: `<testsuites name="pytest tests"><testsuite tests="3"><testcase name="a"/></testsuite></testsuites>`, want: []string{"CMD::a PASS"}},
		"Catch2's assertions":            {junit: `<testsuite tests="9" hostname="tbd"><testcase name="a" status="run"/></testsuite>`, want: []string{"CMD::a PASS"}},
		"no name":                        {junit: `<testsuite><testcase classname="m" name=""/></testsuite>`, want: []string{"CMD::m ERROR~no name"}},
		"unknown status":                 {junit: `<testsuite><testcase name="a" status="timedout"/></testsuite>`, want: []string{`CMD::a ERROR~"timedout"`}},
		"failed every rerun":             {junit: sample("rerun.xml"), code: 1, want: []string{"CMD::test_link.test_rate FAIL~assert 2 > 4.5"}},
		"passed a rerun":                 {junit: `<testsuite tests="1"><testcase name="a"/><testcase name="a"/></testsuite>`, want: []string{"CMD::a PASS flaky: it passed only at attempt 2"}},
		"Surefire's flaky":               {junit: sample("flaky.xml"), want: []string{"CMD::test_link.test_rate PASS flaky: it passed only at attempt 3~assert 2 > 4.5"}},
		"Surefire's rerun":               {junit: `<testsuite><testcase name="a"><rerunFailure message="late"/></testcase></testsuite>`, code: 1, want: []string{"CMD::a FAIL late"}},
		"counted twice":                  {junit: `<testsuite tests="2"><testcase name="a"/><testcase name="a"/></testsuite>`, want: []string{"CMD::a PASS", "CMD::a (2) PASS"}},
		"nested suites":                  {junit: two, want: []string{"CMD::m.a PASS", "CMD::m.b PASS"}},
		"with a BOM":                     {junit: "\ufeff<?xml version='1.0' encoding='us-ascii'?>\r\n" + two, want: []string{"CMD::m.a PASS", "CMD::m.b PASS"}},
		"unexplained status":             {junit: two, code: 2, want: []string{"CMD::m.a PASS", "CMD::m.b PASS", "CMD ERROR~no case failed"}},
		"one name twice":                 {junit: `<s><testcase name="a"/><testcase name="a"><error message="teardown"/></testcase></s>`, code: 1, want: []string{"CMD::a PASS", "CMD::a (2) ERROR teardown"}},
		"suite error":                    {junit: `<testsuite><testcase name="a"/><error message="set-up"/></testsuite>`, want: []string{"CMD::a PASS", "CMD::(suite) ERROR set-up"}},
		"GoogleTest":                     {junit: `<s><testcase name="DISABLED_a" status="notrun"/><testcase name="b" status="run"/></s>`, want: []string{"CMD::DISABLED_a ERROR~does not declare", "CMD::b PASS"}},
		"GoogleTest 1.10":                {junit: `<s><testcase name="a" status="run" result="skipped"/><testcase name="b" status="run" result="completed"/></s>`, want: []string{"CMD::a ERROR~does not declare", "CMD::b PASS"}},
		"inside its limit":               {measurements: `{"name":"m","value":5,"max":5}`, want: []string{"CMD PASS"}},
		"outside its limit":              {measurements: "\n" + `{"name":"m","value":6,"unit":"s","max":5}` + "\r\n", want: []string{"CMD FAIL m is 6 s, want at most 5"}},
		"Python's infinity":              {measurements: `{"name":"m","value": Infinity,"max":5}`, want: []string{"CMD FAIL m is +Inf"}},
		"never set":                      {fields: "measurements: [{name: m}]", want: []string{"CMD FAIL~never set"}},
		"manifest limit wins": {
			fields: "measurements: [{name: m, max: 5}]", measurements: `{"name":"m","value":6,"max":9}`, want: []string{"CMD FAIL~want at most 5"},
		},
		"configured limit wins":   {measurements: `{"name":"tuned","value":6,"max":9}`, want: []string{"CMD FAIL~want at most 1"}},
		"configured limit unused": {want: []string{"CMD ERROR~did not measure"}},
		"set twice":               {measurements: `{"name":"m","value":6,"max":5}` + "\n" + `{"name":"m","value":1,"max":5}`, want: []string{"CMD FAIL m is 6"}},
		"mistyped limit":          {measurements: `{"name":"m","value":6,"maximum":5}`, want: []string{"CMD ERROR~line 1"}},
		"two on a line":           {measurements: `{"name":"m","value":1}{"name":"n"}`, want: []string{"CMD ERROR~more after"}},
		"of a case":               {junit: two, measurements: `{"case":"b","name":"m","value":6,"max":5}`, want: []string{"CMD::m.a PASS", "CMD::m.b FAIL m is 6"}},
		"of no case":              {junit: two, measurements: `{"name":"m","value":6,"max":5}`, want: []string{"CMD::m.a PASS", "CMD::m.b PASS", "CMD FAIL m is 6"}},
		"of an unknown case":      {junit: two, measurements: `{"case":"c","name":"m","value":1}`, want: []string{"CMD::m.a PASS", "CMD::m.b PASS", `CMD ERROR~"c"`}},
	} {
		t.Run(name, func(t *testing.T) {
			files := fstest.MapFS{}
			for name, content := range map[string]string{"junit.xml": c.junit, "measurements.jsonl": c.measurements} {
				if content != "" {
					files[name] = &fstest.MapFile{Data: []byte(content)}
				}
			}
			limits := map[string]results.Limit{}
			if strings.HasPrefix(name, "configured") {
				limits["tuned"] = results.Limit{Max: new(results.Number(1))}
			}
			wantRows(t, new(judge.Outcome).Command(base, scenario(t, c.fields), judge.Left{ExitCode: c.code, Files: files, Output: "\nlast words"}, judge.Rules{Limits: limits}), c.want...)
		})
	}
}

func TestWhenEveryCaseIsSkipped(t *testing.T) {
	files := fstest.MapFS{"junit.xml": {Data: []byte(`<s><testcase name="a"><skipped/></testcase></s>`)}}
	s := scenario(t, "skips: [{case: a, reason: no GPU}]")
	rows := func(o *judge.Outcome) []results.Row {
		return o.Command(base, s, judge.Left{Files: files}, judge.Rules{})
	}
	crashed := new(judge.Outcome)
	crashed.Crashf("the SUT exited")
	wantRows(t, rows(crashed), "CMD::a SKIP no GPU", "CMD FAIL sut_health: the SUT exited")

	files["measurements.jsonl"] = &fstest.MapFile{Data: []byte(`{"name":"m","value":5}`)}
	wantRows(t, rows(new(judge.Outcome)), "CMD::a SKIP no GPU", "CMD SKIP every case was skipped")
	files["measurements.jsonl"].Data = []byte(`{"name":"m","value":5,"max":5}`)
	wantRows(t, rows(new(judge.Outcome)), "CMD::a SKIP no GPU", "CMD PASS")
}

func TestNoCasePassesWhenTheSUTCrashed(t *testing.T) {
	crashed := new(judge.Outcome)
	crashed.Crashf("the SUT exited")
	files := fstest.MapFS{"junit.xml": {Data: []byte(`<s><testcase name="a"/><testcase name="b"><failure message="no fix"/></testcase></s>`)}}
	s := scenario(t, "expected_failures: [{case: b, reason: known}]")
	wantRows(t, crashed.Command(base, s, judge.Left{Files: files}, judge.Rules{}), "CMD::a FAIL sut_health: the SUT exited", "CMD::b FAIL sut_health: the SUT exited~no fix")
	wantRows(t, crashed.Command(base, s, judge.Left{Files: fstest.MapFS{}, ExitCode: 137}, judge.Rules{}), "CMD FAIL sut_health: the SUT exited")
}

// pytest runs a file of testdata under the real pytest.
func pytest(t *testing.T, file string, args ...string) judge.Left {
	t.Helper()
	const python = "/usr/bin/python3"
	out := t.TempDir()
	cmd := exec.Command(python, append([]string{
		"-B", "-m", "pytest", "-p", "no:cacheprovider", "--rootdir=testdata", "--junitxml=" + command.Env(out)["JUNIT_OUT"], "testdata/" + file,
	}, args...)...)
	cmd.Env = append(os.Environ(), "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", "MEASUREMENTS_OUT="+command.Env(out)["MEASUREMENTS_OUT"])
	log := testenv.Must(logfile.Create(filepath.Join(out, "log"), 1<<20))
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if _ = cmd.Run(); cmd.ProcessState == nil || strings.Contains(log.LastLines(), "No module named pytest") {
		testenv.Missing(t, "there is no %s with pytest", python)
	}
	return judge.Left{ExitCode: cmd.ProcessState.ExitCode(), Files: os.DirFS(out), Output: log.LastLines()}
}

func TestPytestThatStopsHalfWay(t *testing.T) {
	rows := func(fields, file string, args ...string) []results.Row {
		return new(judge.Outcome).Command(base, scenario(t, fields), pytest(t, file, args...), judge.Rules{})
	}
	wantRows(t, rows("", "test_exit.py"), "CMD::test_exit.test_first PASS", "CMD::(unnamed) ERROR~no name", "CMD ERROR~no link, stopping")
	wantRows(t, rows("", "test_exit_in_teardown.py", "--color=yes"), "CMD::test_exit_in_teardown.test_first PASS", "CMD ERROR~the link is gone")
	wantRows(t, rows("expected_failures: [{case: test_fix, reason: known}]", "test_link.py", "-x", "-k", "fix or port"),
		"CMD::test_link.test_fix XFAIL", "CMD ERROR~stopping after 1 failures")
}

// pytest counts such a case twice, or lists it twice.
func TestPytestErrorsInTeardown(t *testing.T) {
	wantRows(t, new(judge.Outcome).Command(base, scenario(t, ""), pytest(t, "test_teardown_error.py"), judge.Rules{}),
		"CMD::test_teardown_error.test_passes ERROR~cannot close", "CMD::test_teardown_error.test_fails FAIL~cannot close",
		"CMD::test_teardown_error.test_skips ERROR~cannot close")
}

func TestWordsInACommandDecideNothing(t *testing.T) {
	for _, words := range []string{"[./check-all]", "[pytest]", "[./no-junit-here]"} {
		s := &testenv.Must(load(t, "scenarios: [{id: CMD, command: "+words+"}]"))[0]
		wantRows(t, new(judge.Outcome).Command(base, s, judge.Left{Files: fstest.MapFS{}}, judge.Rules{}), "CMD ERROR~verified nothing")
		measured := fstest.MapFS{"measurements.jsonl": {Data: []byte(`{"name":"m","value":1,"min":1}`)}}
		wantRows(t, new(judge.Outcome).Command(base, s, judge.Left{Files: measured}, judge.Rules{}), "CMD PASS")
	}
}

func TestRealPytest(t *testing.T) {
	s := scenario(t, `skips: [{case: "test_baro*", reason: no barometer}], expected_failures: [{case: "test_link.test_known_*", reason: open fault}]`)
	wantRows(t, new(judge.Outcome).Command(base, s, pytest(t, "test_link.py"), judge.Rules{}),
		"CMD::test_link.test_rate[5] PASS", "CMD::test_link.test_rate[2] FAIL rate is 2 Hz, want at least 4.5",
		"CMD::test_link.test_fix FAIL~assert 1 >= 3", "CMD::test_link.test_port ERROR~no such port",
		"CMD::test_link.test_barometer SKIP no barometer", "CMD::test_link.test_quietly_skipped ERROR~under skips",
		"CMD::test_link.test_known_drift XFAIL open fault", "CMD::test_link.test_known_lag XFAIL open fault",
		"CMD::test_link.test_known_but_fixed FAIL passed, but", "CMD::test_link.test_quietly_expected ERROR~under expected_failures")
}

func FuzzRows(f *testing.F) {
	junit, measurements := `<s><testcase name="a" time="1.5"><failure message="m">text</failure></testcase></s>`, `{"case":"a","name":"m","value":NaN,"min":1}`
	for size := range len(junit) + 1 {
		f.Add(junit[:size], measurements[:size%(len(measurements)+1)])
	}
	f.Fuzz(func(t *testing.T, junit, measurements string) {
		files := fstest.MapFS{"junit.xml": {Data: []byte(junit)}, "measurements.jsonl": {Data: []byte(measurements)}}
		rows := new(judge.Outcome).Command(base, &command.Scenario{}, judge.Left{ExitCode: 1, Files: files}, judge.Rules{})
		if !slices.ContainsFunc(rows, func(r results.Row) bool { return r.Result.Bad() }) {
			t.Errorf("a command that exited with 1 has only %+v", rows)
		}
	})
}
