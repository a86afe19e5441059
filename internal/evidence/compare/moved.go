package compare

import "tierloop/internal/evidence/results"

// Moved is a measurement that has another value in B than in A.
type Moved struct {
	Row  string          `json:"row"`
	Name string          `json:"name"`
	Unit string          `json:"unit,omitempty"`
	A    *results.Number `json:"a"` // nil: not measured
	B    *results.Number `json:"b"`
}

// moved looks at the rows that both runs have, in plan order.
func moved(a, b []results.Row) []Moved {
	inB := map[string][]results.Measurement{}
	for _, row := range b {
		inB[row.Label()] = row.Measurements
	}
	list := []Moved{}
	for _, row := range a {
		others, ok := inB[row.Label()]
		if !ok {
			continue
		}
		var pairs []*Moved
		byName := map[string]*Moved{}
		pair := func(m results.Measurement) *Moved {
			if byName[m.Name] == nil {
				byName[m.Name] = &Moved{Row: row.Label(), Name: m.Name, Unit: m.Unit}
				pairs = append(pairs, byName[m.Name])
			}
			return byName[m.Name]
		}
		for _, m := range row.Measurements {
			pair(m).A = m.Value
		}
		for _, m := range others {
			pair(m).B = m.Value
		}
		for _, p := range pairs {
			if shown(p.A, results.Number.Exact) != shown(p.B, results.Number.Exact) {
				list = append(list, *p)
			}
		}
	}
	return list
}

func shown(n *results.Number, format func(results.Number) string) string {
	if n == nil {
		return "not measured"
	}
	return format(*n)
}
