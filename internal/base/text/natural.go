package text

import (
	"cmp"
	"strings"
)

// Natural orders names as people do, with frame9 before frame10.
func Natural(a, b string) int {
	const digits = "0123456789"
	tie := strings.Compare(a, b)
	for a != "" && b != "" {
		restA, restB := strings.TrimLeft(a, digits), strings.TrimLeft(b, digits)
		x, y := strings.TrimLeft(a[:len(a)-len(restA)], "0"), strings.TrimLeft(b[:len(b)-len(restB)], "0")
		if restA == a || restB == b {
			x, y, restA, restB = a[:1], b[:1], a[1:], b[1:]
		}
		if order := cmp.Or(len(x)-len(y), strings.Compare(x, y)); order != 0 {
			return order
		}
		a, b = restA, restB
	}
	return cmp.Or(len(a)-len(b), tie)
}
