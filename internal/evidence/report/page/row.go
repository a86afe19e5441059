package page

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
	"tierloop/internal/evidence/summary"
)

type row struct {
	Number                  int // its anchor
	Result                  results.Result
	Open                    bool
	ID, Name, Cell, Time    string
	Message, About, Caveats string
	Rerun, Closest          string
	Flights                 []flightView
	Measurements            []measurement
	Steps                   []step
	Plots                   []plot
	PlotsLeftOut            bool
	Evidence                []link
}

type measurement struct {
	Name, Value, Limit, Doc string
	Bad                     bool
}

type step struct {
	Name, Time  string
	Left, Width int // percent of the time that the steps span
	Failed      bool
}

func newRow(r *results.Row, number int, withPlots bool) row {
	shown := row{
		Number: number, Result: r.Result, ID: text.Line(r.ID()), Name: text.Line(r.TestName),
		Cell: text.Line(fmt.Sprint(r.Cell)), Message: text.Clean(r.Message), Steps: steps(r.Steps),
		Caveats: text.Line(results.Row{StandIns: r.StandIns, Shortened: r.Shortened}.ErrorMessage()),
	}
	shown.Rerun = text.Line(r.Rerun)
	if m, ok := summary.Closest(r); ok {
		shown.Closest = text.Line(m.String())
	}
	if r.Repeat > 0 {
		shown.Cell += " #" + strconv.Itoa(r.Repeat)
	}
	var about []string
	if len(r.TracesTo) > 0 {
		about = append(about, "traces to "+strings.Join(r.TracesTo, ", "))
	}
	if r.Result != results.Skip {
		shown.Time = text.Duration(results.Milliseconds(r.ExecutionMS))
		about = append(about, "started "+r.StartedAt.UTC().Format("15:04:05.000"))
	}
	if r.Clock != "" {
		about = append(about, r.Clock+" clock")
	}
	if r.Rendered {
		about = append(about, "rendered frames")
	}
	if r.SetupMS > 0 {
		about = append(about, "set-up "+text.Duration(results.Milliseconds(r.SetupMS)))
	}
	shown.About = text.Line(strings.Join(about, " · "))

	// What failed comes first, and what every flight measures last.
	measurements := slices.Clone(r.Measurements)
	slices.SortStableFunc(measurements, func(a, b results.Measurement) int { return rank(a) - rank(b) })
	for _, m := range measurements {
		limit := m.Limit.String()
		if limit != "" && m.Unit != "" {
			limit += " " + text.Line(m.Unit)
		}
		if note := m.LimitNote(); note != "" {
			limit += " (" + note + ")"
		}
		shown.Measurements = append(shown.Measurements, measurement{text.Line(m.Name), text.Line(m.Shown()), limit, text.Line(m.Doc), !m.OK()})
	}
	if shown.PlotsLeftOut = !withPlots && len(r.Plots) > 0; withPlots {
		for _, p := range r.Plots {
			shown.Plots = append(shown.Plots, newPlot(p))
		}
	}
	for _, path := range r.Evidence {
		if filepath.IsLocal(path) {
			shown.Evidence = append(shown.Evidence, link{text.Line(strings.TrimPrefix(path, r.Dir()+"/")), relativeURL(path)})
		}
	}
	return shown
}

func rank(m results.Measurement) int {
	switch {
	case !m.OK():
		return 0
	case !m.Harness:
		return 1
	}
	return 2
}

// relativeURL starts with ./, which keeps a name with a colon from being read as a scheme.
func relativeURL(path string) string { return (&url.URL{Path: "./" + path}).EscapedPath() }

func steps(all []results.Step) []step {
	if len(all) == 0 {
		return nil
	}
	// A step ends, and so is stored, after the steps inside it.
	all = slices.Clone(all)
	slices.SortStableFunc(all, func(a, b results.Step) int {
		return cmp.Or(a.StartedAt.Compare(b.StartedAt), cmp.Compare(b.DurationMS, a.DurationMS))
	})
	offset := func(s results.Step) int64 { return s.StartedAt.Sub(all[0].StartedAt).Milliseconds() }
	span := int64(1)
	for _, s := range all {
		span = max(span, offset(s)+s.DurationMS)
	}
	shown := make([]step, len(all))
	for i, s := range all {
		shown[i] = step{text.Line(s.Name), text.Duration(results.Milliseconds(s.DurationMS)), int(99 * offset(s) / span), int(99*s.DurationMS/span) + 1, s.Failed}
	}
	return shown
}
