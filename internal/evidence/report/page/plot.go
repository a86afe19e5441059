package page

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
)

// The drawing area inside the 400 by 200 view box of page.html.
const (
	left, right = 46.0, 392.0
	top, bottom = 8.0, 178.0

	colours = 4 // that page.css has for series
)

type plot struct {
	Title, Axes      string
	XUnit, YUnit     string
	Empty            bool
	dotted           bool
	X, Y             axis
	Lines            []line
	Limits           []tick
	Outside, Missing string // paths that mark readings beyond the limit, and gaps
}

type line struct {
	Name, Path string
	Dots       string // a track's start, or each point of a chart
	Colour     int
}

// mark is a labelled place on a chart's x axis.
type mark struct {
	at    float64
	label string
}

type axis struct {
	Low, High float64
	from, to  float64 // where those lie in the view box
	Ticks     []tick
}

type tick struct{ At, Label string }

func (a axis) place(value results.Number) string {
	share := (drawable(value) - a.Low) / (a.High - a.Low)
	return strconv.FormatFloat(a.from+share*(a.to-a.from), 'f', 1, 64)
}

// drawable keeps the difference of any two values from overflowing.
func drawable(value results.Number) float64 { return min(max(float64(value), -1e300), 1e300) }

// span is the range of some values.
type span struct {
	low, high float64
	any       bool
}

func (s *span) add(value results.Number) {
	v := drawable(value)
	if !s.any {
		*s = span{v, v, true}
	}
	s.low, s.high = min(s.low, v), max(s.high, v)
}

// grown returns s with room around it, and with some width even if it had none.
func (s span) grown(share float64) span {
	margin := (s.high - s.low) * share
	if size := max(math.Abs(s.low), math.Abs(s.high)); s.high-s.low <= max(size*1e-9, 1e-100) {
		margin = max(size*0.05, 0.5)
	}
	return span{s.low - margin, s.high + margin, true}
}

// newAxis puts ticks at 1, 2 or 5 times a power of ten, at least gap apart.
func newAxis(s span, from, to, gap float64) axis {
	a := axis{Low: s.low, High: s.high, from: from, to: to}
	least := (s.high - s.low) / math.Abs(to-from) * gap
	step := math.Pow(10, math.Ceil(math.Log10(least)))
	if step/5 >= least {
		step /= 5
	} else if step/2 >= least {
		step /= 2
	}
	for n := math.Ceil(s.low / step); n*step <= s.high; n++ {
		a.Ticks = append(a.Ticks, tick{a.place(results.Number(n * step)), label(n*step, step)})
	}
	return a
}

// mark leaves out a label that would run into the one before.
func (a *axis) mark(marks []mark) {
	const letter = 7 // wide, in the view box
	a.Ticks = nil
	free := math.Inf(-1)
	for _, m := range marks {
		at, half := a.from+(drawable(results.Number(m.at))-a.Low)/(a.High-a.Low)*(a.to-a.from), float64(letter*(len(m.label)+1))/2
		if at-half >= free {
			a.Ticks, free = append(a.Ticks, tick{a.place(results.Number(m.at)), m.label}), at+half
		}
	}
}

func label(value, step float64) string {
	switch size := math.Abs(value); {
	case size < step/2:
		return "0"
	case size >= 1e6 || size < 1e-4:
		return strconv.FormatFloat(value, 'g', 3, 64)
	}
	return strconv.FormatFloat(value, 'f', max(0, int(-math.Floor(math.Log10(step)+1e-9))), 64)
}

// newPlot draws a scenario's plot: a track, or values over time.
func newPlot(p results.Plot) plot {
	shown := newChart(p, "time in s", nil)
	shown.XUnit = cmp.Or(shown.XUnit, "s")
	return shown
}

// newChart draws values over anything. Marks, if given, replace the ticks of the x axis.
func newChart(p results.Plot, over string, marks []mark) plot {
	shown := plot{Title: text.Line(p.Title), YUnit: text.Line(p.Unit), dotted: marks != nil}
	shown.Axes = strings.TrimSpace(shown.YUnit + " over " + over)
	if p.Track {
		p.Series, p.Limit = inMetres(p.Series), results.Limit{}
		shown.Axes, shown.XUnit, shown.YUnit = "m, north up", "m east", "m north"
	}
	var xs, ys span
	for _, series := range p.Series {
		for _, point := range series.Points {
			if point[0].Finite() {
				xs.add(point[0])
			}
			if point.Finite() {
				ys.add(point[1])
			}
		}
	}
	if shown.Empty = !ys.any; shown.Empty {
		return shown
	}
	var limits []results.Number
	for _, limit := range []*results.Number{p.Limit.Min, p.Limit.Max} {
		if limit != nil && limit.Finite() {
			limits = append(limits, *limit)
			ys.add(*limit)
		}
	}
	for _, m := range marks {
		xs.add(results.Number(m.at))
	}
	switch {
	case p.Track:
		xs, ys = toScale(xs.grown(0.06), ys.grown(0.06))
	case marks != nil:
		xs, ys = xs.grown(0.06), ys.grown(0.1)
	default:
		xs, ys = xs.grown(0.01), ys.grown(0.08)
	}
	shown.X, shown.Y = newAxis(xs, left, right, 42), newAxis(ys, bottom, top, 22)
	if marks != nil {
		shown.X.mark(marks)
	}
	for _, limit := range limits {
		shown.Limits = append(shown.Limits, tick{shown.Y.place(limit), limit.String()})
	}
	for i, series := range p.Series {
		shown.draw(p, series, i)
	}
	return shown
}

func (shown *plot) draw(p results.Plot, series results.Series, i int) {
	l := line{Name: text.Line(series.Name), Colour: i%colours + 1}
	if p.Track {
		l.Colour = i % colours // the truth is grey
	}
	var path, outside, missing []byte
	drawing := false
	for _, point := range series.Points {
		if !point.Finite() {
			if drawing = false; point[0].Finite() && !p.Track {
				missing = append(missing, "M"+shown.X.place(point[0])+" 178v-7"...)
			}
			continue
		}
		at := shown.X.place(point[0]) + " " + shown.Y.place(point[1])
		dot := "M" + at + "h0" // with round caps, a lone point shows too
		if drawing {
			path = append(path, "L"+at...)
		} else {
			path = append(path, dot...)
		}
		if drawing = true; shown.dotted || l.Dots == "" && (p.Track || len(series.Points) == 1) {
			l.Dots += dot
		}
		if !p.Limit.Allows(point[1]) {
			outside = append(outside, dot...)
		}
	}
	l.Path = string(path)
	shown.Lines = append(shown.Lines, l)
	shown.Outside, shown.Missing = shown.Outside+string(outside), shown.Missing+string(missing)
}

// toScale widens one range until a metre is as long on both axes.
func toScale(xs, ys span) (span, span) {
	perUnit := max((xs.high-xs.low)/(right-left), (ys.high-ys.low)/(bottom-top))
	widen := func(s span, units float64) span {
		middle := (s.low + s.high) / 2
		return span{middle - perUnit*units/2, middle + perUnit*units/2, true}
	}
	return widen(xs, right-left), widen(ys, bottom-top)
}

// inMetres lays tracks on a plane around their first point. That is true enough
// for a picture; the measurements use geodesics.
func inMetres(tracks []results.Series) []results.Series {
	const metresPerDegree = 111_195
	var origin *results.Point
	flat := make([]results.Series, len(tracks))
	for i, track := range tracks {
		flat[i] = results.Series{Name: track.Name, Points: slices.Clone(track.Points)}
		for j, point := range track.Points {
			if !point.Finite() {
				flat[i].Points[j][0] = results.Number(math.NaN())
				continue
			}
			if origin == nil {
				origin = &point
			}
			east := math.Remainder(float64(point[0]-origin[0]), 360) * math.Cos(float64(origin[1])*math.Pi/180)
			flat[i].Points[j] = results.Point{results.Number(east * metresPerDegree), (point[1] - origin[1]) * metresPerDegree}
		}
	}
	return flat
}
