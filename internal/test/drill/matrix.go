package main

import (
	"os"

	"tierloop/e2e"
)

var matrix = []e2e.Scenario{
	{ID: "MATRIX-PLAIN", Name: "runs in every cell", TracesTo: []string{"AC-7.3"}, Run: pass},
	{ID: "MATRIX-JETSON", Name: "needs a bench", Needs: e2e.Bench, Run: pass},
	{ID: "MATRIX-CAMERA", Name: "traces to something deferred", TracesTo: []string{"AC-7.2"}, Run: pass},
	{ID: "MATRIX-SOAK", Name: "needs the chamber", TracesTo: []string{"AC-NEW-5"}, Needs: e2e.Bench | e2e.Chamber, Run: pass},
	{ID: "FLAKY", Name: "passes only the first time in a stack", Run: func(t *e2e.T) {
		t.Check("first", os.Mkdir("/dev/shm/flaky", 0o755) == nil, "it has run before")
	}},
	{ID: "AWKWARD", Name: `=1+1, "quoted" <script>`, Run: func(t *e2e.T) {
		t.Attach("../../../../a;b\x1b.txt", []byte("attached"))
		t.Failf("=cmd|' /c calc'!A0, \"quoted\"\n<script>alert(1)</script> \x1b[2J \xff")
	}},
}

func pass(t *e2e.T) { t.Measure("one", 1, "", e2e.Exactly(1)) }
