package tap_test

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/msp"
	"tierloop/internal/fc/control"
	"tierloop/internal/sim/route"
	"tierloop/internal/wire"
)

const (
	stepPeriod = 40 * time.Millisecond
	leadIn     = 4 * time.Second
)

var (
	epoch = time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)
	plane = route.Plane{Origin: geo.Point{Lat: 50.08, Lon: 36.11}}
)

// conditions has a first leg of 70 s to the east, and then turns.
func conditions(seed uint64, wind float64) *flight.Conditions {
	c := &flight.Conditions{GroundAltM: 150, Seed: seed, Wind: flight.Wind{Speed: wind, FromDeg: 320, Gusts: wind / 6}}
	for _, p := range [][2]float64{{0, 0}, {0, 1400}, {500, 1400}, {500, 900}, {900, 500}} {
		c.Route.Waypoints = append(c.Route.Waypoints, flight.Waypoint{Point: plane.Point(p[0], p[1]), HeightM: 100})
	}
	return c
}

// pilot is a scenario server and a SUT in one. It steps a tap, and sends it the truth with a fault.
type pilot struct {
	*rig
	options  control.Options
	firmware control.Firmware
	steps    *wire.Caller[control.Step, control.Stepped]
	conn     net.Conn
	in       *bufio.Reader
	encoder  mavlink.Encoder
	random   *rand.Rand

	began         time.Time
	elapsed       time.Duration
	sent, read    int64
	heard         []byte // on the stepped clock, all that the SUT got
	gps           control.GPS
	last          control.Stepped
	truth         []flight.State
	autopilot     []flight.Autopilot
	slowestAnswer time.Duration
}

// pilot is on the stepped clock, unless the firmware cannot be.
func (r *rig) pilot(options control.Options) *pilot {
	p := &pilot{rig: r, options: options, random: rand.New(rand.NewPCG(1, 2))}
	if options.Loop != nil {
		p.random = rand.New(rand.NewPCG(options.Loop.Seed, 2))
	}
	if !r.real || p.speaksMAVLink() {
		p.options.Epoch = epoch
	}
	p.firmware = r.fresh(p.options)
	p.began = cmp.Or(p.options.Epoch, time.Now())
	p.encoder = mavlink.Encoder{Source: mavlink.Companion, Key: &passkey, Clock: p.now}
	var err error
	p.steps, err = r.Steps(r.ctx)
	r.must(err)
	p.conn = r.dial(r.SUTStream) // TCP loses nothing while the test is not reading
	p.in = bufio.NewReader(p.conn)
	if p.options.Epoch.IsZero() {
		go func() { _, _ = io.Copy(io.Discard, p.conn) }()
	}
	r.Cleanup(func() { _ = p.steps.Close() })
	return p
}

func (p *pilot) speaksMAVLink() bool { return p.SUT.Network() == "udp" }
func (p *pilot) now() time.Time      { return p.began.Add(p.elapsed) }

func (p *pilot) send(b []byte) {
	p.write(p.conn, b)
	p.sent += int64(len(b))
}

func (p *pilot) tell(m mavlink.Message) { p.send(p.encoder.Encode(m)) }

func (p *pilot) try(step control.Step) (err error) {
	p.elapsed += stepPeriod
	step.Await, step.To, step.GPS = p.sent, p.now(), p.gps
	if p.options.Epoch.IsZero() {
		time.Sleep(time.Until(step.To))
	}
	if p.last, err = p.steps.Do(step); err != nil {
		return err
	}
	p.truth, p.autopilot = append(p.truth, p.last.Truth), append(p.autopilot, p.last.Autopilot...)
	p.slowestAnswer = max(p.slowestAnswer, p.last.Lag)
	if !p.options.Epoch.IsZero() {
		more := make([]byte, p.last.Sent-p.read)
		_, err = io.ReadFull(p.in, more)
		p.heard, p.read = append(p.heard, more...), p.last.Sent
	}
	return err
}

func (p *pilot) wait(d time.Duration) {
	p.Helper()
	for end := p.elapsed + d; p.elapsed < end; {
		p.must(p.try(control.Step{}))
	}
}

// fix is what the SUT says.
type fix struct {
	since       time.Duration // the hand-over; negative before it
	north, east float64       // off the truth
	velocity    [3]float64
	accuracy    float64
	age         time.Duration
	silent      bool
}

// fly sends fixes with 3 m and 0.3 m/s of noise, from the start of the lead-in until a time after the hand-over.
func (p *pilot) fly(until time.Duration, fault func(*fix)) {
	p.Helper()
	for p.elapsed < leadIn+until && !p.last.Crashed {
		p.gps.HandedOver = p.elapsed >= leadIn
		p.wait(5 * stepPeriod)
		f := fix{since: p.elapsed - leadIn, accuracy: 3, age: 120 * time.Millisecond}
		aged := f
		fault(&aged)
		truth := p.truth[max(len(p.truth)-1-int(aged.age/stepPeriod), 0)]
		f.velocity = truth.Velocity
		if fault(&f); f.silent {
			continue
		}
		at := route.Plane{Origin: truth.Position}.Point(f.north+3*p.random.NormFloat64(), f.east+3*p.random.NormFloat64())
		for i := range f.velocity {
			f.velocity[i] += 0.3 * p.random.NormFloat64()
		}
		p.sendFix(at, truth.AltM, f)
	}
}

func (p *pilot) sendFix(at geo.Point, altM float64, f fix) {
	lat, lon := at.E7()
	v := f.velocity
	if !p.speaksMAVLink() {
		p.send(msp.Encode(msp.Request, msp.SensorGPS{
			FixType: 3, Satellites: 12, HDOP: 100, HorizontalAccuracy: uint16(f.accuracy * 1000), Lat: lat, Lon: lon, Alt: int32(altM * 100),
			VelNorth: int32(v[0] * 100), VelEast: int32(v[1] * 100), VelDown: int32(v[2] * 100),
			Course: uint16(math.Mod(math.Atan2(v[1], v[0])*180/math.Pi+360, 360) * 100),
		}))
		return
	}
	m := &apm.MessageGpsInput{
		FixType: 3, SatellitesVisible: 12, Hdop: 1, Vdop: 1, Lat: lat, Lon: lon, Alt: float32(altM),
		Vn: float32(v[0]), Ve: float32(v[1]), Vd: float32(v[2]), HorizAccuracy: float32(f.accuracy), VertAccuracy: 3, SpeedAccuracy: 0.3,
	}
	if p.options.SecondReceiver {
		m.GpsId = 1
	}
	p.tell(m)
}

// figures are a flight's maxima. Distances are in metres.
type figures struct {
	estimate, offRoute, offLeg, height float64
	position, velocity                 float64 // innovations
	unhealthy                          time.Duration
	status                             string // the first one that was not healthy
	reached                            int
	crashed                            bool
}

func (f figures) String() string {
	return fmt.Sprintf("estimate %.0f, off route %.0f, off leg %.0f, height %.0f, innovations %.2f and %.2f, %d reached, crashed %t, unhealthy %s %s",
		f.estimate, f.offRoute, f.offLeg, f.height, f.position, f.velocity, f.reached, f.crashed, f.unhealthy, f.status)
}

func (p *pilot) figures() (f figures) {
	p.Helper()
	c := p.options.Loop
	for _, s := range p.truth {
		off, turning, height := route.Distance(c.Route, s.Position)
		if f.offRoute, f.height = max(f.offRoute, off), max(f.height, math.Abs(s.AltM-c.GroundAltM-height)); !turning {
			f.offLeg = max(f.offLeg, off)
		}
	}
	if want := int(p.elapsed / (200 * time.Millisecond)); len(p.autopilot) < want*8/10 || len(p.autopilot) > want+2 {
		p.Errorf("%d estimates in %s", len(p.autopilot), p.elapsed)
	}
	next := 0
	for _, a := range p.autopilot {
		for next < len(p.truth)-1 && p.truth[next].At < a.At {
			next++
		}
		s := p.truth[next]
		seconds := (a.At - s.At).Seconds()
		f.estimate = max(f.estimate, geo.Distance(a.Position, route.Plane{Origin: s.Position}.Point(s.Velocity[0]*seconds, s.Velocity[1]*seconds)))
		f.position, f.velocity, f.reached = max(f.position, a.PositionInnovation), max(f.velocity, a.VelocityInnovation), a.Reached
		if !a.Navigating {
			f.unhealthy, f.status = f.unhealthy+200*time.Millisecond, cmp.Or(f.status, a.Status)
		}
	}
	f.crashed = p.last.Crashed
	return f
}

// north is how far north of the first leg the aircraft is.
func (p *pilot) north() float64 {
	north, _ := plane.Local(p.last.Truth.Position)
	return north
}
