package airframe

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/sim/route"
)

// matrix is a rotation that shares no code with the model's quaternions.
type matrix [3]vec

func rotation(axis vec) (m matrix) {
	angle := axis.length()
	k := axis.times(1 / max(angle, 1e-300))
	for i, v := range []vec{{x: 1}, {y: 1}, {z: 1}} { // Rodrigues' formula, for each column
		m[i] = v.times(math.Cos(angle)).plus(k.cross(v).times(math.Sin(angle))).plus(k.times(k.dot(v) * (1 - math.Cos(angle))))
	}
	return m
}

func (m matrix) of(v vec) vec         { return m[0].times(v.x).plus(m[1].times(v.y)).plus(m[2].times(v.z)) }
func (m matrix) then(n matrix) matrix { return matrix{m.of(n[0]), m.of(n[1]), m.of(n[2])} }

func TestIntegratingTheExactIMUFollowsTheTruth(t *testing.T) {
	for _, period := range []time.Duration{Period, 100 * time.Millisecond} { // the second is a Row's
		f := NewFlight(conditions(ohio, 20))
		plane, h := route.Plane{Origin: ohio}, period.Seconds()
		truth, _ := f.At(50 * time.Second) // two turns and a climb follow
		convergence := plane.Convergence(truth.Position)
		north, east := plane.Local(truth.Position)
		position, velocity := vec{north, east, -truth.AltM}, rotation(vec{z: -convergence}).of(vecOf(truth.Velocity))
		body := rotation(vec{z: truth.HeadingDeg*degree - convergence}).
			then(rotation(vec{y: truth.PitchDeg * degree})).then(rotation(vec{x: truth.RollDeg * degree}))
		var worst float64
		var turnBefore, forceBefore vec
		for truth.At < 110*time.Second {
			truth, _ = f.At(truth.At + period)
			gyro, acc := f.model.Exact().Gyro, f.model.Exact().Acc
			if period != Period {
				gyro, acc = f.model.meanIMU()
			}
			// A textbook strapdown step, with the corrections for coning and sculling.
			turn, force := vecOf(gyro).times(h), vecOf(acc)
			coning := turnBefore.cross(turn).times(1.0 / 12)
			sculling := turnBefore.cross(force).plus(forceBefore.cross(turn)).times(1.0 / 12)
			turning := turn.cross(force).times(0.5).plus(turn.cross(turn.cross(force)).times(1.0 / 6))
			gain := body.of(force.plus(turning).plus(sculling)).plus(vec{z: gravity}).times(h)
			position, velocity = position.plus(velocity.plus(gain.times(0.5)).times(h)), velocity.plus(gain)
			body, turnBefore, forceBefore = body.then(rotation(turn.plus(coning))), turn, force
			north, east := plane.Local(truth.Position)
			worst = max(worst, position.minus(vec{north, east, -truth.AltM}).length())
		}
		if t.Logf("every %v: %.4f m", period, worst); worst > 1 {
			t.Errorf("samples every %v stray %.2f m in 60 s, want under 1", period, worst)
		}
	}
}

func TestValuesDoNotDependOnTheTimesAskedFor(t *testing.T) {
	c := conditions(ohio, 20)
	const end = 20*time.Second + 333333*time.Microsecond
	state, row := NewFlight(c).At(end)
	f, random := NewFlight(c), rand.New(rand.NewPCG(1, 1))
	for at := time.Duration(0); at < end+time.Second; at += time.Duration(random.Int64N(int64(time.Second))) {
		if s, r := f.At(at); at < end && (s.At != at || r.At != at) {
			t.Fatalf("asked for %v, got %v and %v", at, s.At, r.At)
		}
	}
	if s, r := f.At(end); s != state || r != row {
		t.Errorf("got\n%v %v, want\n%v %v", s, r, state, row)
	}
	c.Seed++
	if s, r := NewFlight(c).At(end); s.Position == state.Position || r.Gyro == row.Gyro {
		t.Error("another seed gives the same flight")
	}
}

func TestStartsTrimmed(t *testing.T) {
	c := conditions(ohio, 20)
	c.Wind.Gusts = 0
	f := NewFlight(c)
	for at := time.Duration(0); at < 20*time.Second; at += time.Second {
		s, row := f.At(at)
		if off, _, _ := route.Distance(c.Route, s.Position); off > 0.01 || math.Abs(s.AltM-330) > 0.01 || math.Abs(s.Airspeed-20) > 0.01 {
			t.Fatalf("%.2f m off the route: %+v", off, s)
		}
		if math.Abs(row.Acc[2]+1000) > 15 || math.Abs(row.RelativeAltM-100) > 1.5 || math.Abs(row.Airspeed-20) > 1.2 {
			t.Fatalf("%+v", row)
		}
	}
}

func TestVelocityAndHeadingCountFromTrueNorthAnywhere(t *testing.T) {
	for _, origin := range []geo.Point{{Lat: -17, Lon: 179.999}, {Lat: 89.97, Lon: 10}, {Lat: -85, Lon: -100}} {
		c := conditions(origin, 20)
		c.Wind = flight.Wind{}
		f := NewFlight(c)
		a, _ := f.At(85 * time.Second) // on the leg to the east
		b, _ := f.At(a.At + 10*time.Millisecond)
		course := geo.Bearing(a.Position, b.Position)
		if math.Abs(course-math.Atan2(a.Velocity[1], a.Velocity[0])/degree) > 0.1 || math.Abs(course-a.HeadingDeg) > 1 ||
			math.Abs(100*geo.Distance(a.Position, b.Position)-math.Hypot(a.Velocity[0], a.Velocity[1])) > 0.01 {
			t.Errorf("from %v it moves on %.2f°, and says %+v", origin, course, a)
		}
	}
}

func TestSensorErrorsHaveTheirStatedSize(t *testing.T) {
	m := New(conditions(ohio, 20))
	const n = 2000
	var sums, squares [readings]float64
	for range n {
		m.Step(Controls{})
		exact, noisy := m.Exact(), m.Sensors()
		for i, reading := range noisy.readings() {
			e := math.Remainder(*reading-*exact.readings()[i], 360)
			sums[i], squares[i] = sums[i]+e, squares[i]+e*e
		}
	}
	for i, size := range errorSizes {
		mean := sums[i] / n
		noise := math.Sqrt(squares[i]/n - mean*mean)
		const pitot = 10 // which reads no less than zero
		if i != pitot && math.Abs(noise/size.noise-1) > 0.15 || math.Abs(mean) > 2*size.bias+size.drift/2 {
			t.Errorf("reading %d: mean %g and noise %g, want %+v", i, mean, noise, size)
		}
	}
}

// fly steers on the truth moved north by an error.
func fly(m *Model, a *Autopilot, length time.Duration, northM float64) {
	var controls Controls
	for end := m.Time() + length; m.Time() < end; m.Step(controls) {
		if m.Time()%(50*time.Millisecond) == 0 {
			controls = a.Steer(m, Estimate{m.position.plus(vec{x: northM}).array(), m.Velocity()})
		}
	}
}

func TestHeldPushedFlownAndCrashed(t *testing.T) {
	c := conditions(ohio, 20)
	m, a := New(c), NewAutopilot(c.Route)
	fly(m, a, time.Second, 0)
	if s := m.Exact(); m.Flying() || m.Position() != [3]float64{} || s.Airspeed != 0 || s.Acc != [3]float64{0, 0, -gravity} {
		t.Fatalf("held, it is at %v and reads %+v", m.Position(), s)
	}
	m.Launch()
	fly(m, a, 1250*time.Millisecond, 0)
	if s := m.State(); !m.Flying() || math.Abs(s.Airspeed-18) > 1 {
		t.Fatalf("after the push: %+v", s)
	}
	fly(m, a, 68*time.Second, 80)
	if north := m.Position()[0]; a.Reached() != 2 || math.Abs(north-1220) > 10 {
		t.Errorf("with an estimate 80 m north it reached %d and flies at %.0f m north, want 2 and 1220", a.Reached(), north)
	}
	for range 8000 {
		m.Step(Controls{Elevator: -0.1, Aileron: math.Inf(1), Throttle: math.NaN()})
	}
	if s := m.State(); !m.Crashed() || m.Flying() || s.AltM != c.GroundAltM || s.Velocity != [3]float64{} {
		t.Errorf("after a dive: %+v", s)
	}
}

func TestOddRoutesAreFlown(t *testing.T) {
	for name, places := range map[string][][2]float64{
		"there and back": {{0, 0}, {600, 0}},
		"closed":         {{0, 0}, {0, 0}, {400, 0}, {400, 0}, {400, 400}, {0, 0}},
		"tight survey":   {{0, 0}, {300, 0}, {300, 30}, {0, 30}, {0, 60}, {300, 60}},
	} {
		c := conditions(ohio, 20)
		c.Route.Waypoints = nil
		for _, p := range places {
			c.Route.Waypoints = append(c.Route.Waypoints, flight.Waypoint{Point: route.Plane{Origin: ohio}.Point(p[0], p[1]), HeightM: 80})
		}
		f := NewFlight(c)
		for at := time.Duration(0); f.Reached() < 2*len(places); at += time.Second {
			s, _ := f.At(at)
			if off, _, _ := route.Distance(c.Route, s.Position); !(off < 260) || at > 6*time.Minute {
				t.Fatalf("%s: %.0f m off at %v, with %d reached", name, off, at, f.Reached())
			}
		}
	}
}

func TestCheck(t *testing.T) {
	for want, spoil := range map[string]func(*flight.Conditions){
		"at least two waypoints": func(c *flight.Conditions) { c.Route.Waypoints = nil },
		"airspeed is 5":          func(c *flight.Conditions) { c.Route.Airspeed = 5 },
		"wind is 16":             func(c *flight.Conditions) { c.Wind.Speed = 16 },
		"gusts are NaN":          func(c *flight.Conditions) { c.Wind.Gusts = math.NaN() },
	} {
		c := conditions(ohio, 20)
		if err := Check(c); err != nil {
			t.Fatal(err)
		}
		if spoil(&c); Check(c) == nil || !strings.Contains(Check(c).Error(), want) {
			t.Errorf("got %v, want %q", Check(c), want)
		}
	}
}
