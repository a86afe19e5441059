package placeholder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/fdr"
	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
	"tierloop/internal/base/poll"
	"tierloop/internal/test/testenv"
)

type env map[string]string

func (e env) config(t testing.TB) Config {
	t.Helper()
	c, err := FromEnv(func(name string) string { return e[name] })
	testenv.Check(t, err)
	return c
}

// start runs the SUT, and returns the function that stops it.
func (e env) start(t *testing.T) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	c, done := e.config(t), make(chan error)
	go func() { done <- Run(ctx, c) }()
	return func() {
		cancel()
		testenv.Check(t, <-done)
	}
}

func kinds(t *testing.T, dir string) (kinds []string) {
	t.Helper()
	for record, err := range fdr.Records(os.DirFS(dir)) {
		if !errors.Is(err, fdr.ErrCut) {
			testenv.Check(t, err)
			kinds = append(kinds, record.Kind)
		}
	}
	return kinds
}

func TestRunsWithNothingBound(t *testing.T) {
	env{}.start(t)()

	dir := t.TempDir()
	env{"FDR_DIR": dir, "FRAME_DIR": filepath.Join(dir, "absent"), "TILE_CACHE_DIR": dir}.start(t)()
	if got := kinds(t, dir); !slices.Equal(got, []string{"flight_header", "flight_footer"}) {
		t.Errorf("the FDR has %v", got)
	}
}

func TestBadEnvironmentIsReportedAtOnce(t *testing.T) {
	bad := env{
		"PLACEHOLDER_DEFECTS": "silent, slient", "PLACEHOLDER_FDR_CAP": "lots", "FC_ADDRESS": "serial://fc:1", "GCS_ADDRESS": "gcs:1",
		"MAVLINK_SIGNING_PASSKEY_FILE": filepath.Join(t.TempDir(), "absent"), "SATELLITE_PROVIDER_URL": "http://sat",
	}
	_, err := FromEnv(func(name string) string { return bad[name] })
	for variable := range bad {
		if !strings.Contains(fmt.Sprint(err), variable+":") {
			t.Errorf("nothing about %s in:\n%v", variable, err)
		}
	}
}

func TestOnTheWallClockItSendsSignedFixes(t *testing.T) {
	controller := testenv.Must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer controller.Close()
	testenv.Check(t, controller.SetDeadline(time.Now().Add(time.Minute)))
	key, keyFile := mavlink.Key{1, 2, 3}, filepath.Join(t.TempDir(), "key")
	testenv.Check(t, os.WriteFile(keyFile, fmt.Appendf(nil, "%x\n", key[:]), 0o600))
	r := newRig(t, env{
		"FDR_DIR": t.TempDir(), "FRAME_DIR": t.TempDir(), "FC_ADDRESS": "udp://" + controller.LocalAddr().String(), "MAVLINK_SIGNING_PASSKEY_FILE": keyFile,
	}, lap, 1, 0)
	delete(r.env, "GCS_ADDRESS")
	defer r.env.start(t)()

	truth, row := r.motion(0)
	row.Airspeed, row.Velocity = 0, [3]float64{}
	for number, buffer, began := 0, make([]byte, 2048), time.Now(); ; number++ {
		n, from, err := controller.ReadFromUDP(buffer)
		testenv.Check(t, err)
		sent := mavlink.Frame(buffer[:n])
		if !sent.SignedWith(key) {
			t.Fatalf("%v is not signed", sent)
		}
		if m, ok := mavlink.As[*apm.MessageStatustext](sent); ok && m.Text == "src="+anchored {
			return
		}
		r.now, r.gps = time.Since(began), func(row flight.Row) *geo.Point { return &row.Position }
		testenv.Must(controller.WriteToUDP(r.telemetry(row), from))
		pending := filepath.Join(r.env["FDR_DIR"], "frame")
		testenv.Check(t, os.WriteFile(pending, stamped(photograph(truth), r.now), 0o644),
			os.Rename(pending, filepath.Join(r.env["FRAME_DIR"], fmt.Sprintf("%08d.jpg", number))))
	}
}

func TestOnTheSteppedClockItAnswersEachStep(t *testing.T) {
	clock := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer clock.Close()
	station := testenv.Must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer station.Close()
	e := env{"FDR_DIR": t.TempDir(), "CLOCK_ADDRESS": "tcp://" + clock.Addr().String(), "GCS_ADDRESS": "udp://" + station.LocalAddr().String()}
	stop := e.start(t)
	conn := testenv.Must(clock.Accept())
	defer conn.Close()
	var sent byteCounts
	for step, answers := 0, json.NewDecoder(conn); step < 61; step++ {
		testenv.Must(fmt.Fprintf(conn, `{"time_us":%d,"frame":-1,"fc_bytes":0,"gcs_bytes":0}`+"\n", today.Add(time.Duration(step)*rigStep).UnixMicro()))
		testenv.Check(t, answers.Decode(&sent))
	}
	stop()
	if heartbeat := encoded(mavlink.Companion, mavlink.Heartbeat(apm.MAV_TYPE_ONBOARD_CONTROLLER)); sent != (byteCounts{GCS: int64(4 * len(heartbeat))}) {
		t.Errorf("in 3 s it sent %+v, want four heartbeats to the ground station", sent)
	}
	if got := kinds(t, e["FDR_DIR"]); !slices.Equal(got, []string{"flight_header", "flight_footer"}) {
		t.Errorf("the FDR has %v", got)
	}
}

func TestFDRStaysUnderItsCapAndLogsDrops(t *testing.T) {
	dir := t.TempDir()
	r := newRecorder(env{"FDR_DIR": dir, "PLACEHOLDER_FDR_CAP": "8KiB"}.config(t), defaults)
	testenv.Check(t, r.keep(outputs{records: []record{newRecord(today, "flight_header", struct{}{})}}))
	for range 500 {
		r.write(newRecord(today, "log", struct{}{}))
		var total int64
		testenv.Check(t, filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				total += info.Size()
			}
			return err
		}))
		if total > 8<<10 {
			t.Fatalf("the FDR holds %d bytes", total)
		}
	}
	testenv.Check(t, r.close())
	if got := kinds(t, dir); !slices.Contains(got, "segment_rollover") || slices.Contains(got, "flight_header") {
		t.Errorf("the FDR has %v", got)
	}
}

func TestHostileFDR(t *testing.T) {
	dir := t.TempDir()
	defer env{"FDR_DIR": dir, "PLACEHOLDER_DEFECTS": "hostile-fdr"}.start(t)()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	testenv.Check(t, poll.Until(ctx, func(context.Context) error {
		if planted, _ := filepath.Glob(filepath.Join(dir, "odd-*", "*")); len(planted) != 14 {
			return fmt.Errorf("planted %q", planted)
		}
		return nil
	}))
}
