// Package summary says what a run's rows come to, for the console and the page
// alike: the causes that failures share, the measurement that came closest to
// its limit, and the envelope of a run with --vary.
package summary

import (
	"regexp"
	"slices"
	"strings"

	"tierloop/internal/evidence/results"
)

// Cause is what went wrong in one row or in many.
type Cause struct {
	Result results.Result
	Text   string // the first clause of its first row's message
	Rows   []int  // positions in the record's rows
}

// A number that stands alone, and not the 95 of error_p95.
var number = regexp.MustCompile(`(^|[\s(=~])[-+]?(\d[\d.]*(e[-+]?\d+)?|Inf\b|NaN\b)`)

// Causes groups the rows that are FAIL, and then those that are ERROR, by the
// first clause of their messages. Numbers in it may differ.
func Causes(rows []results.Row) []Cause {
	var causes []Cause
	for _, result := range []results.Result{results.Fail, results.Error} {
		at := map[string]int{}
		for i := range rows {
			if rows[i].Result != result {
				continue
			}
			clause := FirstClause(rows[i].Message)
			key := number.ReplaceAllString(clause, "$1#")
			if _, seen := at[key]; !seen {
				at[key], causes = len(causes), append(causes, Cause{Result: result, Text: clause})
			}
			causes[at[key]].Rows = append(causes[at[key]].Rows, i)
		}
	}
	return causes
}

// FirstClause is a message up to its first semicolon or line end.
func FirstClause(message string) string {
	line, _, _ := strings.Cut(message, "\n")
	clause, _, _ := strings.Cut(line, "; ")
	return clause
}

// Others names the measurements that fail in the cause's later rows, and not in its first.
func (c Cause) Others(rows []results.Row) []string {
	var names []string
	first := 0
	for n, i := range c.Rows {
		for _, m := range rows[i].Measurements {
			if !m.OK() && !slices.Contains(names, m.Name) {
				names = append(names, m.Name)
			}
		}
		if n == 0 {
			first = len(names)
		}
	}
	return names[first:]
}
