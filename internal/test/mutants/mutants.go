// Package mutants is the starter suite's own test: tables of the placeholder's
// wrong SUTs, which the suite must fail, and sound ones, which it must pass.
package mutants

import (
	_ "embed"
	"slices"
	"strings"

	"tierloop/e2e"
	"tierloop/e2e/tests"
)

// Row is one SUT.
type Row struct {
	// Scenario catches a wrong SUT. For a sound one it is a pattern of those that it is most likely to fail.
	Scenario string
	Change   string // in sut.defects
	Says     string // a part of the failed row's message
	Setting  string // as after --set; mostly empty
}

// Cell returns the row's setting, and ArduPilot as the flight controller unless that names another.
func (r Row) Cell() (settings []string) {
	if !strings.HasPrefix(r.Setting, "run.fc_adapter=") {
		settings = []string{"run.fc_adapter=ardupilot"}
	}
	if r.Setting != "" {
		settings = append(settings, r.Setting)
	}
	return settings
}

// Stepped reports whether all of the row's scenarios run on the stepped clock.
func (r Row) Stepped() bool {
	return !slices.ContainsFunc(tests.All(), func(s e2e.Scenario) bool {
		return !s.Stepped && slices.Contains(strings.Fields(r.Scenario), s.ID)
	})
}

var (
	//go:embed wrong.txt
	wrong string
	//go:embed sound.txt
	sound string
)

// Wrong returns the SUTs that must fail. A few have more than one row.
func Wrong() []Row { return parse(wrong) }

// Sound returns the SUTs that must pass.
func Sound() []Row { return parse(sound) }

func parse(table string) (rows []Row) {
	for line := range strings.Lines(table) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		var cells [4]string
		for i, cell := range strings.Split(line, "|") {
			cells[i] = strings.TrimSpace(cell)
		}
		rows = append(rows, Row{cells[0], cells[1], cells[2], cells[3]})
	}
	return rows
}
