package regress

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"tierloop/internal/evidence/results"
)

// The settings that decide what a SUT is given: whole sections, and single keys.
var inputs = []string{"data", "tile_cache", "camera", "world", "fc", "chamber", "run.seed", "run.duration", "run.full"}

// conditions are the facts about a run that must equal a baseline's, by group.
// A group that one of the two lacks is one that its release did not record.
func conditions(run results.Run) map[string]map[string]string {
	all := map[string]map[string]string{"run": {"the tier": string(run.Tier), "the build kind": run.BuildKind}}
	add := func(group, name, value string) {
		if all[group] == nil {
			all[group] = map[string]string{}
		}
		// Where the parts of a merged run differ, it has all their values.
		if known, ok := all[group][name]; ok && known != value {
			values := append(strings.Split(known, " | "), value)
			value = strings.Join(slices.Compact(slices.Sorted(slices.Values(values))), " | ")
		}
		all[group][name] = value
	}
	for part, version := range run.Versions {
		if part != "tierloop" && part != "engine" && !strings.HasPrefix(part, "sut") {
			add("version of "+part, "the version of "+part, version)
		}
	}
	addSettings(run, add)
	return all
}

// addSettings passes a run's inputs and its bench to add. A merged run leaves them with its parts.
func addSettings(run results.Run, add func(group, name, value string)) {
	for _, part := range run.Shards {
		addSettings(part, add)
	}
	var settings map[string]string
	_ = json.Unmarshal(run.Settings, &settings) // a run need not have any
	for key, value := range settings {
		section, _, _ := strings.Cut(key, ".")
		if path.IsAbs(value) { // each CI job has a folder of its own
			value = path.Base(value)
		}
		if slices.Contains(inputs, section) {
			add(section, key, value)
		} else if slices.Contains(inputs, key) {
			add("run", key, value)
		}
	}
	var board struct {
		Model     string `json:"model"`
		PowerMode string `json:"power_mode"`
	}
	if json.Unmarshal(run.Bench, &board) == nil {
		add("bench", "the bench's model", board.Model)
		add("bench", "the bench's power mode", board.PowerMode)
	}
}

func differs(name, inRun, inBaseline string) string {
	return fmt.Sprintf("%s is %s in the run and %s in the baseline", name, cmp.Or(inRun, "unset"), cmp.Or(inBaseline, "unset"))
}

// runsDiffer says how the conditions of two runs differ, or nothing.
func runsDiffer(run, baseline results.Run) string {
	var found []string
	theirs := conditions(baseline)
	for group, ours := range conditions(run) {
		if theirs[group] == nil {
			continue
		}
		both := maps.Clone(ours)
		maps.Copy(both, theirs[group])
		for name := range both {
			if ours[name] != theirs[group][name] {
				found = append(found, differs(name, ours[name], theirs[group][name]))
			}
		}
	}
	slices.Sort(found)
	return strings.Join(found, "; ")
}

// rowsDiffer says how the conditions of two rows differ, or nothing.
func rowsDiffer(run, baseline *results.Row) string {
	facts := func(r *results.Row) [4]string {
		frames, length := "not rendered", "as specified"
		if r.Rendered {
			frames = "rendered"
		}
		if r.Shortened != nil {
			length = results.Milliseconds(r.Shortened.RanMS).String()
		}
		standIns := cmp.Or(strings.Join(slices.Sorted(slices.Values(r.StandIns)), ", "), "nothing")
		// The first release had only the wall clock.
		return [4]string{cmp.Or(r.Clock, results.Wall), standIns, frames, length}
	}
	ours, theirs := facts(run), facts(baseline)
	for i, name := range []string{"the clock", "what stands in", "the picture", "the length"} {
		// A row that fails early may not have come to its data, or to its length.
		if ours[i] != theirs[i] && (i == 0 || run.Result == baseline.Result || ranThrough(run) && ranThrough(baseline)) {
			return differs(name, ours[i], theirs[i])
		}
	}
	if ours, theirs := parts(run), parts(baseline); ours != theirs {
		return differs("what stands in", ours, theirs)
	}
	return ""
}

// ranThrough reports whether a row came to the end of its scenario, as far as can be told.
func ranThrough(r *results.Row) bool {
	return r.Result == results.Pass ||
		len(r.Measurements) > 0 && !slices.ContainsFunc(r.Measurements, func(m results.Measurement) bool { return m.Value == nil })
}

// parts names the stand-ins that a row has from its start.
func parts(r *results.Row) string {
	var names []string
	for _, name := range []string{results.PlaceholderSUT, results.StandInBench} {
		if slices.Contains(r.StandIns, name) {
			names = append(names, name)
		}
	}
	return cmp.Or(strings.Join(names, ", "), "nothing")
}
