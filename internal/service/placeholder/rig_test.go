package placeholder

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/msp"
	"tierloop/e2e/sat"
	"tierloop/e2e/stats"
	"tierloop/internal/fc/telemetry"
	"tierloop/internal/sim/airframe"
	simcamera "tierloop/internal/sim/camera"
	"tierloop/internal/sim/ground"
	"tierloop/internal/test/testenv"
)

const (
	groundAltM = 140
	rigStep    = 50 * time.Millisecond
	leadIn     = 2 * time.Second
	bootedFor  = 1000 * time.Second
)

var (
	today = time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
	lap   = flight.Conditions{
		Route: ground.Lap(ground.Home, 100, 20), Wind: flight.Wind{Speed: 4, FromDeg: 250, Gusts: 1}, GroundAltM: groundAltM, Seed: 1,
	}
	lens = simcamera.New(simcamera.Default(), simcamera.NewMap(ground.Zoom, groundAltM,
		func(_ context.Context, id flight.TileID) ([]byte, error) {
			return ground.Tile(1, ground.CameraDay, id), nil
		}))
)

var made sync.Map

// once makes the bytes for a key once for all tests.
func once(key any, create func() []byte) []byte {
	f, _ := made.LoadOrStore(key, sync.OnceValue(create))
	return f.(func() []byte)()
}

func photograph(from flight.State) []byte {
	return once(from, func() []byte { return testenv.Must(lens.Picture(context.Background(), from, flight.Flaws{}, 0)) })
}

// A rig flies a SUT step by step, with no sockets, and keeps what it sends.
type rig struct {
	t   testing.TB
	env env
	sut *sut

	now     time.Duration
	motion  func(time.Duration) (flight.State, flight.Row)
	picture func(flight.State) []byte // nil for no frame
	gps     func(flight.Row) *geo.Point
	before  func(inputs) // sees each step's inputs
	toSUT   inputs
	frames  int

	fixes   []sentFix
	texts   map[string][]time.Duration
	sent    []mavlink.Frame // to ArduPilot
	records []record
	tiles   []sat.Tile
}

// A sentFix is a fix on either link, with its errors.
type sentFix struct {
	at                      time.Duration
	kind                    uint8
	accuracy                float64
	miss, altMiss, velocity float64
	label                   string
}

// newRig gives the SUT the tiles of a seed, under the first so long of the flight.
func newRig(t testing.TB, e env, c flight.Conditions, seed uint64, length time.Duration) *rig {
	t.Helper()
	dir, manifest := t.TempDir(), "zoom_level,tile_x,tile_y,capture_date,jpeg_path\n"
	motion := airframe.NewFlight(c)
	for at := time.Duration(0); at <= length; at += time.Second {
		state, _ := motion.At(at)
		for corner := range square2(3) {
			id := flight.TileAt(moved(state.Position, complex(float64(60*corner.X-60), float64(60*corner.Y-60))), ground.Zoom)
			name := fmt.Sprintf("%d-%d.jpg", id.X, id.Y)
			if !strings.Contains(manifest, name) {
				manifest += fmt.Sprintf("%d,%d,%d,2026-12-01,%s\n", id.Zoom, id.X, id.Y, name)
				picture := once(fmt.Sprint(seed, id), func() []byte { return ground.Tile(seed, ground.CacheDay, id) })
				testenv.Check(t, os.WriteFile(filepath.Join(dir, name), picture, 0o644))
			}
		}
	}
	e["TILE_CACHE_DIR"], e["CAMERA_FILE"], e["GCS_ADDRESS"] = dir, filepath.Join(dir, "camera.json"), "udp://station:1"
	testenv.Check(t,
		os.WriteFile(filepath.Join(dir, "manifest.csv"), []byte(manifest), 0o644),
		os.WriteFile(e["CAMERA_FILE"], testenv.Must(json.Marshal(simcamera.Default())), 0o644))
	r := &rig{t: t, env: e, sut: newSUT(e.config(t)), motion: airframe.NewFlight(c).At, picture: photograph, texts: map[string][]time.Duration{}}
	r.gps = func(row flight.Row) *geo.Point {
		if r.now >= leadIn {
			return nil
		}
		return &row.Position
	}
	return r
}

// fly returns the fixes of the time that it adds.
func (r *rig) fly(length time.Duration) []sentFix {
	first := len(r.fixes)
	for end := r.now + length; r.now < end; r.now += rigStep {
		if due := time.Duration(r.frames) * time.Second / 3; due <= r.now {
			if state, _ := r.motion(due); r.picture != nil {
				r.toSUT.frames = []frame{{number: r.frames, jpeg: stamped(r.picture(state), due)}}
			}
			r.frames++
		}
		truth, row := r.motion(r.now)
		if r.now%(2*rigStep) == 0 {
			r.toSUT.fc = append(r.toSUT.fc, r.telemetry(row)...)
		}
		if r.before != nil {
			r.before(r.toSUT)
		}
		out := r.sut.step(today.Add(r.now), r.toSUT)
		r.toSUT = inputs{}
		r.hear(out, truth)
	}
	return r.fixes[first:]
}

func stamped(picture []byte, at time.Duration) []byte {
	comment := fmt.Sprint("time_boot_us=", (bootedFor + at).Microseconds())
	return append(append([]byte{0xFF, 0xD8, 0xFF, 0xFE, 0, byte(len(comment) + 2)}, comment...), picture[2:]...)
}

func encoded(from mavlink.Address, messages ...mavlink.Message) (data []byte) {
	encoder := mavlink.Encoder{Source: from}
	for _, m := range messages {
		data = append(data, encoder.Encode(m)...)
	}
	return data
}

func (r *rig) telemetry(row flight.Row) (data []byte) {
	moment := telemetry.Moment{Row: row, Uptime: bootedFor + r.now}
	if p := r.gps(row); p != nil {
		moment.Position, moment.Reveal = *p, true
	}
	if r.env["FC_ADAPTER"] == "inav" {
		for _, reply := range moment.Replies() {
			data = append(data, msp.Encode(msp.Reply, reply)...)
		}
		return data
	}
	return encoded(mavlink.Autopilot, moment.Messages()...)
}

func (r *rig) hear(out outputs, truth flight.State) {
	testenv.Check(r.t, out.err)
	r.records, r.tiles = append(r.records, out.records...), append(r.tiles, out.tiles...)
	add := func(kind uint8, p geo.Point, alt, accuracy, north, east, down float64) {
		v := truth.Velocity
		r.fixes = append(r.fixes, sentFix{
			r.now, kind, accuracy, geo.Distance(p, truth.Position), math.Abs(alt - truth.AltM),
			math.Hypot(math.Hypot(north-v[0], east-v[1]), down-v[2]), r.sut.announced,
		})
	}
	for _, data := range out.fc {
		if r.env["FC_ADAPTER"] == "inav" {
			f, _, _ := msp.Cut(data)
			if m, ok := f.Message().(msp.SensorGPS); ok {
				add(m.FixType, geo.FromE7(m.Lat, m.Lon), float64(m.Alt)/100, float64(m.HorizontalAccuracy)/1000,
					float64(m.VelNorth)/100, float64(m.VelEast)/100, float64(m.VelDown)/100)
			}
			continue
		}
		r.sent = append(r.sent, data)
		if m, ok := mavlink.As[*apm.MessageGpsInput](data); ok {
			add(m.FixType, geo.FromE7(m.Lat, m.Lon), float64(m.Alt), float64(m.HorizAccuracy), float64(m.Vn), float64(m.Ve), float64(m.Vd))
		}
	}
	for _, data := range out.gcs {
		if m, ok := mavlink.As[*apm.MessageStatustext](data); ok {
			r.texts[m.Text] = append(r.texts[m.Text], r.now)
		}
	}
}

func percentile(fixes []sentFix, p float64, of func(sentFix) float64) float64 {
	return stats.Percentile(stats.Of(fixes, of), p)
}

func miss(f sentFix) float64 { return f.miss }

func percentLabelled(fixes []sentFix, label string) float64 {
	return stats.Percent(fixes, func(f sentFix) bool { return f.label == label })
}

// within fails a test unless a figure is in a range.
func within(t *testing.T, what string, got, low, high float64) {
	t.Helper()
	if t.Logf("%s: %.3g", what, got); !(low <= got && got <= high) {
		t.Errorf("%s is %.4g, want %g to %g", what, got, low, high)
	}
}
