package page

import (
	"slices"
	"testing"
	"time"
)

func TestThinKeepsWhatMatters(t *testing.T) {
	samples := func(count int) func(func(sample[int]) bool) {
		return func(yield func(sample[int]) bool) {
			for i := range count {
				s := sample[int]{value: i, at: time.Duration(i), notable: i == 7001}
				if i == 1234 {
					s.weight = 1
				}
				yield(s)
			}
		}
	}
	if kept, _ := thin(samples(60), 60, noFocus); len(kept) != 60 {
		t.Errorf("kept %d of 60 that fit", len(kept))
	}
	kept, total := thin(samples(10_000), 60, 5000)
	var values []int
	for _, s := range kept {
		values = append(values, s.value)
	}
	for _, want := range []int{0, 1234, 4980, 4999, 5000, 5001, 5010, 7001} {
		if !slices.Contains(values, want) {
			t.Errorf("%d is not among %v", want, values)
		}
	}
	if total != 10_000 || len(values) > 120 || !slices.IsSorted(values) || values[len(values)-1] < 9500 {
		t.Errorf("of %d it kept %v", total, values)
	}
}

func TestStampsOfCommonLoggers(t *testing.T) {
	want := time.Date(2027, 1, 2, 10, 41, 4, 250e6, time.UTC)
	for _, line := range []string{
		"2027-01-02 10:41:04,250 INFO python", "2027/01/02 10:41:04.250000 go", `{"time":"2027-01-02T12:41:04.25+02:00"}`,
		"[2027-01-02 10:41:04.250] [info] spdlog", "[INFO] [1798886464.250000000] [ros]",
	} {
		if got, ok := stampOf(line); !ok || !got.Equal(want) {
			t.Errorf("%s: %v", line, got)
		}
	}
}
