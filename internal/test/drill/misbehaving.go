package main

import (
	"errors"
	"os"
	"time"

	"tierloop/e2e"
)

var misbehaving = []e2e.Scenario{
	{ID: "BAD-HANG", Name: "hangs", Needs: e2e.SUT, Budget: 3 * time.Second, Run: func(t *e2e.T) {
		t.Measure("before_the_hang", 1, "", e2e.AtLeast(0))
		t.Cleanup(func() { t.Logf("cleaned up") })
		time.Sleep(time.Hour)
	}},
	{ID: "BAD-PANIC", Name: "panics", Run: func(t *e2e.T) {
		t.Measure("before_the_panic", 1, "", e2e.AtLeast(0))
		panic("on purpose")
	}},
	{ID: "BAD-EXIT", Name: "exits with status 0", Run: func(t *e2e.T) {
		t.Measure("before_the_exit", 1, "", e2e.AtLeast(0))
		os.Exit(0)
	}},
	{ID: "BAD-UNSET", Name: "never sets a measurement", Run: func(t *e2e.T) {
		t.Declare("promised", "m", e2e.AtMost(1))
	}},
	{ID: "BAD-LIMIT", Name: "measures too much", Run: func(t *e2e.T) {
		t.Measure("error", 7, "m", e2e.AtMost(5))
	}},
	{ID: "BAD-TWICE", Name: "sets a measurement twice", Run: func(t *e2e.T) {
		t.Measure("error", 1, "m", e2e.AtMost(5))
		t.Measure("error", 2, "m", e2e.AtMost(5))
	}},
	{ID: "BAD-WAIT", Name: "waits in vain", Run: func(t *e2e.T) {
		t.Wait("a fix", 50*time.Millisecond, func() error { return errors.New("fix_type is 1") })
	}},
	{ID: "BAD-EMPTY", Name: "verifies nothing", Run: func(*e2e.T) {}},
	{ID: "BAD-UNDECLARED", Name: "uses a SUT that it did not ask for", Run: func(t *e2e.T) { t.SUT().Restart() }},
	{ID: "LONG", Name: "runs until something happens to it", Needs: e2e.SUT | e2e.FlightController | e2e.Satellite, Budget: 10 * time.Minute, Run: func(t *e2e.T) {
		awaitStarts(t, 1)
		t.Logf("under way")
		t.Sleep(time.Hour)
	}},
}
