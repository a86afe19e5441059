// Package mutants is the starter suite's own test: tables of the placeholder's
// wrong SUTs, which the suite must fail, and sound ones, which it must pass.
package mutants

import (
	_ "embed"
	"strings"
)

// Row is one SUT.
type Row struct {
	// Scenario catches a wrong SUT. For a sound one it is a pattern of those that it is most likely to fail.
	Scenario string
	Change   string   // in sut.defects
	Says     string   // a part of the failed row's message
	Settings []string // as after --set, with the change among them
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
		row := Row{cells[0], cells[1], cells[2], []string{"sut.defects=" + cells[1]}}
		if cells[3] != "" {
			row.Settings = append(row.Settings, cells[3])
		}
		rows = append(rows, row)
	}
	return rows
}
