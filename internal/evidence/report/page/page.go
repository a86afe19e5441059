// Package page draws report.html and regress.html. Each is one file that needs
// no network. Only the flight viewer and the filter need the script.
package page

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"tierloop/internal/base/exit"
	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
	"tierloop/internal/evidence/summary"
)

var (
	//go:embed *.html
	markup embed.FS
	//go:embed page.css
	style string
	//go:embed page.js
	script string
	//go:embed viewer.css
	viewerStyle string
	//go:embed viewer.js
	viewerScript string
)

// Parsed on first use, because every container of ours starts this binary.
var layout = sync.OnceValue(func() *template.Template { return template.Must(template.ParseFS(markup, "*.html")) })

type view struct {
	Style      template.CSS
	Script     template.JS
	ScriptHash string

	ID, Headline, Mood, Verdict string
	Exit                        exit.Code
	About                       []string
	Counts                      []count
	Faults                      []string
	Caveats                     []results.Caveat
	Flaky                       []results.Flake
	Causes                      []cause
	Envelopes                   []envelope
	Flights                     []*flightData

	Matrix   matrix
	Groups   []*group
	Levels   []count
	Coverage []requirement
	Facts    []factTable
	Files    []string
}

type count struct {
	Name, Class string
	N           int
}

// cause is one that several rows share.
type cause struct {
	Result      results.Result
	Text        string
	Rows, First int
}

type heading struct{ Title, Reason string }

type group struct {
	heading
	Rows []row
}

type requirement struct {
	ID, Text, Level, Class, Why string
	Scenarios                   []link
}

type link struct{ Text, URL string }

// Write draws the record, which may be of a run that is still going. It
// reads flights from dir, the run's folder.
func Write(out io.Writer, record *results.Record, dir string) error {
	order := worstFirst(record.Rows)
	flightsByRow, flights := loadFlights(record, order, dir)
	css, js := style, script
	if len(flights) > 0 {
		css, js = css+viewerStyle, js+viewerScript
	}
	hash := sha256.Sum256([]byte(js))
	v := view{
		Style: template.CSS(css), Script: template.JS(js), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
		Flights: flights, Envelopes: envelopes(record.Rows),
		ID: text.Line(record.Run.ID), About: about(record), Flaky: record.Flaky(), Facts: facts(record.Run),
		Files: []string{results.CSVFile, results.JUnitFile, results.MeasurementsFile, results.CoverageFile, results.RunFile},
	}
	v.Exit, v.Verdict = record.Verdict()
	v.Headline, v.Mood = headline(record, v.Exit)
	for _, fault := range record.Run.Faults() {
		v.Faults = append(v.Faults, text.Clean(fault))
	}
	v.Caveats = record.Caveats()
	tally := record.Counts()
	for _, result := range results.Results {
		if tally[result] > 0 {
			v.Counts = append(v.Counts, count{string(result), string(result), tally[result]})
		}
	}

	// Of the rows with one cause, only the first need be open.
	open := map[int]bool{}
	for _, c := range summary.Causes(record.Rows) {
		if len(open) < maxOpen {
			open[c.Rows[0]] = true
		}
		if len(c.Rows) > 1 && len(v.Causes) < maxOpen {
			v.Causes = append(v.Causes, cause{c.Result, cellText(c.Text), len(c.Rows), c.Rows[0]})
		}
	}
	v.Groups = groups(record.Rows, order, open, flightsByRow)
	v.Matrix = newMatrix(record, order)
	v.Coverage, v.Levels = coverage(record, order)
	return layout().ExecuteTemplate(out, "page.html", v)
}

func headline(record *results.Record, code exit.Code) (words, mood string) {
	switch {
	case record.Run.State == results.Running:
		return "Incomplete", "unknown"
	case code == exit.Interrupted:
		return "Interrupted", "unknown"
	case code == exit.Failed:
		return "Failed", "bad"
	case code != exit.Verified:
		return "No verdict", "unknown"
	case record.Counts()[results.Pass] == 0:
		return "Nothing failed", "qualified"
	case len(record.StandIns()) > 0:
		return "Passed with stand-ins", "qualified"
	}
	return "Passed", "good"
}

func about(record *results.Record) []string {
	run := record.Run
	parts := []string{string(run.Tier), run.BuildKind + " build", run.StartedAt.UTC().Format("2006-01-02 15:04:05 UTC")}
	if !run.EndedAt.IsZero() {
		parts = append(parts, "took "+text.Duration(run.EndedAt.Sub(run.StartedAt)))
	}
	if run.Shard.Count > 1 {
		parts = append(parts, "shard "+run.Shard.String())
	}
	if len(run.Shards) > 0 {
		parts = append(parts, "merged from "+strconv.Itoa(len(run.Shards))+" runs")
	}
	return parts
}

// worstFirst returns positions in rows: by result, then in plan order.
func worstFirst(rows []results.Row) []int {
	order := make([]int, len(rows))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(rows[a].Result.Rank()-rows[b].Result.Rank(), rows[a].Index-rows[b].Index, a-b)
	})
	return order
}

var groupTitles = map[results.Result]string{
	results.Fail: "Failures", results.Error: "Errors of the environment or the harness",
	results.XFail: "Expected failures", results.Pass: "Passes", results.Skip: "Skipped",
}

// Limits that keep the page of a huge run quick to open.
const (
	maxOpen  = 20
	maxPlots = 1000
)

// groups has one group for each result, and for each reason to skip.
func groups(rows []results.Row, order []int, open map[int]bool, flights map[int][]flightView) []*group {
	var all []*group
	byHeading := map[heading]*group{}
	plots := 0
	for _, i := range order {
		r := &rows[i]
		h := heading{Title: groupTitles[r.Result]}
		if r.Result == results.Skip {
			h.Reason = cellText(r.Message)
		}
		if byHeading[h] == nil {
			byHeading[h] = &group{heading: h}
			all = append(all, byHeading[h])
		}
		plots += len(r.Plots)
		shown := newRow(r, i, plots <= maxPlots)
		shown.Open, shown.Flights = open[i], flights[i]
		byHeading[h].Rows = append(byHeading[h].Rows, shown)
	}
	return all
}

func coverage(record *results.Record, order []int) ([]requirement, []count) {
	worst := map[string]int{}
	for _, i := range slices.Backward(order) {
		worst[record.Rows[i].TestID] = i
	}
	class := func(level results.Level) string { return strings.ReplaceAll(string(level), " ", "-") }
	levels := []results.Level{results.LevelFailed, results.LevelPartial, results.LevelVerified, results.LevelNotCovered}
	all := record.Coverage()

	var shown []requirement
	var counts []count
	for _, level := range levels {
		first := len(shown)
		for _, c := range all {
			if c.Level != level {
				continue
			}
			r := requirement{text.Line(c.ID), text.Line(c.Text), string(level), class(level), text.Cut(text.Line(strings.Join(c.Why, "; ")), 600), nil}
			for _, id := range c.Scenarios[:min(len(c.Scenarios), 30)] {
				r.Scenarios = append(r.Scenarios, link{text.Line(id), "#r" + strconv.Itoa(worst[id])})
			}
			if more := len(c.Scenarios) - len(r.Scenarios); more > 0 {
				r.Scenarios = append(r.Scenarios, link{"and " + strconv.Itoa(more) + " more", results.CoverageFile})
			}
			shown = append(shown, r)
		}
		counts = append(counts, count{string(level), class(level), len(shown) - first})
	}
	return shown, counts
}
