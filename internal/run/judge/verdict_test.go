package judge_test

import (
	"math"
	"strings"
	"testing"

	"tierloop/internal/api"
	"tierloop/internal/evidence/results"
	"tierloop/internal/run/judge"
)

type happening func(*judge.Outcome)

func found(f api.Finding) happening { return func(o *judge.Outcome) { o.Record(f) } }
func event(e api.Event) happening   { return found(api.Finding{Event: e}) }

func measure(name string, value, most float64) *results.Measurement {
	return &results.Measurement{Name: name, Value: new(results.Number(value)), Limit: results.Limit{Max: new(results.Number(most))}}
}

func TestScenarioVerdicts(t *testing.T) {
	firstFix := measure("first_fix", 1, 45)
	firstFix.Harness = true
	var (
		done      = found(api.Finding{Done: true})
		good      = found(api.Finding{Measurement: measure("error", 1, 5)})
		bad       = found(api.Finding{Measurement: measure("error", 9, 5)})
		declared  = found(api.Finding{Measurement: &results.Measurement{Name: "owed"}})
		aborted   = event(api.Event{Error: "no data"})
		crashed   = func(o *judge.Outcome) { o.Crashf("it exited") }
		broken    = func(o *judge.Outcome) { o.Breakf("the mock died") }
		late      = func(o *judge.Outcome) { o.Unfairf("a frame was late") }
		starved   = found(api.Finding{Late: "a frame was late"})
		wrongFix  = found(api.Finding{Harness: true, Measurement: &results.Measurement{Name: "fix_age", Harness: true, Value: new(results.Number(math.NaN()))}})
		onOther   = judge.Rules{ExpectedFailure: "known", ExpectedOn: []string{"other"}}
		expected  = judge.Rules{ExpectedFailure: "known"}
		tunedRule = judge.Rules{Limits: map[string]results.Limit{"other": {}}}
	)
	for name, c := range map[string]struct {
		happened []happening
		rules    judge.Rules
		want     string // the result, and the start of the message
	}{
		"nothing happened":              {want: "ERROR the scenario did not report its end"},
		"measured, and never ended":     {happened: []happening{good}, want: "ERROR the scenario did not report its end"},
		"inside its limit":              {happened: []happening{good, done}, want: "PASS"},
		"a check held":                  {happened: []happening{event(api.Event{Held: true}), done}, want: "PASS"},
		"outside its limit":             {happened: []happening{bad, done}, want: "FAIL error is 9, want at most 5"},
		"NaN":                           {happened: []happening{found(api.Finding{Measurement: measure("error", math.NaN(), 5)}), done}, want: "FAIL"},
		"judged nothing":                {happened: []happening{done}, want: "ERROR the scenario verified nothing"},
		"only the harness measured":     {happened: []happening{found(api.Finding{Measurement: firstFix}), done}, want: "ERROR the scenario verified nothing"},
		"declared and never set":        {happened: []happening{good, declared, done}, want: "FAIL owed was declared"},
		"declared and cut short":        {happened: []happening{declared, aborted, done}, want: "ERROR no data"},
		"set twice":                     {happened: []happening{good, good, done}, want: "ERROR the measurement error was set twice"},
		"a limit for nothing":           {happened: []happening{good, done}, rules: tunedRule, want: "ERROR limits has an entry for other"},
		"the SUT crashed":               {happened: []happening{good, crashed, done}, want: "FAIL sut_health: it exited"},
		"the environment broke":         {happened: []happening{bad, crashed, broken, done}, want: "ERROR the mock died"},
		"late input, and a failure":     {happened: []happening{bad, late, done}, want: "ERROR a frame was late, so this is no verdict on the SUT; error is 9"},
		"late input, and no harm":       {happened: []happening{good, late, done}, want: "PASS"},
		"the echo of being stopped":     {happened: []happening{(*judge.Outcome).Stopped, event(api.Event{Failure: "cancelled"})}, want: "ERROR the scenario was stopped"},
		"expected to fail, and did":     {happened: []happening{bad, done}, rules: expected, want: "XFAIL known; error is 9"},
		"expected to fail, and passed":  {happened: []happening{good, done}, rules: expected, want: "FAIL passed, but"},
		"expected to fail, crashed":     {happened: []happening{bad, crashed, done}, rules: expected, want: "FAIL sut_health"},
		"late frames, and a failure":    {happened: []happening{bad, starved, done}, want: "ERROR a frame was late"},
		"late frames, and a crash":      {happened: []happening{crashed, starved, done}, want: "FAIL sut_health"},
		"expected to fail on another":   {happened: []happening{bad, done}, rules: onOther, want: "FAIL error is 9"},
		"expected to fail, wrong fixes": {happened: []happening{bad, wrongFix, done}, rules: expected, want: "FAIL error is 9"},
		"expected to fail, aborted":     {happened: []happening{bad, aborted, done}, rules: expected, want: "ERROR no data"},
	} {
		var outcome judge.Outcome
		for _, happen := range c.happened {
			happen(&outcome)
		}
		row := outcome.Scenario(results.Row{}, c.rules)
		if got := string(row.Result) + " " + row.Message; !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
