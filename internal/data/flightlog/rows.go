package flightlog

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
)

// cursor interpolates a series at rising times.
type cursor struct {
	series []sample
	next   int
}

// at returns the values at a time, and whether samples lie close on both sides.
// If none does, they are the nearest sample's. The value numbered angle wraps at 360.
func (c *cursor) at(ms float64, angle int) (v values, between bool) {
	for c.next < len(c.series) && c.series[c.next].ms < ms {
		c.next++
	}
	if len(c.series) == 0 {
		return v, false
	}
	a, b := &c.series[max(c.next-1, 0)], &c.series[min(c.next, len(c.series)-1)]
	if b.ms == ms || a == b {
		return b.values, b.ms == ms
	}
	share := (ms - a.ms) / (b.ms - a.ms)
	for i := range v {
		change := b.values[i] - a.values[i]
		if i == angle && math.Abs(change) > 180 {
			change = math.Remainder(change, 360)
		}
		v[i] = a.values[i] + share*change
	}
	return v, b.ms-a.ms <= float64(MaxGap.Milliseconds())
}

// pick returns the preferred source of a quantity, unless another has samples much more often.
func (s *session) pick(q quantity) (name string, series []sample) {
	for i, source := range sources {
		if source.quantity == q && len(s.series[i]) > 2*len(series) && (series == nil || q == imu) {
			name, series = source.message, s.series[i]
		}
	}
	return name, series
}

func (s *session) log() (log Log, err error) {
	var from [quantities]cursor
	var used, lacking []string // messages, and quantities
	for q := range quantities {
		name, series := s.pick(q)
		switch from[q].series = series; {
		case series != nil:
			if !slices.Contains(used, name) {
				used = append(used, name)
			}
		case q < tilt:
			return log, fmt.Errorf("it has no %s: want one of %s", quantityNames[q], strings.Join(wanted(q), "; "))
		case q == velocity:
			from[q].series, lacking = differentiate(from[position].series), append(lacking, "velocity (so that is taken from the positions)")
		default:
			lacking = append(lacking, quantityNames[q])
		}
	}
	if log.Notes = []string{"read " + strings.Join(used, ", ")}; lacking != nil {
		log.Notes = append(log.Notes, "it has no "+strings.Join(lacking, ", no "))
	}

	const none = -1
	log.Rows = make([]flight.Row, 0, len(from[imu].series))
	for _, sample := range from[imu].series {
		p, placed := from[position].at(sample.ms, 1)
		if !placed {
			continue
		}
		at := func(q quantity, angle int) values { v, _ := from[q].at(sample.ms, angle); return v }
		lean, speed, field := at(tilt, 0), at(velocity, none), at(compass, none)
		row := flight.Row{
			At: time.Duration(math.Round((sample.ms-from[imu].series[0].ms)*1000)) * time.Microsecond, BootMS: sample.ms,
			Acc: [3]float64(sample.values[:3]), Gyro: [3]float64(sample.values[3:]), Mag: [3]float64(field[:3]),
			Position: geo.Point{Lat: p[0], Lon: wrap(p[1])}, AltM: p[2], RelativeAltM: at(height, none)[0], Velocity: [3]float64(speed[:3]),
			RollDeg: wrap(lean[0]), PitchDeg: lean[1], HeadingDeg: wrap(at(heading, 0)[0]-180) + 180, Airspeed: at(airspeed, none)[0],
		}
		if len(log.Rows) == 0 || row.At > log.Rows[len(log.Rows)-1].At {
			log.Rows = append(log.Rows, row)
		}
	}
	if len(log.Rows) < 2 {
		return log, fmt.Errorf("it has fewer than two samples of the IMU while it has a position")
	}
	return log, nil
}

// wrap returns an angle from -180 up to 180.
func wrap(angle float64) float64 { return angle - 360*math.Floor((angle+180)/360) }

func wanted(q quantity) (names []string) {
	for _, s := range sources {
		if s.quantity == q {
			names = append(names, s.message+"."+strings.Join(s.fields, ", ."))
		}
	}
	return slices.Compact(names)
}

// differentiate returns velocities from positions about a second apart.
func differentiate(positions []sample) (velocities []sample) {
	for i, j := 0, 1; j < len(positions); j++ {
		a, b := positions[i], positions[j]
		if b.ms-a.ms < 1000 && j < len(positions)-1 {
			continue
		}
		from, to, seconds := geo.Point{Lat: a.values[0], Lon: a.values[1]}, geo.Point{Lat: b.values[0], Lon: b.values[1]}, (b.ms-a.ms)/1000
		east, north := math.Sincos(geo.Bearing(from, to) / degrees)
		speed := geo.Distance(from, to) / seconds
		velocities, i = append(velocities, sample{(a.ms + b.ms) / 2, values{speed * north, speed * east, (a.values[2] - b.values[2]) / seconds}}), j
	}
	return velocities
}
