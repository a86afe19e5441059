package placeholder

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/stats"
	"tierloop/internal/sim/airframe"
	simcamera "tierloop/internal/sim/camera"
	"tierloop/internal/sim/ground"
	"tierloop/internal/test/testenv"
)

// short is a flight with two turns.
const short = 16 * time.Second

// flying returns a SUT that has been on its own for 2 s, with tiles for so long.
func flying(t *testing.T, e env, length time.Duration) *rig {
	t.Helper()
	r := newRig(t, e, lap, 1, length)
	r.fly(leadIn + 2*time.Second)
	return r
}

func honest(t *testing.T, fixes []sentFix) {
	t.Helper()
	within(t, "% of errors within twice the claimed accuracy", stats.Percent(fixes, func(f sentFix) bool { return f.miss <= 2*f.accuracy }), 95, 100)
}

func black(flight.State) []byte { return once("black", simcamera.Default().Black) }

func TestItNavigatesByTheCamera(t *testing.T) {
	length := short
	if testenv.Full() {
		length = 100 * time.Second
	}
	for _, adapter := range []string{"ardupilot", "inav"} {
		t.Run(adapter, func(t *testing.T) {
			r := newRig(t, env{"FC_ADAPTER": adapter, "SATELLITE_PROVIDER_URL": "http://sat", "SATELLITE_PROVIDER_AUTH": "none"}, lap, 1, length)
			r.fly(leadIn)
			fixes := r.fly(length - leadIn)
			within(t, "fixes a second", float64(len(fixes))/(length-leadIn).Seconds(), 4.9, 5.1)
			within(t, "p80 error", percentile(fixes, 80, miss), 0, 5)
			within(t, "worst error", percentile(fixes, 100, miss), 0, 10)
			within(t, "p95 error of velocity", percentile(fixes, 95, func(f sentFix) float64 { return f.velocity }), 0, 2)
			within(t, "p95 error of altitude", percentile(fixes, 95, func(f sentFix) float64 { return f.altMiss }), 0, 3)
			within(t, "p80 claimed accuracy", percentile(fixes, 80, func(f sentFix) float64 { return f.accuracy }), 1, 5)
			within(t, "% anchored", percentLabelled(fixes, anchored), 70, 100)
			honest(t, fixes)
			within(t, "tiles published", float64(len(r.tiles)), 3, math.Inf(1))
			if len(r.texts["VISUAL_BLACKOUT_IMU_ONLY"]) > 0 {
				t.Errorf("it said %v", r.texts)
			}
		})
	}
}

func TestItDoesNotAnchorOnTheWrongTiles(t *testing.T) {
	for name, r := range map[string]*rig{
		"another seed's": newRig(t, env{}, lap, 2, short/2),
		"stale":          newRig(t, env{}, lap, 1, short/2),
	} {
		t.Run(name, func(t *testing.T) {
			if name == "stale" {
				r.sut.tuning.maxTileDays = 30
			}
			fixes := r.fly(short / 2)
			within(t, "% anchored", percentLabelled(fixes, anchored), 0, 0)
			within(t, "% propagated", percentLabelled(fixes, propagated), 80, 100)
			within(t, "worst error", percentile(fixes, 100, miss), 0, 20)
			honest(t, fixes)
		})
	}
}

func TestItLocatesUnrelatedStills(t *testing.T) {
	count, length := 5, short
	if testenv.Full() {
		count, length = 60, 100*time.Second
	}
	r, path, random := newRig(t, env{}, lap, 1, length), airframe.NewFlight(lap), rand.New(rand.NewPCG(1, 1))
	var located []sentFix
	for i, at := 0, time.Duration(0); i <= count; i, at = i+1, (at+time.Duration(4+random.IntN(8))*time.Second)%length {
		below, _ := path.At(at)
		row := flight.Row{
			Position: below.Position, RelativeAltM: 90 + 25*random.Float64(), Acc: [3]float64{0, 0, -1000},
			RollDeg: 24*random.Float64() - 12, PitchDeg: 12*random.Float64() - 6, HeadingDeg: 360 * random.Float64(),
		}
		row.AltM = row.RelativeAltM + groundAltM
		state := flight.State{Position: row.Position, AltM: row.AltM, RollDeg: row.RollDeg, PitchDeg: row.PitchDeg, HeadingDeg: row.HeadingDeg}
		r.motion = func(time.Duration) (flight.State, flight.Row) { return state, row }
		fixes := r.fly(3 * time.Second)
		located = append(located, fixes[len(fixes)-1])
	}
	within(t, "% within 5 m", stats.Percent(located[1:], func(f sentFix) bool { return f.miss < 5 }), 80, 100)
}

func TestOutliersAreNotBelieved(t *testing.T) {
	r := flying(t, env{}, short)
	far, _ := airframe.NewFlight(lap).At(short)
	r.picture = func(s flight.State) []byte {
		if r.frames%3 == 0 {
			s = far
		}
		return photograph(s)
	}
	fixes := r.fly(4 * time.Second)
	within(t, "worst error", percentile(fixes, 100, miss), 0, 8)
	within(t, "% dead reckoned", percentLabelled(fixes, deadReckoned), 20, 50)
}

func TestABlackoutDegradesInStepsAndEnds(t *testing.T) {
	r := flying(t, env{}, 45*time.Second)
	r.picture = black
	began := r.now
	dark := r.fly(35 * time.Second)
	since := func(text string) float64 { return (append(r.texts[text], time.Hour)[0] - began).Seconds() }
	within(t, "s until the label changes", (r.texts["src="+deadReckoned][len(r.texts["src="+deadReckoned])-1] - began).Seconds(), 0, 0.4)
	within(t, "s until it asks for help", since("OPERATOR_RELOC_REQUEST"), 1.5, 2.5)
	within(t, "s until the failsafe", since("VISUAL_BLACKOUT_FAILSAFE"), 29.5, 30.5)
	within(t, "alerts a second", float64(len(r.texts["VISUAL_BLACKOUT_IMU_ONLY"]))/35, 1, 2)
	within(t, "error after 30 s", dark[148].miss, 0, 50)
	honest(t, dark)
	if last := dark[len(dark)-1]; last.kind != 1 || last.accuracy != noAccuracy {
		t.Errorf("the last fix in the dark is %+v", last)
	}
	if !slices.IsSortedFunc(dark, func(a, b sentFix) int { return int(100 * (a.accuracy - b.accuracy)) }) {
		t.Error("its claimed accuracy got better in the dark")
	}
	r.picture = photograph
	r.fly(1100 * time.Millisecond)
	if after := r.fly(time.Second)[0]; after.kind != 3 || after.label != anchored || after.miss > 5 {
		t.Errorf("three frames later its fix is %+v", after)
	}
}

func TestADraggingSpoofIsRejected(t *testing.T) {
	r := newRig(t, env{}, lap, 1, short)
	r.toSUT.fc = encoded(mavlink.Autopilot, &apm.MessageParamValue{ParamId: "GPS2_TYPE", ParamValue: mavGPS})
	r.gps = func(row flight.Row) *geo.Point {
		return new(geo.Offset(row.Position, 90, 3*max(r.now-leadIn, 0).Seconds()))
	}
	fixes := r.fly(short)
	within(t, "worst error", percentile(fixes, 100, miss), 0, 8)
	within(t, "m of drag when it objects", 3*(append(r.texts["GPS_SPOOF_REJECTED"], time.Hour)[0]-leadIn).Seconds(), 15, 35)
	if !slices.ContainsFunc(r.sent, func(f mavlink.Frame) bool {
		m, ok := mavlink.As[*apm.MessageParamSet](f)
		return ok && m.ParamId == "GPS_PRIMARY" && m.ParamValue == 1
	}) {
		t.Error("it did not make itself the primary receiver")
	}
}

func TestAHintFindsALostAircraft(t *testing.T) {
	r := newRig(t, env{}, lap, 1, short)
	r.gps = func(flight.Row) *geo.Point { return nil }
	if fixes := r.fly(3 * time.Second); len(fixes) > 0 {
		t.Fatalf("with no origin it sent %+v", fixes[0])
	}
	truth, _ := r.motion(r.now)
	near := geo.Offset(truth.Position, 30, 80)
	r.toSUT.gcs = encoded(mavlink.GroundStation, &apm.MessageStatustext{Text: fmt.Sprintf("RELOC:%.6f,%.6f,150", near.Lat, near.Lon)})
	fixes := r.fly(3 * time.Second)
	within(t, "acknowledgements", float64(len(r.texts["RELOC_ACK"])), 1, 1)
	within(t, "fixes", float64(len(fixes)), 8, 16)
	within(t, "worst error", percentile(fixes, 100, miss), 0, 10)
}

func TestItFindsItselfAfterARestart(t *testing.T) {
	r := flying(t, env{"FDR_DIR": t.TempDir()}, short)
	truth, _ := r.motion(r.now)
	bookmark{truth.Position, today.Add(r.now), groundAltM}.write(r.env["FDR_DIR"])
	r.sut = newSUT(r.env.config(t))
	r.sut.tuning.loadTime = 5
	fixes := r.fly(9 * time.Second)
	within(t, "fixes", float64(len(fixes)), 8, 20)
	within(t, "worst error", percentile(fixes, 100, miss), 0, 10)
}

func TestItFollowsAHoverThatTurnsIntoAFlight(t *testing.T) {
	r, path := newRig(t, env{}, lap, 1, short), airframe.NewFlight(lap)
	r.motion = func(at time.Duration) (flight.State, flight.Row) {
		state, row := path.At(max(at-leadIn, 0))
		if at < leadIn {
			state.Velocity, row = [3]float64{}, row.AtRest()
		}
		return state, row
	}
	r.fly(leadIn)
	fixes := r.fly(5 * time.Second)
	within(t, "worst error", percentile(fixes, 100, miss), 0, 10)
	within(t, "p80 error of velocity", percentile(fixes, 80, func(f sentFix) float64 { return f.velocity }), 0, 2)
	honest(t, fixes)
}

func TestItStaysHonestOverHardGround(t *testing.T) {
	testenv.NeedFull(t)
	for name, route := range map[string]flight.Route{"lake": ground.OverLake(100, 20), "orchard": ground.OverOrchard(100, 20)} {
		t.Run(name, func(t *testing.T) {
			c := lap
			c.Route = route
			r := newRig(t, env{}, c, 1, time.Minute)
			r.fly(35 * time.Second) // across, and into the turn over farmland
			within(t, "worst error between the crossings", percentile(r.fly(5*time.Second), 100, miss), 0, 8)
			r.fly(20 * time.Second)
			honest(t, r.fixes)
			within(t, "worst error on the way", percentile(r.fixes, 100, miss), 0, 40)
		})
	}
}

// BenchmarkFrame is all that the SUT does in the third of a second that a frame lasts.
func BenchmarkFrame(b *testing.B) {
	const frames = 150
	for i := 0; i < b.N; i += frames {
		b.StopTimer()
		r := newRig(b, env{}, lap, 1, frames*time.Second/3)
		var steps []inputs
		r.before = func(in inputs) { steps = append(steps, in) }
		r.fly(frames * time.Second / 3)
		s := newSUT(r.env.config(b))
		b.StartTimer()
		for step, in := range steps[:len(steps)*min(b.N-i, frames)/frames] {
			s.step(today.Add(time.Duration(step)*rigStep), in)
		}
	}
}
