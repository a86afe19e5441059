package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tierloop/internal/base/exit"
)

// layer is one of the sources of values. A later one overrides an earlier one.
type layer int

const (
	byDefault layer = iota
	byFile
	byEnv
	byFlag
)

// origin says where a value came from.
type origin struct {
	layer layer
	name  string // the file, variable or flag
	line  int
}

func (o origin) String() string {
	switch o.layer {
	case byFile:
		if o.line > 0 {
			return fmt.Sprintf("%s:%d", o.name, o.line)
		}
	case byEnv:
		return "$" + o.name
	case byDefault:
		return "default"
	}
	return o.name
}

// problem is one thing that the user has to put right.
type problem struct {
	origin origin
	key    string
	text   string
	meant  string // the key that an unknown one probably is
}

func (p problem) String() string {
	text := p.text
	if p.key != "" {
		text = printable(p.key) + ": " + text
	}
	if p.origin.layer != byDefault {
		text = p.origin.String() + ": " + text
	}
	return text
}

// printable quotes text that a terminal would otherwise act on or hide.
func printable(text string) string {
	if quoted := fmt.Sprintf("%q", text); quoted[1:len(quoted)-1] != text {
		return quoted
	}
	return text
}

type problems []problem

func (ps *problems) add(at origin, key, format string, args ...any) {
	if p := (problem{origin: at, key: key, text: fmt.Sprintf(format, args...)}); !slices.Contains(*ps, p) {
		*ps = append(*ps, p)
	}
}

func (ps problems) lines() []string {
	rank := func(p problem) int { return slices.Index([]layer{byFile, byEnv, byFlag, byDefault}, p.origin.layer) }
	var lines []string
	for _, p := range slices.SortedStableFunc(slices.Values(ps), func(a, b problem) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.origin.line, b.origin.line))
	}) {
		lines = append(lines, p.String())
	}
	return lines
}

func (ps problems) err() error {
	switch lines := ps.lines(); len(lines) {
	case 0:
		return nil
	case 1:
		return exit.Errorf(exit.Usage, "%s", lines[0])
	default:
		return exit.Errorf(exit.Usage, "%d problems in the configuration:\n  %s", len(lines), strings.Join(lines, "\n  "))
	}
}
