// Package results owns what a run finds out: its rows, the facts about the run
// itself, the stream that stores both, the exit code that they add up to, and
// the layout of a run's folder. Every report is a view of these.
package results

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Result is the outcome of one row.
type Result string

// The results.
const (
	Pass  Result = "PASS"
	Fail  Result = "FAIL"
	Skip  Result = "SKIP"
	XFail Result = "XFAIL" // failed, as the traceability matrix expects
	Error Result = "ERROR" // the environment or the harness failed, not the SUT
)

// Results lists every result, the most urgent first.
var Results = []Result{Fail, Error, XFail, Pass, Skip}

// Rank is the result's position in Results: lower is more urgent.
func (r Result) Rank() int { return slices.Index(Results, r) }

// Bad reports whether somebody has to act on the result.
func (r Result) Bad() bool { return r == Fail || r == Error }

// Tier is where the SUT ran.
type Tier string

// The tiers.
const (
	Tier1 Tier = "tier1-docker"
	Tier2 Tier = "tier2-jetson"
)

// Cell is one square of the matrix.
type Cell struct {
	Adapter  string `json:"fc_adapter"`
	Strategy string `json:"vio_strategy"`
}

func (c Cell) String() string { return c.Adapter + "/" + c.Strategy }

// Planned is one line of the plan: a scenario in a cell.
type Planned struct {
	Index    int      `json:"index"` // position in the whole plan, the same in every shard
	TestID   string   `json:"test_id"`
	TestName string   `json:"test_name"`
	TracesTo []string `json:"traces_to"`
	Cell
	Tier      Tier   `json:"tier"`
	BuildKind string `json:"build_kind"`
	Repeat    int    `json:"repeat,omitempty"` // from 1 under --repeat, else 0
	// Varied is the line's value on each axis of --vary.
	Varied []Setting `json:"varied,omitempty"`

	// Mitigation cites the traceability matrix on a line that it skips or
	// expects to fail; SkipReason is set on every line that is not run.
	Mitigation string `json:"mitigation,omitempty"`
	SkipReason string `json:"skip_reason,omitempty"`
	// SyntheticOnly marks a line that no run on real data can have, so that its skip holds no requirement back.
	SyntheticOnly bool `json:"synthetic_only,omitempty"`
}

// Setting is one configuration key with a value.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Vary gives the line its values, which join its id: LOOP-01[world.wind=8].
func (p *Planned) Vary(settings []Setting) {
	p.Varied = settings
	p.TestID += p.variant()
}

func (p Planned) variant() string {
	if len(p.Varied) == 0 {
		return ""
	}
	parts := make([]string, len(p.Varied))
	for i, s := range p.Varied {
		parts[i] = s.Key + "=" + s.Value
	}
	return "[" + strings.Join(parts, ",") + "]"
}

// ScenarioID is the line's id without the values of --vary.
func (p Planned) ScenarioID() string { return strings.TrimSuffix(p.TestID, p.variant()) }

// The values of Row.Clock.
const (
	Wall    = "wall"
	Stepped = "stepped"
)

// Row is the outcome of a planned line. A command scenario ends as one row for
// each case in its JUnit file; everything else ends as exactly one.
type Row struct {
	Planned
	Case string `json:"case,omitempty"`

	StartedAt   time.Time `json:"started_at_utc"`
	ExecutionMS int64     `json:"execution_time_ms"` // the scenario's own time, without set-up
	SetupMS     int64     `json:"setup_time_ms,omitempty"`
	Result      Result    `json:"result"`
	Message     string    `json:"message,omitempty"`        // without the notes that ErrorMessage adds
	Evidence    []string  `json:"evidence_paths,omitempty"` // relative to the run's folder, with slashes

	StandIns  []string   `json:"stand_ins,omitempty"` // those that this row used
	Shortened *Shortened `json:"shortened,omitempty"`
	Rendered  bool       `json:"rendered,omitempty"` // its frames were rendered from the user's map
	Clock     string     `json:"clock,omitempty"`    // Wall or Stepped; empty if it did not run

	FailedAt time.Time `json:"failed_at,omitzero"` // on the run's clock, when that is known
	Rerun    string    `json:"rerun,omitempty"`    // the command that runs a row that went wrong again, alone

	Measurements []Measurement `json:"measurements,omitempty"`
	Steps        []Step        `json:"steps,omitempty"`
	Plots        []Plot        `json:"plots,omitempty"`
}

// The names of the stand-ins, for Row.StandIns.
const (
	PlaceholderSUT     = "placeholder SUT"
	SyntheticFlight    = "synthetic flight"
	SyntheticTileCache = "synthetic tile cache"
	StandInBench       = "stand-in bench"
)

// Shortened says that a scenario ran for less than its specified length.
type Shortened struct {
	RanMS       int64 `json:"ran_ms"`
	SpecifiedMS int64 `json:"specified_ms"`
}

// Shorten returns nil unless ran is less than specified.
func Shorten(ran, specified time.Duration) *Shortened {
	if ran >= specified {
		return nil
	}
	return &Shortened{ran.Milliseconds(), specified.Milliseconds()}
}

func (s Shortened) String() string {
	return fmt.Sprintf("shortened: %s of the specified %s", Milliseconds(s.RanMS), Milliseconds(s.SpecifiedMS))
}

// Milliseconds turns a stored time back into a duration.
func Milliseconds(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }

// Label names the line for people.
func (p Planned) Label() string { return Row{Planned: p}.Label() }

// Judged reports whether the row says something about the SUT.
func (r Row) Judged() bool { return r.Result != Skip && r.Result != Error }

// ID is the test_id column.
func (r Row) ID() string {
	if r.Case == "" {
		return r.TestID
	}
	return r.TestID + "::" + r.Case
}

// Label names the row for people: "FT-P-12 inav/okvis2", with " #2" for a repeat.
func (r Row) Label() string {
	label := fmt.Sprintf("%s %s", r.ID(), r.Cell)
	if r.Repeat > 0 {
		label += fmt.Sprintf(" #%d", r.Repeat)
	}
	return label
}

// ErrorMessage is the error_message column. It starts with "stand-in:" when the
// row used any, so that a tool which reads only the CSV cannot mistake the row
// for a verdict on the real system.
func (r Row) ErrorMessage() string {
	var parts []string
	if len(r.StandIns) > 0 {
		parts = append(parts, "stand-in: "+strings.Join(r.StandIns, ", "))
	}
	if r.Rendered {
		parts = append(parts, "rendered frames")
	}
	if r.Message != "" {
		parts = append(parts, r.Message)
	}
	if r.Shortened != nil {
		parts = append(parts, r.Shortened.String())
	}
	return strings.Join(parts, "; ")
}

// Step is a named part of a scenario.
type Step struct {
	Name       string    `json:"name"`
	StartedAt  time.Time `json:"started_at_utc"`
	DurationMS int64     `json:"duration_ms"`
	Failed     bool      `json:"failed,omitempty"`
}

// EachName visits the text, other than the message, that a scenario makes up as it runs.
func (r *Row) EachName(visit func(*string)) {
	visit(&r.Case)
	for i := range r.Measurements {
		visit(&r.Measurements[i].Name)
		visit(&r.Measurements[i].Unit)
	}
	for i := range r.Steps {
		visit(&r.Steps[i].Name)
	}
	for i := range r.Plots {
		plot := &r.Plots[i]
		visit(&plot.Title)
		visit(&plot.Unit)
		for j := range plot.Series {
			visit(&plot.Series[j].Name)
		}
	}
}
