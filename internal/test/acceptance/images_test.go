package acceptance

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"tierloop/internal/evidence/results"
	"tierloop/internal/test/testenv"
)

// These tests matter most on the containerd image store, where TestCurrentEngine runs them.

// builtSUT is a project whose SUT, the placeholder, is built from a Dockerfile.
type builtSUT struct {
	*invocation
	label string // on all that it builds
}

func newBuiltSUT(t *testing.T, settings string) builtSUT {
	testenv.NeedFull(t)
	i := prepare(t, drill(t))
	p := builtSUT{i, "tierloop.test=" + i.ID}
	i.write("tierloop.yaml", settings).write("sut/tierloop", string(testenv.Must(os.ReadFile(testenv.Binary(t)))))
	p.dockerfile(`CMD ["/tierloop", "serve", "placeholder"]`)
	t.Cleanup(func() {
		for range 2 { // the classic builder's images are parents of each other
			for id := range strings.FieldsSeq(docker(t, "images", "-q", "--filter=label="+p.label)) {
				_ = prepare(t, "docker", "rmi", "--force", id).Run()
			}
		}
	})
	return p
}

func (p builtSUT) dockerfile(last string) {
	p.write("sut/Dockerfile", "FROM scratch\nLABEL "+p.label+"\nCOPY tierloop /tierloop\n"+last+"\n")
}

// command prepares tierloop in the project's folder.
func (p builtSUT) command(verb string, args ...string) *invocation {
	i := prepare(p.t, drill(p.t), slices.Concat([]string{verb, "--fc", "stand-in", "--data", "synthetic"}, oneCell, args)...)
	i.Dir, i.RunDir = p.Dir, filepath.Join(p.Dir, "e2e-results", "run-"+i.ID)
	return i
}

// runTags returns an error while any of the project's images has a run's tag.
func (p builtSUT) runTags() error {
	if tags := docker(p.t, "images", "--filter=label="+p.label, "--format={{.Repository}}:{{.Tag}}"); strings.Contains(tags, "tierloop-run") {
		return errors.New("tags are left:\n" + tags)
	}
	return nil
}

const buildsItsSUT = "sut: {build: {context: sut}}\n"

func TestShardsThatBuildRunSideBySide(t *testing.T) {
	t.Parallel()
	p := newBuiltSUT(t, buildsItsSUT)
	var shards []*invocation
	for n := range 2 {
		shards = append(shards, p.command("run", "-k", "OK-SUT", "--repeat", "4", "--shard", fmt.Sprint(n+1, "/2")).start())
	}
	for _, shard := range shards {
		shard.finish().wantExit(0).wantRows("OK-SUT", "PASS")
	}
	check(t, p.runTags())
}

func TestARebuildInMidRunChangesNothing(t *testing.T) {
	t.Parallel()
	for _, named := range []bool{false, true} {
		p := newBuiltSUT(t, buildsItsSUT)
		rebuild := func() {
			tag := docker(t, "images", "--filter=label="+p.label, "--filter=reference=tierloop-[bt]*", "--format={{.Repository}}:{{.Tag}}")
			docker(t, "build", "--tag="+cmp.Or(tag, "tierloop-test:"+p.ID), filepath.Join(p.Dir, "sut"))
		}
		if named {
			p.write("tierloop.yaml", "sut: {image: 'tierloop-test:"+p.ID+"'}\n")
			rebuild()
		}
		run := p.command("run", "-k", "OK-SUT", "--repeat", "3", "--workers", "1").start()
		run.awaitFile(results.StreamFile, `"plan"`)
		check(t, run.Process.Signal(syscall.SIGSTOP)) // it has chosen its images, and has containers still to make
		t.Cleanup(func() { _ = run.Process.Kill() })
		p.dockerfile(`CMD ["/tierloop", "no-such-command"]`)
		rebuild()
		check(t, run.Process.Signal(syscall.SIGCONT))
		run.finish().wantExit(0).wantRows("OK-SUT", "PASS")
		check(t, p.runTags())
	}
}

func TestAKeptStackWithABuiltServiceIsUsedAgain(t *testing.T) {
	t.Parallel()
	p := newBuiltSUT(t, buildsItsSUT+"stack: {compose_files: [services.yml]}\n")
	p.write("services.yml", "services: {idle: {build: sut, command: [/tierloop, internal, hold], networks: [e2e-net]}}")
	down := prepare(t, drill(t), "down")
	down.Dir = p.Dir
	p.command("up", "-k", "OK-SUT").wait().wantExit(0)
	defer func() { down.wait().wantExit(0, "the stack is down") }()
	var images []string
	for range 2 {
		f := p.command("run", "-k", "OK-SUT").finish().wantExit(0)
		if strings.Contains(f.Output, "starts its own") {
			t.Errorf("the kept stack was not used:\n%s", f.Output)
		}
		images = append(images, f.record().Run.Images["gps-denied-onboard"])
	}
	if images[0] != images[1] {
		t.Errorf("one source gave two SUTs, %v", images)
	}
	check(t, p.runTags())
}

func TestAKilledRunLeavesNoImageTag(t *testing.T) {
	t.Parallel()
	p := newBuiltSUT(t, buildsItsSUT)
	kill := func(run *invocation) {
		t.Helper()
		if p.runTags() == nil {
			t.Error("the run does not hold its image")
		}
		check(t, run.Process.Kill())
		run.wait()
		check(t, eventually(time.Minute, p.runTags))
	}
	running := p.command("run", "-k", "OK-SUT", "--repeat", "100", "--workers", "1").start()
	running.awaitFile("evidence/OK-SUT/*/"+results.SUTLog, "")
	kill(running)
	check(t, eventually(time.Minute, func() error { _, err := os.Stat(filepath.Join(running.RunDir, results.ManifestFile)); return err }))

	// Between two builds, before the run has a folder.
	p.write("slow.yml", "services: {slow: {build: {context: sut, dockerfile: Slow, network: none}}}")
	p.write("sut/Slow", "FROM scratch\nLABEL "+p.label+"\nCOPY busybox /\n"+`RUN ["/busybox", "sh", "-c", "echo $((6*7)) sheep; /busybox sleep 600"]`)
	p.write("sut/busybox", string(testenv.Must(os.ReadFile(testenv.Tool(t, "busybox")))))
	building := p.command("run", "-k", "OK-SUT", "-f", "slow.yml").start()
	check(t, eventually(2*time.Minute, func() error {
		if !strings.Contains(building.output(), "42 sheep") {
			return errors.New("the second build has not begun:\n" + building.output())
		}
		return nil
	}))
	kill(building)
}
