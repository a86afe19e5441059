package bench

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tierloop/internal/api/sut"
	"tierloop/internal/config"
	"tierloop/internal/evidence/results"
	"tierloop/internal/test/benchtest"
	"tierloop/internal/test/testenv"
)

func TestTheSUTSeesOnlyTestSettings(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.change(`mknod -m 666 /dev/ttyUSB0 c 1 3; ln -s /dev/ttyUSB0 /dev/camera
		echo FC_ADDRESS=/dev/ttyTHS1 >/etc/default/gps-denied-onboard
		echo NAV_API_TOKEN=the-boards-own >>/etc/default/gps-denied-onboard
		install -d -m 777 /mnt/traces /mnt/engines; ln -s /mnt/traces /var/traces; cd /var/traces; ln -s /etc/hosts link
		for name in old.trace appended.log rotated.log; do echo a real flight in $name >$name; chmod 666 $name; done`,
		"rm -r /dev/ttyUSB0 /dev/camera /etc/default/gps-denied-onboard /var/traces /mnt/traces /mnt/engines")
	r.sut(`echo "fdr: $(ls "$FDR_DIR")." "key: $(cat "$MAVLINK_SIGNING_PASSKEY_FILE")." "fc: $FC_ADDRESS." "tiles: $(ls "$TILE_CACHE_DIR")."
		touch "$TILE_CACHE_DIR/x" 2>/dev/null || echo tiles are read-only
		for device in ttyTHS1 camera nvmap dri/renderD128; do [ -c /dev/$device ] && true >/dev/$device && echo opened $device; done
		printf %s "$AWKWARD" >"$FDR_DIR/flight.bin"; echo built >/mnt/engines/net.engine
		cd /var/traces; echo new >new.trace; echo new >>appended.log; echo new >>rotated.log; mv rotated.log rotated.log.1
		echo ready; exec sleep 1000`)
	b := r.acquire("bench.allow_devices=/dev/camera", "bench.allow_paths=/mnt/engines", "sut.paths.tile_cache=/var/azaion/a b:%n'/tiles",
		"sut.evidence_paths=/var/traces,/no/such", "sut.ready.type=log", "sut.ready.pattern=ready")
	tiles, dir := t.TempDir(), t.TempDir()
	testenv.Check(t, os.WriteFile(filepath.Join(tiles, "manifest.csv"), nil, 0o644))
	testenv.Check(t, b.Site().SyncTiles(t.Context(), tiles))

	const awkward = " $(reboot) `id` \"'; \\n %n # é\nsecond line\\"
	launch := launchOf(b, config.Addresses{})
	launch.Env["AWKWARD"] = awkward
	testenv.Check(t, b.Reset(t.Context(), launch, dir))
	testenv.Check(t, b.Start(t.Context()))
	r.await("the live log", func() bool {
		log, _ := os.ReadFile(filepath.Join(dir, results.SUTLog))
		return strings.Contains(string(log), "ready")
	})
	testenv.Check(t, b.Finish(t.Context()))

	log := r.read(dir, results.SUTLog)
	if want := "fdr: . key: test key. fc: . tiles: manifest.csv.\ntiles are read-only\nopened camera\nopened nvmap\nopened dri/renderD128\nready\n"; strings.Count(log, want) != 1 {
		t.Errorf("the SUT logged:\n%s\nwant once:\n%s", log, want)
	}
	_, err := b.Site().CollectFDR(t.Context(), dir, 1<<20)
	testenv.Check(t, err)
	if got := r.read(dir, "flight.bin"); got != awkward {
		t.Errorf("the SUT's variable was %q, want %q", got, awkward)
	}
	collected := map[string]string{}
	files, _ := filepath.Glob(filepath.Join(dir, results.SUTFilesDir, "var/traces/*"))
	for _, file := range files {
		collected[filepath.Base(file)] = r.read(file)
	}
	r.same("the evidence", map[string]string{"new.trace": "new\n", "appended.log": "new\n", "rotated.log.1": "new\n"}, collected)
	r.same("what was not collected", []string{`"/var/traces/link": not a regular file`, `"/no/such": no such file or directory`}, b.Uncollected())
	r.same("the board's secrets", map[string]string{"NAV_API_TOKEN of " + benchtest.Unit: "the-boards-own"}, b.Secrets)
	r.same("the allowed folder", "built", r.sh("cat /mnt/engines/*"))

	facts := b.Facts()
	r.same("what it can write", []string{"/mnt/engines", "/var/azaion/fdr"}, facts.Confined.Writable)
	r.same("its devices", []string{"/dev/dri/renderD128", "/dev/nvmap", "/dev/ttyUSB0"}, facts.Confined.Devices)
	if facts.Jetson || !strings.HasPrefix(facts.SUTVersions[benchtest.Unit], "sha256:") || facts.RoundTripMS <= 0 {
		t.Errorf("facts: %+v", facts)
	}
}

func TestTwentyQuickRestarts(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	b := r.acquire()
	dir := r.start(b)
	for i := range 20 {
		r.awaitFDR(b)
		testenv.Check(t, []func() error{func() error { return b.Stop(t.Context()) }, func() error { return b.Kill(t.Context()) }}[i%2]())
		r.wantHealth(b, sut.Health{ExitCode: []int{143, 137}[i%2]})
		testenv.Check(t, b.Site().Reset(t.Context()))
		testenv.Check(t, b.Start(t.Context()))
		r.wantHealth(b, sut.Health{Running: true})
	}
	r.awaitFDR(b)
	testenv.Check(t, b.Finish(t.Context()))
	if n := strings.Count(r.read(dir, results.SUTLog), "started\n"); n != 21 {
		t.Errorf("the log shows %d starts, want 21", n)
	}
}

func TestHowTheSUTEnds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.change("mkdir /etc/systemd/system/gps-denied-onboard.service.d; printf '[Unit]\\nConditionPathExists=!/run/unmet\\n[Service]\\nExecStartPre=test ! -e /opt/unready\\nMemoryMax=30M\\nMemorySwapMax=0\\n' >/etc/systemd/system/gps-denied-onboard.service.d/memory.conf",
		"rm -r /etc/systemd/system/gps-denied-onboard.service.d; systemctl daemon-reload")
	b := r.acquire("sut.stop_grace=200ms")

	// A busy journald reads a SUT's output only when the SUT has long gone.
	r.sut("echo last words; exit 7")
	dir := t.TempDir()
	testenv.Check(t, b.Reset(t.Context(), launchOf(b, config.Addresses{}), dir))
	r.change("sleep 1; journalctl --sync; systemctl kill --signal=STOP systemd-journald", "systemctl kill --signal=CONT systemd-journald")
	testenv.Check(t, b.Start(t.Context()))
	r.sh("until systemctl is-failed -q tierloop-gps-denied-onboard; do sleep 0.05; done; systemctl kill --signal=CONT systemd-journald")
	r.awaitExit(b)
	r.wantHealth(b, sut.Health{ExitCode: 7}) // the unit's Restart= would hide it
	testenv.Check(t, b.Finish(t.Context()))
	if log := r.read(dir, results.SUTLog); !strings.Contains(log, "last words") || !strings.Contains(log, "status=7") {
		t.Errorf("log: %s", log)
	}

	r.sut(`exec python3 -c 'b"x" * (1 << 28)'`)
	r.start(b)
	r.awaitExit(b)
	r.wantHealth(b, sut.Health{ExitCode: 137, OOMKilled: true})

	r.sut("trap '' TERM; " + idleSUT)
	r.start(b)
	r.awaitFDR(b)
	r.sh("systemctl restart tierloop-" + benchtest.Unit)
	r.wantHealth(b, sut.Health{Running: true, Restarts: 1})
	testenv.Check(t, b.Site().Reset(t.Context()))
	r.start(b)
	r.awaitFDR(b)
	testenv.Check(t, b.Stop(t.Context()))
	r.wantHealth(b, sut.Health{ExitCode: 137})

	// A SUT that never ran is not to blame, whatever its last run ended with.
	r.sh("touch /run/unmet")
	testenv.WantError(t, b.Start(t.Context()), "did not run", "conditions")
	startAfter := func(script string) error {
		r.sh(script)
		testenv.Check(t, b.Reset(t.Context(), launchOf(b, config.Addresses{}), dir))
		return b.Start(t.Context())
	}
	testenv.WantError(t, startAfter("mv /run/unmet /opt/unready"), "did not run", "control process exited")
	testenv.WantError(t, startAfter("rm /opt/unready; chmod -x /opt/gps-denied-onboard/bin/*"), "systemd could not run its program")
	r.sh("chmod +x /opt/gps-denied-onboard/bin/*")
}

func TestLinksTravelInsideTheConnection(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	datagrams, err := net.ListenPacket("udp", "127.0.0.1:0")
	testenv.Check(t, err)
	defer datagrams.Close()
	go func() {
		buffer := make([]byte, 100)
		n, from, _ := datagrams.ReadFrom(buffer)
		_, _ = datagrams.WriteTo(fmt.Appendf(nil, "udp heard %s", buffer[:n]), from)
	}()
	streams, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	defer streams.Close()
	go func() {
		if conn, err := streams.Accept(); err == nil {
			line, _ := bufio.NewReader(conn).ReadString('\n')
			_, _ = io.WriteString(conn, "tcp heard "+line)
			_ = conn.Close()
		}
	}()
	r.sut(`exec python3 -c '
import os, socket
for name, kind in ("FC_ADDRESS", socket.SOCK_DGRAM), ("SATELLITE_PROVIDER_URL", socket.SOCK_STREAM):
    host, port = os.environ[name].split("/")[2].split(":")
    s = socket.socket(type=kind)
    s.connect((host, int(port)))
    s.send(host.encode() + b"\n")
    print(s.recv(100).decode(), end="")'`)

	b := r.acquire()
	peers, err := b.Addresses(t.Context(), config.Addresses{FC: "udp://" + datagrams.LocalAddr().String(), Satellite: "http://" + streams.Addr().String() + "/v1"})
	testenv.Check(t, err)
	dir := t.TempDir()
	testenv.Check(t, b.Reset(t.Context(), launchOf(b, peers), dir))
	testenv.Check(t, b.Start(t.Context()))
	r.awaitExit(b)
	testenv.Check(t, b.Finish(t.Context()))
	if log := r.read(dir, results.SUTLog); !strings.Contains(log, "udp heard 127.0.0.1\ntcp heard 127.0.0.1\n") || !strings.HasSuffix(peers.Satellite, "/v1") {
		t.Errorf("with %+v the SUT logged: %s", peers, log)
	}
	_, err = b.dialForwarded(t.Context(), "tcp", r.Address)
	testenv.WantError(t, err, "not one of the SUT's links")
	_, err = b.DialSUT(t.Context(), 22) // the board's, not the SUT's
	testenv.WantError(t, err, "refused")
	r.sut(`exec python3 -c 'import socket, time; s = socket.create_server(("", 22022)); time.sleep(1000)'`)
	r.start(b)
	r.await("the SUT's own port", func() bool {
		conn, err := b.DialSUT(t.Context(), 22022)
		return err == nil && conn.Close() == nil
	})
}

func TestSamplesShowHeatAndThrottling(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	b := r.acquire()
	dir := r.start(b)
	r.awaitSamples(b, 1)
	r.change(benchtest.Heat, benchtest.Cool)
	r.awaitSamples(b, 3)
	r.await("a hot sample", func() bool { s := b.Samples(); return *s[len(s)-1].CPUTempC > 98 })
	testenv.Check(t, b.Finish(t.Context()))

	samples := b.Samples()
	first, last := samples[0], samples[len(samples)-1]
	if *first.Throttled || *first.SoCTempC > 49 || *first.MemoryBytes < 2100<<20 || *first.SwapBytes != 0 || !*last.Throttled || !*b.Facts().Throttled {
		t.Errorf("samples:\n%s", r.read(dir, results.TegrastatsCSV))
	}
	if flags := r.column(dir, results.TegrastatsCSV, "throttled"); len(flags) != len(samples) || flags[0] != "false" || flags[len(flags)-1] != "true" {
		t.Errorf("%d samples, with the column %q", len(samples), flags)
	}
	// The samples themselves say 1970.
	if at := r.column(dir, results.TegrastatsCSV, timeColumn)[0]; at < "2025" {
		t.Errorf("a sample is stamped %s", at)
	}

	b.RunClock = time.Hour // a container cannot move its own clock
	if skew, err := b.Skew(t.Context()); err != nil || skew.Skew.Round(time.Minute) != -time.Hour || b.Facts().ClockJumps != 1 {
		t.Errorf("after a jump the skew is %v (%v), with %+v", skew, err, b.Facts())
	}
}

func TestTheSerialLineHasTheBaudRateThatTheSUTSets(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	controller, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	defer controller.Close()
	r.change("echo FC_ADDRESS=/dev/ttyTHS1 >/etc/default/gps-denied-onboard", "rm /etc/default/gps-denied-onboard")
	r.sut(`stty -F $FC_ADDRESS 19200; exec 3<>$FC_ADDRESS; echo hello >&3; head -c 960 <&3 >$FDR_DIR/got; cat $FDR_DIR/got >&3; exec sleep 1000`)
	b := r.acquire("bench.fc_serial=/dev/ttyTHS1")
	peers, err := b.Addresses(t.Context(), config.Addresses{FC: "udp://" + controller.Addr().String()})
	testenv.Check(t, err)
	testenv.Check(t, b.Reset(t.Context(), launchOf(b, peers), t.TempDir()))
	testenv.Check(t, b.Start(t.Context()))

	var conn net.Conn
	for greeting := make([]byte, 6); string(greeting) != "hello\n"; { // stty has the line first
		conn, err = controller.Accept()
		testenv.Check(t, err)
		defer conn.Close()
		testenv.Check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		_, _ = io.ReadFull(conn, greeting)
	}
	sent, got := make([]byte, 960), make([]byte, 960)
	for i := range sent {
		sent[i] = byte(i)
	}
	began := time.Now()
	testenv.Must(conn.Write(sent))
	_, err = io.ReadFull(conn, got)
	if took := time.Since(began); err != nil || !slices.Equal(got, sent) || took < 950*time.Millisecond {
		t.Errorf("half a second each way took %v (%v), and gave %x", took, err, got)
	}
}
