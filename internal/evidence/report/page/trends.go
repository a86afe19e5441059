package page

import (
	"html/template"
	"io"
	"strconv"

	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
)

// Trends is regress.html: what a comparison found, and measurements over its runs.
type Trends struct {
	Headline, Verdict string
	Mood              string        // good, bad or unknown
	Runs              []results.Run // the one that is judged is the last
	Caveats           []results.Caveat
	Findings          []Finding
	Groups            []TrendGroup
}

// Finding is one line at the top of the page.
type Finding struct {
	Kind, Text string
	Bad        bool
}

// TrendGroup is plots whose x is a position in Runs, from 1.
type TrendGroup struct {
	Title string
	Open  bool
	Plots []results.Plot
}

// WriteTrends draws the page, which has no script.
func WriteTrends(out io.Writer, t Trends) error {
	type group struct {
		Title string
		Open  bool
		Plots []plot
	}
	v := struct {
		Trends
		Style   template.CSS
		Legend  []string
		Drawn   []group
		LeftOut int
	}{Trends: t, Style: template.CSS(style)}
	var marks []mark
	for i, run := range t.Runs {
		marks = append(marks, mark{float64(i + 1), strconv.Itoa(i + 1)})
		v.Legend = append(v.Legend, text.Line(run.ID)+", "+run.StartedAt.UTC().Format("2006-01-02 15:04 UTC"))
	}
	plots := 0
	for _, g := range t.Groups {
		if plots += len(g.Plots); plots > 3*maxPlots {
			v.LeftOut += len(g.Plots)
			continue
		}
		drawn := group{Title: text.Line(g.Title), Open: g.Open && len(v.Drawn) < maxOpen}
		for _, p := range g.Plots {
			drawn.Plots = append(drawn.Plots, newChart(p, "run", marks))
		}
		v.Drawn = append(v.Drawn, drawn)
	}
	return layout().ExecuteTemplate(out, "trends.html", v)
}
