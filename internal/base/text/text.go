// Package text keeps what a SUT or a user wrote from acting as anything but text
// in a terminal, a spreadsheet or a page.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Clean spells out, as Go would, whatever could move a cursor, reorder a line or
// break a parser: control codes, direction overrides and invalid UTF-8. It
// keeps tabs and line ends.
func Clean(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r == utf8.RuneError || active(r) }) {
		return s
	}
	var out strings.Builder
	for s = strings.ReplaceAll(s, "\r\n", "\n"); s != ""; {
		r, size := utf8.DecodeRuneInString(s)
		if active(r) || r == utf8.RuneError && size == 1 {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(s[:size]), `"`))
		} else {
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

func active(r rune) bool {
	if r < 0x7f {
		return r < ' ' && r != '\n' && r != '\t'
	}
	return r <= 0x9f || r == 0xfffe || r == 0xffff || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Line is Clean for a place that has room for one line.
func Line(s string) string { return strings.ReplaceAll(Clean(s), "\n", `\n`) }

// Cell is Clean for a CSV field: it marks as text what a spreadsheet would run
// as a formula.
func Cell(s string) string {
	s = Clean(s)
	if start := strings.TrimLeft(s, " \t\n"); start != "" && strings.Contains("=+-@", start[:1]) {
		return "'" + s
	}
	return s
}

// Cut shortens s to at most limit bytes, and says so. It keeps both ends, since
// an error names its subject first and a log shows its cause last.
func Cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	const marker = 32
	keep := max(limit-marker, 0) / 2
	head, tail := keep, len(s)-keep
	for head > 0 && !utf8.RuneStart(s[head]) {
		head--
	}
	for tail < len(s) && !utf8.RuneStart(s[tail]) {
		tail++
	}
	return fmt.Sprintf("%s[… %d bytes cut …]%s", s[:head], tail-head, s[tail:])
}

// Duration is a time at the precision that people read: 85ms, 12.3s, 4m5s.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return strconv.FormatInt(d.Milliseconds(), 10) + "ms"
	case d < time.Minute:
		return strconv.FormatFloat(d.Seconds(), 'f', 1, 64) + "s"
	}
	return d.Round(time.Second).String()
}

// Layouts of a time in a CSV file. The time must be in UTC.
const (
	MilliUTC = "2006-01-02T15:04:05.000Z"
	MicroUTC = "2006-01-02T15:04:05.000000Z"
)

// Some lists the first few names, and counts the rest.
func Some(names []string) string {
	const most = 5
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
