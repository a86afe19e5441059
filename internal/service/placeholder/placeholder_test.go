package placeholder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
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
	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
	"tierloop/internal/base/poll"
	"tierloop/internal/data/mark"
	"tierloop/internal/test/testenv"
)

type env map[string]string

func (e env) config(t *testing.T) Config {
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

func east(metres float64) geo.Point {
	return geo.FromE7(geo.Offset(geo.Point{Lat: 50, Lon: 36}, 90, metres).E7())
}

func show(t *testing.T, dir string, number int, p geo.Point) {
	t.Helper()
	picture := image.NewGray(image.Rect(0, 0, 256, 64))
	mark.Write(picture, p)
	var encoded bytes.Buffer
	testenv.Check(t, jpeg.Encode(&encoded, picture, nil))
	pending := filepath.Join(t.TempDir(), "frame")
	testenv.Check(t, os.WriteFile(pending, encoded.Bytes(), 0o644))
	testenv.Check(t, os.Rename(pending, filepath.Join(dir, fmt.Sprintf("%08d.jpg", number))))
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
		"PLACEHOLDER_DEFECTS": "silent, slient", "PLACEHOLDER_FDR_CAP": "lots", "FC_ADDRESS": "tcp://fc:1", "GCS_ADDRESS": "gcs:1",
		"MAVLINK_SIGNING_PASSKEY_FILE": filepath.Join(t.TempDir(), "absent"), "SATELLITE_PROVIDER_URL": "http://sat",
	}
	_, err := FromEnv(func(name string) string { return bad[name] })
	for variable := range bad {
		if !strings.Contains(fmt.Sprint(err), variable+":") {
			t.Errorf("nothing about %s in:\n%v", variable, err)
		}
	}
}

func TestFramesBecomeSignedFixesAndAreReadOnceAcrossARestart(t *testing.T) {
	controller, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	testenv.Check(t, err)
	defer controller.Close()
	testenv.Check(t, controller.SetDeadline(time.Now().Add(time.Minute)))
	key, keyFile := mavlink.Key{1, 2, 3}, filepath.Join(t.TempDir(), "key")
	testenv.Check(t, os.WriteFile(keyFile, fmt.Appendf(nil, "%x\n", key[:]), 0o600))
	e := env{"FDR_DIR": t.TempDir(), "FRAME_DIR": t.TempDir(), "FC_ADDRESS": "udp://" + controller.LocalAddr().String(), "MAVLINK_SIGNING_PASSKEY_FILE": keyFile}

	frames := mavlink.NewScanner(controller)
	for number := range 2 {
		stop, want := e.start(t), east(7*float64(number))
		show(t, e["FRAME_DIR"], number, want)
		for got := (geo.Point{}); got != want; {
			frame, err := frames.Next()
			testenv.Check(t, err)
			if !frame.SignedWith(key) {
				t.Fatalf("%v is not signed", frame)
			}
			if gps, ok := mavlink.As[*apm.MessageGpsInput](frame); ok {
				got = geo.FromE7(gps.Lat, gps.Lon)
			}
		}
		stop()
	}
	flight := []string{"flight_header", "outbound_estimate", "flight_footer"}
	if got := kinds(t, e["FDR_DIR"]); !slices.Equal(got, slices.Repeat(flight, 2)) {
		t.Errorf("the FDR has %v", got)
	}
}

func TestNavigator(t *testing.T) {
	const dark = -1
	for name, c := range map[string]struct {
		defect   defect
		frames   []float64 // metres east
		at       float64
		label    string
		accuracy float64
	}{
		"on tiles":           {"", []float64{0, 7}, 7, anchored, 3},
		"off tiles":          {"", []float64{0, 150}, 150, propagated, 4.5},
		"blackout":           {"", []float64{0, 7, dark, dark}, 21, deadReckoned, 19},
		"recovery":           {"", []float64{0, 7, dark, 20}, 20, anchored, 3},
		"outlier":            {"", []float64{0, 7, 400}, 14, propagated, 11},
		"outliers that last": {"", []float64{0, 7, 900, 907, 914, 921}, 921, propagated, 4.5},
		"trusting":           {trustOutliers, []float64{0, 7, 400}, 400, propagated, 4.5},
		"overconfident":      {overconfident, []float64{0, 7, dark}, 14, deadReckoned, 3},
		"hiding":             {hideBlackout, []float64{0, 7, dark}, 14, anchored, 11},
	} {
		n := navigator{defects: defects{c.defect}, anchors: func(p geo.Point) bool { return geo.Distance(p, east(0)) < 100 }}
		for _, metres := range c.frames {
			n.see(east(metres), metres != dark)
			n.hear(east(5000)) // a spoof
		}
		if got := n.output(); geo.Distance(got.Point, east(c.at)) > 0.1 || got.Label != c.label || got.Accuracy != c.accuracy {
			t.Errorf("%s: %.1f m east, %s, within %v m", name, geo.Distance(got.Point, east(0)), got.Label, got.Accuracy)
		}
	}
}

func TestFDRStaysUnderItsCapAndLogsDrops(t *testing.T) {
	dir := t.TempDir()
	r, err := openRecorder(env{"FDR_DIR": dir, "PLACEHOLDER_FDR_CAP": "8KiB"}.config(t))
	testenv.Check(t, err)
	for range 500 {
		r.log("one of many")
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
	testenv.Check(t, r.close(true))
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
