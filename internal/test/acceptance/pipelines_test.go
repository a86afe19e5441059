package acceptance

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"tierloop/ci"
	"tierloop/internal/test/testenv"
)

type pipelineStep struct {
	Name     string
	Run      string   // GitHub
	Commands []string // Woodpecker
}

// stepScripts returns the named steps of a Woodpecker workflow, or of a GitHub job.
func stepScripts(t *testing.T, pipeline, job string, names ...string) string {
	t.Helper()
	var parsed struct {
		Steps []pipelineStep
		Jobs  map[string]struct{ Steps []pipelineStep }
	}
	check(t, yaml.Unmarshal([]byte(pipeline), &parsed))
	steps := append(parsed.Steps, parsed.Jobs[job].Steps...)
	var script []string
	for _, name := range names {
		i := slices.IndexFunc(steps, func(s pipelineStep) bool { return s.Name == name })
		if i < 0 {
			t.Fatalf("%s has no step %q", job, name)
		}
		script = append(append(script, steps[i].Run), steps[i].Commands...)
	}
	return strings.Join(script, "\n")
}

// These are needs of the hosted services, which no step's commands show.
func TestPipelinesSuitTheirServices(t *testing.T) {
	github, woodpecker := ci.GitHub()[".github/workflows/tierloop.yml"], ci.Woodpecker()
	wantText(t, "the GitHub pipeline", github, "install -y ffmpeg", "secrets.HARNESS_TOKEN", "lfs: true", "--base")
	wantText(t, "Woodpecker's merge", woodpecker[".woodpecker/merge.yaml"], "runs_on: [success, failure]")
	for name, workflow := range woodpecker {
		if strings.Contains(workflow, "from_secret") {
			t.Errorf("%s does not compile for a pull request, which gets no secrets", name)
		}
		if strings.Contains(workflow, "tierloop run") {
			wantText(t, name, workflow, "export HOME=", "--base")
		}
	}
}

// TestPipelineStepsRun runs the pipelines' own commands, each job in a folder of
// its own.
func TestPipelineStepsRun(t *testing.T) {
	github, woodpecker := ci.GitHub()[".github/workflows/tierloop.yml"], ci.Woodpecker()
	for name, p := range map[string]struct{ tier1, tier2, merge string }{
		"github": {
			stepScripts(t, github, "tier1", "Run", "Pack") + "\nmv run-*.tgz $ARTIFACT_STORE",
			stepScripts(t, github, "tier2", "Run"),
			"cp -R $ARTIFACT_STORE parts\n" + stepScripts(t, github, "merge", "Merge", "Pack"),
		},
		"woodpecker": {
			stepScripts(t, woodpecker[".woodpecker/tier1.yaml"], "", "run", "upload"),
			stepScripts(t, woodpecker[".woodpecker/tier2.yaml"], "", "run"),
			stepScripts(t, woodpecker[".woodpecker/merge.yaml"], "", "merge", "upload"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store := t.TempDir()
			job := func(script, adapter, pattern string) *invocation {
				i := prepare(t, testenv.Tool(t, "bash"), "-euo", "pipefail", "-c", script).write("tierloop.yaml", "run: {pattern: "+pattern+"}\n")
				i.ID = "production-" + i.ID
				i.RunDir = filepath.Join(i.Dir, "e2e-results", "run-"+i.ID)
				i.Env = append(i.Env, "PATH="+filepath.Dir(testenv.Binary(t))+":"+os.Getenv("PATH"), "RUN_ID="+i.ID, "ARTIFACT_STORE="+store, "CI_PIPELINE_NUMBER=7",
					"BUILD_KIND=production", "FC_ADAPTER="+adapter, "VIO_STRATEGY=okvis2", "SHARD=1", "SHARDS=1", "PATTERN="+pattern, "FULL=false")
				return i
			}
			job(p.tier1, "inav", "SMOKE-01").wait().wantExit(2, "require-real")
			job(p.tier2, "inav", "SMOKE-01").wait().wantExit(2, "bench.host")

			// SMOKE-02 uses nothing that has a stand-in.
			first, second := job(p.tier1, "inav", "SMOKE-02").start(), job(p.tier1, "ardupilot", "SMOKE-02").start()
			first.finish().wantExit(0)
			second.finish().wantExit(0)
			if rows := job(p.merge, "", "").wait().wantExit(0, "intact").wantRows("SMOKE-02", "PASS"); cellsOf(rows) != "ardupilot/okvis2 inav/okvis2" {
				t.Errorf("merged %+v", rows)
			}
		})
	}
}

// TestPipelinesCompareAndRelease runs the steps that need no Docker, on the kept folder of the first release.
func TestPipelinesCompareAndRelease(t *testing.T) {
	github, woodpecker := ci.GitHub()[".github/workflows/tierloop.yml"], ci.Woodpecker()
	for name, p := range map[string]struct{ regress, baselines, release string }{
		"github": {
			stepScripts(t, github, "merge", "Regress"), "baselines",
			"mkdir parts; for run in 7/run-*; do tar -czf parts/${run#7/}.tgz -C 7 ${run#7/}; done\n" + stepScripts(t, github, "release", "Release"),
		},
		"woodpecker": {
			stepScripts(t, woodpecker[".woodpecker/merge.yaml"], "", "regress"), "baselines-production",
			stepScripts(t, woodpecker[".woodpecker/release.yaml"], "", "release"),
		},
	} {
		dir := t.TempDir()
		job := func(number int, script string) (string, error) {
			cmd := exec.Command(testenv.Tool(t, "bash"), "-euo", "pipefail", "-c", script)
			cmd.Dir, cmd.Env = dir, append(os.Environ(), "PATH="+filepath.Dir(testenv.Binary(t))+":"+os.Getenv("PATH"), "RUN_ID=now", "ARTIFACT_STORE="+dir,
				"BUILD_KIND=production", "CI_PIPELINE_EVENT=push", "CI_COMMIT_BRANCH=main", "GITHUB_STEP_SUMMARY=/dev/stdout",
				fmt.Sprint("CI_PIPELINE_NUMBER=", number), fmt.Sprint("GITHUB_RUN_NUMBER=", number))
			out, err := cmd.CombinedOutput()
			return string(out), err
		}
		kept := os.DirFS(filepath.Join(testenv.Root(t), "internal/evidence/report/testdata/run-v1"))
		check(t, os.CopyFS(filepath.Join(dir, "e2e-results/run-now"), kept))
		// A copy is no baseline, so each pipeline's run gets an id and a day of its own.
		const anew = `sed -i -E "s/\"run_id\":\"[^\"]*/\"run_id\":\"$CI_PIPELINE_NUMBER/g; s/2027-01-..T/2027-01-$((10 + CI_PIPELINE_NUMBER))T/g" e2e-results/run-now/results.jsonl` + "\n"
		for number := 6; number < 12; number++ {
			if out, err := job(number, anew+p.regress); err != nil || number > 6 && !strings.Contains(out, "**no worse") {
				t.Fatalf("%s, run %d: %v\n%s", name, number, err, out)
			}
		}
		if left, _ := job(0, "cd "+p.baselines+"; echo *"); left != "10 11 7 8 9\n" {
			t.Errorf("%s keeps the baselines %s", name, left)
		}
		if out, err := job(12, anew+`sed -i 's/"value":7,/"value":70,/' e2e-results/run-now/results.jsonl`+"\n"+p.regress); err == nil || !strings.Contains(out, "**worse") {
			t.Errorf("%s lets a worse run through: %v\n%s", name, err, out)
		}

		// Both folders are of Tier-1, so this is as far as a release gets.
		check(t, errors.Join(os.CopyFS(filepath.Join(dir, "7/run-tier1-production-7"), kept), os.CopyFS(filepath.Join(dir, "7/run-tier2-production-inav-7"), kept)))
		if out, err := job(7, "RUN_ID=release\n"+p.release); err == nil || !strings.Contains(out, "want a production run of the other tier") {
			t.Errorf("%s's release: %v\n%s", name, err, out)
		}
	}
}
