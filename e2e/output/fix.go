// Package output reads what the SUT says on its links: positions and status
// texts, the same over MAVLink and MSP. Times are those of the link's records,
// so they are on the run's clock whatever the SUT's own clock shows.
package output

import (
	"math"
	"slices"
	"sort"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/geo"
	"tierloop/e2e/link"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/msp"
	"tierloop/e2e/stats"
)

// Fix is one position that the SUT gave the flight controller.
type Fix struct {
	At time.Time
	geo.Point
	Type       int // 2 is 2D, 3 and up are 3D, and less is no fix
	Satellites int
	// AccuracyM is the horizontal accuracy that the SUT claims. It is NaN when
	// left out, and infinite when it is more than MSP's field can hold.
	AccuracyM float64
}

// Usable reports whether a flight controller would take f for a position.
func (f Fix) Usable() bool { return f.Type >= 2 }

// FixIn returns the fix in a GPS_INPUT or an MSP2_SENSOR_GPS that the SUT sent.
func FixIn(r link.Record) (Fix, bool) {
	if frame, ok := MAVLinkIn(r); ok {
		gps, ok := mavlink.As[*apm.MessageGpsInput](frame)
		if !ok {
			return Fix{}, false
		}
		fix := Fix{r.Time, geo.FromE7(gps.Lat, gps.Lon), int(gps.FixType), int(gps.SatellitesVisible), float64(gps.HorizAccuracy)}
		if gps.IgnoreFlags&apm.GPS_INPUT_IGNORE_FLAG_HORIZONTAL_ACCURACY != 0 {
			fix.AccuracyM = math.NaN()
		}
		return fix, true
	}
	frame, err := msp.Parse(r.Bytes)
	if err != nil || !r.SentBySUT() || frame.Kind != msp.Request {
		return Fix{}, false
	}
	gps, ok := frame.Message().(msp.SensorGPS)
	if !ok {
		return Fix{}, false
	}
	fix := Fix{r.Time, geo.FromE7(gps.Lat, gps.Lon), int(gps.FixType), int(gps.Satellites), float64(gps.HorizontalAccuracy) / 1000}
	if gps.HorizontalAccuracy == math.MaxUint16 {
		fix.AccuracyM = math.Inf(1)
	}
	return fix, true
}

// MAVLinkIn returns the MAVLink frame in a record, if the SUT sent it. The
// ground station also hears the autopilot, which is told by its address.
func MAVLinkIn(r link.Record) (mavlink.Frame, bool) {
	if !r.SentBySUT() {
		return nil, false
	}
	frame, err := mavlink.Parse(r.Bytes)
	return frame, err == nil && frame.Source() != mavlink.Autopilot
}

// Fixes are in order of time.
type Fixes []Fix

// FixesIn returns every fix in the records, the unusable ones too.
func FixesIn(records []link.Record) Fixes {
	var fixes Fixes
	for _, r := range records {
		if fix, ok := FixIn(r); ok {
			fixes = append(fixes, fix)
		}
	}
	return fixes
}

// Usable keeps those that are.
func (f Fixes) Usable() Fixes { return f.Where(Fix.Usable) }

// Where keeps those for which something holds.
func (f Fixes) Where(holds func(Fix) bool) Fixes {
	return slices.DeleteFunc(slices.Clone(f), func(fix Fix) bool { return !holds(fix) })
}

// Since keeps those from a time on.
func (f Fixes) Since(at time.Time) Fixes { return f[f.before(at):] }

// During keeps those in a span.
func (f Fixes) During(s stats.Span) Fixes { return f[:f.before(s.To)].Since(s.From) }

// Held is the last fix before a time: the one that the controller then held.
func (f Fixes) Held(at time.Time) (Fix, bool) {
	if n := f.before(at); n > 0 {
		return f[n-1], true
	}
	return Fix{}, false
}

// Times says when each was sent.
func (f Fixes) Times() []time.Time {
	times := make([]time.Time, len(f))
	for i, fix := range f {
		times[i] = fix.At
	}
	return times
}

// Points says where each one is.
func (f Fixes) Points() []geo.Point {
	points := make([]geo.Point, len(f))
	for i, fix := range f {
		points[i] = fix.Point
	}
	return points
}

// Accuracies is what each claims.
func (f Fixes) Accuracies() []float64 {
	return stats.Of(f, func(fix Fix) float64 { return fix.AccuracyM })
}

// LongestStep is the most metres from one fix to the next, and NaN without two.
func (f Fixes) LongestStep() float64 {
	var steps []float64
	for i := 1; i < len(f); i++ {
		steps = append(steps, geo.Distance(f[i-1].Point, f[i].Point))
	}
	return stats.Max(steps)
}

func (f Fixes) before(at time.Time) int {
	return sort.Search(len(f), func(i int) bool { return !f[i].At.Before(at) })
}
