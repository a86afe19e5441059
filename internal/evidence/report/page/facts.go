package page

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
)

type factTable struct {
	Title string
	Open  bool
	Facts []fact
}

type fact struct{ Name, Value string }

func facts(run results.Run) []factTable {
	parts := listed(run.Real, func(isReal bool) string {
		if isReal {
			return "real"
		}
		return "stand-in"
	})
	var checks, shards []fact
	if run.FDRCap != "" {
		checks = append(checks, fact{"FDR cap", text.Line(run.FDRCap)})
	}
	if run.Scan != nil {
		checks = append(checks, fact{"secret scan", text.Line(string(run.Scan.Outcome))})
	} else {
		checks = append(checks, fact{"secret scan", "not done"})
	}
	for _, part := range run.Shards {
		shards = append(shards, fact{text.Line(part.ID), text.Line(string(part.State)) + " in " + text.Duration(part.EndedAt.Sub(part.StartedAt))})
	}
	tables := []factTable{
		{"Parts", true, append(parts, checks...)},
		{"Versions", true, listed(run.Versions, text.Line)},
		{"Timings", true, listed(run.TimingsMS, func(ms int64) string { return text.Duration(results.Milliseconds(ms)) })},
		{"Merged from", true, shards},
		{"Bench", true, flattened(run.Bench)},
		{"Images", false, listed(run.Images, text.Line)},
		{"Settings", false, flattened(run.Settings)},
	}
	return slices.DeleteFunc(tables, func(t factTable) bool { return len(t.Facts) == 0 })
}

func listed[V any](values map[string]V, show func(V) string) []fact {
	var all []fact
	for _, name := range slices.Sorted(maps.Keys(values)) {
		all = append(all, fact{text.Line(name), show(values[name])})
	}
	return all
}

// flattened lists an object of any shape under dotted names.
func flattened(object json.RawMessage) []fact {
	values := map[string]string{}
	var walk func(name string, value json.RawMessage)
	walk = func(name string, value json.RawMessage) {
		var fields map[string]json.RawMessage
		if json.Unmarshal(value, &fields) == nil { // an object, or null
			for field, inner := range fields {
				walk(strings.TrimPrefix(name+"."+field, "."), inner)
			}
			return
		}
		shown := string(value)
		_ = json.Unmarshal(value, &shown) // a string loses its quotes; any other value stays JSON
		if shown != "" && shown != "[]" {
			values[name] = shown
		}
	}
	walk("", object)
	return listed(values, text.Line)
}
