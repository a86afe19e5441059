package command

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"tierloop/internal/evidence/results"
)

const (
	maxCases = 100_000
	maxDepth = 100
)

// Report is what a command's JUnit file says.
type Report struct {
	Cases []Case // one for each test, however often it was tried
	// Incomplete says why these are not all of the run's cases. It is empty when nothing shows that.
	Incomplete string
}

// pytestStopped matches the banner of a pytest run that left cases unrun. Its JUnit file may show no sign of that.
var pytestStopped = regexp.MustCompile(`! ((?:_pytest\.outcomes\.Exit|KeyboardInterrupt|Interrupted:|stopping after|xdist\.dsession\.Interrupted)[^!\n]*)`)

type junitReader struct {
	*xml.Decoder
	entries int
	// countsParts says that the writer counts subtests or assertions as tests.
	countsParts bool
	incomplete  string
}

// parseJUnit finds the cases however deeply their suites are nested. output is the end of what the command printed.
func parseJUnit(r io.Reader, output string) (Report, error) {
	j := junitReader{Decoder: xml.NewDecoder(r), countsParts: strings.Contains(output, "subtests passed")}
	j.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	if banner := pytestStopped.FindStringSubmatch(output); banner != nil {
		j.incomplete = "pytest stopped before its last case: " + strings.TrimSpace(banner[1])
	}
	cases, _, err := j.suite(xml.StartElement{}, 0)
	return Report{cases, j.incomplete}, err
}

// listed is what the entries below an element add up to.
type listed struct{ entries, failures, skips int }

func (l *listed) add(more listed) {
	l.entries, l.failures, l.skips = l.entries+more.entries, l.failures+more.failures, l.skips+more.skips
}

func listedBy(c Case) listed {
	l := listed{1, len(c.Failures) + len(c.Errors) + len(c.RerunFailures) + len(c.RerunErrors), len(c.Skips)}
	if result, _ := c.Reported(); result.Bad() {
		l.failures = max(l.failures, 1)
	} else if result != results.Pass {
		l.skips = max(l.skips, 1)
	}
	return l
}

// suite reads to the end of an element that may hold cases, and checks them against its counts.
func (j *junitReader) suite(start xml.StartElement, depth int) (cases []Case, sum listed, err error) {
	if depth > maxDepth {
		return nil, sum, fmt.Errorf("its elements are nested more than %d deep", maxDepth)
	}
	// These mark the files of pytest 9 and of Catch2.
	j.countsParts = j.countsParts || attribute(start, "name") == "pytest tests" || attribute(start, "hostname") == "tbd"
	var own, nested []Case
	for ended := false; !ended; {
		token, err := j.Token()
		if errors.Is(err, io.EOF) { // only at the top: inside an element it is a syntax error
			break
		} else if err != nil {
			return nil, sum, err
		}
		_, ended = token.(xml.EndElement)
		child, _ := token.(xml.StartElement)
		switch child.Name.Local {
		case "":
		case "testcase", "error", "failure":
			c, err := j.entry(child)
			if err != nil {
				return nil, sum, err
			}
			own = append(own, c)
			sum.add(listedBy(c))
		default:
			more, theirs, err := j.suite(child, depth+1)
			if err != nil {
				return nil, sum, err
			}
			nested = append(nested, more...)
			sum.add(theirs)
		}
	}
	counts, err := countsOf(start)
	if err != nil {
		return nil, sum, err
	}
	// pytest lists each attempt at a test and counts it once. Where every entry is counted, two of one name are two tests.
	if tests, ok := counts["tests"]; ok && (tests < len(own) || attribute(start, "name") == "pytest") {
		own = joinAttempts(own)
	}
	j.incomplete = cmp.Or(j.incomplete, j.disagreement(start, counts, sum, own))
	return append(nested, own...), sum, nil
}

func (j *junitReader) entry(start xml.StartElement) (c Case, err error) {
	if j.entries++; j.entries > maxCases {
		return c, fmt.Errorf("more than the limit of %d cases", maxCases)
	}
	if start.Name.Local == "testcase" {
		err = j.DecodeElement(&c, &start)
		return c, err
	}
	c = Case{Name: suiteCase, Errors: make([]outcome, 1)}
	return c, j.DecodeElement(&c.Errors[0], &start)
}

// suiteCase names the failure of a suite itself, such as of its set-up.
const suiteCase = "(suite)"

func joinAttempts(entries []Case) (cases []Case) {
	at := map[string]int{}
	for _, c := range entries {
		if i, ok := at[c.ID()]; ok {
			cases[i] = c.after(cases[i])
		} else {
			at[c.ID()], cases = len(cases), append(cases, c)
		}
	}
	return cases
}

// disagreement describes a count that the entries do not bear out. Writers differ on whether
// tests counts skips and nested suites, and pytest counts an error in teardown as one more test.
func (j *junitReader) disagreement(start xml.StartElement, counts map[string]int, sum listed, own []Case) string {
	passed := 0
	for _, c := range own {
		if result, _ := c.Reported(); result == results.Pass {
			passed++
		}
	}
	tests, counted := counts["tests"]
	failures := counts["failures"] + counts["errors"]
	var found string
	switch {
	case tests > sum.entries+sum.failures && (!j.countsParts || sum.entries == 0), counted && tests < passed:
		found = fmt.Sprintf("%d tests, and lists %d", tests, sum.entries)
	case failures > sum.failures && (!j.countsParts || sum.failures == 0):
		found = fmt.Sprintf("%d failures and errors, and lists %d", failures, sum.failures)
	case counts["skipped"] > sum.skips:
		found = fmt.Sprintf("%d skips, and lists %d", counts["skipped"], sum.skips)
	default:
		return ""
	}
	return fmt.Sprintf("the JUnit file contradicts itself: suite %q counts %s", attribute(start, "name"), found)
}

func countsOf(start xml.StartElement) (map[string]int, error) {
	counts := map[string]int{}
	for _, name := range []string{"tests", "failures", "errors", "skipped"} {
		if text := strings.TrimSpace(attribute(start, name)); text != "" {
			count, err := strconv.ParseUint(text, 10, 30)
			if err != nil {
				return nil, fmt.Errorf("<%s> has %s=%q, want a count", start.Name.Local, name, text)
			}
			counts[name] = int(count)
		}
	}
	return counts, nil
}

func attribute(start xml.StartElement, name string) string {
	for _, a := range start.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
