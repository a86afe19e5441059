package command_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"tierloop/e2e"
	"tierloop/internal/base/exit"
	"tierloop/internal/plan/command"
)

func load(t *testing.T, manifest string) ([]command.Scenario, error) {
	path := filepath.Join(t.TempDir(), "scenarios.yaml")
	if err := os.WriteFile(path, []byte(manifest), 0o644); err != nil {
		t.Fatal(err)
	}
	return command.Load(path)
}

func TestManifest(t *testing.T) {
	all, err := load(t, `
scenarios:
  - id: LINK
    traces_to: [AC-4.3]
    needs: [sut, flight_controller]
    budget: 90s
    image: python
    length: {quick: 5s, full: 1m}
    env: {RETRIES: 3}
    command: pytest --junitxml=$JUNIT_OUT
`)
	if err != nil {
		t.Fatal(err)
	}
	s := all[0]
	if s.Name != "LINK" || s.Needs != e2e.SUT|e2e.FlightController || s.Budget != 90*time.Second || s.JUnit || s.Env["RETRIES"] != "3" ||
		!filepath.IsAbs(s.Dir) || s.Length.Full != time.Minute || strings.Join(s.Command, "|") != "/bin/sh|-c|pytest --junitxml=$JUNIT_OUT" {
		t.Errorf("%+v", s)
	}
	for manifest, want := range map[string]string{
		"scenarios: []":                                    "no scenarios",
		"scenarios: [{id: A, command: x}]":                 "no shell",
		"scenarios: [{id: A, command: [x], dir: nowhere}]": "not a folder",
		"version: 2":                                       "version is 2",
		"scenarios: [{id: A}]":                             "command is missing",
		"scenarios: [{id: A, command: [x], need: [sut]}]":  `line 1: unknown key "need"`,
		"scenarios: [{id: A, command: [x], needs: sut}]":   "got `sut`, want a list",
		"- id: A": "got a list, want keys and values",
		"scenarios: [{id: A, command: [x], needs: [gps]}]":                              "want any of sut,",
		"scenarios: [{id: A, command: [x], budget: 90}]":                                "90s",
		"scenarios: [{id: A, command: [x], skips: [{case: a}]}]":                        "a case and a reason",
		"scenarios: [{id: A, command: [x], measurements: [{name: m, min: 2, max: 1}]}]": "min 2 above max 1",
	} {
		if _, err := load(t, manifest); exit.Of(err) != exit.Usage || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", manifest, err, want)
		}
	}
}

func TestNoDeclaredLimitIsLost(t *testing.T) {
	all, err := load(t, "scenarios: [{id: A, command: [x], measurements: [{name: rate, max: 9}]}]")
	if err != nil {
		t.Fatal(err)
	}
	measurements, err := all[0].ReadMeasurements(fstest.MapFS{"measurements.jsonl": {Data: []byte(`
		{"name": "rate", "min": 4, "max": 99}
		{"name": "rate", "value": 1, "case": "a"}
		{"name": "error", "max": 50, "case": "a"}
		{"name": "error", "max": 5, "case": "b"}
		{"name": "error", "max": 7, "case": "c"}
		{"name": "error", "value": 20, "case": "a"}
		{"name": "error", "value": 20, "case": "b"}`)}})
	var got []string
	for _, m := range measurements {
		got = append(got, fmt.Sprint(m.Case, " ", m.Name, " ", m.Min, m.Value, m.Max))
	}
	if want := "a rate 4 1 9, c error <nil> <nil> 7, a error <nil> 20 50, b error <nil> 20 5"; err != nil || strings.Join(got, ", ") != want {
		t.Errorf("got %q, %v, want %s", got, err, want)
	}
}
