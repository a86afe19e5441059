package table

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

var errNotNumber = errors.New("want a number")

// style is what a file's numbers show of how they are written.
type style struct {
	decimal  byte // '.' or ','; 0 when no number shows which, or they disagree
	grouping bool // the other mark separates thousands
}

// findStyle settles what 1,234 and 1.234 mean, by the numbers in the first
// rows that can be read only one way.
func (t *Table) findStyle(rows []byte) (s style) {
	reader := t.reader(bytes.NewReader(rows))
	for range 200 {
		cells, err := reader.Read()
		if err != nil {
			break
		}
		for _, cell := range cells {
			cell = trim(cell)
			bare := ungroup(cell)
			at := strings.IndexAny(bare, ".,")
			if _, err := parseDecimal(bare); err != nil || at < 0 || twoWays(cell) {
				continue
			}
			if s.decimal != 0 && s.decimal != bare[at] {
				return style{}
			}
			s.decimal = bare[at]
			s.grouping = s.grouping || strings.Contains(cell, ".") && strings.Contains(cell, ",")
		}
	}
	return s
}

// twoWays reports whether the only mark in a number could be either kind.
func twoWays(cell string) bool {
	cell = strings.TrimLeft(cell, "+-−")
	mark := strings.IndexAny(cell, ".,")
	return mark >= 1 && mark <= 3 && len(cell) == mark+4 && cell[0] != '0' && digits(cell[:mark]) && digits(cell[mark+1:])
}

func digits(s string) bool { return strings.Trim(s, "0123456789") == "" }

func (t *Table) parseNumber(cell string) (float64, error) {
	if !twoWays(cell) {
		if value, err := parseDecimal(cell); err == nil {
			return value, nil
		}
		return parseDecimal(ungroup(cell))
	}
	mark := cell[len(cell)-4]
	whole := strings.Replace(cell, string(mark), "", 1)
	switch {
	case mark == t.decimal, mark == '.' && t.decimal == 0 && t.Delimiter != ';':
		return parseDecimal(cell)
	case t.grouping, t.decimal == '.' && t.Delimiter == ',': // the second is a spreadsheet's "1,234", in quotes
		return parseDecimal(whole)
	}
	return 0, fmt.Errorf("which could be %s or a fraction: save the file with one decimal mark and no thousands separators", whole)
}

// parseDecimal takes either mark as the decimal one. Unlike strconv, it
// refuses NaN, infinities, hexadecimal and underscores.
func parseDecimal(cell string) (float64, error) {
	cell = strings.Replace(strings.Replace(cell, ",", ".", 1), "−", "-", 1)
	value, err := strconv.ParseFloat(cell, 64)
	if err != nil || strings.Trim(cell, "0123456789+-.eE") != "" {
		return 0, errNotNumber
	}
	return value, nil
}

// ungroup removes thousands separators that stand where they should, as in
// 4,551,116.348 and 4 551 116,348. It leaves anything else as it is.
func ungroup(cell string) string {
	for _, separator := range []string{",", ".", " ", "\u00a0", "\u202f", "'", "’"} {
		groups := strings.Split(cell, separator)
		first, last := strings.TrimLeft(groups[0], "+-−"), groups[len(groups)-1]
		ok := len(groups) > 1 && len(first) >= 1 && len(first) <= 3 && first[0] != '0' && digits(first)
		if fraction := strings.IndexAny(last, ".,"); fraction >= 0 {
			groups[len(groups)-1] = last[:fraction]
		}
		for _, group := range groups[1:] {
			ok = ok && len(group) == 3 && digits(group)
		}
		if ok {
			return strings.ReplaceAll(cell, separator, "")
		}
	}
	return cell
}
