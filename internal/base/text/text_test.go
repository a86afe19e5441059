package text_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"tierloop/internal/base/text"
	"tierloop/internal/test/testenv"
)

func TestSpelling(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{text.Clean("висота ±5 m\n\tnext \ufffd"), "висота ±5 m\n\tnext \ufffd"},
		{text.Clean("a\r\nb\rc"), "a\nb\\rc"},
		{text.Clean("\x1b[2J\xff\u202e\u009b"), `\x1b[2J\xff\u202e\u009b`},
		{text.Line("a\nb"), `a\nb`},
		{text.Cell("=1+1"), "'=1+1"},
		{text.Cell(" \t@x"), "' \t@x"},
		{text.Cell("a=1"), "a=1"},
		{text.Cut("short", 40), "short"},
		{text.Cut("head"+strings.Repeat("x", 100)+"tail", 40), "head[… 100 bytes cut …]tail"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func FuzzClean(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, s := range testenv.Awkward {
		f.Add(s)
		f.Add(strings.Repeat(s, 9)[random.IntN(9):] + testenv.Awkward[random.IntN(len(testenv.Awkward))])
	}
	f.Fuzz(func(t *testing.T, s string) {
		clean := text.Clean(s)
		if !utf8.ValidString(clean) || strings.ContainsFunc(clean, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Errorf("Clean(%q) = %q", s, clean)
		}
		if again := text.Clean(clean); again != clean {
			t.Errorf("cleaning %q again gives %q", clean, again)
		}
		if cut := text.Cut(clean, 64); len(cut) > 68 || !utf8.ValidString(cut) {
			t.Errorf("Cut(%q) = %q", clean, cut)
		}
	})
}
