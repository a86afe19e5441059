package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"tierloop/internal/test/exampletest"
)

// timedCase is the scenario INSTANT of ./timed.
const timedCase = `import time, pytest
@pytest.mark.needs("sut", "ground_station", "satellite")
def test_it(scenario):
    began = time.time()
    scenario.sleep(1)
    ended = time.time()
    scenario.measure("began", began * 1e6, min=0)
    scenario.measure("ended", ended * 1e6, min=0)
`

// benchPytest compares a pytest case with a Go scenario.
func benchPytest(b *B) {
	ours := newTimed(b)
	image, err := exampletest.PythonImage()
	check(err)
	dir := ours.newDir()
	manifest := filepath.Join(dir, "pytest.yaml")
	check(os.WriteFile(manifest, []byte("scenarios: [{id: CASE, plugin: pytest, image: "+image+", command: [python3, -m, pytest]}]"), 0o644))
	edit := func() { check(os.WriteFile(filepath.Join(dir, "test_it.py"), []byte(timedCase+"# "+unique()), 0o644)) }
	edit()
	cases := []string{"--set", "scenarios=" + manifest}

	gaps := b.Alternate(
		func() time.Duration { return ours.run("CASE", append(cases, "--repeat", "6")...).gaps.Median() },
		func() time.Duration { return ours.run("INSTANT", "--repeat", "6").gaps.Median() },
	)
	Faster("Gap between two pytest cases", gaps[0], "Go scenarios", gaps[1], 0.5)

	Exec(ours.command("up", "CASE", cases...), 0)
	down := exec.Command(ours.program, "down")
	down.Dir = ours.Dir
	defer Exec(down, 0)
	start := b.Alternate(func() time.Duration {
		edit()
		return ours.run("CASE", cases...).first
	})
	Within("A run on a kept stack, until an edited pytest case starts", start[0], time.Second)
}
