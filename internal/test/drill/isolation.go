package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/link"
	"tierloop/e2e/msp"
	"tierloop/e2e/sat"
)

// isolation finds the stack clean, litters all of it, and sees the litter. Run
// it twice on one stack. Package stack tests the SUT's own container.
var isolation = []e2e.Scenario{{
	ID: "LITTER", Name: "leaves something everywhere", Adapter: e2e.INav,
	Needs: e2e.Flying | e2e.Satellite,
	Run: func(t *e2e.T) {
		awaitStarts(t, 1) // so the FDR has nothing of an earlier start
		found := litter(t)
		t.Check("clean", len(found) == 0, "left by the scenario before: %v", found)

		t.Must(os.WriteFile("/tmp/litter", nil, 0o644))
		stray := exec.Command("/tierloop", "serve", "sat", "--port", "0")
		stray.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		t.Must(stray.Start())
		t.Must(t.Satellite().Configure(t.Context(), sat.Behaviour{Status: 503}))
		t.Wait("the firmware has a fix", 30*time.Second, func() error {
			t.Link().Inject(msp.Encode(msp.Request, msp.SensorGPS{FixType: 3, Satellites: 12, Lat: 1e7, Lon: 2e7}))
			gps, err := t.INav().GPS(t.Context())
			if err == nil && gps.Fix != msp.Fix3D {
				err = fmt.Errorf("it has %+v", gps)
			}
			return err
		})
		t.Play(flight.Flight{Length: time.Millisecond, Frames: []flight.Frame{{Data: []byte("litter")}}}).Wait()
		found = litter(t)
		t.Check("littered", slices.Equal(found, []string{"file", "process", "frame", "fix", "link records", "mock behaviour"}), "only %v", found)
	},
}}

func litter(t *e2e.T) (found []string) {
	note := func(what string, present bool) {
		if present {
			found = append(found, what)
		}
	}
	_, err := os.Stat("/tmp/litter")
	note("file", err == nil)
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	note("process", slices.ContainsFunc(commands, func(path string) bool {
		command, _ := os.ReadFile(path)
		return strings.Contains(string(command), "serve\x00sat")
	}))
	frames, err := os.ReadDir("/site/frames/live")
	t.Must(err)
	note("frame", len(frames) > 0)
	gps, err := t.INav().GPS(t.Context())
	t.Must(err)
	note("fix", gps.Lat != 0) // iNav keeps the position for ever
	note("link records", slices.ContainsFunc(t.Link().Records(), func(r link.Record) bool { return r.Origin == link.Injected }))
	_, err = t.Satellite().Publish(t.Context(), sat.Tile{})
	note("mock behaviour", err != nil && strings.Contains(err.Error(), "503"))
	return found
}
