package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"tierloop/internal/base/exit"
	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
)

type junitCounts struct {
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Skipped  int     `xml:"skipped,attr"`
	Time     seconds `xml:"time,attr"`
}

// seconds holds milliseconds, so that sums are exact.
type seconds int64

func (s seconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.3f", float64(s)/1000), nil }

type junitFile struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Time    seconds       `xml:"time,attr"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (c *junitCounts) add(tc junitCase) {
	c.Tests++
	c.Time += tc.Time
	switch {
	case tc.Failure != nil:
		c.Failures++
	case tc.Error != nil:
		c.Errors++
	case tc.Skipped != nil:
		c.Skipped++
	}
}

// writeJUnit has a suite for each cell.
func writeJUnit(out io.Writer, r *results.Record) error {
	file := junitFile{Name: text.Line("tierloop " + r.Run.ID)}
	suites := map[string]*junitSuite{}
	add := func(suite string, tc junitCase) {
		if suites[suite] == nil {
			suites[suite] = &junitSuite{Name: text.Line(suite), Timestamp: r.Run.StartedAt.UTC().Format("2006-01-02T15:04:05")}
			file.Suites = append(file.Suites, suites[suite])
		}
		suites[suite].Cases = append(suites[suite].Cases, tc)
		suites[suite].add(tc)
		file.add(tc)
	}
	for i := range r.Rows {
		add(fmt.Sprint(r.Rows[i].Cell), junitRow(&r.Rows[i]))
	}
	// A viewer sees only cases, so a run that is not green for a reason of its own needs one.
	if code, verdict := r.Verdict(); code != exit.Verified && (file.Failures+file.Errors == 0 || len(r.Run.Faults()) > 0) {
		tc := junitCase{Class: "tierloop", Name: "run"}
		tc.Error = &junitOutcome{string(results.Error), verdict, text.Clean(strings.Join(r.Run.Faults(), "\n"))}
		add("run", tc)
	}
	if _, err := io.WriteString(out, xml.Header); err != nil {
		return err
	}
	encoder := xml.NewEncoder(out)
	encoder.Indent("", " ")
	return encoder.Encode(file)
}

func junitRow(row *results.Row) junitCase {
	tc := junitCase{
		Class: text.Line(strings.Join([]string{string(row.Tier), row.BuildKind, row.Adapter, row.Strategy}, ".")),
		Name:  row.ID(), Time: seconds(row.ExecutionMS),
	}
	if row.Repeat > 0 {
		tc.Name += fmt.Sprintf(" #%d", row.Repeat)
	}
	tc.Name = text.Line(tc.Name)

	message := text.Clean(row.ErrorMessage())
	firstLine, _, _ := strings.Cut(message, "\n")
	outcome := &junitOutcome{string(row.Result), firstLine, message}
	lines := []string{row.TestName}
	switch row.Result {
	case results.Fail:
		tc.Failure = outcome
	case results.Error:
		tc.Error = outcome
	case results.Skip, results.XFail:
		tc.Skipped = outcome
	case results.Pass:
		if message != "" {
			lines = append(lines, message)
		}
	}
	for _, m := range row.Measurements {
		lines = append(lines, m.String())
	}
	tc.Output = text.Clean(strings.Join(append(lines, row.Evidence...), "\n"))
	return tc
}
