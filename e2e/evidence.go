package e2e

import (
	"bytes"
	"io"
	"time"

	"tierloop/e2e/geo"
	"tierloop/internal/api"
	"tierloop/internal/evidence/results"
)

// Attach adds a file to the row's evidence.
func (t *T) Attach(name string, content []byte) { t.AttachFrom(name, bytes.NewReader(content)) }

// AttachFrom is Attach for content that is too large to hold.
func (t *T) AttachFrom(name string, content io.Reader) {
	const partSize = 1 << 20
	for more := true; more; {
		part, err := io.ReadAll(io.LimitReader(content, partSize))
		t.Must(err)
		more = len(part) == partSize
		ask(t, api.Attach, api.Attachment{Name: name, Content: part, More: more})
	}
}

// Reading is a value at a time.
type Reading struct {
	At    time.Time
	Value float64
}

// Plot draws readings over time in the row's report, with the limit as lines.
func (t *T) Plot(title, unit string, limit Limit, readings []Reading) {
	series := results.Series{Name: title}
	for _, r := range readings {
		series.Points = append(series.Points, results.Point{results.Number(r.At.Sub(t.brief.Now).Seconds()), results.Number(r.Value)})
	}
	t.plot(results.Plot{Title: title, Unit: unit, Limit: limit, Series: []results.Series{series}})
}

// PlotTrack draws the SUT's positions against the true ones.
func (t *T) PlotTrack(truth, estimate []geo.Point) {
	track := func(name string, points []geo.Point) results.Series {
		series := results.Series{Name: name}
		for _, p := range points {
			series.Points = append(series.Points, results.Point{results.Number(p.Lon), results.Number(p.Lat)})
		}
		return series
	}
	t.plot(results.Plot{Title: "track", Track: true, Series: []results.Series{track("truth", truth), track("estimate", estimate)}})
}

func (t *T) plot(p results.Plot) { t.report(api.Event{Plot: new(p.Thinned())}) }
