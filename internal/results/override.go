package results

import "cmp"

// Overridden returns m with each end that the user set in place of its own.
func (m Measurement) Overridden(user Limit) Measurement {
	if user != (Limit{}) {
		own := m.Limit
		m.Default, m.Limit = &own, Limit{Min: cmp.Or(user.Min, own.Min), Max: cmp.Or(user.Max, own.Max)}
	}
	return m
}
