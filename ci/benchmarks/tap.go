package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"tierloop/e2e"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/msp"
	"tierloop/internal/evidence/results"
	"tierloop/internal/fc"
	"tierloop/internal/fc/control"
	"tierloop/internal/fc/sitl"
	"tierloop/internal/wire"
)

func benchTap(b *B) {
	for _, c := range fc.All() {
		adapter := e2e.Adapter(c.Name)
		benchTapLatency(b, adapter)
		benchFreshFirmware(b, adapter, "", false)
		if binary := os.Getenv("TIERLOOP_" + strings.ToUpper(c.Name) + "_BIN"); binary != "" {
			benchFreshFirmware(b, adapter, binary, false)
			if c.Steps {
				benchFreshFirmware(b, adapter, binary, true)
			}
		}
	}
}

// servedTap is "tierloop serve", and a client of its control port.
type servedTap struct {
	*control.Client
	network, address string // the SUT's port
}

func serveTap(b *B, adapter e2e.Adapter) (t servedTap, stop func()) {
	cmd := exec.Command(b.Binary, "serve", string(adapter), "--port=0", "--observer-port=0", "--control-port=0")
	out, err := cmd.StdoutPipe()
	check(err)
	check(cmd.Start())
	line, err := bufio.NewReader(out).ReadString('\n')
	check(err)
	go func() { _, _ = io.Copy(io.Discard, out) }()
	ports := regexp.MustCompile(`SUT (\w+)://(\S+), .* control tcp://(\S+)`).FindStringSubmatch(line)
	client, err := control.Dial(context.Background(), wire.Direct, ports[3], "")
	check(err)
	return servedTap{client, ports[1], ports[2]}, func() {
		check(cmd.Process.Signal(syscall.SIGTERM))
		check(cmd.Wait())
	}
}

// benchTapLatency times a question and its answer through the tap, with a
// subscriber recording it. That is both directions plus the stand-in's own work,
// so it is more than what the tap adds.
func benchTapLatency(b *B, adapter e2e.Adapter) {
	t, stop := serveTap(b, adapter)
	defer stop()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	_, err := t.Fresh(ctx, control.Options{})
	check(err)
	subscription, err := t.Subscribe(ctx)
	check(err)
	recorded := make(chan int)
	go func() {
		n := 0
		for record, err := range subscription.All() {
			check(err)
			if record.SentBySUT() {
				n++
			}
		}
		recorded <- n
	}()

	conn, err := net.Dial(t.network, t.address)
	check(err)
	defer conn.Close()
	check(conn.SetDeadline(time.Now().Add(10 * time.Minute)))
	ask := askOverMAVLink
	if adapter == e2e.INav {
		ask = askOverMSP
	}
	roundTrip, asked := ask(conn), 0
	for _, load := range []struct {
		name  string
		n     int
		pause time.Duration
	}{{"200 a second", 2000, 5 * time.Millisecond}, {"back to back", 50_000, 0}} {
		var times Times
		for range b.Size(load.n) {
			time.Sleep(load.pause)
			began := time.Now()
			roundTrip()
			times = append(times, time.Since(began))
		}
		asked += len(times)
		Under(fmt.Sprintf("Tap, %s: p99 of a round trip to the stand-in, %s", adapter, load.name), times.Quantile(0.99).Seconds()*1000, 1, "ms")
	}
	check(subscription.End())
	if n := <-recorded; n != asked {
		check(fmt.Errorf("the tap recorded %d of %d frames", n, asked))
	}
}

func askOverMSP(conn net.Conn) func() {
	client := msp.NewClient(conn)
	return func() {
		_, err := msp.Get[msp.RawGPS](context.Background(), client)
		check(err)
	}
}

func askOverMAVLink(conn net.Conn) func() {
	c := mavlink.NewConn(conn, mavlink.Encoder{Source: mavlink.Companion})
	return func() {
		check(c.Send(&apm.MessageCommandLong{TargetSystem: 1, TargetComponent: 1, Command: common.MAV_CMD_USER_1}))
		for {
			f, err := c.Next()
			check(err)
			if f.Name() == "COMMAND_ACK" {
				return
			}
		}
	}
}

// benchFreshFirmware takes the set-up time of each scenario after the first.
// The SUT is made fresh in the same time, so the firmware's share is no larger.
func benchFreshFirmware(b *B, adapter e2e.Adapter, binary string, airborne bool) {
	scenario, what, limit := "FT-P-12", "a fresh", 300*time.Millisecond
	if airborne {
		scenario, what, limit = "LOOP-01", "an airborne", time.Second
	}
	id, kind := strings.ToLower("bench-fc-"+rand.Text()[:8]), "stand-in"
	args := []string{
		"run", "--run-id", id, "--results-dir", b.Dir, "--fc-adapter", string(adapter), "--vio-strategy", "okvis2",
		"-k", scenario, "--duration", "6s", "--workers", "1", "--repeat", fmt.Sprint(b.Rounds + 1),
	}
	if binary != "" {
		ref := "tierloop-bench-sitl:" + id
		added := Exec(exec.Command(b.Binary, "sitl", "add", string(adapter), binary, "--image", ref), 0)
		defer Exec(exec.Command("docker", "rmi", ref), 0)
		Figure(fmt.Sprintf("`sitl add %s`, with its trial boot", adapter), Times{added.Wall})
		kind, args = "real", append(args, fmt.Sprintf("--set=fc.%s.image=%s", adapter, ref), fmt.Sprintf("--set=fc.%s.binary=%s", adapter, sitl.AddedBinary(adapter)))
	}
	Exec(exec.Command(b.Binary, args...), 0)
	record, err := results.Read(filepath.Join(b.Dir, "run-"+id))
	check(err)
	var waits Times
	for _, row := range record.Rows[1:] {
		waits = append(waits, time.Duration(row.SetupMS)*time.Millisecond)
	}
	Within(fmt.Sprintf("Wait for %s flight controller and SUT, %s, %s", what, adapter, kind), waits, limit)
}
