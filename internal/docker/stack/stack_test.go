package stack

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"tierloop/internal/api/sut"
	"tierloop/internal/docker/compose"
)

func TestUpStartsWhatIsNeededAndDownLeavesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.options.Services = []string{compose.Satellite}
	s := r.up()

	running := docker(t, "ps", "--filter=label="+LabelRun+"="+r.options.RunID, "--format={{.Names}} {{.Ports}}")
	wantText(t, running, compose.Runner, compose.Satellite)
	if strings.Contains(running, "inav-sitl") || strings.Contains(running, "->") {
		t.Errorf("an unneeded service runs, or a port is published:\n%s", running)
	}
	if mounts := docker(t, "inspect", "--format={{json .Mounts}}", s.id+"-"+compose.Runner); strings.Contains(mounts, "docker.sock") {
		t.Errorf("the runner has the engine's socket: %s", mounts)
	}

	const privileges = "--format={{.Config.User}} {{.HostConfig.CapDrop}} {{.HostConfig.CapAdd}} {{.HostConfig.SecurityOpt}}"
	check(t, s.SUT().Reset(t.Context(), sut.Launch{}, r.dir))
	for _, id := range []string{s.services[compose.Satellite].id, s.sut.current.id, s.sut.current.holder.id} {
		wantText(t, docker(t, "inspect", privileges, id), "65532:65532 [ALL] [] [no-new-privileges:true]")
	}

	sent := []byte(strings.Repeat(rand.Text(), 100_000))
	go func() { _, _ = s.Worker().Write(sent) }()
	echoed := make([]byte, len(sent))
	must(io.ReadFull(s.Worker(), echoed))(t)
	if !bytes.Equal(sent, echoed) {
		t.Error("the worker's stream changed the bytes")
	}

	// The method must be the one that the engine applied.
	options := docker(t, "volume", "inspect", "--format={{.Options}}", s.layout.Volumes[compose.FDRVolume].Options.Name)
	if strings.Contains(options, "size") != (s.FDRCap() == FDRQuota) {
		t.Errorf("the cap is by %s, but the volume has %s", s.FDRCap(), options)
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	check(t, s.Down(cancelled))
	check(t, s.Err())
	wantText(t, r.read("logs", compose.Runner+".log"), "listening")
	if left := must(os.ReadDir(r.options.StateDir))(t); len(left) > 0 {
		t.Errorf("state is left: %v", left)
	}
}

func TestInterruptedUpLeavesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.options.Services = []string{compose.Satellite}
	for _, after := range []time.Duration{0, 40 * time.Millisecond, 90 * time.Millisecond, 200 * time.Millisecond} {
		ctx, cancel := context.WithTimeout(t.Context(), after)
		if s, err := Up(ctx, r.eng, r.project, r.options); err == nil {
			check(t, s.Down(ctx))
		}
		cancel()
		if left := r.leftovers(); left != "" {
			t.Fatalf("interrupted after %s, it left %s", after, left)
		}
	}
}

func TestDeathIsReportedWithStatusAndLog(t *testing.T) {
	t.Parallel()
	r := newRig(t, `
services:
  db: {image: $SHELL_IMAGE, command: [sh, -c, "echo starting; echo disk on fire >&2; exit 7"], network_mode: none}`)
	s := r.up()
	<-s.Died()
	wantError(t, s.Err(), "db exited with status 7", "starting", "disk on fire", "db.log")
}

func TestDependsOnConditions(t *testing.T) {
	t.Parallel()
	r := newRig(t, `
services:
  migrate:
    image: $SHELL_IMAGE
    user: "0"
    network_mode: none
    command: [sh, -c, "sleep 0.3; echo migrated > /data/schema"]
    volumes: [data:/data]
  db:
    image: $SHELL_IMAGE
    user: "0"
    container_name: postgres
    networks: [e2e-net]
    command: [sh, -c, "cat /data/schema || exit 1; sleep 0.3; httpd -h /data; touch /ready; sleep 1000"]
    volumes: [data:/data]
    healthcheck: {test: [CMD, /bin/busybox, test, -e, /ready], interval: 200ms, retries: 1000}
    depends_on: {migrate: {condition: service_completed_successfully}}
  gps-denied-onboard:
    depends_on: {db: {condition: service_healthy}}
volumes: {data: {}}`)
	s := r.up()
	for range 2 { // the name must lead to each SUT in turn
		log := r.run(s, script(`wget -qO- http://postgres/schema; [ "$(nslookup -type=a gps-denied-onboard. | grep -c "^Address: 10\.")" = 1 ] && echo one address`))
		wantText(t, log, "migrated", "one address")
	}
	check(t, s.Err())
}

func TestUnmetConditionsAreNamed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ service, condition, want string }{
		"failed":    {`command: [sh, -c, "exit 3"]`, "completed_successfully", "db exited with status 3"},
		"unhealthy": {`command: [sleep, "1000"], healthcheck: {test: [CMD, /bin/busybox, "false"], interval: 100ms, retries: 1}`, "healthy", "db is unhealthy"},
		"no check":  {`command: [sleep, "1000"]`, "healthy", "has no healthcheck"},
		"slow":      {`command: [sleep, "1000"]`, "completed_successfully", "db is not ready after 50ms"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, `
services:
  db: {image: $SHELL_IMAGE, network_mode: none, `+c.service+`}
  gps-denied-onboard: {depends_on: {db: {condition: service_`+c.condition+`}}}`)
			if name == "slow" {
				r.options.ReadyTimeout = 50 * time.Millisecond
			}
			_, err := Up(t.Context(), r.eng, r.project, r.options)
			wantError(t, err, "gps-denied-onboard cannot start", c.want)
		})
	}
}
