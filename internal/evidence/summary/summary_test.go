package summary_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tierloop/internal/evidence/results"
	"tierloop/internal/evidence/summary"
)

// varied makes rows of lines such as "FAIL wind=8 blur=1".
func varied(lines ...string) (rows []results.Row) {
	for _, line := range lines {
		words := strings.Fields(line)
		row := results.Row{Result: results.Result(words[0]), Message: "why " + words[1] + "; more"}
		row.TestID, row.Cell = "S["+strings.Join(words[1:], ",")+"]", results.Cell{Adapter: "inav", Strategy: "okvis2"}
		for _, word := range words[1:] {
			key, value, _ := strings.Cut(word, "=")
			row.Varied = append(row.Varied, results.Setting{Key: key, Value: value})
		}
		rows = append(rows, row)
	}
	return rows
}

func TestEnvelopeInWords(t *testing.T) {
	for want, rows := range map[string][]results.Row{
		"passes at wind=2 to 4, fails at 10 to 12; at 10: why wind=10":                     varied("FAIL wind=12", "PASS wind=2", "FAIL wind=10", "PASS wind=4"),
		"fails at h=30s to 1m, passes at 2m; at 1m: why h=1m":                              varied("FAIL h=30s", "PASS h=2m", "FAIL h=1m"),
		"passes at m=a, b, has no verdict at c":                                            varied("PASS m=a", "PASS m=b", "ERROR m=c"),
		"with b=1, passes at a=1 to 2\nwith b=2, passes at a=1, fails at 2; at 2: why a=2": varied("PASS a=1 b=1", "PASS a=1 b=2", "PASS a=2 b=1", "FAIL a=2 b=2"),
		"over the seeds, passes 2 of 3 (95 % confidence: 21 to 94 %): why run.seed=2":      varied("PASS run.seed=1", "FAIL run.seed=2", "PASS run.seed=3", "ERROR run.seed=4"),
	} {
		all := summary.Envelopes(rows)
		if got := strings.Join(all[0].Words(), "\n"); len(all) != 1 || all[0].Label != "S inav/okvis2" || got != want {
			t.Errorf("%d envelopes; %s\n got %s\nwant %s", len(all), all[0].Label, got, want)
		}
	}
}

func TestCausesIgnoreNumbers(t *testing.T) {
	var rows []results.Row
	for _, message := range []string{"error_p95 is 61 m; late", "error_p50 is 61 m", "error_p95 is +Inf m"} {
		rows = append(rows, results.Row{Result: results.Fail, Message: message})
	}
	want := []summary.Cause{{results.Fail, "error_p95 is 61 m", []int{0, 2}}, {results.Fail, "error_p50 is 61 m", []int{1}}}
	if diff := cmp.Diff(want, summary.Causes(rows)); diff != "" {
		t.Error(diff)
	}
}

func TestClosestPassesOverLimitsWithoutRoom(t *testing.T) {
	n := func(v results.Number) *results.Number { return &v }
	row := results.Row{Result: results.Pass}
	for i, m := range []results.Measurement{
		{Value: n(0), Limit: results.Limit{Max: n(0)}}, {Value: n(100), Unit: "%", Limit: results.Limit{Min: n(100)}},
		{Value: n(20), Limit: results.Limit{Max: n(50)}}, {Value: n(1.9), Limit: results.Limit{Min: n(1), Max: n(2)}},
		{Value: n(99), Unit: "%", Limit: results.Limit{Min: n(95)}}, {Value: n(9)},
	} {
		m.Name = fmt.Sprint(i)
		row.Measurements = append(row.Measurements, m)
	}
	if m, ok := summary.Closest(&row); !ok || m.Name != "3" {
		t.Errorf("closest is %v", m)
	}
}
