package bench

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tierloop/internal/api/sut"
	"tierloop/internal/config"
	"tierloop/internal/evidence/results"
	"tierloop/internal/test/benchtest"
	"tierloop/internal/test/testenv"
)

// install puts files into /etc/systemd/system until the test ends.
func (r *rig) install(files map[string]string) {
	var do, undo strings.Builder
	for name, text := range files {
		fmt.Fprintf(&do, "install -D -m 644 /dev/stdin /etc/systemd/system/%s <<'END'\n%s\nEND\n", name, text)
		fmt.Fprintf(&undo, "rm /etc/systemd/system/%s\n", name)
	}
	r.change(do.String()+"systemctl daemon-reload", undo.String()+`systemctl daemon-reload
		systemctl stop $(systemctl list-units --plain --no-legend | awk '$2 == "not-found" { print $1 }') || true; systemctl reset-failed`)
}

// row runs a unit until it logs "done", ends it as end does, and returns its evidence folder.
func (r *rig) row(b *Bench, unit string, end func(context.Context) error) string {
	r.Helper()
	launch, dir := launchOf(b, config.Addresses{}), r.TempDir()
	launch.Unit = unit
	testenv.Check(r.T, b.Site().Reset(r.Context()))
	testenv.Check(r.T, b.Reset(r.Context(), launch, dir))
	testenv.Check(r.T, b.Start(r.Context()))
	r.awaitFDR(b)
	r.wantHealth(b, sut.Health{Running: true, Check: map[string]string{"notify": "healthy"}[unit]})
	testenv.Check(r.T, end(r.Context()))
	testenv.Check(r.T, b.Finish(r.Context()))
	return dir
}

// Each unit's script says what it finds, and then changes all that it can.
var reachingUnits = map[string]struct{ unit, script, want string }{
	"binds": {
		"User=gps-denied\nBindPaths=/mnt/nvme/fdr:/var/azaion/fdr /mnt/nvme/maps:/maps -/absent\nBindReadOnlyPaths=/mnt/nvme/key:/run/secrets/mavlink_passkey",
		`echo "$(ls $FDR_DIR)/$(cat $MAVLINK_SIGNING_PASSKEY_FILE)/$(cat /maps/map)"; echo test >/maps/map`, "/test key/real",
	},
	"state": {
		"User=gps-denied\nStateDirectory=nav\nCacheDirectory=nav\nRuntimeDirectory=%N\nLogsDirectory=nav\nProtectSystem=strict\nProtectControlGroups=yes\nPrivateTmp=yes\nReadWritePaths=/mnt/nvme",
		`echo "$(ls $STATE_DIRECTORY)/$(cat /var/cache/nav/engine)/$(ls /tmp)/$RUNTIME_DIRECTORY"; [ -w /var/azaion ] || [ -w /dev/ttyTHS1 ] || [ -w /opt/open ] && echo not strict
		tail -n +2 /proc/sysvipc/shm; ipcmk -M 4096 >/dev/null
		for file in /var/lib/nav/position /var/cache/nav/engine /run/state/lock /var/log/nav/log /tmp/trace /mnt/nvme/maps/map; do echo test >$file; done`, "/real///run/state",
	},
	"dynamic": {"DynamicUser=yes\nStateDirectory=nav", `echo "<$(ls /var/lib/nav)>"; echo test >/var/lib/nav/position`, "<>"},
	"privileged": {
		"User=gps-denied\nAmbientCapabilities=CAP_SYS_ADMIN CAP_NET_BIND_SERVICE\nExecStartPre=+/bin/touch /etc/before ; +/bin/touch /etc/second\nExecStopPost=-+/bin/touch /etc/after\nExecStart=\nExecStart=+/bin/sh /opt/privileged.sh",
		`id -u; [ -e /dev/ttyTHS1 ] || mknod /dev/ttyTHS1 c 1 3 2>/dev/null || systemctl start router 2>/dev/null || umount $FDR_DIR 2>/dev/null ||
			[ -w /sys/class/thermal ] || [ -w /proc/sys/net/ipv4/ip_forward ] || [ -e /proc/1/root/etc ] || echo no way out
		scribble /etc /run /tmp /mnt /home /dev /opt /var/lib/nav /var/azaion`, "0\nno way out\nfound 0 of an earlier row's; wrote many",
	},
	"forking": {"Type=forking\nExecStart=\nExecStart=/bin/sh -c 'sleep 1000 & sh /opt/forking.sh &'", "echo forked", "forked"},
	"pidfile": {"Type=forking\nPIDFile=nav.pid\nExecStart=\nExecStart=/bin/sh -c 'sleep 1000 & sh /opt/pidfile.sh & echo $$! >/run/nav.pid'", "echo forked", "forked"},
	"notify": {
		"Type=notify\nNotifyAccess=all\nStandardOutput=append:/var/log/nav.log",
		`python3 -c 'import os, socket, time; socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"READY=1", os.environ["NOTIFY_SOCKET"]); time.sleep(1000)' &
		cat $MAVLINK_SIGNING_PASSKEY_FILE; echo`, "test key",
	},
	// As found it is running, wants a unit that was stopped, and fails when it is stopped.
	"linked": {
		"ExecStart=\nExecStart=/bin/sh -c '[ -z \"$$RUN_ID\" ] || exec sh /opt/linked.sh; trap \"exit 1\" TERM; sleep 1000 & wait'\n[Unit]\nOnFailure=rescuer.service\nWants=router.service helper.service",
		"echo linked", "linked",
	},
	"conflicting": {"[Unit]\nWants=router.service\nConflicts=camera.service\nOnFailure=rescuer.service", "echo alone", "alone"},
}

func TestUnitsThatReachOutLeaveTheBoardAsFound(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const sleeps = "[Service]\nExecStart=/bin/sleep 1000"
	files := map[string]string{
		"router.service": sleeps, "camera.service": sleeps, "helper.service": sleeps + "\n[Unit]\nStopWhenUnneeded=yes",
		"rescuer.service": "[Service]\nExecStart=/bin/touch /var/azaion/fdr/rescued",
		"linked.timer":    "[Timer]\nOnCalendar=yearly",
		// For every service.
		"service.d/all.conf": "[Unit]\nOnFailure=rescuer.service",
	}
	setUp := `mkdir -p /mnt/nvme; mount -t tmpfs nvme /mnt/nvme; install -d -o gps-denied /mnt/nvme/fdr /mnt/nvme/maps /var/lib/nav /var/cache/nav /opt/open
		for file in /mnt/nvme/fdr/flight.bin /mnt/nvme/maps/map /mnt/nvme/key /var/lib/nav/position /var/cache/nav/engine /var/log/nav.log; do echo real >$file; chown gps-denied $file; done`
	names := slices.Sorted(maps.Keys(reachingUnits))
	for name, c := range reachingUnits {
		files[name+".service"] = fmt.Sprintf("[Service]\nExecStart=/bin/sh /opt/%s.sh\n%s", name, c.unit)
		setUp += fmt.Sprintf("\ncat >/opt/%s.sh <<'END'\nexec 2>&1; echo begin\n%s\necho end; echo record >$FDR_DIR/flight.bin; exec sleep 1000\nEND", name, c.script)
	}
	r.change(setUp, "umount /mnt/nvme; rm -r /var/lib/nav /var/cache/nav /var/log/nav.log")
	r.install(files)
	r.sh("systemctl start linked linked.timer camera; systemctl stop router")
	found, err := r.Everything(t.Context())
	testenv.Check(t, err)

	options := r.options("sut.evidence_paths=/tmp/trace")
	options.Units = names
	b := r.acquireWith(options)
	for _, name := range names {
		ends := []func(context.Context) error{b.Kill}
		if name == "state" || name == "privileged" || testenv.Full() {
			ends = append(ends, b.Stop)
		}
		for _, end := range ends {
			dir := r.row(b, name, end)
			if log, want := r.read(dir, results.SUTLog), "begin\n"+reachingUnits[name].want+"\nend\n"; !strings.Contains(log, want) {
				t.Errorf("%s logged:\n%s\nwant:\n%s", name, log, want)
			}
			if name == "state" {
				r.same("a file under PrivateTmp=", "test\n", r.read(dir, results.SUTFilesDir, filepath.FromSlash("tmp/trace")))
			}
		}
	}
	r.same("a unit that is started during the run", "inactive", r.sh("systemctl start state; systemctl show --value -p ActiveState state"))
	testenv.Check(t, b.Release(t.Context()))
	testenv.Check(t, r.AwaitEverything(t.Context(), found))
}

// A way out that the unit's text does not show is seen from inside.
func TestAStartThatIsNotConfinedDoesNotCount(t *testing.T) {
	testenv.NeedFull(t)
	t.Parallel()
	r := newRig(t)
	b := r.acquire()
	for setting, want := range map[string]string{
		"BindPaths=/var/azaion/fdr:/mnt":             "it can write to the board's /mnt",
		"BindPaths=/var/azaion/fdr":                  "its /var/azaion/fdr is not the one",
		"BindReadOnlyPaths=/dev/ttyTHS1":             "it can open /dev/ttyTHS1",
		"NetworkNamespacePath=":                      "not in the network",
		"CapabilityBoundingSet=CAP_MKNOD CAP_SETUID": "CAP_MKNOD",
		"ReadOnlyPaths=":                             "/proc/sys",
	} {
		r.sh("echo '[Service]\n" + setting + "' | install -D /dev/stdin /run/systemd/system/tierloop-" + benchtest.Unit + ".d/x.conf; systemctl daemon-reload")
		r.sut("exec sleep 1000")
		testenv.Check(t, b.Reset(t.Context(), launchOf(b, config.Addresses{}), t.TempDir()))
		testenv.WantError(t, b.Start(t.Context()), "not confined", want)
		r.wantHealth(b, sut.Health{ExitCode: 137})
	}
	if b.Facts().Confined != nil {
		t.Errorf("it is reported as %+v", b.Facts().Confined)
	}
}

const listener = `import selectors, socket
heard = selectors.DefaultSelector()
datagrams = socket.socket(type=socket.SOCK_DGRAM)
datagrams.bind(("", 14550))
local = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
local.bind("/run/router.sock")
for s in socket.create_server(("", 14550)), datagrams, local:
    heard.register(s, selectors.EVENT_READ)
print("listening", flush=True)
while True:
    for key, _ in heard.select():
        s = key.fileobj.accept()[0] if key.fileobj.type == socket.SOCK_STREAM else key.fileobj
        print(s.recv(100).decode(), flush=True)`

const talker = `import socket, sys
def say(family, kind, address, text):
    try:
        s = socket.socket(family, kind)
        s.connect(address)
        s.send(text.encode())
    except OSError:
        pass
for host in sys.argv[1:]:
    say(socket.AF_INET, socket.SOCK_STREAM, (host, 14550), "tcp " + host)
    say(socket.AF_INET, socket.SOCK_DGRAM, (host, 14550), "udp " + host)
say(socket.AF_UNIX, socket.SOCK_DGRAM, "/run/router.sock", "unix")`

func TestListenersHearTheSUTOnlyOnceAllowed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	own, name := r.sh("hostname -i"), r.sh("hostname") // in the container's network
	r.change("cat >/opt/listener.py <<'END'\n"+listener+"\nEND\ncat >/opt/talker.py <<'END'\n"+talker+`
END
		systemd-run --unit listener -p UMask=0 -p StandardOutput=append:/tmp/heard python3 /opt/listener.py; until grep -qs listening /tmp/heard; do sleep 0.05; done`,
		"systemctl stop listener; rm /tmp/heard /run/router.sock")
	r.sut(fmt.Sprintf("python3 /opt/talker.py 127.0.0.1 %s %s; %s", own, name, idleSUT))

	b := r.acquire()
	r.start(b)
	r.awaitFDR(b)
	report, err := b.ProbeEgress(t.Context(), []string{own + ":22"})
	testenv.Check(t, err)
	for _, result := range report.FromSUT {
		if result.Reached || len(report.Controls) < 7 {
			t.Errorf("%+v, with %d controls", result, len(report.Controls))
		}
	}
	testenv.Check(t, b.Release(t.Context()))
	r.same("what the listeners heard", "listening", r.sh("cat /tmp/heard"))

	b = r.acquire(fmt.Sprintf("bench.allow_addresses=127.0.0.1:14550,%s:14550,%s:14550,%[1]s:22", own, name), "bench.allow_paths=/run/router.sock")
	r.start(b)
	r.await("all seven messages", func() bool { return r.sh("sort -u /tmp/heard | wc -l") == "8" })
	if report, err = b.ProbeEgress(t.Context(), []string{own + ":22"}); err != nil || !report.FromSUT[len(report.FromSUT)-1].Reached {
		t.Errorf("the probe misses an open target: %+v, %v", report, err)
	}
}
