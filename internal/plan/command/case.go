package command

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tierloop/internal/evidence/results"
)

// Case is one test case of a JUnit file.
type Case struct {
	Class    string    `xml:"classname,attr"`
	Name     string    `xml:"name,attr"`
	Seconds  string    `xml:"time,attr"`
	Status   string    `xml:"status,attr"` // GoogleTest and CTest
	Result   string    `xml:"result,attr"` // GoogleTest 1.10 marks a skip only here
	Failures []outcome `xml:"failure"`
	Errors   []outcome `xml:"error"`
	Skips    []outcome `xml:"skipped"`

	// Surefire's and nextest's other attempts: at a case that passed in the end, and at one that did not.
	FlakyFailures []outcome `xml:"flakyFailure"`
	FlakyErrors   []outcome `xml:"flakyError"`
	RerunFailures []outcome `xml:"rerunFailure"`
	RerunErrors   []outcome `xml:"rerunError"`

	reruns int // earlier attempts that were listed as cases of their own
}

type outcome struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// after returns the case as the last of several entries for one test. No failure of an earlier entry is lost.
func (c Case) after(earlier Case) Case {
	c.reruns = earlier.reruns + 1
	c.Failures, c.Errors = append(earlier.Failures, c.Failures...), append(earlier.Errors, c.Errors...)
	if failed, _ := earlier.Reported(); failed.Bad() {
		c.Status = cmp.Or(earlier.Status, c.Status)
	}
	return c
}

// Reported is what the file says, before any declaration applies.
func (c Case) Reported() (results.Result, string) {
	status, result := strings.ToLower(c.Status), strings.ToLower(c.Result)
	switch {
	case len(c.Failures)+len(c.RerunFailures) > 0 || strings.HasPrefix(status, "fail"):
		return results.Fail, describe(c.Failures, c.Errors, c.RerunFailures)
	case len(c.Errors)+len(c.RerunErrors) > 0 || status == "error":
		return results.Error, describe(c.Errors, c.RerunErrors)
	case strings.TrimSpace(c.Name) == "":
		return results.Error, "the case has no name, as when the run stops in the middle of it"
	case len(c.Skips) > 0 && strings.Contains(c.Skips[0].Type, "xfail"):
		return results.XFail, c.Skips[0].Message
	case len(c.Skips) > 0:
		return results.Skip, cmp.Or(c.Skips[0].Message, strings.TrimSpace(c.Skips[0].Text))
	case slices.Contains(notRun, status):
		return results.Skip, status
	case slices.Contains(notRun, result):
		return results.Skip, result
	case slices.Contains(ranToItsEnd, status) && slices.Contains(ranToItsEnd, result):
		return results.Pass, c.flakiness()
	}
	return results.Error, fmt.Sprintf("its status %q does not say that it ran to its end", strings.TrimSpace(c.Status+" "+c.Result))
}

// The words of the status and result attributes.
var (
	notRun      = []string{"notrun", "disabled", "skipped", "suppressed", "untested", "pending"}
	ranToItsEnd = []string{"", "run", "completed", "pass", "passed", "ok", "success", "successful"}
)

// flakiness describes the earlier attempts at a case that passed, if there were any.
func (c Case) flakiness() string {
	failed := slices.Concat(c.FlakyFailures, c.FlakyErrors)
	if c.reruns+len(failed) == 0 {
		return ""
	}
	note := fmt.Sprintf("flaky: it passed only at attempt %d", c.reruns+len(failed)+1)
	if len(failed) > 0 {
		note += "; the first: " + describe(failed[:1])
	}
	return note
}

// ID is the case's class and name.
func (c Case) ID() string {
	if c.Class == "" || c.Class == c.Name {
		return cmp.Or(c.Name, "(unnamed)")
	}
	return strings.TrimSuffix(c.Class+"."+c.Name, ".")
}

// Milliseconds is how long the case took, or 0 if the file does not say.
func (c Case) Milliseconds() int64 {
	seconds, err := strconv.ParseFloat(c.Seconds, 64)
	if err != nil || !(seconds > 0 && seconds < 1e9) {
		return 0
	}
	return int64(seconds*1000 + 0.5)
}

func describe(groups ...[]outcome) string {
	var parts []string
	for _, o := range slices.Concat(groups...) {
		message, detail := strings.TrimSpace(o.Message), strings.TrimSpace(o.Text)
		if !strings.HasPrefix(detail, message) {
			detail = strings.TrimSpace(message + "\n" + detail)
		}
		parts = append(parts, detail)
	}
	return cmp.Or(strings.TrimSpace(strings.Join(parts, "\n")), "the JUnit file gives no message")
}

// DeclaredAs returns the reason of the first declaration that names the case, in
// full or without its class.
func (c Case) DeclaredAs(declarations []Declared) string {
	for _, d := range declarations {
		if wildcard(d.Case, c.ID()) || wildcard(d.Case, c.Name) {
			return d.Reason
		}
	}
	return ""
}

// wildcard is not path.Match, because pytest's names are full of brackets and slashes.
func wildcard(pattern, name string) bool {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(name, parts[0])
	if len(parts) == 1 {
		return pattern == name
	}
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, part)
		}
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}
