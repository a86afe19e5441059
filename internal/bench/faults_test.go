package bench

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"tierloop/internal/api/sut"
	"tierloop/internal/config"
	"tierloop/internal/evidence/results"
	"tierloop/internal/test/benchtest"
	"tierloop/internal/test/testenv"
)

func TestALinkCutAndRestoredLosesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	b, cable, dir := r.cutMidScenario("bench.lease=15s")
	restarted := make(chan error)
	go func() { restarted <- b.Start(t.Context()) }() // a call that must happen exactly once
	r.awaitNotice("the link is down")
	cable.Mend()
	testenv.Check(t, <-restarted)
	r.wantHealth(b, sut.Health{Running: true})
	r.awaitSamples(b, 1)
	testenv.Check(t, b.Finish(t.Context()))

	numbers := r.column(dir, results.TegrastatsCSV, "lfb_count")
	first, _ := strconv.Atoi(numbers[0])
	for i, number := range numbers {
		if number != strconv.Itoa(first+i) {
			t.Fatalf("the samples are numbered %v", numbers)
		}
	}
	// Stamps taken on arrival would all but coincide.
	if stamps := slices.Compact(r.column(dir, results.TegrastatsCSV, timeColumn)); len(stamps) < len(numbers)*3/4 {
		t.Errorf("%d samples have the stamps %v", len(numbers), stamps)
	}
	if n := strings.Count(r.read(dir, results.SUTLog), "Started "); n != 2 || !strings.Contains(b.LinkTrouble(), "down") || b.Facts().Reconnects == 0 {
		t.Errorf("%d starts, trouble %q, facts %+v", n, b.LinkTrouble(), b.Facts())
	}
}

func TestASlowOrStallingLinkIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	b, cable := r.acquireOverCable()
	r.start(b)
	cable.Stall(2 * time.Second)
	r.wantHealth(b, sut.Health{Running: true})
	testenv.Check(t, b.Finish(t.Context()))
	if trouble := b.LinkTrouble(); !strings.Contains(trouble, "stalled for") && !strings.Contains(trouble, "was down") {
		t.Errorf("after a stall: %q", trouble)
	}
	cable.Slow(200 * time.Millisecond)
	r.start(b)
	r.await("a word on the slow link", func() bool { return b.LinkTrouble() != "" })
}

func TestALeaseExpiresByItself(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	b, _, dir := r.cutMidScenario("bench.lease=5s")
	r.awaitExit(b)
	_, err := b.Health(t.Context())
	testenv.WantError(t, err, "lost for good")
	testenv.WantError(t, b.Finish(t.Context()), "lost for good")
	if len(r.column(dir, results.TegrastatsCSV, "ram_used_mb")) == 0 {
		t.Error("the samples from before the loss are gone")
	}
	testenv.Check(t, r.AwaitState(t.Context(), r.found))

	if files, err := r.acquire().Site().ListFDR(t.Context()); err != nil || len(files) > 0 {
		t.Errorf("the next run finds %v in the FDR (%v)", files, err)
	}
}

func TestAKilledAgentStillGivesTheBenchBack(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// It stops with the SUT, so it must come back with it.
	r.change("systemd-run --unit gps-denied-watchdog -p Requires="+benchtest.Unit+" sleep 1000; systemd-run --unit pin -p After=gps-denied-watchdog.service sleep 1000",
		"systemctl stop gps-denied-watchdog pin")
	found, err := r.State(t.Context())
	testenv.Check(t, err)
	b := r.acquire()
	r.start(b)
	r.sh("kill -KILL $(systemctl show --value -p MainPID tierloop-agent)")
	r.awaitExit(b)
	_, err = b.Health(t.Context())
	testenv.WantError(t, err, "the lease is over")
	testenv.Check(t, r.AwaitState(t.Context(), found))
}

func TestTwoRunsWantOneBench(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.change("systemctl stop "+benchtest.Unit, "systemctl start "+benchtest.Unit)
	first := r.acquire("run.id=first")
	testenv.WantError(t, r.refused("bench.wait=0s"), "no bench came free", "run first")

	second := make(chan error)
	options := r.options("run.id=second", "bench.lease=4s")
	go func() {
		b, err := Acquire(t.Context(), options)
		if err == nil {
			err = b.Release(t.Context())
		}
		second <- err
	}()
	r.awaitNotice("waiting: bench bench is held by")
	r.start(first)
	r.wantHealth(first, sut.Health{Running: true})
	testenv.Check(t, first.Release(t.Context()))
	testenv.Check(t, <-second)
	if state := r.sh("systemctl show --value -p ActiveState " + benchtest.Unit); state != "inactive" {
		t.Errorf("a unit that was stopped is now %s", state)
	}
}

func TestARunTakesTheBenchThatIsFree(t *testing.T) {
	t.Parallel()
	busy, free := newRig(t), newRig(t)
	busy.acquire()
	host := func(name string, r *rig) string {
		return "Host " + name + "\n" + strings.SplitN(r.read(r.SSHConfig), "Host *\n", 2)[1]
	}
	both := filepath.Join(t.TempDir(), "ssh_config")
	testenv.Check(t, os.WriteFile(both, []byte(host("one", busy)+host("two", free)), 0o600))
	if got := free.acquire("bench.ssh_config="+both, "bench.host=one,two").Facts().Host; got != "two" {
		t.Errorf("took %s", got)
	}
}

func TestAUsersOwnSSHSetUp(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	setUp := filepath.Join(t.TempDir(), "ssh_config")
	testenv.Check(t, os.WriteFile(setUp, []byte(`Host behind
		HostName 127.0.0.1
		Port 22
		ProxyJump bench
		RequestTTY force
		RemoteCommand tmux attach
	`+r.read(r.SSHConfig)), 0o600))
	testenv.Check(t, r.refused("bench.ssh_config="+setUp, "bench.host=behind"))

	// A lax setting of the user's does not let another board in.
	lax := strings.TrimPrefix(r.sshTo(r.Address, r.OtherKey()), "bench.ssh_config=")
	testenv.Check(t, os.WriteFile(lax, []byte("StrictHostKeyChecking no\n"+r.read(lax)), 0o600))
	testenv.WantError(t, r.refused("bench.ssh_config="+lax), "host key has changed")
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	running := r.sh("systemctl show -p InvocationID " + benchtest.Unit)
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	testenv.Check(t, closed.Close())
	unknown := r.sshTo(r.Address, r.HostKey())
	testenv.Check(t, os.Truncate(strings.TrimPrefix(unknown, "bench.ssh_config=")+".known", 0))
	r.change(`printf '[Service]\nExecStart=/usr/bin/env docker run sut\n' >/etc/systemd/system/boxed.service`, "rm /etc/systemd/system/boxed.service")

	for _, c := range []struct{ setting, want, advice string }{
		{r.sshTo(r.Address, r.OtherKey()), "host key has changed", "if it was reinstalled"},
		{unknown, "host key is not known", "accept the key"},
		{r.sshTo(closed.Addr().String(), r.HostKey()), "unreachable", "Connection refused"},
		{"bench.host=stranger@bench", "cannot log in", "ssh-copy-id"},
		{"bench.host=" + benchtest.PasswordHost, "a password is required", "NOPASSWD"},
		{"bench.host=-oProxyCommand=true", "is not a host", "ssh alias"},
		{"bench.stand_in=false", "not a Jetson", "bench.stand_in"},
		{"sut.unit=absent", "absent.service is not-found", "tier2.service"},
		{"sut.unit=gps*", "not the name of a systemd service", "sut.unit"},
		{"sut.unit=boxed", "boxed.service:2: ExecStart=/usr/bin/env docker run sut", "outside the unit"},
		{"bench.allow_devices=/dev/ttyACM7", "/dev/ttyACM7", "no such file"},
		{"bench.expect_version=1.2", `want "1.2"`, "bench.deploy"},
		{"bench.deploy=false", "bench.deploy failed", "deploy.log"},
	} {
		testenv.WantError(t, r.refused(c.setting), c.want, c.advice)
	}
	if now := r.sh("systemctl show -p InvocationID " + benchtest.Unit); now != running {
		t.Error("a run that was refused has restarted the SUT")
	}
}

func TestABoardThatIsNotEnrolledIsNotTouched(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.sh("rm -rf /var/lib/tierloop/* " + Enrolment)
	testenv.WantError(t, r.refused(), "not enrolled", "tierloop bench enroll bench")
	r.sh("echo another board >" + Enrolment) // as on a copy of a bench's disk
	testenv.WantError(t, r.refused(), "not enrolled")
	if files := r.sh("ls -A /var/lib/tierloop"); files != "" {
		t.Errorf("it now has %s", files)
	}
	testenv.WantError(t, Enroll(t.Context(), benchtest.PasswordHost, r.SSHConfig), "a password is required")
	testenv.Check(t, Enroll(t.Context(), benchtest.Host, r.SSHConfig))
	testenv.Check(t, r.refused())
}

func TestDeployRunsUnderTheLeaseAndItsVersionIsRecorded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Cleanup(func() { r.sh("rm /tmp/version") })
	b := r.acquire(
		`bench.deploy=sh -c 'ssh -F "$$0" "$$BENCH_HOST" "systemctl is-active tierloop-agent && echo 2.0 >/tmp/version"' `+r.SSHConfig,
		"bench.version_command=cat /tmp/version", "bench.expect_version=2.0")
	if got := b.Facts().SUTVersions[benchtest.Unit]; got != "2.0" {
		t.Errorf("version %q", got)
	}
}

func TestJtopFailsAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	b := r.acquire()
	jtopRows := func() int {
		b.recorder.mu.Lock()
		defer b.recorder.mu.Unlock()
		return b.recorder.row.jtop.Rows()
	}
	dir := r.start(b)
	r.await("a jtop sample", func() bool { return jtopRows() > 0 })
	r.change("touch /run/jtop-down", "rm -f /run/jtop-down")
	r.awaitNotice("jtop: the jtop service stopped answering")
	r.awaitNotice("jtop.service is not active")
	before := jtopRows()
	r.sh("rm /run/jtop-down")
	r.await("jtop's return", func() bool { return jtopRows() > before })
	testenv.Check(t, b.Finish(t.Context()))
	testenv.Check(t, b.Release(t.Context()))
	if used := r.column(dir, results.JtopCSV, "ram_used_mb"); used[0] != "2095.5" || b.Gap() != nil {
		t.Errorf("jtop's memory is %v; tegrastats says %v", used, b.Gap())
	}

	r.change("cd /usr/lib/python3/dist-packages; mv jtop.py gone", "cd /usr/lib/python3/dist-packages; mv gone jtop.py")
	b = r.acquire()
	r.start(b)
	r.awaitNotice("jtop: not installed")
	r.awaitSamples(b, 1)
	testenv.Check(t, b.Release(t.Context()))
	if len(r.column(b.Dir, results.JtopCSV, "seq")) != 0 || len(r.column(b.Dir, results.TegrastatsCSV, "seq")) == 0 || len(b.Facts().Problems) != 1 {
		t.Errorf("without jtop: %+v", b.Facts())
	}
}

func TestAGapInTegrastatsShows(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	b := r.acquire()
	r.start(b)
	r.awaitSamples(b, 1)
	r.sh("kill $(pgrep -x -P $(systemctl show --value -p MainPID tierloop-agent) tegrastats)")
	r.awaitNotice("missing from tegrastats")
	r.awaitSamples(b, 1)
	testenv.WantError(t, b.Gap(), "terminated")
	r.start(b)
	testenv.Check(t, b.Gap())
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	resize := func(size string) string { return "mount -o remount,size=" + size + " /var/lib/tierloop" }
	r.change("rm -rf /var/lib/tierloop/*; "+resize("1m"), resize("4g"))
	testenv.WantError(t, r.refused(), "disk is full")
	if files := r.sh("find /var/lib/tierloop -type f"); files != "" {
		t.Errorf("half an agent is left: %s", files)
	}
	r.sh(resize("100m"))
	testenv.WantError(t, r.refused(), "disk is full", "bench.min_free")

	r.sut(`exec cat /dev/zero >"$FDR_DIR/flight.bin"`)
	b := r.acquire("bench.min_free=1MiB")
	dir := r.start(b)
	r.awaitExit(b)
	testenv.WantError(t, b.Finish(t.Context()), "disk is full")
	testenv.WantError(t, b.Site().SetCamera(t.Context(), make([]byte, 8<<20)), "no space left")
	testenv.WantError(t, b.Reset(t.Context(), launchOf(b, config.Addresses{}), dir), "disk is full")
}

func TestCheck(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	failing := func(settings ...string) (names []string) {
		o := r.options(settings...)
		for _, f := range check(context.Background(), o.Config, o.Find) {
			if f.Err != nil {
				names = append(names, strings.TrimPrefix(f.Name, "bench bench ")+map[bool]string{true: "?"}[f.Warning])
			}
		}
		return names
	}
	if got := failing(); got != nil {
		t.Errorf("a good bench fails %q", got)
	}
	r.acquire()
	got := failing("bench.stand_in=false", "sut.unit=absent", "bench.python=python2", "bench.min_free=1TiB")
	if want := []string{"board", "lease?", "unit", "disk", "jtop?"}; !slices.Equal(got, want) {
		t.Errorf("failing: %q, want %q", got, want)
	}
}
