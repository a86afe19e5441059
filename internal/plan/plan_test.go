package plan_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"tierloop/e2e"
	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/results"
	"tierloop/internal/plan"
	"tierloop/internal/plan/trace"
	"tierloop/internal/test/testenv"
)

func scenario(id string, change ...func(*e2e.Scenario)) e2e.Scenario {
	s := e2e.Scenario{ID: id, Name: "a test", Run: func(*e2e.T) {}}
	for _, f := range change {
		f(&s)
	}
	return s
}

func needs(n e2e.Need) func(*e2e.Scenario) { return func(s *e2e.Scenario) { s.Needs = n } }

func traces(ids ...string) func(*e2e.Scenario) { return func(s *e2e.Scenario) { s.TracesTo = ids } }

func lasts(quick, full time.Duration) func(*e2e.Scenario) {
	return func(s *e2e.Scenario) { s.Length = e2e.Length{Quick: quick, Full: full} }
}

func try(t testing.TB, sel plan.Selection, scenarios ...e2e.Scenario) (*plan.Plan, error) {
	suite, err := plan.LoadSuite(scenarios, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return plan.Make(suite, sel)
}

func must(t *testing.T, sel plan.Selection, scenarios ...e2e.Scenario) *plan.Plan {
	t.Helper()
	p, err := try(t, sel, scenarios...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func labels(items []plan.Item) string {
	var all []string
	for _, it := range items {
		all = append(all, it.Label())
	}
	return strings.Join(all, ", ")
}

func oneCell(pattern string) plan.Selection {
	return plan.Selection{Adapters: []string{"inav"}, Strategies: []string{"okvis2"}, Pattern: pattern}
}

func TestMatrix(t *testing.T) {
	both, only := scenario("BOTH"), scenario("ONLY", func(s *e2e.Scenario) { s.Adapter = e2e.INav })
	for want, sel := range map[string]plan.Selection{
		"BOTH ardupilot/okvis2, BOTH ardupilot/klt_ransac, BOTH inav/okvis2, BOTH inav/klt_ransac, ONLY inav/okvis2, ONLY inav/klt_ransac": {},
		"BOTH ardupilot/okvis2, BOTH ardupilot/klt_ransac, BOTH ardupilot/vins_mono":                                                       {BuildKind: "research", Adapters: []string{"ardupilot", "ardupilot"}},
		"BOTH ardupilot/okvis2 #1, BOTH ardupilot/okvis2 #2":                                                                               {Adapters: []string{"ardupilot"}, Strategies: []string{"okvis2"}, Repeat: 2},
		"": {Strategies: []string{"vins_mono"}},
	} {
		if got := labels(must(t, sel, both, only).Runnable()); got != want {
			t.Errorf("%+v:\n got %s\nwant %s", sel, got, want)
		}
	}
}

func TestSkipRules(t *testing.T) {
	suite := []e2e.Scenario{
		scenario("PLAIN", traces("AC-7.3")), scenario("JETSON", needs(e2e.Bench)), scenario("CAMERA", traces("AC-1.1", "AC-7.2")),
		scenario("SOAK", needs(e2e.Bench|e2e.Chamber), traces("AC-NEW-5")), scenario("NFT-SEC-03"), scenario("NFT-SEC-02"),
	}
	const ai, chamber = "AC-7.x deferred — see traceability matrix", "chamber portion deferred — see traceability matrix"
	reasons := func(sel plan.Selection) map[string]string {
		got := map[string]string{}
		for _, it := range must(t, sel, suite...).Items {
			reason, entry, _ := strings.Cut(it.SkipReason, ", mitigation ")
			if got[it.TestID] = reason; !strings.HasPrefix(entry, it.Mitigation) || (entry == "") != (it.Mitigation == "") {
				t.Errorf("%s cites %q, but its mitigation is %q", it.TestID, entry, it.Mitigation)
			}
		}
		return got
	}
	// CAMERA and SOAK stand for AC-7.2 and AC-NEW-5-chamber, which get no row of their own.
	want := map[string]string{
		"PLAIN": "", "NFT-SEC-02": "", "JETSON": "Tier-2 only — Jetson hardware required", "CAMERA": ai, "SOAK": chamber,
		"NFT-SEC-03": "iNav has no link signing — see traceability matrix",
		"AC-7.1":     ai, "RESTRICT-CAM-2": "RESTRICT-CAM-2 deferred — see traceability matrix", "RESTRICT-HW-2-chamber": chamber,
	}
	if diff := cmp.Diff(want, reasons(oneCell(""))); diff != "" {
		t.Errorf("Tier-1: %s", diff)
	}
	want["JETSON"], want["SOAK"], want["NFT-SEC-03"] = "", "", ""
	if diff := cmp.Diff(want, reasons(plan.Selection{Tier: results.Tier2, EnableChamber: true, Adapters: []string{"ardupilot"}})); diff != "" {
		t.Errorf("Tier-2 with a chamber: %s", diff)
	}
	for id := range want {
		want[id] = "vins_mono is research-build-only per D-C1-1-SUB-A"
	}
	if diff := cmp.Diff(want, reasons(plan.Selection{Strategies: []string{"vins_mono"}})); diff != "" {
		t.Errorf("vins_mono on a production build: %s", diff)
	}
}

func TestExpectedFailure(t *testing.T) {
	suite, _ := plan.LoadSuite([]e2e.Scenario{scenario("FT-P-19-scene-change")}, nil, nil)
	expected := func() string {
		p, err := plan.Make(suite, oneCell("scene-change"))
		if err != nil {
			t.Fatal(err)
		}
		return p.Items[0].ExpectedFailure
	}
	if got := expected(); !strings.Contains(got, "mitigation SCENE-CHANGE") {
		t.Errorf("the expected failure is %q", got)
	}
	suite.Matrix.Exceptions = append(suite.Matrix.Exceptions, trace.Exception{Scenario: "FT-P-19-scene-change", Result: results.Pass})
	if got := expected(); got != "" {
		t.Errorf("a later exception did not take it back: %s", got)
	}
}

func TestLengths(t *testing.T) {
	const quick, full = 5 * time.Second, time.Minute
	for _, c := range []struct {
		sel       plan.Selection
		want      time.Duration
		shortened bool
	}{
		{plan.Selection{}, quick, true}, {varying(plan.Variant{Full: true}), full, false},
		{varying(plan.Variant{Duration: time.Second}), time.Second, true}, {varying(plan.Variant{Duration: time.Hour}), time.Hour, false},
	} {
		items := must(t, c.sel, scenario("INSTANT"), scenario("LONG", lasts(quick, full))).Runnable()
		first, last := items[0], items[len(items)-1]
		if first.TestID != "LONG" || first.Length != c.want || first.Budget != c.want+time.Minute || (first.Row().Shortened != nil) != c.shortened {
			t.Errorf("%+v: first is %s for %s of %s, shortened %v", c.sel, first.TestID, first.Length, first.Budget, first.Row().Shortened)
		}
		if last.Length != 0 || last.Row().Shortened != nil {
			t.Errorf("%+v: a scenario without a length got %s", c.sel, last.Length)
		}
	}
}

func TestPatterns(t *testing.T) {
	suite := []e2e.Scenario{
		scenario("FT-P-01", traces("AC-1.1")), scenario("FT-P-012"), scenario("FT-N-01"),
		scenario("SMOKE", func(s *e2e.Scenario) { s.Name = "ground station starts" }),
	}
	for pattern, want := range map[string]string{
		"ft-p": "FT-P-01 FT-P-012", "^FT-P-01$": "FT-P-01", "FT-N|SMOKE": "FT-N-01 SMOKE", "FT-N,SMOKE": "FT-N-01 SMOKE",
		"FT-N, SMOKE": "FT-N-01 SMOKE", "FT-N or SMOKE": "FT-N-01 SMOKE", "FT- and not FT-P": "FT-N-01", "FT-P-*": "FT-P-01 FT-P-012",
		"(FT-N or FT-P) and not (012)": "FT-P-01 FT-N-01", "SMOKE or FT-P and 012": "FT-P-012 SMOKE", "^FT-(N|P)-01$": "FT-P-01 FT-N-01",
		"AC-1.1": "FT-P-01", "station ground": "SMOKE", "smoke inav": "SMOKE", "AC-7": "AC-7.1 AC-7.2",
	} {
		if got := strings.NewReplacer(" inav/okvis2", "", ",", "").Replace(labels(must(t, oneCell(pattern), suite...).Items)); got != want {
			t.Errorf("-k %q selects %q, want %q", pattern, got, want)
		}
	}
}

func FuzzPattern(f *testing.F) {
	random, words := rand.New(rand.NewPCG(2, 2)), []string{"(", ")", "and", "or", "not", "A", "(A", "A)", "[", ",", "A,", "*"}
	for range 200 {
		var pattern []string
		for range random.IntN(7) {
			pattern = append(pattern, words[random.IntN(len(words))])
		}
		f.Add(strings.Join(pattern, " "))
	}
	suite, _ := plan.LoadSuite([]e2e.Scenario{scenario("A")}, nil, nil)
	f.Fuzz(func(t *testing.T, pattern string) {
		if p, err := plan.Make(suite, oneCell(pattern)); err == nil && len(p.Items) == 0 || err != nil && exit.Of(err) != exit.Usage {
			t.Errorf("-k %q: %v", pattern, err)
		}
	})
}

func TestRefusals(t *testing.T) {
	fine := scenario("SMOKE-01", func(s *e2e.Scenario) { s.Adapter = e2e.INav })
	for want, c := range map[string]struct {
		sel   plan.Selection
		other e2e.Scenario
	}{
		"did you mean SMOKE-01":        {oneCell("SMOKE-10"), scenario("X")},
		"only planned for inav":        {plan.Selection{Adapters: []string{"ardupilot"}, Pattern: "SMOKE-01"}, scenario("X")},
		"not a regular expression":     {oneCell("*SMOKE*"), scenario("X")},
		"not closed":                   {oneCell("(A or B"), scenario("X")},
		"a word is missing":            {oneCell("A and"), scenario("X")},
		"--shard 3/2":                  {plan.Selection{Shard: results.Shard{Index: 3, Count: 2}}, scenario("X")},
		"needs the chamber":            {plan.Selection{EnableChamber: true}, scenario("X")},
		"lower --repeat":               {plan.Selection{Repeat: 1 << 40}, scenario("X")},
		"taken by scenario SMOKE-01":   {other: scenario("smoke-01")},
		"taken by the stack":           {other: scenario("Stack")},
		"not usable as a folder name":  {other: scenario("../up")},
		"no Run function":              {other: scenario("X", func(s *e2e.Scenario) { s.Run = nil })},
		`adapter is "px4"`:             {other: scenario("X", func(s *e2e.Scenario) { s.Adapter = "px4" })},
		"longer than its full length":  {other: scenario("X", lasts(2, 1))},
		"spells AC-7.1":                {other: scenario("X", traces("ac-7.1"))},
		"each requirement id by itsel": {other: scenario("X", traces("AC-1.1,AC-7.1"))},
	} {
		if _, err := try(t, c.sel, fine, c.other); exit.Of(err) != exit.Usage || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestShardsPartitionThePlanEvenly(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	var suite []e2e.Scenario
	for i := range 30 {
		suite = append(suite, scenario(fmt.Sprint("S", i), lasts(time.Duration(1+random.IntN(60))*time.Second, 0)))
	}
	whole := must(t, plan.Selection{}, suite...)
	for _, count := range []int{1, 3, 7, 150} {
		var lines []results.Planned
		var loads []time.Duration
		for index := 1; index <= count; index++ {
			p := must(t, plan.Selection{Shard: results.Shard{Index: index, Count: count}}, suite...)
			if p.Stored.Digest != whole.Stored.Digest || p.Stored.Total != len(whole.Items) {
				t.Fatalf("shard %d/%d describes another plan", index, count)
			}
			lines, loads = append(lines, p.Stored.Lines...), append(loads, 0)
			for _, it := range p.Runnable() {
				loads[index-1] += it.Length
			}
		}
		slices.SortFunc(lines, func(a, b results.Planned) int { return a.Index - b.Index })
		if diff := cmp.Diff(whole.Stored.Lines, lines); diff != "" {
			t.Errorf("%d shards: %s", count, diff)
		}
		if spread := slices.Max(loads) - slices.Min(loads); count < 10 && spread > 10*time.Second {
			t.Errorf("%d shards differ by %s", count, spread)
		}
	}
	if must(t, varying(plan.Variant{Duration: time.Second}), suite...).Stored.Digest == whole.Stored.Digest {
		t.Error("plans of different lengths have one digest")
	}
}

func varying(variants ...plan.Variant) plan.Selection { return plan.Selection{Variants: variants} }

func TestVariantsAndLastFailed(t *testing.T) {
	wind := func(value string) plan.Variant {
		return plan.Variant{Settings: []results.Setting{{Key: "wind", Value: value}, {Key: "seed", Value: "1"}}}
	}
	sel := varying(wind("0"), wind("8"))
	sel.Adapters, sel.Strategies, sel.Pattern = []string{"inav"}, []string{"okvis2"}, "^A$,^B$"
	suite := []e2e.Scenario{scenario("A", traces("R")), scenario("B", needs(e2e.Bench))}
	p := must(t, sel, suite...)
	if got := labels(p.Items); got != "A[wind=0,seed=1] inav/okvis2, A[wind=8,seed=1] inav/okvis2, B inav/okvis2" ||
		p.Items[1].Variant != 1 || p.Items[1].ScenarioID() != "A" || p.Stored.Traced["R"] != 1 || p.Items[0].Dir() == p.Items[1].Dir() {
		t.Errorf("%s\n%+v", got, p.Items[1])
	}
	sel.Only, sel.Repeat = map[string]bool{"A[wind=8,seed=1] inav/okvis2": true}, 2
	if got := labels(must(t, sel, suite...).Items); got != "A[wind=8,seed=1] inav/okvis2 #1, A[wind=8,seed=1] inav/okvis2 #2" {
		t.Error(got)
	}
	sel.Variants = nil
	_, err := try(t, sel, suite...)
	testenv.WantError(t, err, "--last-failed", "A[wind=8,seed=1]")
}

func TestATeamsOwnTerms(t *testing.T) {
	load := func(matrix string) (*plan.Plan, error) {
		file := filepath.Join(t.TempDir(), "ours.yaml")
		testenv.Check(t, os.WriteFile(file, []byte(matrix), 0o644))
		long := scenario("LONG", traces("AC-7.3"), func(s *e2e.Scenario) { s.Name = "eight hours" })
		suite, err := plan.LoadSuite([]e2e.Scenario{scenario("A", traces("AC-1.1", "AC-1.2")), long}, nil, []string{file})
		testenv.Check(t, err)
		return plan.Make(suite, plan.Selection{Adapters: []string{"inav"}, Production: []string{"sift"}, Research: []string{"net"}, BuildKind: "research", Pattern: "OURS"})
	}
	p, err := load("replace: true\nrequirements: [{id: OURS-1, scenarios: [A]}, {id: AC-1.2}]")
	testenv.Check(t, err)
	if got := fmt.Sprint(labels(p.Items), p.Items[0].TracesTo, len(p.Stored.Requirements), p.Stored.Traced); got != "A inav/sift, A inav/net[AC-1.2 OURS-1] 2 map[AC-1.2:2 OURS-1:2]" {
		t.Error(got)
	}
	_, err = load("requirements: [{id: OURS-1, scenarios: [LANG]}]")
	testenv.WantError(t, err, `no scenario "LANG"`, "did you mean LONG?")
}
