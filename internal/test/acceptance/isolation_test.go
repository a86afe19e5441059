package acceptance

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"tierloop/internal/test/testenv"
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

func TestARootSUTFindsNoTruthNoFutureFrameAndNoControl(t *testing.T) {
	t.Parallel()
	ports := "5700, 8100"
	if testenv.Full() {
		ports = "1, 65535"
	}
	f := prepare(t, drill(t), "run", "-k", "SNOOPED", "--vio-strategy", "okvis2", "-f", "root.yml", "--set", "sut.command=[snoop, "+ports+"]").
		write("root.yml", `services: {gps-denied-onboard: {user: "0:0"}}`).finish().wantExit(0)
	for _, cell := range []string{"ardupilot-okvis2", "inav-okvis2"} {
		log, due := f.file("evidence/SNOOPED/"+cell+"/sut.log"), map[string]time.Time{}
		for line := range strings.Lines(f.file("evidence/SNOOPED/" + cell + "/replay.csv")) {
			if fields := strings.Split(line, ","); fields[0] == "frame" {
				due[fmt.Sprintf("%08s.jpg", fields[1])], _ = time.Parse(time.RFC3339Nano, fields[3])
			}
		}
		wantText(t, "the SUT's log", log, "frame 00000001.jpg", `e2e-runner:5791 "HTTP/1.0 401"`, `:8080 "HTTP/1.0 403"`, `:5790 ""`)
		for line := range strings.Lines(log) {
			words := strings.Fields(line)
			switch name := words[1]; words[0] {
			case "variable":
				if strings.HasPrefix(name, "SCENARIO_") {
					t.Errorf("the SUT has %s", name)
				}
			case "file":
				if !slices.Contains([]string{"/tierloop", "/.dockerenv", "/run/secrets/mavlink_passkey", "/var/azaion/frames/camera.json", "/var/azaion/frames/.pending"}, name) {
					t.Errorf("the SUT can see %s", name)
				}
			case "frame":
				if seen, _ := time.Parse(time.RFC3339Nano, words[2]); seen.Before(due[name].Add(-time.Millisecond)) {
					t.Errorf("the SUT saw %s %v before it was due", name, due[name].Sub(seen))
				}
			case "port":
				ownLink := name == "inav-sitl:5760" || name == "ardupilot-plane-sitl:14550"
				if answer := strings.Join(words[2:], " "); !ownLink && answer != `""` && !strings.HasPrefix(answer, `"HTTP/1.0 40`) {
					t.Errorf("%s answered the SUT with %s", name, answer)
				}
			}
		}
	}
}
