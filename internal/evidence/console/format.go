package console

import (
	"fmt"
	"strings"

	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
)

// palette is true where colour is wanted.
type palette bool

var colours = map[results.Result]string{
	results.Pass: "32", results.Fail: "1;31", results.Error: "1;35", results.XFail: "33", results.Skip: "2",
}

func (p palette) in(colour, s string) string {
	if !p {
		return s
	}
	return "\x1b[" + colour + "m" + s + "\x1b[0m"
}

func (p palette) dim(s string) string { return p.in("2", s) }

func (p palette) result(r results.Result) string { return p.in(colours[r], fmt.Sprintf("%-5s", r)) }

// indent prints foreign text under a prefix. Every line gets one, so that none
// can pose as a row, or as a command to the CI system that is reading along:
// GitHub obeys "::" after any amount of space.
func indent(s, first, rest string) string {
	var out strings.Builder
	prefix := first
	for line := range strings.Lines(strings.TrimRight(text.Clean(s), "\n")) {
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			prefix += "| "
		}
		out.WriteString(prefix + line)
		prefix = rest
	}
	return out.String() + "\n"
}

func clip(s string, columns int) string {
	if runes := []rune(s); len(runes) > columns {
		return string(runes[:max(columns-1, 0)]) + "…"
	}
	return s
}
