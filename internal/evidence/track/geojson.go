package track

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
)

// piecePoints is the most points in one LineString. A longer line goes on in
// the next feature of the same name, so that three lines can stream into one file.
const piecePoints = 6000

// geoJSON writes a FeatureCollection. Write errors wait for the flush of out.
type geoJSON struct {
	out                        *bufio.Writer
	features                   int
	truth, estimate, autopilot geoLine
}

func newGeoJSON(out *bufio.Writer, route *flight.Route) *geoJSON {
	g := &geoJSON{out: out}
	g.truth = geoLine{in: g, name: "truth"}
	g.estimate = geoLine{in: g, name: "estimate"}
	g.autopilot = geoLine{in: g, name: "autopilot"}
	_, _ = out.WriteString(`{"type":"FeatureCollection","features":[`)
	if route != nil {
		line := geoLine{in: g, name: "route"}
		for _, waypoint := range route.Waypoints {
			line.add(0, waypoint.Point)
		}
		line.flush()
	}
	return g
}

type properties struct {
	Name  string  `json:"name"`
	Text  string  `json:"text,omitempty"`
	FromS float64 `json:"from_s"`
	ToS   float64 `json:"to_s"`
}

func (g *geoJSON) feature(p properties, shape string, coordinates []byte) {
	if g.features++; g.features > 1 {
		_ = g.out.WriteByte(',')
	}
	encoded, _ := json.Marshal(p) // strings and finite numbers cannot fail
	_, _ = fmt.Fprintf(g.out, "\n"+`{"type":"Feature","properties":%s,"geometry":{"type":%q,"coordinates":[%s]}}`,
		encoded, shape, coordinates)
}

func appendLonLat(to []byte, p geo.Point) []byte {
	return appendNumber(append(appendNumber(to, p.Lon, 7), ','), p.Lat, 7)
}

func (g *geoJSON) event(at time.Duration, where geo.Point, kind EventKind, text string) {
	if Placed(where) {
		g.feature(properties{string(kind), text, at.Seconds(), at.Seconds()}, "Point", appendLonLat(nil, where))
	}
}

func (g *geoJSON) finish() {
	g.truth.flush()
	g.estimate.flush()
	g.autopilot.flush()
	_, _ = g.out.WriteString("\n]}\n")
}

// geoLine is the piece of a line that is not written yet.
type geoLine struct {
	in          *geoJSON
	name        string
	from, to    time.Duration
	last        geo.Point
	points      int
	coordinates []byte
}

func (l *geoLine) add(at time.Duration, p geo.Point) {
	if !Placed(p) {
		return
	}
	if math.Abs(p.Lon-l.last.Lon) > 180 { // map tools would draw it the long way round
		l.flush()
	}
	if l.points == 0 {
		l.from = at
	}
	l.coordinates = append(appendLonLat(append(l.coordinates, ",["...), p), ']')
	l.to, l.last = at, p
	if l.points++; l.points == piecePoints {
		l.flush()
		l.add(at, p)
	}
}

func (l *geoLine) flush() {
	if l.points > 1 {
		l.in.feature(properties{Name: l.name, FromS: l.from.Seconds(), ToS: l.to.Seconds()}, "LineString", l.coordinates[1:])
	}
	l.points, l.coordinates = 0, l.coordinates[:0]
}
