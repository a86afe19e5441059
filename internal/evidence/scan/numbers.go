package scan

import (
	"bytes"
	"iter"
	"slices"
	"strconv"
)

// Bytes that are printed as numbers have too many layouts for patterns: any
// indentation, padding and line length, with offsets and text between the lines.
// So stretches of numbers are read back into bytes, and those are searched.

// numbersOverlap holds a key that is printed one deeply indented number to a line.
const numbersOverlap = 4 << 10

// The classes of byte. Every separator is also inList.
const (
	inList = 1 << iota
	separator
)

var classes = func() (table [256]uint8) {
	for _, c := range []byte("0123456789abcdefABCDEFxn") {
		table[c] = inList
	}
	for _, c := range []byte(" \t\r\n,;:-'\"\\") {
		table[c] = inList | separator
	}
	return table
}()

// stretches yields the parts of data that hold lists of numbers, with the lines
// around them. It samples: a line of a dump is longer than stride+width.
func stretches(data []byte) iter.Seq2[int, int] {
	const stride, width, margin = 32, 8, 256
	return func(yield func(from, to int) bool) {
		from, to := 0, 0
		for at := 0; at+width <= len(data); at += stride {
			s := data[at : at+width : at+width]
			a, b, c, d := classes[s[0]], classes[s[1]], classes[s[2]], classes[s[3]]
			e, f, g, h := classes[s[4]], classes[s[5]], classes[s[6]], classes[s[7]]
			if a&b&c&d&e&f&g&h&inList|(a|b|c|d|e|f|g|h)&separator != inList|separator {
				continue
			}
			start, end := at, at+width
			for start > 0 && classes[data[start-1]] != 0 {
				start--
			}
			for end < len(data) && classes[data[end]] != 0 {
				end++
			}
			if at = end - stride; end-start < stride+width || !varied(data[start:end]) {
				continue
			}
			if start-margin > to {
				if to > 0 && !yield(from, to) {
					return
				}
				from = start - margin
			}
			to = min(end+margin, len(data))
		}
		if to > 0 {
			yield(from, to)
		}
	}
}

// notation appends the bytes that a word stands for, if it stands for any.
type notation func(to, word []byte, negative bool) []byte

var notations = []notation{decimalByte, hexByte, hexPair(0), hexPair(1)}

// decimalByte also reads Java's signed bytes.
func decimalByte(to, word []byte, negative bool) []byte {
	n, ok := number(word, 3, 10)
	if negative {
		n = 256 - n
	}
	if !ok || n < 0 || n > 255 {
		return to
	}
	return append(to, byte(n))
}

func hexByte(to, word []byte, _ bool) []byte {
	if n, ok := number(bytes.TrimPrefix(bytes.TrimPrefix(word, []byte("0x")), []byte("x")), 2, 16); ok {
		return append(to, byte(n))
	}
	return to
}

// hexPair reads the groups of xxd, or with swapped 1 those of hexdump and od -x.
func hexPair(swapped int) notation {
	return func(to, word []byte, _ bool) []byte {
		n, ok := number(word, 4, 16)
		switch pair := [2]byte{byte(n >> 8), byte(n)}; {
		case ok && len(word) == 4:
			return append(to, pair[swapped], pair[1-swapped])
		case ok && len(word) == 2: // the last of an odd number of bytes
			return append(to, pair[1])
		}
		return to
	}
}

func number(word []byte, digits, base int) (int, bool) {
	if len(word) > digits {
		return 0, false
	}
	n, err := strconv.ParseUint(string(word), base, 16)
	return int(n), err == nil
}

// decoded is bytes, and the place of the word that gave each.
type decoded struct {
	data  []byte
	words [][2]int
}

func (d *decoded) take(other *decoded) {
	d.data, d.words = append(d.data, other.data...), append(d.words, other.words...)
	other.data, other.words = other.data[:0], other.words[:0]
}

func inWord(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }

// decode joins the longest run of numbers in each line, which leaves out a dump's
// offsets and text, and a log's prefixes. The other runs follow.
func decode(text []byte, read notation) decoded {
	var joined, others, longest, run decoded
	endRun := func() {
		if len(run.data) >= len(longest.data) {
			run, longest = longest, run
		}
		others.take(&run)
	}
	for at := 0; at < len(text); {
		start := at
		switch c := text[at]; {
		case c == '\n' || bytes.HasPrefix(text[at:], []byte(`\n`)):
			endRun()
			joined.take(&longest)
			if at++; c != '\n' {
				at++
			}
		case !inWord(c):
			if at++; classes[c] == 0 {
				endRun()
			}
		default:
			for at < len(text) && inWord(text[at]) {
				at++
			}
			negative := start > 1 && text[start-1] == '-' && !inWord(text[start-2])
			if run.data = read(run.data, text[start:at], negative); len(run.data) == len(run.words) {
				endRun()
			}
			run.words = append(run.words, slices.Repeat([][2]int{{start, at}}, len(run.data)-len(run.words))...)
		}
	}
	endRun()
	joined.take(&longest)
	joined.take(&others)
	return joined
}

// searchNumbers is search for what the numbers in data stand for.
func (m *Matcher) searchNumbers(data []byte, done []bool, visit func(span)) {
	for from, to := range stretches(data) {
		for _, read := range notations {
			d := decode(data[from:to], read)
			m.searchPatterns(window{d.data, true, true}, done, func(s span) {
				s.asNumbers = true
				first, last := d.words[s.start], d.words[s.end-1]
				s.start, s.end = from+min(first[0], last[0]), from+max(first[1], last[1])
				visit(s)
			})
		}
	}
}
