package run

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/link"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
	"tierloop/internal/config"
	"tierloop/internal/evidence/results"
	"tierloop/internal/sim/camera"
	"tierloop/internal/test/exampletest"
	"tierloop/internal/test/testenv"
)

// only runs one scenario.
func only(t *testing.T, s e2e.Scenario, settings ...string) (results.Row, string) {
	t.Helper()
	rows, dir := runLocally(t, []e2e.Scenario{s}, append(settings, "run.pattern=^"+s.ID+"$")...)
	return rows[0], dir
}

func hop(t *e2e.T) *e2e.Flown { return t.Fly(flight.Plan{Length: 2 * time.Second}) }

func TestAScenarioMustJudgeSomethingItself(t *testing.T) {
	row, _ := only(t, flying("IDLE", func(t *e2e.T) { t.Replay(t.FlightOf(2 * time.Second)) }))
	want(t, row, results.Error, "verified nothing")
}

func TestAFixThatWasDroppedIsNotHeld(t *testing.T) {
	row, _ := only(t, flying("CUT", func(t *e2e.T) {
		f := t.TakeOff(flight.Plan{Length: 3 * time.Second, Faults: []flight.Fault{{Kind: flight.BadLink, At: time.Second, Link: link.Impairment{Cut: true}}}})
		t.Link().AwaitFix(f.From, time.Second, nil)
		t.Cleanup(func() { // the link still answers here
			_, found := t.Link().AwaitFix(f.From, time.Second, nil)
			t.Check("cleanup", found, "no fix")
		})
		f.Wait()
		cut := t.Link().During(f.Faults[0].After(time.Second / 10))
		held, _ := t.Link().Fixes().Held(f.To)
		t.Measure("sent", float64(len(cut)), "", e2e.AtLeast(5))
		t.Measure("delivered", stats.Count(cut, func(f output.Fix) bool { return f.Delivered }), "", e2e.Exactly(0))
		t.Measure("held_for", f.To.Sub(held.At).Seconds(), "s", e2e.Between(1.9, 2.3))
	}))
	want(t, row, results.Pass)
}

func TestTheServerChecksNeeds(t *testing.T) {
	s := flying("UNDECLARED", func(t *e2e.T) { t.SUT().Kill() })
	s.Needs = 0
	row, _ := only(t, s)
	want(t, row, results.Error, "uses sut without declaring it")
}

func TestEveryFrameIsAJPEGOfTheCamerasSizeWithItsTimeAndNothingElse(t *testing.T) {
	var picture bytes.Buffer
	testenv.Check(t, png.Encode(&picture, image.NewRGBA(image.Rect(0, 0, 50, 60))))
	located := slices.Concat([]byte("\xff\xd8\xff\xe1\x00\x0dExif lat 50"), camera.Default().Black()[2:])
	temporary := filepath.Dir(t.TempDir()) // the site's folders will be beside that one
	row, _ := only(t, flying("FRAMES", func(e *e2e.T) {
		f, _, err := e.FlightOf(3*time.Second).WithOutliers(e.Tiles(), flight.Outliers{Every: 3})
		e.Must(err)
		f, _, err = f.WithBlackout(flight.Blackout{Start: time.Second, Length: time.Second / 3})
		e.Must(err)
		f.Frames[0], f.Frames[1] = flight.Frame{Data: picture.Bytes()}, flight.Frame{At: f.Frames[1].At, Data: located}
		e.Play(f).Wait()
		paths := testenv.Must(filepath.Glob(filepath.Join(temporary, "*/frames/live/*.jpg")))
		for _, path := range paths {
			data := testenv.Must(os.ReadFile(path))
			header, err := camera.ReadHeader(data)
			if err != nil || header != (camera.Header{Width: 320, Height: 240, Channels: 1, JPEG: true}) ||
				!bytes.HasPrefix(data[6:], []byte("time_boot_us=")) || bytes.Contains(data, []byte("Exif")) {
				t.Errorf("%s: %+v, %v, %.40q", filepath.Base(path), header, err, data)
			}
		}
		e.Measure("frames", float64(len(paths)), "", e2e.Exactly(9))
	}))
	want(t, row, results.Pass)
}

func TestAFlightThatCoastingWouldPassGivesNoVerdict(t *testing.T) {
	s := flying("STRAIGHT", func(t *e2e.T) { accurate(t, t.Fly(flight.Plan{Length: time.Second, Demanding: true})) })
	s.Needs, s.World.Route = s.Needs&^e2e.TileCache, &flight.Route{Airspeed: 8, Waypoints: make([]flight.Waypoint, 2)}
	s.World.Route.Waypoints[0].Lat, s.World.Route.Waypoints[1].Lat = 50, 50.02
	for i := range 2 {
		s.World.Route.Waypoints[i].Lon, s.World.Route.Waypoints[i].HeightM = 36, 100
	}
	row, _ := only(t, s, "world.wind=0", "world.gusts=0", "camera.rate=0.2", "camera.width=32")
	want(t, row, results.Error, "a SUT that coasted would pass")
}

func TestScenariosThatWatchShareOneFlightAndItsFindings(t *testing.T) {
	var scenarios []e2e.Scenario
	for _, id := range []string{"WATCH-A", "WATCH-B", "WATCH-C"} {
		s := flying(id, func(t *e2e.T) { t.Measure("fixes", float64(len(t.Watch().Fixes())), "", e2e.AtLeast(10)) })
		s.Watches = true
		scenarios = append(scenarios, s)
	}
	rows, dir := runLocally(t, scenarios, "run.pattern=WATCH", "sut.defects=altitude-in-feet",
		"limits.all.fix_altitude_error_p95.max=1000", "limits.WATCH-B.fix_altitude_error_p95.max=15", "limits.WATCH-C.fixes.min=1000")
	want(t, rows[0], results.Pass)
	want(t, rows[1], results.Fail, "fix_altitude_error_p95")
	want(t, rows[2], results.Fail, "fixes is")
	flights := testenv.Must(filepath.Glob(filepath.Join(dir, "evidence/*/*/flight-1")))
	if len(flights) != 1 || !slices.ContainsFunc(rows[2].Evidence, func(name string) bool { return strings.HasSuffix(flights[0], name) }) {
		t.Errorf("the flights are %q, and a guest's evidence is %q", flights, rows[2].Evidence)
	}
}

func TestSteppedFlightsRepeatAndTheWallClockAgrees(t *testing.T) {
	s := flying("HOP", func(t *e2e.T) { accurate(t, hop(t)) })
	first, _ := only(t, s)
	second, _ := only(t, s)
	if diff := cmp.Diff(first.Measurements, second.Measurements); diff != "" || first.Result != results.Pass || first.Clock != results.Stepped {
		t.Errorf("%s on the %s clock; the second run differs by:\n%s", first.Result, first.Clock, diff)
	}
	// A machine that is busy with other tests may keep the row from a verdict, and never fails it.
	wall, _ := only(t, s, "run.clock=wall")
	if wall.Clock != results.Wall || wall.Result != results.Pass && !strings.Contains(wall.Message, "no verdict on the SUT") {
		t.Errorf("%s on the %s clock: %s", wall.Result, wall.Clock, wall.Message)
	}
}

func TestASteppedSUTThatStopsAnsweringFails(t *testing.T) {
	exampletest.NeedModules(t, "socket")
	const connect = `import os, socket, time; host, port = os.environ["CLOCK_ADDRESS"][6:].split(":"); s = socket.create_connection((host, int(port))); `
	for program, message := range map[string]string{
		"import time; time.sleep(99)":                           "has not connected to CLOCK_ADDRESS",
		connect + "time.sleep(99)":                              "has not answered a step",
		connect + `s.send(b"ok" + bytes([10])); time.sleep(99)`: `answered a step with "ok"`,
	} {
		script := filepath.Join(t.TempDir(), "sut.py")
		testenv.Check(t, os.WriteFile(script, []byte(program), 0o644))
		timeout := map[bool]string{true: "1m", false: "2s"}[strings.Contains(program, "send")]
		row, _ := only(t, flying("STUCK", func(t *e2e.T) { hop(t) }), "sut.command=["+exampletest.Python+", "+script+"]", "sut.ready.timeout="+timeout)
		want(t, row, results.Fail, message)
	}
}

func TestASteppedScenarioThatNeverEndsRunsOutOfBudget(t *testing.T) {
	s := flying("ENDLESS", func(t *e2e.T) {
		for !errors.Is(t.Context().Err(), context.Canceled) {
			t.Sleep(time.Minute)
		}
	})
	s.Needs = 0
	row, _ := only(t, s)
	want(t, row, results.Error, "budget of 3m12s on the stepped clock")
}

func TestWhatIsNotConfiguredIsSkippedAndSaysWhatToSet(t *testing.T) {
	signed, smoothed := flying("SIGNED", nil), flying("SMOOTHED", nil)
	signed.Needs, smoothed.Settings = e2e.Signing, []string{"sut.fdr.smoothed"}
	cfg := testenv.Must(config.Load(config.Source{Set: []string{"fc.ardupilot.unsigned=true", "sut.image=theirs"}}))
	cell := results.Cell{Adapter: "ardupilot"}
	if got := lacks(cfg, &signed, cell) + "; " + lacks(cfg, &smoothed, cell); got != "fc.ardupilot.unsigned declares signing off; not configured: set sut.fdr.smoothed" {
		t.Error(got)
	}
}

func TestAReplayTooHighForTheSimulatorIsNotTheSUTsFault(t *testing.T) {
	row, _ := only(t, flying("HIGH", func(t *e2e.T) { accurate(t, hop(t)) }), "world.ground_altitude=5950")
	want(t, row, results.Error, "no replay above 5000 m")
}

func TestTheReportQuotesNoFileThatMayHoldASecret(t *testing.T) {
	s := flying("LEAKY", func(t *e2e.T) { accurate(t, hop(t)) })
	for allow, quoted := range map[string]bool{"other": true, "fdr": false} {
		_, dir := only(t, s, "canary.allow.passkey=["+allow+"]")
		if page := string(testenv.Must(os.ReadFile(filepath.Join(dir, results.HTMLFile)))); strings.Contains(page, "outbound_estimate {") != quoted {
			t.Errorf("with a secret allowed in %s, the FDR is quoted: %v", allow, !quoted)
		}
	}
}
