package sheet

// Numeral sets a cell of the current row to a JSON number as it was written,
// which keeps the digits that a float64 would lose.
func (s *Sheet) Numeral(column string, number []byte) {
	cell := s.cell(column)
	*cell = append((*cell)[:0], number...)
}
