package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"tierloop/internal/evidence/results"
)

// seedKey is no axis of an envelope: its rows are samples of one point.
const seedKey = "run.seed"

// Envelope is one scenario in one cell, over the values that --vary gave it.
type Envelope struct {
	Label string
	Axes  []Axis
	// Lines run along the first axis, one for each combination of the others,
	// with the second axis changing fastest. Without axes there is one line of one point.
	Lines []Line
}

// Axis is a key with its values: rising if they are numbers, else as planned.
type Axis struct {
	Key     string
	Values  []string
	Numbers []float64 // of the values, durations in seconds; nil unless all are numbers
}

// Line has a point for each value of the first axis.
type Line struct {
	Fixed  []results.Setting // the other axes
	Points []Point
}

// Point is the rows of one combination of values: its seeds and repeats.
type Point struct {
	Rate
	Rows    []int  // positions in the record's rows
	Failure int    // the position of the first that did not pass, if Passed < Judged
	Why     string // what that one failed
}

// Envelopes finds the scenarios that were varied, in plan order.
func Envelopes(rows []results.Row) []Envelope {
	var labels []string
	members := map[string][]int{}
	for i := range rows {
		row := &rows[i]
		if len(row.Varied) == 0 || row.Result == results.Skip {
			continue
		}
		label := results.Row{Planned: results.Planned{TestID: row.ScenarioID(), Cell: row.Cell}, Case: row.Case}.Label()
		if members[label] == nil {
			labels = append(labels, label)
		}
		members[label] = append(members[label], i)
	}
	var all []Envelope
	for _, label := range labels {
		all = append(all, newEnvelope(label, rows, members[label]))
	}
	return all
}

func valueOf(row *results.Row, key string) string {
	for _, s := range row.Varied {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

func newEnvelope(label string, rows []results.Row, members []int) Envelope {
	e := Envelope{Label: label}
	for _, s := range rows[members[0]].Varied {
		if s.Key != seedKey {
			e.Axes = append(e.Axes, newAxis(s.Key, rows, members))
		}
	}
	width := 1
	if len(e.Axes) > 0 {
		width = len(e.Axes[0].Values)
	}
	byNumber := map[int]*Line{}
	var numbers []int
	for _, i := range members {
		var fixed []results.Setting
		column, n, stride := 0, 0, 1
		for a, axis := range e.Axes {
			value := valueOf(&rows[i], axis.Key)
			if at := slices.Index(axis.Values, value); a == 0 {
				column = at
			} else {
				fixed, n, stride = append(fixed, results.Setting{Key: axis.Key, Value: value}), n+at*stride, stride*len(axis.Values)
			}
		}
		if byNumber[n] == nil {
			byNumber[n], numbers = &Line{fixed, make([]Point, width)}, append(numbers, n)
		}
		byNumber[n].Points[column].add(i, &rows[i])
	}
	slices.Sort(numbers)
	for _, n := range numbers {
		e.Lines = append(e.Lines, *byNumber[n])
	}
	return e
}

func newAxis(key string, rows []results.Row, members []int) Axis {
	a := Axis{Key: key}
	for _, i := range members {
		if value := valueOf(&rows[i], key); !slices.Contains(a.Values, value) {
			a.Values = append(a.Values, value)
		}
	}
	numbers := map[string]float64{}
	for _, value := range a.Values {
		if n, err := strconv.ParseFloat(value, 64); err == nil && results.Number(n).Finite() {
			numbers[value] = n
		} else if d, err := time.ParseDuration(value); err == nil {
			numbers[value] = d.Seconds()
		} else {
			return a
		}
	}
	slices.SortStableFunc(a.Values, func(x, y string) int { return cmp.Compare(numbers[x], numbers[y]) })
	for _, value := range a.Values {
		a.Numbers = append(a.Numbers, numbers[value])
	}
	return a
}

func (p *Point) add(i int, row *results.Row) {
	p.Rows = append(p.Rows, i)
	switch row.Result {
	case results.Pass:
		p.Passed++
		p.Judged++
	case results.Fail, results.XFail:
		if p.Passed == p.Judged {
			p.Failure, p.Why = i, FirstClause(row.Message)
		}
		p.Judged++
	}
}

func (p Point) outcome() string {
	switch {
	case p.Judged == 0:
		return "has no verdict"
	case p.Passed == 0:
		return "fails"
	case p.Passed == p.Judged:
		return "passes"
	}
	return "passes " + p.String()
}

// Words says where the SUT passes and where it stops, a sentence for each line.
func (e Envelope) Words() []string {
	if len(e.Axes) == 0 {
		p := e.Lines[0].Points[0]
		if p.Judged == 0 {
			return []string{p.outcome() + " with any seed"}
		}
		return []string{"over the seeds, passes " + p.String() + because(p)}
	}
	var sentences []string
	for _, line := range e.Lines {
		sentence := e.Axes[0].describe(line.Points)
		if len(line.Fixed) > 0 {
			sentence = "with " + Settings(line.Fixed) + ", " + sentence
		}
		sentences = append(sentences, sentence)
	}
	return sentences
}

// Settings is "world.wind=8 and camera.blur=2".
func Settings(all []results.Setting) string {
	var parts []string
	for _, s := range all {
		parts = append(parts, s.Key+"="+s.Value)
	}
	return strings.Join(parts, " and ")
}

func because(p Point) string {
	if p.Why == "" {
		return ""
	}
	return ": " + p.Why
}

// describe joins neighbours with the same outcome. It gives the cause of the
// failure that is nearest to a pass, which is the edge of the envelope.
func (a Axis) describe(points []Point) string {
	var parts []string
	for first := 0; first < len(points); {
		last := first
		for last+1 < len(points) && points[last+1].outcome() == points[first].outcome() {
			last++
		}
		values := strings.Join(a.Values[first:last+1], ", ")
		if a.Numbers != nil && last > first {
			values = a.Values[first] + " to " + a.Values[last]
		}
		if first == 0 {
			values = a.Key + "=" + values
		}
		parts = append(parts, points[first].outcome()+" at "+values)
		first = last + 1
	}
	edge := slices.IndexFunc(points, func(p Point) bool { return p.Passed < p.Judged })
	if edge < 0 {
		return strings.Join(parts, ", ")
	}
	if passing := slices.IndexFunc(points, func(p Point) bool { return p.Judged > 0 && p.Passed == p.Judged }); passing > edge {
		for edge = passing; points[edge].Passed == points[edge].Judged; {
			edge--
		}
	}
	return fmt.Sprintf("%s; at %s%s", strings.Join(parts, ", "), a.Values[edge], because(points[edge]))
}
