// Package scan finds known secrets in files, in the encodings that programs
// give them. Nothing that it returns holds a secret, except Patterns.
package scan

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"strings"
)

// The lengths that a secret can have. A shorter one cannot be told from chance.
const (
	MinLength = 6
	MaxLength = 64 << 10
)

// Secret is a value to look for.
type Secret struct {
	Label string // what findings call it
	Class string
	Value []byte // from MinLength to MaxLength bytes
}

// Hit says which secret was seen, and how it was written.
type Hit struct {
	Label    string `json:"label"`
	Class    string `json:"class"`
	Encoding string `json:"encoding"`
	// Partial says that only part of it was there: it was cut, wrapped or split.
	Partial bool `json:"partial,omitempty"`
}

// pattern is one way to write one secret.
type pattern struct {
	Hit
	id      int
	text    []byte // in lower case when anyCase
	anyCase bool
	need    int    // how many bytes in a row make a hit
	notNext string // bytes that make it part of a longer value, when they touch it
}

// Matcher looks for a fixed set of secrets. It is safe for concurrent use.
type Matcher struct {
	patterns []*pattern
	filters  []*filter
	overlap  int // of two buffers, so that one holds each pattern and its neighbours
}

// New prepares the search for secrets.
func New(secrets []Secret) *Matcher {
	m := &Matcher{overlap: numbersOverlap}
	for _, secret := range secrets {
		for _, p := range expand(secret.Value) {
			p.id, p.Label, p.Class = len(m.patterns), secret.Label, secret.Class
			m.patterns = append(m.patterns, p)
			m.overlap = max(m.overlap, len(p.text)+1)
		}
	}
	m.filters = newFilters(m.patterns)
	return m
}

// Patterns yields what the secrets expand to, and whether case is ignored, so
// that another search can be given the same work.
func (m *Matcher) Patterns() iter.Seq2[[]byte, bool] {
	return func(yield func([]byte, bool) bool) {
		for _, p := range m.patterns {
			if !yield(p.text, p.anyCase) {
				return
			}
		}
	}
}

// window is a piece of a stream.
type window struct {
	data        []byte
	first, last bool // nothing comes before it, or after it
}

// span is where a pattern was seen in a window.
type span struct {
	*pattern
	start, end int
	partial    bool
	asNumbers  bool
}

func (s span) hit() Hit {
	hit := s.Hit
	if hit.Partial = s.partial; s.asNumbers {
		hit.Encoding += " in a dump or a list of numbers"
	}
	return hit
}

// search visits the spans in w, some more than once, except those of patterns
// whose id is marked in done.
func (m *Matcher) search(w window, done []bool, visit func(span)) {
	m.searchPatterns(w, done, visit)
	m.searchNumbers(w.data, done, visit)
}

func (m *Matcher) searchPatterns(w window, done []bool, visit func(span)) {
	for _, f := range m.filters {
		for at := f.next(w.data, 0); at >= 0; at = f.next(w.data, at+f.stride) {
			for _, c := range f.candidates[f.gram(w.data[at:])] {
				if done[c.pattern.id] {
					continue
				}
				if s, ok := c.pattern.verify(w, at, c.offset); ok {
					visit(s)
				}
			}
		}
	}
}

// verify measures how far w and p agree on both sides of w.data[at] and p.text[offset].
func (p *pattern) verify(w window, at, offset int) (span, bool) {
	same := func(i int) bool {
		c := w.data[i]
		if p.anyCase && 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		return c == p.text[i-at+offset]
	}
	start, end := at, at
	for end < min(len(w.data), at-offset+len(p.text)) && same(end) {
		end++
	}
	for start > max(0, at-offset) && same(start-1) {
		start--
	}
	s := span{pattern: p, start: start, end: end, partial: end-start < len(p.text)}
	switch {
	case end-start < p.need:
		return s, false
	case s.partial:
		return s, varied(w.data[start:end])
	case p.notNext == "":
		return s, true
	}
	apart := func(i int, edge bool) bool {
		if i < 0 || i == len(w.data) {
			return edge // otherwise the neighbouring window decides
		}
		return strings.IndexByte(p.notNext, w.data[i]) < 0
	}
	return s, apart(start-1, w.first) && apart(end, w.last)
}

// varied reports whether part has several different bytes. Otherwise any padding
// would match part of a key that has some too.
func varied(part []byte) bool {
	const enough = 6
	var seen []byte
	for _, c := range part {
		if bytes.IndexByte(seen, c) < 0 {
			if seen = append(seen, c); len(seen) == enough {
				return true
			}
		}
	}
	return false
}

// Redact returns text with "[redacted]" in the place of each secret, and what it replaced.
func (m *Matcher) Redact(text string) (string, []Hit) {
	var spans []span
	m.search(window{[]byte(text), true, true}, make([]bool, len(m.patterns)), func(s span) { spans = append(spans, s) })
	slices.SortFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end, a.id-b.id) })
	var out strings.Builder
	var hits []Hit
	kept := 0
	for _, s := range spans {
		if s.start >= kept {
			out.WriteString(text[kept:s.start] + "[redacted]")
			hits = append(hits, s.hit())
		}
		kept = max(kept, s.end)
	}
	return out.String() + text[kept:], hits
}
