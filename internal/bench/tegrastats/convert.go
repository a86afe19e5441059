package tegrastats

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"tierloop/internal/evidence/sheet"
)

// Read adds a row to out for each sample in a log. Every other line that is
// not blank goes to skipped, with the reason.
func Read(log io.Reader, out *sheet.Sheet, skipped func(line int, why error)) error {
	lines := bufio.NewScanner(log)
	ended := true
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		ended = bytes.IndexByte(data, '\n') >= 0
		return bufio.ScanLines(data, atEOF)
	})
	n, previous := 0, ""
	for lines.Scan() {
		n++
		line := strings.Trim(lines.Text(), "\x00 \t\r") // a power cut leaves NULs
		if line == "" {
			continue
		}
		sample, err := Parse(line)
		if !ended && !errors.Is(err, ErrNoSample) && looksCut(line, previous) {
			err = errors.New("the last line is cut short")
		}
		if err != nil {
			skipped(n, err)
			continue
		}
		sample.Fill(out)
		out.EndRow()
		previous = line
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is over 64 KiB long: %w", n+1, ErrNoSample)
	}
	return lines.Err()
}

// looksCut judges a last line without a newline, as both a killed tegrastats
// and an editor leave one. A cut line has lost fields, or part of its last.
func looksCut(line, previous string) bool {
	words, before := strings.Fields(line), strings.Fields(previous)
	if len(words) != len(before) {
		return len(words) < len(before)
	}
	shape := func(word string) string {
		return strings.Map(func(c rune) rune {
			if c == '.' || c >= '0' && c <= '9' {
				return -1
			}
			return c
		}, word)
	}
	return shape(words[len(words)-1]) != shape(before[len(before)-1])
}
