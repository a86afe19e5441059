package input

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
)

// CheckTelemetry reports the columns that contradict each other, as they do in
// another unit or order. It leaves wide room for the errors of real sensors.
func CheckTelemetry(rows []flight.Row) error {
	var found []string
	for _, check := range []func([]flight.Row) string{checkClocks, checkJumps, checkVelocity, checkHeights, checkHeading, checkGravity, checkGyros} {
		if contradiction := check(rows); contradiction != "" {
			found = append(found, contradiction)
		}
	}
	if found == nil {
		return nil
	}
	return errors.New("the columns contradict each other:\n  " + strings.Join(found, "\n  "))
}

func checkClocks(rows []flight.Row) string {
	first, last := rows[0], rows[len(rows)-1]
	seconds, boot := (last.At - first.At).Seconds(), (last.BootMS-first.BootMS)/1000
	if math.Abs(boot-seconds) <= 1+0.05*seconds {
		return ""
	}
	return fmt.Sprintf("%s spans %.1f s, and %s %.1f s", timeColumn, seconds, bootColumn, boot)
}

func speed(row flight.Row) float64 { return math.Hypot(row.Velocity[0], row.Velocity[1]) }

// displacement is north and east in metres, on a sphere, which is close enough for a check and much faster.
func displacement(a, b geo.Point) (north, east float64) {
	const metresPerDegree = 111_195
	return (b.Lat - a.Lat) * metresPerDegree, math.Remainder(b.Lon-a.Lon, 360) * metresPerDegree * math.Cos((a.Lat+b.Lat)/2*radian)
}

func checkJumps(rows []flight.Row) string {
	for i, row := range rows[1:] {
		seconds := (row.At - rows[i].At).Seconds()
		if math.Hypot(displacement(rows[i].Position, row.Position)) > 150+seconds*(100+speed(row)) {
			return fmt.Sprintf("the position jumps by %.1f km in %.2g s, %.1f s into the flight", geo.Distance(rows[i].Position, row.Position)/1000, seconds, row.At.Seconds())
		}
	}
	return ""
}

// checkVelocity compares stretches of a few seconds, so that a position which is updated seldom does no harm.
func checkVelocity(rows []flight.Row) string {
	var moved, told, apart, north, east float64
	start := rows[0]
	for i, row := range rows[1:] {
		half := (row.At - rows[i].At).Seconds() / 2
		north, east = north+half*(row.Velocity[0]+rows[i].Velocity[0]), east+half*(row.Velocity[1]+rows[i].Velocity[1])
		if row.At-start.At >= 4*time.Second || i == len(rows)-2 {
			n, e := displacement(start.Position, row.Position)
			moved, told, apart = moved+math.Hypot(n, e), told+math.Hypot(north, east), apart+math.Hypot(n-north, e-east)
			start, north, east = row, 0, 0
		}
	}
	seconds := (start.At - rows[0].At).Seconds()
	switch {
	case apart <= 0.3*max(moved, told)+seconds:
		return ""
	case math.Abs(moved-told) < apart/2:
		return "vx and vy point another way than the position moves: want north and east"
	}
	return fmt.Sprintf("the position moves at %.3g m/s, and vx and vy give %.3g m/s: want them in cm/s", moved/seconds, told/seconds)
}

func extent(rows []flight.Row, value func(*flight.Row) float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for i := range rows {
		v := value(&rows[i])
		low, high = min(low, v), max(high, v)
	}
	return low, high
}

func checkHeights(rows []flight.Row) string {
	altLow, altHigh := extent(rows, func(r *flight.Row) float64 { return r.AltM })
	low, high := extent(rows, func(r *flight.Row) float64 { return r.RelativeAltM })
	small, large := min(altHigh-altLow, high-low), max(altHigh-altLow, high-low)
	if large > 30 && small < large/10 || low > 40 && altLow > -1 && altHigh < 5 {
		return fmt.Sprintf("alt is %.4g to %.4g m, and relative_alt %.4g to %.4g m: want the first in mm, and the second in m", altLow, altHigh, low, high)
	}
	return ""
}

// checkHeading finds a heading in degrees, which fits the course when multiplied by 100.
// It does not ask that a heading fit the course, since a multicopter may face any way.
func checkHeading(rows []flight.Row) string {
	fitting := 0
	for _, row := range rows {
		if row.HeadingDeg > 3.6 {
			return ""
		}
		course := math.Atan2(row.Velocity[1], row.Velocity[0]) / radian
		if math.Abs(course) > 45 && math.Abs(math.Remainder(100*row.HeadingDeg-course, 360)) < 30 {
			fitting++
		}
	}
	if fitting < len(rows)/3+1 {
		return ""
	}
	return "hdg stays under 3.6 degrees, and would fit the course if it were 100 times that: want centidegrees"
}

func norm(v [3]float64) float64 { return math.Sqrt(v[0]*v[0] + v[1]*v[1] + v[2]*v[2]) }

func checkGravity(rows []flight.Row) string {
	var sizes []float64
	for i := 0; i < len(rows); i += len(rows)/1000 + 1 {
		sizes = append(sizes, norm(rows[i].Acc))
	}
	slices.Sort(sizes)
	if usual := sizes[len(sizes)/2]; usual != 0 && (usual < 300 || usual > 5000) {
		return fmt.Sprintf("xacc, yacc and zacc come to %.3g, and gravity is 1000: want milli-g", usual)
	}
	return ""
}

func checkGyros(rows []flight.Row) string {
	var turned, felt float64
	from := rows[0].HeadingDeg
	for i, row := range rows[1:] {
		felt += norm(row.Gyro) / 1000 / radian * (row.At - rows[i].At).Seconds()
		if change := math.Abs(math.Remainder(row.HeadingDeg-from, 360)); change > 20 { // less may be noise
			turned, from = turned+change, row.HeadingDeg
		}
	}
	if turned < 90 || felt == 0 || felt > turned/4 {
		return ""
	}
	return fmt.Sprintf("the heading turns through %.0f degrees, and the gyros through %.2g: want mrad/s", turned, felt)
}
