package acceptance

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"tierloop/internal/evidence/results"
	"tierloop/internal/test/relay"
	"tierloop/internal/test/testenv"
)

// fault is one thing that goes wrong during a run.
type fault struct {
	name string
	args []string
	// arm prepares the run, and returns what injects the fault and what mends
	// it. A fault of the SUT's own needs neither.
	arm func(*invocation) (inject, mend func())

	exit  int    // killed for an end by a signal
	cause string // what the output or the report must say
	// spoils says that no scenario which it lands in may pass.
	spoils bool
	// reaped says that the process cannot clean up itself.
	reaped bool
	slow   bool // only the long soak has time for it
}

const killed = -1

var faults = []fault{
	{name: "SIGINT", arm: signalling(syscall.SIGINT), exit: 130, cause: "interrupt", spoils: true},
	{name: "SIGTERM", arm: signalling(syscall.SIGTERM), exit: 130, cause: "interrupt", spoils: true},
	{name: "second SIGINT", arm: insisting, exit: killed, cause: "ERROR", spoils: true, reaped: true},
	{name: "SIGKILL", arm: signalling(syscall.SIGKILL), exit: killed, cause: "abandoned", spoils: true, reaped: true},
	{name: "killed worker", arm: killing("e2e-runner"), exit: 3, cause: "e2e-runner", spoils: true},
	{name: "killed simulator", arm: killing("inav-sitl"), exit: 3, cause: "inav-sitl exited with status 137", spoils: true},
	{name: "killed mock", arm: killing("mock-suite-sat-service"), exit: 3, cause: "mock-suite-sat-service exited with status 137", spoils: true},
	{name: "engine drops", arm: droppingTheEngine, exit: 3, cause: "engine", spoils: true, reaped: true},
	{name: "engine stalls", arm: stallingTheEngine, exit: 3, cause: "has not answered", spoils: true, reaped: true, slow: true},
	{name: "full disk", arm: fillingTheDisk, exit: 3, cause: "no space left"},
	{name: "closed output", arm: closingTheOutput, cause: "PASS"},
	{name: "SUT floods its log", args: defect("flood-log", "stack.log_limit=256KiB"), cause: "log cut at its limit"},
	{name: "SUT ignores SIGTERM", args: defect("ignore-sigterm", "sut.stop_grace=200ms"), cause: "ignored SIGTERM"},
	{name: "SUT exhausts its memory", args: defect("exhaust-memory"), arm: limitingMemory, exit: 1, cause: "out of memory"},
	{name: "SUT fills its FDR", args: defect("fill-fdr", "stack.fdr_cap=1MiB"), exit: 1, cause: "past its cap"},
	{name: "SUT writes a hostile FDR", args: defect("hostile-fdr"), cause: "not regular files"},
}

func defect(name string, settings ...string) []string {
	args := []string{"--set", "sut.defects=" + name}
	for _, setting := range settings {
		args = append(args, "--set", setting)
	}
	return args
}

func signalling(signal syscall.Signal) func(*invocation) (func(), func()) {
	return func(i *invocation) (func(), func()) { return func() { _ = i.Process.Signal(signal) }, nil }
}

// insisting presses Ctrl-C until that has an effect: two signals at once count as one.
func insisting(i *invocation) (func(), func()) {
	return func() {
		_ = eventually(patience, func() error {
			if i.Process.Signal(syscall.SIGINT) != nil {
				return nil
			}
			return errors.New("still running")
		})
	}, nil
}

func killing(service string) func(*invocation) (func(), func()) {
	return func(i *invocation) (func(), func()) {
		return func() {
			check(i.t, eventually(patience, func() error {
				if i.Process.Signal(syscall.Signal(0)) != nil {
					return nil
				}
				ids := strings.Fields(docker(i.t, "ps", "-q", "--filter=label=tierloop.run="+i.ID, "--filter=name="+service))
				return exec.Command("docker", append([]string{"kill"}, ids...)...).Run()
			}))
		}, nil
	}
}

func limitingMemory(i *invocation) (func(), func()) {
	i.write("small.yml", "services:\n  gps-denied-onboard:\n    mem_limit: 48m\n    memswap_limit: 48m\n")
	i.Args = append(i.Args, "-f", "small.yml")
	return nil, nil
}

func closingTheOutput(i *invocation) (func(), func()) {
	r, w, err := os.Pipe()
	check(i.t, err)
	i.Stdout, i.Stderr = w, w
	return func() { _ = r.Close() }, func() { _ = w.Close() }
}

func fillingTheDisk(i *invocation) (func(), func()) {
	disk := filepath.Dir(i.RunDir)
	check(i.t, os.MkdirAll(disk, 0o755))
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk).CombinedOutput(); err != nil {
		testenv.Missing(i.t, "cannot mount a small disk, which takes root on Linux: %s", out)
	}
	i.t.Cleanup(func() { _ = exec.Command("umount", "--lazy", disk).Run() })
	filler := filepath.Join(disk, "filler")
	return func() { _ = os.WriteFile(filler, make([]byte, 4<<20), 0o644) }, func() { check(i.t, os.Remove(filler)) }
}

func relayed(i *invocation) *relay.Relay {
	r := relay.New(i.t)
	i.Env = append(i.Env, "DOCKER_HOST="+r.Host)
	return r
}

func droppingTheEngine(i *invocation) (func(), func()) { return relayed(i).Drop, nil }

func stallingTheEngine(i *invocation) (func(), func()) {
	r := relayed(i)
	return func() { r.Stall(true) }, func() { r.Stall(false) }
}

// The harness meets the dead mock long before the engine gives its exit status.
func TestASlowEngineStillNamesTheServiceThatDied(t *testing.T) {
	testenv.NeedFull(t)
	i := prepareDrill(t, "-k", "OK-ALL", "--repeat", "3", "--workers", "1")
	relayed(i).Delay("/wait?", 7*time.Second)
	i.start().awaitFile("evidence/OK-ALL/*/"+results.ScenarioLog, "")
	kill, _ := killing("mock-suite-sat-service")(i)
	kill()
	f := i.finish().wantExit(3)
	wantText(t, "the report", f.file(results.CSVFile), "mock-suite-sat-service exited with status 137", "PASS")
	wantText(t, "the run's facts", f.record().Run.FileRoute, "attach: the engine cannot see")
}

func TestEightRunsAtOnce(t *testing.T) {
	var runs []*invocation
	for range 8 {
		runs = append(runs, prepareDrill(t, "-k", "OK-SUT").start())
	}
	for _, i := range runs {
		i.finish().wantExit(0).wantRows("OK-SUT", "PASS")
	}
}

// This takes every address that the engine has, so nothing else may be running on it.
func TestExhaustedAddressPools(t *testing.T) {
	testenv.NeedFull(t)
	i := prepareDrill(t, "-k", "OK-SUT")
	take := func(name string, args ...string) error {
		args = append([]string{"network", "create", "--internal", "-o", "com.docker.network.bridge.inhibit_ipv4=true"}, append(args, name)...)
		out, err := exec.Command("docker", args...).CombinedOutput()
		if err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
		t.Cleanup(func() { docker(t, "network", "rm", name) })
		return nil
	}
	check(t, take(i.ID+"-ours", "--subnet", "10.199.0.0/16"))
	for n := 0; take(fmt.Sprintf("%s-%d", i.ID, n)) == nil; n++ {
		if n == 300 {
			t.Fatal("this engine's pools are too large to exhaust")
		}
	}
	i.finish().wantExit(3).wantRows("OK-SUT", "ERROR", "address pools are exhausted")
}
