package text_test

import (
	"testing"

	"tierloop/internal/base/text"
)

func TestNatural(t *testing.T) {
	names := []string{"", "0.jpeg", "1.jpg", "f", "f-2", "f09.png", "f9.png", "f10.jpg", "f10a", "f100000000000000000000000", "fa"}
	for i, a := range names {
		for j, b := range names {
			if got := text.Natural(a, b); got < 0 != (i < j) || got == 0 != (i == j) {
				t.Errorf("Natural(%q, %q) = %d", a, b, got)
			}
		}
	}
}
