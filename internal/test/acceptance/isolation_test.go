package acceptance

import (
	"slices"
	"strings"
	"testing"
)

func TestNothingSurvivesFromOneScenarioToTheNext(t *testing.T) {
	t.Parallel()
	runDrill(t, "-k", "LITTER", "--repeat", "2", "--workers", "1").wantExit(0).wantRows("LITTER", "PASS")
}

func TestAKeptStackServesRunsInItsFolder(t *testing.T) {
	t.Parallel()
	selection := slices.Concat(oneCell, []string{"-k", "LITTER"})
	up := prepare(t, drill(t), append([]string{"up"}, selection...)...)
	here := func(args ...string) *invocation {
		i := prepare(t, drill(t), args...)
		i.Dir, i.RunDir = up.Dir, strings.Replace(up.RunDir, up.ID, i.ID, 1)
		return i
	}
	t.Cleanup(func() { here("down").wait() })
	up.wait().wantExit(0, "the stack is up")
	simulator := func() string {
		return docker(t, "ps", "-q", "--filter=label=tierloop.run="+up.ID, "--filter=name=inav-sitl")
	}
	kept := simulator()

	for range 2 {
		f := here(append([]string{"run"}, selection...)...).finish().wantExit(0)
		if strings.Contains(f.Output, "starts its own") {
			t.Errorf("the kept stack was not used:\n%s", f.Output)
		}
	}
	if kept == "" || simulator() != kept {
		t.Errorf("the kept simulator was %q and is %q", kept, simulator())
	}
	stale := slices.Concat([]string{"run", "--set", "stack.fdr_cap=1GiB"}, selection)
	here(stale...).finish().wantExit(0, "out of date")

	here("down").wait().wantExit(0, "the stack is down")
	if left := leftovers(t, up.ID); left != "" {
		t.Errorf("down left %s", left)
	}
}
