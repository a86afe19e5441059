// Package unitfile turns the SUT's systemd unit into a copy that can be confined.
//
// A drop-in would not do: it can take away neither a dependency nor a command's
// "+". The copy has another name, so no unit refers to it, and it takes over only
// the directives that are known to stay inside its sandbox.
package unitfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Line is one directive.
type Line struct {
	File                string
	Number              int
	Section, Key, Value string
}

func (l Line) String() string {
	return fmt.Sprintf("%s:%d: %s=%.200s", l.File, l.Number, l.Key, l.Value)
}

// Parse reads a unit file or a drop-in as systemd does.
func Parse(file, text string) (lines []Line) {
	var section, joined string
	first := 0
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff")+"\n", "\n") {
		if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, ";") {
			continue
		}
		if joined == "" {
			first = i + 1
		}
		line = strings.TrimSuffix(line, "\r")
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			joined += line[:len(line)-1] + " "
			continue
		}
		line, joined = strings.TrimSpace(joined+line), ""
		if strings.HasPrefix(line, "[") {
			section = strings.Trim(line, "[]")
		} else if key, value, ok := strings.Cut(line, "="); ok {
			lines = append(lines, Line{file, first, section, strings.TrimSpace(key), strings.TrimSpace(value)})
		}
	}
	return lines
}

// split cuts text at those of the separators that are neither quoted nor escaped.
func split(text, separators string) (parts []string) {
	var quote byte
	start := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case strings.IndexByte(separators, c) >= 0:
			if i > start {
				parts = append(parts, text[start:i])
			}
			start = i + 1
		}
	}
	if start < len(text) {
		parts = append(parts, text[start:])
	}
	return parts
}

func words(text string) []string { return split(text, " \t") }

var quoting = regexp.MustCompile(`\\(.)|"((?:\\.|[^"])*)"|'([^']*)'`)

func unquote(word string) string { return quoting.ReplaceAllString(word, "$1$2$3") }

// quote makes one word of a unit file. A % is not escaped, so systemd still expands specifiers.
func quote(word string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(word) + `"`
}

func isTrue(value string) bool {
	return slices.Contains([]string{"1", "yes", "y", "true", "t", "on"}, strings.ToLower(value))
}

// specifiers returns two replacers: one for those whose meaning a new name would
// change, and one for paths that we make ourselves, which resolves all that it can.
func specifiers(unit string) (named, all *strings.Replacer) {
	stem := strings.TrimSuffix(unit, ".service")
	prefix, instance, _ := strings.Cut(stem, "@")
	path := func(name string) string { return strings.ReplaceAll(name, "-", "/") }
	byName := []string{"%n", unit, "%N", stem, "%p", prefix, "%P", path(prefix)}
	return strings.NewReplacer(append(byName, "%%", "%%")...), strings.NewReplacer(
		"%i", instance, "%I", path(instance), "%j", prefix[strings.LastIndexByte(prefix, '-')+1:],
		"%t", "/run", "%S", "/var/lib", "%C", "/var/cache", "%L", "/var/log", "%E", "/etc", "%T", "/tmp", "%V", "/var/tmp", "%h", "/root")
}
