// Package synth owns the made-up world that stands in for a user's data: the
// ground, a flight over it, and pictures of it that carry a position mark.
// Everything is a function of a seed.
package synth

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
)

// Home is where the flight starts.
var Home = geo.Point{Lat: 50.075, Lon: 36.15}

// Lap is the time of one circuit: east for 30 s, a standard-rate turn to the
// right, west for 30 s, and another. It ends as it began, so laps join up.
const Lap = 180 * time.Second

const (
	speed    = 20.0 // m/s
	straight = 30.0 // s
	turnRate = 3 * math.Pi / 180
	radius   = speed / turnRate
	heightM  = 100
	gravity  = 9.80665
	rowStep  = 100 * time.Millisecond
)

// circuit returns the position, and the heading and its rate in radians.
func circuit(at time.Duration) (p geo.Point, heading, rate float64) {
	s := (at % (Lap / 2)).Seconds()
	turned := max(s-straight, 0) * turnRate
	east, north := speed*min(s, straight)+radius*math.Sin(turned), radius*(math.Cos(turned)-1)
	heading = math.Pi/2 + turned
	if at%Lap >= Lap/2 {
		east, north, heading = speed*straight-east, -2*radius-north, heading+math.Pi
	}
	if s >= straight {
		rate = turnRate
	}
	return geo.FromE7(geo.Offset(Home, math.Atan2(east, north)*180/math.Pi, math.Hypot(east, north)).E7()), heading, rate
}

// Position is where the aircraft is at a time.
func Position(at time.Duration) geo.Point {
	p, _, _ := circuit(at)
	return p
}

// Telemetry is one lap at 10 Hz, rounded as data_imu.csv stores it. The turns
// are flat, since that file has no roll.
func Telemetry(seed uint64) []flight.Row {
	random := rand.New(rand.NewPCG(seed, 10))
	noisy := func(x, y, z float64) (v [3]float64) {
		for i, value := range []float64{x, y, z} {
			v[i] = float64(int(math.Round(value)) + random.IntN(5) - 2)
		}
		return v
	}
	centi := func(value float64) float64 { return float64(int(math.Round(value*100))) / 100 }
	rows := make([]flight.Row, Lap/rowStep)
	for i := range rows {
		at := time.Duration(i) * rowStep
		p, heading, rate := circuit(at)
		sin, cos := math.Sincos(heading)
		rows[i] = flight.Row{
			At:           at,
			BootMS:       float64((time.Minute + at).Milliseconds()),
			Acc:          noisy(0, 1000*speed*rate/gravity, -1000),
			Gyro:         noisy(0, 0, 1000*rate),
			Mag:          noisy(190*cos, -190*sin, 470),
			Position:     p,
			AltM:         heightM,
			RelativeAltM: heightM,
			Velocity:     [3]float64{centi(speed * cos), centi(speed * sin), 0},
			HeadingDeg:   float64(int(math.Round(heading*18000/math.Pi))%36000) / 100,
		}
	}
	return rows
}

// Stills returns 60 names and positions, up to 100 m outside the circuit and
// at least 60 m apart.
func Stills(seed uint64) []flight.Still {
	random := rand.New(rand.NewPCG(seed, 11))
	stills := make([]flight.Still, 60)
	for i := range stills {
		below, heading, _ := circuit(Lap * time.Duration(i) / 60)
		p := geo.Offset(below, heading*180/math.Pi-90, 20+80*random.Float64())
		stills[i] = flight.Still{Name: fmt.Sprintf("AD%06d.jpg", i+1), Position: geo.FromE7(p.E7()), Synthetic: true}
	}
	return stills
}
