package acceptance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"tierloop/internal/bench"
	"tierloop/internal/evidence/results"
	"tierloop/internal/test/benchtest"
	"tierloop/internal/test/testenv"
)

var benchOnly = []string{"NFT-PERF-01", "NFT-PERF-03", "NFT-LIM-01", "NFT-LIM-04"}

// board is an enrolled stand-in for a Jetson, whose own SUT is running. It must
// be as it was found when the test ends.
type board struct {
	*benchtest.Board
	t     *testing.T
	found string
}

func newBoard(t *testing.T, dockerArgs ...string) *board {
	testenv.Docker(t)
	testenv.Tool(t, "ssh")
	started, err := benchtest.Start(t.Context(), testenv.Binary(t), dockerArgs...)
	if errors.Is(err, benchtest.ErrCannotBuild) {
		testenv.Missing(t, "%v", err)
	}
	check(t, err)
	t.Cleanup(func() { check(t, started.Close()) })
	b := &board{Board: started, t: t}
	prepare(t, testenv.Binary(t), "bench", "enroll", benchtest.Host, "--set", "bench.ssh_config="+b.SSHConfig).wait().wantExit(0, "is enrolled")
	b.sh("systemctl start " + benchtest.Unit)
	b.found, err = b.State(t.Context())
	check(t, err)
	t.Cleanup(b.wantAsFound)
	return b
}

func (b *board) sh(script string) {
	b.t.Helper()
	_, err := b.Shell(b.t.Context(), script)
	check(b.t, err)
}

func (b *board) wantAsFound() { check(b.t, b.AwaitState(context.Background(), b.found)) }

func benchConfig(host, sshConfig string) string {
	return fmt.Sprintf("sut: {placeholder: true}\nbench: {host: %s, ssh_config: %q, stand_in: true, sample_interval: 200ms}\n", host, sshConfig)
}

// script is "./jetson/run-tier2.sh ARGS" in a user's project.
func (b *board) script(args ...string) *invocation {
	content, err := os.ReadFile(filepath.Join(testenv.Root(b.t), "e2e/jetson/run-tier2.sh"))
	check(b.t, err)
	i := prepare(b.t, "sh", append([]string{"./jetson/run-tier2.sh", "--fc-adapter", "ardupilot", "--vio-strategy", "okvis2"}, args...)...)
	i.Env = append(i.Env, "PATH="+filepath.Dir(testenv.Binary(b.t))+":"+os.Getenv("PATH"))
	return i.write("jetson/run-tier2.sh", string(content)).write("tierloop.yaml", benchConfig(benchtest.Host, b.SSHConfig))
}

func (b *board) drill(sshConfig string, args ...string) *invocation {
	return prepareDrill(b.t, append([]string{"--tier", "2"}, args...)...).write("tierloop.yaml", benchConfig(benchtest.Host, sshConfig))
}

// wantTier2 checks AC-6 for a run in which the given scenarios pass.
func (f *finished) wantTier2(ids ...string) {
	f.t.Helper()
	f.wantExit(0)
	wantText(f.t, "report.csv", f.file("report.csv"),
		"test_id,test_name,traces_to,fc_adapter,vio_strategy,tier,started_at_utc,execution_time_ms,result,error_message,evidence_paths")
	for _, id := range ids {
		row := f.wantRows(id, "PASS", "stand-in:", "bench")[0]
		for _, name := range []string{"tegrastats.csv", "jtop.csv"} {
			paths := strings.Split(row.Evidence, ";")
			at := slices.IndexFunc(paths, func(path string) bool { return strings.HasSuffix(path, name) })
			if row.Tier != "tier2-jetson" || at < 0 {
				f.t.Fatalf("want tier2-jetson and %s in %+v", name, row)
			}
			wantText(f.t, name, f.file(paths[at]), "ram_used_mb,ram_total_mb", ",7620,")
			wantText(f.t, "the manifest", f.file("evidence/manifest.json"), paths[at], "bench/"+name)
		}
	}
	var facts bench.Facts
	check(f.t, json.Unmarshal(f.record().Run.Bench, &facts))
	if facts.Jetson || facts.Kernel == "" || facts.Throttled == nil || *facts.Throttled || len(facts.SUTVersions) != 1 || facts.Confined == nil || f.record().Run.Real["bench"] {
		f.t.Errorf("run.json: %s", f.file("run.json"))
	}
}

// patient keeps a loaded test machine from failing a sound SUT.
var patient = []string{
	"--set", "limits.NFT-PERF-01.latency_p95.max=5000", "--set", "limits.NFT-PERF-01.frames_dropped.max=60",
}

func TestTier2OverSSH(t *testing.T) {
	t.Parallel()
	ids := []string{"SMOKE-01", "NFT-SEC-02", "NFT-SEC-05", "NFT-LIM-01"}
	if testenv.Full() {
		ids = append(ids[:3], benchOnly...)
	}
	newBoard(t).script(append(patient, "-k", strings.Join(ids, " or "))...).finish().wantTier2(ids...)
}

func TestTier2OnTheBoardItself(t *testing.T) {
	t.Parallel()
	ids := []string{"SMOKE-01"}
	if testenv.Full() {
		ids = append(ids, benchOnly...)
	}
	i := prepare(t, "docker")
	socket := strings.TrimPrefix(docker(t, "context", "inspect", "--format={{.Endpoints.docker.Host}}"), "unix://")
	b := newBoard(t, "--volume", socket+":/run/docker.sock", "--volume", i.Dir+":"+i.Dir)
	b.sh("systemctl stop ssh") // local mode needs none
	i.write("tierloop.yaml", benchConfig(bench.Local, "unused")).write("unused", "")
	i.Args = slices.Concat(i.Args, []string{
		"exec", "--workdir", i.Dir, "--env", "RUN_ID=" + i.ID, "--env", "XDG_CACHE_HOME=" + filepath.Join(i.Dir, "cache"), b.ID,
		"sh", "-c", fmt.Sprintf(`"$@"; status=$?; chown -R %d .; exit $status`, os.Getuid()), "sh",
		"/opt/tierloop", "run", "--tier", "2", "-k", strings.Join(ids, " or "),
	}, oneCell, patient)
	i.finish().wantTier2(ids...)
}

func TestTheBenchOnlyScenariosFailOnTheirDefects(t *testing.T) {
	t.Parallel()
	b := newBoard(t)
	b.sh(benchtest.Heat)
	hot := b.script("-k", "NFT-LIM-04").finish().wantExit(1, "throttling")
	hot.wantRows("NFT-LIM-04", "FAIL", "cpu_temp_p99", "throttled")
	wantText(t, "run.json", string(hot.record().Run.Bench), `"throttled":true`)
	if !testenv.Full() {
		return
	}
	b.sh(benchtest.Cool)

	// The stand-in plays back 2.05 GiB, and adds what the SUT holds.
	const tightMemory = "limits.NFT-LIM-01.memory_peak.max=2.25"
	b.script("-k", "NFT-LIM-01", "--set", tightMemory).finish().wantExit(0)
	for _, c := range []struct{ id, defect, measurement string }{
		{"NFT-LIM-01", "hog-memory", "memory_peak"},
		{"NFT-PERF-01", "slow-frames", "latency_p95"},
		{"NFT-PERF-03", "slow-start", "first_fix_p95"},
	} {
		b.script("-k", c.id, "--set", "sut.defects="+c.defect, "--set", tightMemory).finish().wantExit(1).wantRows(c.id, "FAIL", c.measurement)
	}

	b.sh("rm /usr/bin/tegrastats")
	b.script("-k", "NFT-LIM-01").finish().wantExit(3).wantRows("NFT-LIM-01", "ERROR", "tegrastats")
}

func TestAKilledRunnerThenACleanRun(t *testing.T) {
	t.Parallel()
	b := newBoard(t)
	killed := b.drill(b.SSHConfig, "-k", "LONG", "--set", "bench.lease=8s").start()
	killed.awaitFile("evidence/LONG/*/scenario.log", "under way")
	check(t, killed.Process.Kill())
	killed.wait()

	next := b.drill(b.SSHConfig, "-k", "OK-RESTART or OK-HERMETIC", "--set", "bench.deploy=sh -c 'echo once >>deploys'")
	next.finish().wantExit(0)
	if deploys, _ := os.ReadFile(filepath.Join(next.Dir, "deploys")); string(deploys) != "once\n" {
		t.Errorf("a run with two stacks must keep one lease, but deployed %q", deploys)
	}
	check(t, eventually(time.Minute, func() error {
		if left := leftovers(t, killed.ID); left != "" {
			return errors.New("left in Docker: " + left)
		}
		return nil
	}))
}

func TestTier2AfterCtrlCAndACutLink(t *testing.T) {
	testenv.NeedFull(t)
	t.Parallel()
	b := newBoard(t)
	interrupted := b.drill(b.SSHConfig, "-k", "LONG")
	interrupted.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	interrupted.start().awaitFile("evidence/LONG/*/scenario.log", "under way")
	check(t, syscall.Kill(-interrupted.Process.Pid, syscall.SIGINT)) // as a terminal does
	interrupted.finish().wantExit(130)
	b.sh("test ! -e /run/tierloop") // given back, not left to expire
	b.wantAsFound()

	cable, overCable := b.cable()
	cut := b.drill(overCable, "-k", "OK-ALL", "--duration", "10s").start()
	b.awaitFiles("fdr", 1)
	cable.Cut()
	cable.Mend()
	cut.finish().wantExit(0, "the link is back")
}

func TestAnUnreachableBenchGivesErrorRows(t *testing.T) {
	t.Parallel()
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, closed.Close())
	f := prepareDrill(t, "--tier", "2", "-k", "OK-SUT or OK-NOTHING").
		write("tierloop.yaml", benchConfig("'ssh://"+closed.Addr().String()+"'", "ssh_config")).
		write("ssh_config", "IdentityFile none\nIdentityAgent none\nUserKnownHostsFile none\n").finish().wantExit(3, "unreachable")
	for _, id := range []string{"OK-SUT", "OK-NOTHING"} {
		if row := f.wantRows(id, "ERROR", "unreachable")[0]; row.Tier != "tier2-jetson" {
			t.Errorf("%+v", row)
		}
	}
}

// sut makes a shell script run before the placeholder does.
func (b *board) sut(script string) {
	b.sh("cat >/opt/sut.sh <<'END'\n" + script + "\nexec /opt/tierloop serve placeholder\nEND")
}

// configure adds a drop-in to the SUT's unit.
func (b *board) configure(lines string) {
	b.sh("install -D -m 644 /dev/stdin /etc/systemd/system/" + benchtest.Unit + ".d/test.conf <<'END'\n" + lines + "\nEND\nsystemctl daemon-reload")
	var err error
	b.found, err = b.State(b.t.Context())
	check(b.t, err)
}

func TestARootSUTThatWritesEverywhereLeavesNothing(t *testing.T) {
	testenv.NeedFull(t)
	t.Parallel()
	b := newBoard(t)
	b.configure("[Unit]\nWants=idle.service\nOnFailure=idle.service\n[Service]\nUser=root\nStateDirectory=nav\nBindPaths=/var/azaion/fdr")
	b.sh(`printf '[Service]\nExecStart=sleep 1000\n' >/etc/systemd/system/idle.service; mkdir /var/lib/nav; echo real >/var/lib/nav/position; systemctl daemon-reload`)
	b.sut("scribble /; ipcmk -M 4096")
	found, err := b.Everything(t.Context())
	check(t, err)
	ready := []string{"--set", "sut.ready={type: fdr, timeout: 5m}", "--set", "bench.lease=8s"}

	passed := b.drill(b.SSHConfig, append(ready, "-k", "OK-SUT or OK-QUIET")...).finish().wantExit(0)
	for _, id := range []string{"OK-SUT", "OK-QUIET"} {
		wantText(t, id, passed.file("evidence/"+id+"/inav-okvis2/sut.log"), "found 0 of an earlier row's; wrote many")
	}
	check(t, b.AwaitEverything(t.Context(), found))

	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		ended := b.drill(b.SSHConfig, append(ready, "-k", "LONG")...).start()
		ended.awaitFile("evidence/LONG/*/scenario.log", "under way")
		check(t, ended.Process.Signal(signal))
		ended.wait()
		ended.awaitFile(results.ManifestFile, results.CSVFile)
		check(t, b.AwaitEverything(t.Context(), found))
	}
}

func TestSecretsOnABench(t *testing.T) {
	testenv.NeedFull(t)
	t.Parallel()
	const token = "token-of-the-board-71"
	b := newBoard(t)
	b.configure("[Service]\nStandardOutput=append:/var/log/nav.log\nPrivateTmp=yes")
	b.sh("echo NAV_API_TOKEN=" + token + " >/etc/default/gps-denied-onboard")
	b.sut(`od -A x -t x1z "$MAVLINK_SIGNING_PASSKEY_FILE"; echo "$NAV_API_TOKEN" >/tmp/trace`)
	i := b.drill(b.SSHConfig, "-k", "OK-SUT", "--set", "sut.evidence_paths=/tmp/trace,/absent", "--set", "passkey.file=passkey").write("passkey", canaryKey)
	f := i.finish().wantExit(1, "sut.log:", "the MAVLink passkey", "in a dump", "tmp/trace:1", "NAV_API_TOKEN of "+benchtest.Unit)
	f.wantRows("OK-SUT", "PASS", `not collected: "/absent"`)
	prepare(t, testenv.Binary(t), "scan", f.Dir, "--secret-file", "secrets").write("secrets", canaryKey+"\n"+token).wait().wantExit(0)
}

func (b *board) cable() (_ *benchtest.Cable, sshConfig string) {
	cable, err := b.NewCable()
	check(b.t, err)
	b.t.Cleanup(func() { _ = cable.Close() })
	sshConfig = filepath.Join(b.t.TempDir(), "ssh_config")
	check(b.t, b.WriteSSHConfig(sshConfig, cable.Addr().String(), b.HostKey()))
	return cable, sshConfig
}

// awaitFiles waits until one of the run's folders on the board has so many.
func (b *board) awaitFiles(folder string, count int) {
	b.sh(fmt.Sprintf(`timeout 300 sh -c 'until [ $(ls /var/lib/tierloop/%s 2>/dev/null | wc -l) -ge %d ]; do sleep 0.2; done'`, folder, count))
}

func TestAPoorLinkNeverFailsASoundSUT(t *testing.T) {
	testenv.NeedFull(t)
	b := newBoard(t) // not in parallel: these rows are on the wall clock
	cable, overCable := b.cable()
	over := func(args ...string) *invocation {
		return b.script(append(args, "--set", "bench.ssh_config="+overCable)...)
	}

	t.Run("a round trip of 200 ms", func(*testing.T) {
		cable.Slow(200 * time.Millisecond)
		over("-k", "FT-N-04 or NFT-PERF-01 or NFT-PERF-02").finish().wantExit(0)
	})
	t.Run("a stall of 2 s", func(*testing.T) {
		cable.Slow(0)
		stalled := over("-k", "NFT-PERF-02", "--duration", "20s").start()
		b.awaitFiles("frames/live", 30)
		cable.Stall(2 * time.Second)
		stalled.finish().wantExit(3).wantRows("NFT-PERF-02", "ERROR", "the link to the bench")
	})
	t.Run("a closed loop", func(*testing.T) {
		over("-k", "LOOP-01").finish().wantExit(0).wantRows("LOOP-01", "PASS")
		cable.Narrow(20_000)
		over("-k", "LOOP-01").finish().wantExit(3).wantRows("LOOP-01", "ERROR", " kB ", "link")
	})
}

// The unit's own relay, as mavlink-router would be, speaks only once it has heard the autopilot.
func TestAUnitFliesOverItsOwnSerialPort(t *testing.T) {
	testenv.NeedFull(t)
	b := newBoard(t)
	b.sut(`stty -F /dev/ttyTHS1 921600; python3 -c '
import os, socket, threading
port = os.open("/dev/ttyTHS1", os.O_RDWR)
if os.environ["FC_ADAPTER"] == "ardupilot":
    os.read(port, 1)
link = socket.create_server(("127.0.0.1", 5760)).accept()[0]
link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
threading.Thread(target=lambda: [link.sendall(data) for data in iter(lambda: os.read(port, 4096), b"")]).start()
while data := link.recv(4096):
    os.write(port, data)' &
export FC_ADDRESS=tcp://127.0.0.1:5760`)
	f := b.script("-k", "FT-P-09", "--fc-adapter", "ardupilot,inav", "--set", "bench.fc_serial=/dev/ttyTHS1", "--set", "camera.rtsp=true").finish().wantExit(0)
	f.wantRows("FT-P-09-AP", "PASS")
	f.wantRows("FT-P-09-iNav", "PASS")
}
