package run

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tierloop/e2e/tests"

	"github.com/mattn/go-shellwords"
	"github.com/spf13/pflag"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/stats"
	"tierloop/internal/config"
	"tierloop/internal/evidence/results"
	"tierloop/internal/test/testenv"
)

func outcomes(rows []results.Row) string {
	var all []string
	for _, row := range rows {
		all = append(all, row.ID()+" "+string(row.Result))
	}
	return strings.Join(all, ", ")
}

func TestEachVariantFliesItsOwnWorld(t *testing.T) {
	slow := flying("SLOW", func(t *e2e.T) {
		speeds := stats.Of(t.Fly(flight.Plan{}).Track(), func(s flight.Sample) float64 { return s.Truth.Airspeed })
		t.Measure("speed", stats.Max(speeds), "m/s", e2e.AtMost(10))
	})
	slow.Needs, slow.Length.Quick = e2e.ClosedLoop, 3*time.Second
	scenarios := []e2e.Scenario{slow}
	rows, _ := runLocally(t, scenarios, "run.pattern=SLOW", "limits.SLOW.speed.max=21", "--vary world.speed=18,24")
	if got := outcomes(rows); got != "SLOW[world.speed=18] PASS, SLOW[world.speed=24] FAIL" || rows[0].Rerun != "" {
		t.Fatalf("%s\n%s", got, rows[0].Message)
	}

	// The failed row's command plans that row alone, with its limit.
	set := pflag.NewFlagSet("run", pflag.ContinueOnError)
	flags := config.AddFlags(set)
	testenv.Check(t, set.Parse(testenv.Must(shellwords.Parse(rows[1].Rerun))[2:]))
	cfg := testenv.Must(flags.Load())
	if p := testenv.Must(Plan(t.Context(), cfg, scenarios)); len(p.Items) != 1 || p.Items[0].Label() != rows[1].Label() || *cfg.Limits["SLOW"]["speed"].Max != 21 {
		t.Errorf("%s plans %v", rows[1].Rerun, p.Stored.Lines)
	}
}

func TestExitFirstAndLastFailed(t *testing.T) {
	var scenarios []e2e.Scenario
	broken := 1.0
	for _, id := range []string{"S1", "S2", "S3"} {
		scenarios = append(scenarios, e2e.Scenario{ID: id, Name: id, Run: func(t *e2e.T) {
			t.Measure("broken", map[string]float64{"S2": broken}[id], "", e2e.AtMost(0))
		}})
	}
	folder := "run.results_dir=" + t.TempDir()
	rows, dir := runLocally(t, scenarios, folder, "run.pattern=^S", "run.exit_first=true")
	if got, run := outcomes(rows), testenv.Must(results.Read(dir)).Run; got != "S1 PASS, S2 FAIL, S3 ERROR" || run.State != results.Stopped || len(run.Problems) > 0 {
		t.Errorf("%s, in a run that is %s %v", got, run.State, run.Problems)
	}
	broken = 0
	for _, want := range []string{"S2 PASS, S3 PASS", "S1 PASS, S2 PASS, S3 PASS"} {
		if rows, dir = runLocally(t, scenarios, folder, "run.pattern=^S", "run.last_failed=true"); outcomes(rows) != want {
			t.Errorf("%s has %s, want %s", filepath.Base(dir), outcomes(rows), want)
		}
	}
}

func TestOnlyKeysOfTheStackSplitARun(t *testing.T) {
	cfg := testenv.Must(config.Load(config.Source{
		Set:  []string{"run.fc=stand-in", "run.data=synthetic", "run.fc_adapter=inav", "run.vio_strategy=okvis2", "run.pattern=FLY"},
		Vary: []string{"world.wind=0,8", "stack.ready_timeout=1m,2m"},
	}))
	s := unsettled(Options{Config: cfg, Scenarios: []e2e.Scenario{flying("FLY", func(*e2e.T) {})}, Out: io.Discard})
	defer s.console.Close()
	testenv.Check(t, s.check(t.Context()), s.split(t.Context()))
	var got []string
	for _, part := range s.parts {
		got = append(got, fmt.Sprint(part.cfg.Stack.ReadyTimeout, len(part.items), part.cfgOf(&part.items[1]).World.Wind, part.project != s.project))
	}
	if fmt.Sprint(got) != "[1m0s 2 8 true 2m0s 2 8 true]" {
		t.Error(got)
	}
}

// A scenario that real parts cannot run, or a requirement without one, would keep every release from passing.
func TestTheStarterSuiteCanMeetRequireVerified(t *testing.T) {
	settings := []string{"run.full=true", "run.require_real=true", "sut.image=nav", "bench.host=board", "data.dir=" + t.TempDir(), "world.map=" + t.TempDir()}
	for _, s := range tests.All() {
		for _, key := range s.Settings {
			settings = append(settings, key+"="+cmp.Or(map[string]string{"sut.fdr.small_cap": "65536"}[key], "NAME"))
		}
	}
	var tiers [2]results.Record
	for i := range tiers {
		cfg := testenv.Must(config.Load(config.Source{Set: append(settings, fmt.Sprint("run.tier=", i+1))}))
		p := testenv.Must(Plan(t.Context(), cfg, tests.All()))
		tiers[i].Plan = p.Stored
		for _, item := range p.Items {
			row := item.Row()
			switch row.Result, row.Rendered = results.Pass, item.Scenario.Needs.Has(e2e.ClosedLoop); {
			case item.SkipReason != "":
				row.Result, row.Message = results.Skip, item.SkipReason
			case item.ExpectedFailure != "":
				row.Result = results.XFail
			}
			tiers[i].Rows = append(tiers[i].Rows, row)
		}
	}
	if len(tiers[0].Unverified()) == 0 {
		t.Error("Tier-1 alone verifies what needs a bench")
	}
	tiers[1].Borrow(&tiers[0])
	for _, c := range tiers[1].Unverified() {
		t.Errorf("%s is %s: %s", c.ID, c.Level, strings.Join(c.Why, "; "))
	}
}
