package results

import "slices"

// Plot is a picture in a row's report.
type Plot struct {
	Title string `json:"title"`
	// Track makes it a map, whose points are {longitude, latitude} in degrees.
	// Otherwise they are {seconds since the scenario started, value in Unit}.
	Track  bool     `json:"track,omitempty"`
	Unit   string   `json:"unit,omitempty"`
	Limit  Limit    `json:"limit,omitzero"` // drawn as lines
	Series []Series `json:"series"`
}

// Series is one line of a plot. On a track, the first is the ground truth.
type Series struct {
	Name   string  `json:"name"`
	Points []Point `json:"points"` // one that is not finite is a gap
}

// Point is {x, y}.
type Point [2]Number

// MaxPoints is the most that the stream keeps of one series. The evidence has the rest.
const MaxPoints = 600

// Thinned returns the plot with at most MaxPoints in each series.
func (p Plot) Thinned() Plot {
	series := make([]Series, len(p.Series))
	for i, s := range p.Series {
		series[i] = Series{s.Name, thin(s.Points, p.Track)}
	}
	p.Series = series
	return p
}

// thin keeps the ends, and from each stretch between them its extremes and its
// first gap: taking every nth point would hide the one spike that failed the row.
func thin(points []Point, track bool) []Point {
	if len(points) <= MaxPoints {
		return points
	}
	axes := []int{1}
	if track {
		axes = []int{0, 1}
	}
	inner := points[1 : len(points)-1]
	stretches := (MaxPoints - 2) / (2*len(axes) + 1)
	kept := append(make([]Point, 0, MaxPoints), points[0])
	for i := range stretches {
		stretch := inner[i*len(inner)/stretches : (i+1)*len(inner)/stretches]
		chosen := [5]int{-1, -1, -1, -1, -1} // the gap, then the lowest and highest on each axis
		for j, point := range stretch {
			if !point.Finite() {
				if chosen[0] < 0 {
					chosen[0] = j
				}
				continue
			}
			for _, axis := range axes {
				low, high := &chosen[1+2*axis], &chosen[2+2*axis]
				if *low < 0 || point[axis] < stretch[*low][axis] {
					*low = j
				}
				if *high < 0 || point[axis] > stretch[*high][axis] {
					*high = j
				}
			}
		}
		for j, point := range stretch {
			if slices.Contains(chosen[:], j) {
				kept = append(kept, point)
			}
		}
	}
	return append(kept, points[len(points)-1])
}

// Finite reports whether the point can be drawn.
func (p Point) Finite() bool { return p[0].Finite() && p[1].Finite() }
