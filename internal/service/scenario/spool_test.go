package scenario

import (
	"math/rand/v2"
	"testing"
	"time"

	"tierloop/e2e/stats"
)

func TestASpoolGivesBackAnySpanFromLittleMemory(t *testing.T) {
	const total = 3*blockItems + 7
	var s spool[text]
	defer s.close()
	for i := range int64(total) {
		s.add(text{At: time.Unix(i, 0)})
	}
	if len(s.tail) != 7 {
		t.Errorf("%d items are in memory", len(s.tail))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		from := random.Int64N(total)
		to := from + random.Int64N(total-from) + 1
		got, err := s.during(stats.Span{From: time.Unix(from, 0), To: time.Unix(to, 0)})
		if err != nil || int64(len(got)) != to-from || got[0].At.Unix() != from {
			t.Fatalf("%d to %d gave %d items, %v", from, to, len(got), err)
		}
	}
}
