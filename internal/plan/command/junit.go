package command

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"tierloop/internal/evidence/results"
)

const maxCases = 100_000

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
}

type outcome struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// parseJUnit finds the cases however deeply their suites are nested.
func parseJUnit(r io.Reader) ([]Case, error) {
	decoder := xml.NewDecoder(r)
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	var cases []Case
	for len(cases) <= maxCases {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return cases, nil
		} else if err != nil {
			return nil, err
		}
		var c Case
		switch start, _ := token.(xml.StartElement); start.Name.Local {
		case "testcase":
			err = decoder.DecodeElement(&c, &start)
		case "error", "failure": // of a suite, such as its set-up
			c = Case{Name: "(suite)", Errors: make([]outcome, 1)}
			err = decoder.DecodeElement(&c.Errors[0], &start)
		default:
			continue
		}
		if err != nil {
			return nil, err
		}
		cases = append(cases, c)
	}
	return nil, fmt.Errorf("more than the limit of %d cases", maxCases)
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

// Reported is what the file says, before any declaration applies.
func (c Case) Reported() (results.Result, string) {
	switch status := strings.ToLower(c.Status); {
	case len(c.Failures) > 0 || strings.HasPrefix(status, "fail"):
		return results.Fail, describe(c.Failures, c.Errors)
	case len(c.Errors) > 0 || status == "error":
		return results.Error, describe(c.Errors)
	case len(c.Skips) > 0 && strings.Contains(c.Skips[0].Type, "xfail"):
		return results.XFail, c.Skips[0].Message
	case len(c.Skips) > 0:
		return results.Skip, cmp.Or(c.Skips[0].Message, strings.TrimSpace(c.Skips[0].Text))
	case status == "notrun" || status == "disabled" || status == "skipped":
		return results.Skip, status
	case c.Result == "skipped":
		return results.Skip, c.Result
	}
	return results.Pass, ""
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
