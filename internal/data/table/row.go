package table

import (
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"
)

// Row is one line of a table. Its getters return zero for a cell that is empty
// or wrong and remember the first such fault, so check Err before using any.
type Row struct {
	Cells []string // as written
	Line  int

	table *Table
	err   error
}

// Err is the first fault that a getter or Failf met.
func (r *Row) Err() error { return r.err }

// Failf records a fault of the caller's own finding.
func (r *Row) Failf(format string, args ...any) {
	if r.err == nil {
		r.err = r.table.Errorf(r.Line, format, args...)
	}
}

func trim(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}

func (r *Row) cell(i int) string {
	if i < 0 || i >= len(r.Cells) {
		return ""
	}
	return trim(r.Cells[i])
}

// Has reports whether the column exists and this row's cell is not empty.
func (r *Row) Has(column string) bool { return r.HasAt(r.table.Index(column)) }

// HasAt is Has for a place in the header.
func (r *Row) HasAt(i int) bool { return r.cell(i) != "" }

// Text is a cell that must not be empty.
func (r *Row) Text(column string) string { return r.text(r.table.Index(column), column) }

func (r *Row) text(i int, column string) string {
	cell := r.cell(i)
	if i >= len(r.Cells) {
		r.Failf("the row ends after %d of %d cells, before %s", len(r.Cells), len(r.table.Header), column)
	} else if cell == "" {
		r.Failf("%s is empty", column)
	}
	return cell
}

// TextOr is a cell that may be empty or absent.
func (r *Row) TextOr(column, otherwise string) string {
	if r.Has(column) {
		return r.Text(column)
	}
	return otherwise
}

// Number is a cell that must be a number from low to high.
func (r *Row) Number(column string, low, high float64) float64 {
	value := r.number(r.table.Index(column), column)
	if value < low || value > high {
		r.Failf("%s is %.40s, want %s to %s", column, r.Text(column), plain(low), plain(high))
		return 0
	}
	return value
}

func plain(value float64) string { return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") }

// NumberAt is the number at a place in the header.
func (r *Row) NumberAt(i int) float64 { return r.number(i, r.table.Header[i]) }

func (r *Row) number(i int, column string) float64 {
	cell := r.text(i, column)
	value, err := r.table.parseNumber(cell)
	if err != nil {
		r.Failf("%s is %.40q, %w", column, cell, err)
	}
	return value
}

// Int is Number for a whole one.
func (r *Row) Int(column string, low, high int) int {
	value := r.Number(column, float64(low), float64(high))
	if value != math.Trunc(value) {
		r.Failf("%s is %.40s, want a whole number", column, r.Text(column))
	}
	return int(value)
}

// Degrees is a latitude or a longitude, as hemispheres is "NS" or "EW". It may
// have a degree sign and the letter of its hemisphere.
func (r *Row) Degrees(column, hemispheres string) float64 {
	cell := r.Text(column)
	digits := strings.Trim(cell, hemispheres+"° ")
	value, err := parseDecimal(digits)
	limit := 180.0
	if hemispheres == "NS" {
		limit = 90
	}
	around := strings.Replace(cell, digits, "", 1)
	signs := strings.Count(around, hemispheres[:1]) + strings.Count(around, hemispheres[1:])
	if value < 0 {
		signs++
	}
	switch {
	case err != nil || signs > 1:
		r.Failf("%s is %.40q, want decimal degrees such as 50.0809634", column, cell)
	case math.Abs(value) > 1e5 && value == math.Trunc(value):
		r.Failf("%s is %.40s, want decimal degrees: divide MAVLink's integers by 1e7", column, cell)
	case math.Abs(value) > limit:
		r.Failf("%s is %.40s, want decimal degrees from -%g to %g", column, cell, limit, limit)
	case strings.Contains(cell, hemispheres[1:]):
		return -value
	}
	return value
}

// Date is a cell that must be a date, with or without a time, in UTC unless it
// names a zone. A form in which day and month could be swapped is refused.
func (r *Row) Date(column string) time.Time {
	cell := r.Text(column)
	var readings []time.Time
	for _, date := range []string{"2006-1-2", "2006/1/2", "20060102", "2.1.2006", "2-Jan-2006", "2 Jan 2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006", "2/1/2006", "1/2/2006"} {
		for _, clock := range []string{"", "T15:04:05Z07:00", " 15:04:05Z07:00", "T15:04:05", " 15:04:05", " 15:04"} {
			if t, err := time.Parse(date+clock, cell); err == nil {
				if !strings.HasSuffix(date, "/2006") {
					return t.UTC()
				}
				readings = append(readings, t.UTC())
			}
		}
	}
	switch {
	case len(readings) == 0:
		r.Failf("%s is %.40q, want a date such as 2027-01-31", column, cell)
	case !readings[0].Equal(readings[len(readings)-1]):
		r.Failf("%s is %q, which could be %s or %s: write dates as YYYY-MM-DD", column, cell,
			readings[0].Format("2 January"), readings[1].Format("2 January"))
	default:
		return readings[0]
	}
	return time.Time{}
}
