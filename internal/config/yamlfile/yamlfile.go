// Package yamlfile reads the small YAML files that users write, strictly: a
// mistyped key or a second document would otherwise be dropped in silence.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"tierloop/internal/base/disk"
	"tierloop/internal/base/exit"
)

const maxSize = 16 << 20

// Read decodes the file into v. Its errors name the file, and are usage errors.
func Read(path string, v any) error {
	text, err := disk.ReadStart(path, maxSize+1)
	switch {
	case err != nil:
		return exit.With(exit.Usage, err)
	case len(text) > maxSize:
		return exit.Errorf(exit.Usage, "%s is larger than the limit of %d MiB", path, maxSize>>20)
	}
	if err := Decode(text, v); err != nil {
		return exit.Errorf(exit.Usage, "%s: %w", path, err)
	}
	return nil
}

// Decode is Read for text in memory.
func Decode(text []byte, v any) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(v); errors.Is(err, io.EOF) {
		return errors.New("the file is empty")
	} else if err != nil {
		return errors.New(withoutGoTypes(err.Error()) + LikelyCause(text))
	}
	var rest any
	if err := decoder.Decode(&rest); rest != nil || err != nil && !errors.Is(err, io.EOF) {
		return errors.New("the file has a second document after ---: put everything in one")
	}
	return nil
}

// withoutGoTypes rewords the library's messages for someone who has only the file.
func withoutGoTypes(message string) string {
	message = strings.TrimPrefix(message, "yaml: construct errors:\n  ")
	for _, rule := range [][2]string{
		{`field (.+) not found in type \S+`, `unknown key "$1"`},
		{`cannot construct !!\w+ (.+) into`, `got $1, want`},
		{`cannot construct !!seq into`, `got a list, want`},
		{`cannot construct !!map into`, `got keys and values, want`},
		{`want time\.Duration`, `want a duration such as 90s`},
		{`want \[\]\S+`, `want a list such as [a, b]`},
		{`want \S+\.Number`, `want a number`},
		{`want bool`, `want true or false`},
		{`want (string|\S+\.(Adapter|Status|Result))`, `want text`},
		{`want (map\S+|\w+\.\w+)`, `want keys and values`},
	} {
		message = regexp.MustCompile(rule[0]).ReplaceAllString(message, rule[1])
	}
	return message
}

// LikelyCause explains the syntax errors that the eye does not see.
func LikelyCause(data []byte) string {
	for _, cause := range [][2]string{
		{`(?m)^ *\t[ \t]*[^\s#]`, "is indented with a tab: use spaces"},
		{`\x{a0}`, "has a no-break space: type a plain one"},
		{`(?m)^[^#'"\n]*[:-] +[\[{][^#'"\n]*\$\{`, `has ${...} inside brackets or braces: put it in quotes`},
	} {
		if at := regexp.MustCompile(cause[0]).FindIndex(data); at != nil {
			return fmt.Sprintf(" (line %d %s)", 1+bytes.Count(data[:at[0]], []byte("\n")), cause[1])
		}
	}
	return ""
}
