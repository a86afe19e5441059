package canary

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tierloop/internal/evidence/results"
	"tierloop/internal/evidence/scan"
	"tierloop/internal/evidence/track"
)

const (
	reportSink = "report"
	otherSink  = "other"
)

// sinks maps the entries of a row's folder to the names that canary.allow uses.
var sinks = map[string]string{
	results.SUTLog:         "sut_log",
	results.SUTFilesDir:    "sut_files",
	results.FDRDir:         "fdr",
	results.GCSTlog:        "tlog",
	results.FCTlog:         "link",
	results.FCMSPLog:       "link",
	results.SatAudit:       "sat_audit",
	results.ScenarioLog:    "scenario_log",
	results.SUTSamples:     "samples",
	results.ReplayCSV:      "samples",
	results.TegrastatsCSV:  "samples",
	results.JtopCSV:        "samples",
	results.AttachmentsDir: "attachment",
}

// Permitting lists the entries of a row's folder in which some class of secret may appear.
func (s *Set) Permitting() (entries []string) {
	allowed := slices.Concat(slices.Collect(maps.Values(s.allow))...)
	for _, entry := range slices.Sorted(maps.Keys(sinks)) {
		if slices.Contains(allowed, sinks[entry]) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// sinkOf goes by the place in a run's layout alone. The SUT chooses the names
// below its folders, and must not be able to pick a sink with them.
func sinkOf(name string) string {
	parts := strings.Split(name, "/")
	switch {
	case name == results.HostSamplesFile:
		return "samples"
	case strings.HasPrefix(name, results.StackDir(1)+"/"):
		return "service_log"
	case parts[0] == results.EvidenceDir && len(parts) > 4 && track.IsDir(parts[3]):
		return "samples"
	case parts[0] == results.EvidenceDir && len(parts) > 3 && sinks[parts[3]] != "":
		return sinks[parts[3]]
	}
	switch name {
	case results.StreamFile, results.RunFile, results.CSVFile, results.JUnitFile, results.HTMLFile,
		results.MeasurementsFile, results.CoverageFile, results.ManifestFile:
		return reportSink
	}
	return otherSink
}

// Leak is a secret in a sink.
type Leak struct {
	Sink string `json:"sink"`
	scan.Finding
}

func (l Leak) String() string { return describe(l.Hit, l.Sink, l.Place()) }

func describe(hit scan.Hit, sink, place string) string {
	label := hit.Label
	if hit.Partial {
		label = "part of " + label
	}
	return fmt.Sprintf("%s: %s (class %s) as %s, in sink %s", place, label, hit.Class, hit.Encoding, sink)
}
