package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
	"tierloop/internal/evidence/summary"
)

// maxEnvelopePlots is how many measurements are drawn: those that come nearest to their limits.
const maxEnvelopePlots = 6

type envelope struct {
	Label, Key string
	Words      []string
	Values     []string
	Lines      []envelopeLine
	Plots      []plot
}

type envelopeLine struct {
	Fixed   string
	Squares []envelopeSquare
}

type envelopeSquare struct {
	Class, Text, Title string // all empty without rows
	Row                int
}

func envelopes(rows []results.Row) []envelope {
	var all []envelope
	for _, e := range summary.Envelopes(rows) {
		shown := envelope{Label: text.Line(e.Label)}
		for _, sentence := range e.Words() {
			shown.Words = append(shown.Words, text.Cut(text.Line(sentence), 600))
		}
		if len(e.Axes) > 0 {
			shown.addMap(e)
			if len(all) < maxPlots/maxEnvelopePlots {
				shown.addPlots(e, rows)
			}
		}
		all = append(all, shown)
	}
	return all
}

func (shown *envelope) addMap(e summary.Envelope) {
	shown.Key = text.Line(e.Axes[0].Key)
	for _, value := range e.Axes[0].Values {
		shown.Values = append(shown.Values, text.Line(value))
	}
	for _, line := range e.Lines {
		drawn := envelopeLine{Fixed: text.Line(summary.Settings(line.Fixed))}
		for _, p := range line.Points {
			drawn.Squares = append(drawn.Squares, newEnvelopeSquare(p))
		}
		shown.Lines = append(shown.Lines, drawn)
	}
}

func newEnvelopeSquare(p summary.Point) envelopeSquare {
	if len(p.Rows) == 0 {
		return envelopeSquare{}
	}
	s := envelopeSquare{Class: "partial", Row: p.Failure, Title: cellText(p.Why)}
	switch {
	case p.Judged == 0:
		s.Class, s.Row = string(results.Error), p.Rows[0]
	case p.Passed == p.Judged:
		s.Class, s.Row = string(results.Pass), p.Rows[0]
	case p.Passed == 0:
		s.Class = string(results.Fail)
	}
	if s.Text = s.Class; p.Judged > 1 {
		low, high := p.Interval()
		s.Text = fmt.Sprintf("%d/%d · %.0f–%.0f %%", p.Passed, p.Judged, 100*low, 100*high)
	}
	return s
}

func (shown *envelope) addPlots(e summary.Envelope, rows []results.Row) {
	axis := e.Axes[0]
	marks := make([]mark, len(axis.Values))
	for i, value := range shown.Values {
		if marks[i] = (mark{float64(i), value}); axis.Numbers != nil {
			marks[i].at = axis.Numbers[i]
		}
	}
	if points := e.Lines[0].Points; len(e.Lines) == 1 && slices.ContainsFunc(points, func(p summary.Point) bool { return p.Judged > 1 }) {
		shown.Plots = append(shown.Plots, newChart(passRatePlot(points, marks), shown.Key, marks))
	}
	// With more lines than colours, the first, the last and some between stand for all.
	lines := e.Lines
	if len(lines) > colours {
		lines = nil
		for i := range colours {
			lines = append(lines, e.Lines[i*(len(e.Lines)-1)/(colours-1)])
		}
	}
	for _, m := range nearestTheirLimits(e, rows) {
		p := results.Plot{Title: m.Name, Unit: m.Unit, Limit: m.Limit}
		for _, line := range lines {
			series := results.Series{Name: summary.Settings(line.Fixed)}
			for i, point := range line.Points {
				series.Points = append(series.Points, Samples(marks[i].at, measuredAt(point, rows, m.Name))...)
			}
			p.Series = append(p.Series, series)
		}
		shown.Plots = append(shown.Plots, newChart(p.Thinned(), shown.Key, marks))
	}
}

func passRatePlot(points []summary.Point, marks []mark) results.Plot {
	p := results.Plot{Title: "pass rate", Unit: "%", Series: []results.Series{{Name: "rate"}, {Name: "95 % confidence"}}}
	for i, point := range points {
		if point.Judged == 0 {
			continue
		}
		at := func(share float64) results.Point {
			return results.Point{results.Number(marks[i].at), results.Number(100 * share)}
		}
		low, high := point.Interval()
		gap := results.Point{results.Number(math.NaN())}
		p.Series[0].Points = append(p.Series[0].Points, at(float64(point.Passed)/float64(point.Judged)))
		p.Series[1].Points = append(p.Series[1].Points, at(low), at(high), gap)
	}
	return p
}

func measuredAt(point summary.Point, rows []results.Row, name string) (values []float64) {
	for _, i := range point.Rows {
		for _, m := range rows[i].Measurements {
			if m.Name == name && m.Value != nil && rows[i].Result != results.Error {
				values = append(values, float64(*m.Value))
			}
		}
	}
	return values
}

// Samples are the points of several values at one x. A line comes and goes through their median.
func Samples(x float64, values []float64) (points []results.Point) {
	if values = slices.Sorted(slices.Values(values)); len(values) > 1 {
		median := values[len(values)/2 : len(values)/2+1]
		values = slices.Concat(median, values, median)
	}
	for _, v := range values {
		points = append(points, results.Point{results.Number(x), results.Number(v)})
	}
	return points
}

// nearestTheirLimits puts first the measurements that fail at the most points, and then the scenario's own.
func nearestTheirLimits(e summary.Envelope, rows []results.Row) []results.Measurement {
	var all []results.Measurement
	failures, used := map[string]int{}, map[string]float64{}
	for _, line := range e.Lines {
		for _, point := range line.Points {
			for _, i := range point.Rows {
				for _, m := range rows[i].Measurements {
					if _, seen := used[m.Name]; !seen {
						all, used[m.Name] = append(all, m), 0
					}
					if share := summary.Used(m); share > used[m.Name] {
						used[m.Name] = share
					}
					if !m.OK() {
						failures[m.Name]++
					}
				}
			}
		}
	}
	own := map[bool]int{false: 1}
	slices.SortStableFunc(all, func(a, b results.Measurement) int {
		return cmp.Or(failures[b.Name]-failures[a.Name], own[b.Harness]-own[a.Harness], cmp.Compare(used[b.Name], used[a.Name]))
	})
	return all[:min(len(all), maxEnvelopePlots)]
}
