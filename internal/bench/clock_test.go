package bench

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestStampsFollowADriftingBoardThroughDelaysAndAnOutage(t *testing.T) {
	for _, ppm := range []time.Duration{-50, 50} {
		random, start := rand.New(rand.NewPCG(1, 2)), time.Now()
		var c clock
		for second := range 8 * 3600 {
			elapsed := time.Duration(second) * time.Second
			delay := time.Duration(1+random.IntN(20)) * time.Millisecond
			if second/30 == 100 {
				delay += time.Duration(30-second%30) * time.Second
			}
			truth := start.Add(elapsed)
			if off := c.at(elapsed+elapsed/1e6*ppm, truth.Add(delay)).Sub(truth); off < 0 || off > 25*time.Millisecond {
				t.Fatalf("at %d ppm, the stamp of second %d is off by %v", ppm, second, off)
			}
		}
	}
}
