package stack

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tierloop/internal/api/sut"
	"tierloop/internal/docker/compose"
)

func TestSUTLifecycle(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	u, ctx := r.up().SUT(), t.Context()
	logged := func(text string, times int) {
		until(func() bool { return strings.Count(r.read("one", "sut.log"), text) == times })
	}
	wantHealth := func(want sut.Health) {
		t.Helper()
		if got := must(u.Health(ctx))(t); got != want {
			t.Fatalf("health is %+v, want %+v", got, want)
		}
	}

	launch := script(`trap 'echo flushed; exit 5' TERM; mkdir -p /tmp/out; ln -sfn out /tmp/linked; echo trace > /tmp/out/trace; ln -sf /etc/hosts /tmp/out/link
		echo "$FC_ADAPTER $GREETING"; head -c 11 /run/secrets/mavlink_passkey; echo waiting; while :; do sleep 0.05; done`)
	launch.Env = map[string]string{"FC_ADAPTER": "inav", "GREETING": "a b=$c"}
	launch.EvidencePaths = []string{"/tmp/linked", "/tmp/absent"}
	check(t, u.Reset(ctx, launch, filepath.Join(r.dir, "one")))
	wantHealth(sut.Health{})

	check(t, u.Start(ctx))
	logged("waiting", 1)
	wantHealth(sut.Health{Running: true})
	wantError(t, u.Start(ctx), "already running")
	until(func() bool { return len(u.Samples()) > 1 })
	if last := u.Samples()[1]; last.MemoryBytes == nil || last.CPUPercent == nil {
		t.Errorf("a sample lacks memory or CPU: %+v", last)
	}
	check(t, u.Stop(ctx))
	wantHealth(sut.Health{ExitCode: 5})

	check(t, u.Start(ctx))
	logged("waiting", 2)
	check(t, u.Kill(ctx))
	<-u.Exited()
	wantHealth(sut.Health{ExitCode: 137})

	check(t, u.Finish(ctx))
	wantText(t, r.read("one", "sut.log"), "inav a b=$c", "# TEST ONLY", "flushed")
	wantText(t, strings.Join(u.Uncollected(), "\n"), `"/tmp/absent": no such file`, `"/tmp/out/link": not a regular file`)
	wantText(t, r.read("one", "sut-files/tmp/out/trace"), "trace")
	if _, err := os.Lstat(filepath.Join(r.dir, "one/sut-files/tmp/out/link")); err == nil {
		t.Error("a link was collected")
	}
}

func TestUnrulySUTs(t *testing.T) {
	t.Parallel()
	r := newRig(t, "services: {gps-denied-onboard: {mem_limit: 16m, memswap_limit: 16m}}")
	r.options.LogLimit = 1000
	s, ctx := r.up(), t.Context()
	u := s.SUT()

	deaf := script("sleep 1000") // process 1 ignores a signal that it does not handle
	deaf.StopGrace = 50 * time.Millisecond
	check(t, u.Reset(ctx, deaf, r.dir))
	check(t, u.Start(ctx))
	check(t, u.Stop(ctx))
	if health := must(u.Health(ctx))(t); health.ExitCode != 137 {
		t.Errorf("a SUT that ignores SIGTERM ended as %+v", health)
	}

	// The engine forgets a kill for memory that it hears of only after the exit,
	// so the container outlives the process that is killed. That stops at 64 MiB, for an engine that applies no limit.
	check(t, u.Reset(ctx, script("(x=x; for i in $(seq 26); do x=$x$x; done); sleep 2; exit 0"), r.dir))
	check(t, u.Start(ctx))
	<-u.Exited()
	if health := must(u.Health(ctx))(t); !health.OOMKilled {
		t.Errorf("a SUT that exhausts its memory ended as %+v", health)
	}

	log := r.run(s, script("echo first; yes | head -c 3000000; echo last"))
	if !strings.HasPrefix(log, "first\n") || !strings.HasSuffix(log, "last\n") || len(log) > 20_000 {
		t.Errorf("a flooded log has %d bytes, from %q to %q", len(log), log[:10], log[len(log)-10:])
	}
	wantText(t, log, "log cut at its limit of 1000 bytes")

	check(t, u.Reset(ctx, sut.Launch{Image: shellImage, Command: []string{"true"}}, r.dir))
	check(t, u.Finish(ctx)) // never started
	check(t, s.Err())
}

func TestASUTWithAFixedAddressKeepsIt(t *testing.T) {
	t.Parallel()
	prefix := fmt.Sprintf("10.198.%d.", rand.N(256))
	r := newRig(t, `
services: {gps-denied-onboard: {mac_address: "02:00:00:00:00:07", networks: {e2e-net: {ipv4_address: `+prefix+`77}}}}
networks: {e2e-net: {ipam: {config: [{subnet: `+prefix+`0/24}]}}}`)
	s := r.up()
	for range 2 {
		wantText(t, r.run(s, script("ip address")), prefix+"77/24", "02:00:00:00:00:07")
	}
}

func TestNothingSurvivesIntoTheNextSUT(t *testing.T) {
	t.Parallel()
	r := newRig(t, `services: {gps-denied-onboard: {user: "0", cap_add: [NET_ADMIN], hostname: drone, sysctls: {net.core.somaxconn: 99}}}`)
	r.project.SetSUTPaths(compose.Paths{FDR: "/data/fdr", Passkey: "/etc/key"})
	s, ctx := r.up(), t.Context()
	u := s.SUT()

	look := `ls /file /dev/shm/file; grep planted /etc/hosts; ip address | grep planted; ps -o args | grep -x 'sleep 1000'; cat /proc/net/tcp* | grep :11D7
		awk '$5 ~ /:0*[1-9A-F]/ { print "queued", "datagram" }' /proc/net/udp*
		hostname; cat /proc/sys/net/core/somaxconn; ls -d /data/fdr /etc/key; echo looked`
	traces := []string{"\n/file\n", "\n/dev/shm/file\n", "127.0.0.9 planted", "lo:planted", "\nsleep 1000\n", ":11D7 ", "queued datagram"}
	plant := `touch /file /dev/shm/file; echo 127.0.0.9 planted >> /etc/hosts; ip address add 127.0.0.9 dev lo label lo:planted
		httpd -p 4567; sleep 1000 & until ps -o args | grep -qx 'sleep 1000'; do :; done
		tftp -g -l /file -r a 127.0.0.1 9 & until port=$(awk '$2 ~ /^0+:/ { sub(/.*:/, "", $2); print $2 }' /proc/net/udp*); [ -n "$port" ]; do :; done
		kill -STOP $!; tftp -g -l /other -r a 127.0.0.1 $((0x$port)) & until awk '$5 ~ /:0*[1-9A-F]/' /proc/net/udp* | grep -q .; do :; done; echo; `
	check(t, u.Reset(ctx, script(plant+look+"; wait"), r.dir))
	check(t, u.Start(ctx))
	u.Prepare(script("a launch that the plan then skips"))
	u.Prepare(script(look))
	until(func() bool { return strings.Contains(r.read("sut.log"), "looked") })
	wantText(t, r.read("sut.log"), traces...)

	log := "\n" + r.run(s, script(look))
	wantText(t, log, "drone\n99\n/data/fdr\n/etc/key\nlooked")
	for _, trace := range traces {
		if strings.Contains(log, trace) {
			t.Errorf("%q survived:\n%s", trace, log)
		}
	}
}
