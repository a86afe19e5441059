package plan

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tierloop/e2e"
	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
)

type matcher func(*e2e.Scenario, results.Cell) bool

const maxPattern = 1 << 16

// compile reads a -k pattern: words joined by and, or, not and parentheses, as
// in pytest. A word is a regular expression, in which case is ignored and a comma
// means or; it is looked for in the id, name, requirements, adapter and strategy,
// but never from the middle of a run of letters: OURS is not in "eight hours".
func compile(pattern string) (matcher, error) {
	if len(pattern) > maxPattern {
		return nil, fmt.Errorf("it is longer than %d bytes", maxPattern)
	}
	p := parser{tokens: tokenize(pattern)}
	if len(p.tokens) == 0 {
		return func(*e2e.Scenario, results.Cell) bool { return true }, nil
	}
	m := p.or()
	if len(p.tokens) > 0 {
		p.fail(fmt.Errorf("unexpected %q", p.tokens[0]))
	}
	return m, p.err
}

// tokenize splits off only the parentheses that a word does not close itself,
// which leaves a regular expression its groups.
func tokenize(pattern string) []string {
	var tokens []string
	for word := range strings.FieldsSeq(pattern) {
		open := strings.Count(word, "(") - strings.Count(word, ")")
		for ; open > 0 && strings.HasPrefix(word, "("); open-- {
			tokens, word = append(tokens, "("), word[1:]
		}
		closing := 0
		for ; open < 0 && strings.HasSuffix(word, ")"); open++ {
			closing, word = closing+1, word[:len(word)-1]
		}
		if word != "" {
			tokens = append(tokens, word)
		}
		tokens = append(tokens, slices.Repeat([]string{")"}, closing)...)
	}
	return tokens
}

type parser struct {
	tokens []string
	err    error
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
	p.tokens = nil
}

func (p *parser) at(token string) bool {
	return len(p.tokens) > 0 && strings.EqualFold(p.tokens[0], token)
}

func (p *parser) take(token string) bool {
	found := p.at(token)
	if found {
		p.tokens = p.tokens[1:]
	}
	return found
}

func (p *parser) or() matcher {
	left := p.and()
	if !p.take("or") {
		return left
	}
	right := p.or()
	return func(s *e2e.Scenario, c results.Cell) bool { return left(s, c) || right(s, c) }
}

// and is also what two words side by side mean.
func (p *parser) and() matcher {
	left := p.term()
	if !p.take("and") && (len(p.tokens) == 0 || p.at("or") || p.at(")")) {
		return left
	}
	right := p.and()
	return func(s *e2e.Scenario, c results.Cell) bool { return left(s, c) && right(s, c) }
}

func (p *parser) term() matcher {
	switch {
	case p.take("not"):
		inner := p.term()
		return func(s *e2e.Scenario, c results.Cell) bool { return !inner(s, c) }
	case p.take("("):
		inner := p.or()
		if !p.take(")") {
			p.fail(errors.New("a parenthesis is not closed"))
		}
		return inner
	case len(p.tokens) == 0 || p.at(")") || p.at("and") || p.at("or"):
		p.fail(errors.New("a word is missing"))
		return nil
	}
	word := p.tokens[0]
	p.tokens = p.tokens[1:]
	if strings.HasSuffix(word, ",") && len(p.tokens) > 0 {
		p.tokens = slices.Insert(p.tokens, 0, "or")
	}
	choices := strings.FieldsFunc(word, func(r rune) bool { return r == ',' })
	re, err := regexp.Compile(`(?i)(?:^|\PL|\b)(?:` + strings.Join(choices, "|") + ")")
	if _, alone := regexp.Compile(strings.Join(choices, "|")); err != nil || alone != nil || len(choices) == 0 {
		p.fail(fmt.Errorf("%q is not a regular expression: part of an id is enough, as in FT-P-0", word))
	}
	return func(s *e2e.Scenario, c results.Cell) bool {
		return re.MatchString(s.ID) || re.MatchString(s.Name) || slices.ContainsFunc(s.TracesTo, re.MatchString) ||
			re.MatchString(c.Adapter) || re.MatchString(c.Strategy)
	}
}

// suggest names the id that a pattern may be a slip for.
func suggest(pattern string, entries []entry) string {
	var ids []string
	for _, e := range entries {
		if strings.EqualFold(pattern, e.scenario.ID) && e.scenario.Adapter != "" {
			return fmt.Sprintf(": %s is only planned for %s", e.scenario.ID, e.scenario.Adapter)
		}
		ids = append(ids, e.scenario.ID)
	}
	if best := text.Nearest(pattern, ids, 1); len(best) > 0 && text.Distance(pattern, best[0]) < 3 {
		return fmt.Sprintf(": did you mean %s?", best[0])
	}
	return ""
}
