package regress

import (
	"io"
	"strings"

	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/report/page"
	"tierloop/internal/evidence/results"
	"tierloop/internal/evidence/summary"
)

var moods = map[exit.Code]string{exit.Verified: "good", exit.Failed: "bad", exit.NoVerdict: "unknown"}

func (c *comparison) writePage(out io.Writer) error {
	p := page.Trends{Mood: moods[c.code()], Caveats: c.run().Caveats()}
	p.Headline, p.Verdict, _ = strings.Cut(c.headline(), ": ")
	for _, record := range c.runs {
		p.Runs = append(p.Runs, record.Run)
	}
	for _, k := range kinds {
		for _, f := range c.findings[k] {
			p.Findings = append(p.Findings, page.Finding{Kind: string(k), Text: f.String(), Bad: k == worse})
		}
	}
	// What got worse comes first, since a page has room for only so many plots.
	for _, title := range []kind{worse, better, ""} {
		for _, t := range c.trends {
			if t.kind != title {
				continue
			}
			group := t.label
			if title != "" {
				group = string(title) + ": " + t.label
			}
			if n := len(p.Groups); n == 0 || p.Groups[n-1].Title != group {
				p.Groups = append(p.Groups, page.TrendGroup{Title: group, Open: title == worse})
			}
			last := &p.Groups[len(p.Groups)-1]
			last.Plots = append(last.Plots, t.plot())
		}
	}
	return page.WriteTrends(out, p)
}

// plot has each run's number, from 1, on its x axis.
func (t trend) plot() results.Plot {
	var series results.Series
	for n, values := range t.values {
		series.Points = append(series.Points, page.Samples(float64(n+1), values)...)
	}
	m := t.measurement
	if summary.Used(m) < 0.25 { // so far a limit would flatten the trend
		m.Limit = results.Limit{}
	}
	return results.Plot{Title: m.Name, Unit: m.Unit, Limit: m.Limit, Series: []results.Series{series}}.Thinned()
}
