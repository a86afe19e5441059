package page

import (
	"fmt"
	"slices"
	"strings"

	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
)

// matrix is the run at a glance: a line for each scenario, a square for each cell.
type matrix struct {
	Cells []results.Cell
	Lines []*matrixLine
}

type matrixLine struct {
	ID, Name string
	Squares  []square
}

// square shows the worst of its rows, which are repeats or a command's cases.
type square struct {
	Result      results.Result // empty: not planned, or Pending
	Row         int
	Pending     bool
	worst, rows int
}

// Share says how many of the rows have the result, unless all do.
func (s square) Share() string {
	if s.worst == s.rows {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.worst, s.rows)
}

func newMatrix(record *results.Record, worstFirst []int) matrix {
	var m matrix
	for i := range record.Plan.Lines {
		if cell := record.Plan.Lines[i].Cell; !slices.Contains(m.Cells, cell) {
			m.Cells = append(m.Cells, cell)
		}
	}
	slices.SortStableFunc(m.Cells, func(a, b results.Cell) int { return strings.Compare(a.Adapter, b.Adapter) })

	lines := map[string]*matrixLine{}
	at := func(p *results.Planned) *square {
		if lines[p.TestID] == nil {
			lines[p.TestID] = &matrixLine{text.Line(p.TestID), text.Line(p.TestName), make([]square, len(m.Cells))}
			m.Lines = append(m.Lines, lines[p.TestID])
		}
		if i := slices.Index(m.Cells, p.Cell); i >= 0 {
			return &lines[p.TestID].Squares[i]
		}
		return &square{}
	}
	for _, i := range worstFirst {
		row := &record.Rows[i]
		s := at(&row.Planned)
		if s.rows++; s.rows == 1 {
			s.Result, s.Row = row.Result, i
		}
		if row.Result == s.Result {
			s.worst++
		}
	}
	for _, line := range record.Pending() {
		at(&line).Pending = true
	}
	return m
}
