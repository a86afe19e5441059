package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tierloop/internal/base/text"
)

// errReported ends a value that refers to one whose problem is already listed.
var errReported = errors.New("refers to a key that is itself wrong")

// resolver expands references, in Compose's syntax. A name with a dot is a key,
// and any other a variable.
type resolver struct {
	lookup func(name string) (value string, set bool, err error)
	known  func() []string
}

// Substitute resolves the references in a value of a Compose file, by the rules
// of the configuration's own. It fits compose-go's interpolation.Options.Substitute.
func (c *Config) Substitute(text string, variable func(string) (string, bool)) (string, error) {
	r := c.loaded.resolver(variable)
	lookup := r.lookup
	r.lookup = func(name string) (string, bool, error) {
		c.inCompose[name] = true
		return lookup(name)
	}
	return r.expand(text)
}

func (l *loader) variable(name string) (string, bool) {
	l.used[name] = true
	value, set := l.env[name]
	return value.Reveal(), set
}

func (l *loader) resolver(variable func(string) (string, bool)) resolver {
	return resolver{
		lookup: func(name string) (string, bool, error) {
			if !strings.Contains(name, ".") {
				value, set := variable(name)
				return value, set, nil
			}
			s := l.settings[name]
			switch {
			case s == nil:
				return "", false, nil
			case s.key.isSecret():
				return "", false, fmt.Errorf("${%s} is a secret, and would stop being one: use sut.secrets", name)
			case s.resolving:
				return "", false, fmt.Errorf("${%s} leads back to itself", name)
			}
			if l.resolve(s); s.value == nil {
				return "", false, errReported
			}
			return format(s.value), true, nil
		},
		known: func() []string { return slices.AppendSeq(slices.Collect(maps.Keys(l.settings)), maps.Keys(l.env)) },
	}
}

func (r resolver) expand(text string) (string, error) {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		var expression string
		switch bare := nameLength(rest, "_"); {
		case strings.HasPrefix(rest, "{"):
			end := closingBrace(rest)
			if end < 0 {
				return "", errors.New("a ${ is never closed: write $$ for a plain $")
			}
			expression, text = rest[1:end], rest[end+1:]
		case bare > 0:
			expression, text = rest[:bare], rest[bare:]
		default:
			out.WriteByte('$')
			text = strings.TrimPrefix(rest, "$")
			continue
		}
		value, err := r.evaluate(expression)
		if err != nil {
			return "", err
		}
		if out.WriteString(value); out.Len() > maxFileSize {
			return "", errors.New("its references expand to more than 1 MiB")
		}
	}
}

// evaluate handles NAME, alone or followed by -, ? or + and an operand. A colon
// before the operator makes an empty value count as unset.
func (r resolver) evaluate(expression string) (string, error) {
	n := nameLength(expression, "_.")
	name := expression[:n]
	rest, colon := strings.CutPrefix(expression[n:], ":")
	if n == 0 || rest == "" && colon || rest != "" && !strings.Contains("-?+", rest[:1]) {
		return "", fmt.Errorf("${%s} is not a reference: want ${NAME}, ${NAME:-default} or ${a.key}, or $$ for a plain $", printable(expression))
	}
	value, set, err := r.lookup(name)
	set = set && (value != "" || !colon)
	switch {
	case err != nil:
		return "", err
	case strings.HasPrefix(rest, "+") && !set:
		return "", nil
	case strings.HasPrefix(rest, "+"), strings.HasPrefix(rest, "-") && !set:
		return r.expand(rest[1:])
	case set:
		return value, nil
	case len(rest) > 1:
		return "", fmt.Errorf("${%s} is not set: %s", name, printable(rest[1:]))
	}
	return "", fmt.Errorf("${%s} is not set (nearest: %s): set it, give a default as in ${%s:-VALUE}, or write $$ for a plain $",
		name, strings.Join(text.Nearest(name, r.known(), 3), ", "), name)
}

func nameLength(text, extra string) int {
	n := 0
	for n < len(text) && madeOf(text[n:n+1], extra) && !isDigit(text[0]) {
		n++
	}
	return n
}

// closingBrace returns the index of the brace that closes text's first, or -1.
func closingBrace(text string) int {
	depth := 0
	for i, c := range text {
		switch c {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}
