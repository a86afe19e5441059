package acceptance

import (
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"tierloop/internal/evidence/results"
	"tierloop/internal/test/testenv"
)

// loadMachine keeps 24 processes busy until the test ends.
func loadMachine(t *testing.T) {
	t.Helper()
	for range 24 {
		busy := exec.CommandContext(t.Context(), "sh", "-c", "while :; do :; done")
		check(t, busy.Start())
		t.Cleanup(func() { _ = busy.Wait() })
	}
}

func TestLoadChangesNoSteppedResultAndFailsNoSoundSUT(t *testing.T) {
	testenv.NeedFull(t)
	cell := func(args ...string) *finished {
		i := prepareFor(t, time.Hour, testenv.Binary(t), slices.Concat([]string{"run", "--fc-adapter", "ardupilot", "--vio-strategy", "okvis2"}, args)...)
		return i.finish()
	}
	quiet := cell().wantExit(0)
	var stepped string
	for _, row := range quiet.record().Rows {
		if row.Clock == results.Stepped {
			stepped += " or ^" + row.TestID + "$"
		}
	}
	first := cell("-k", stepped[4:]).wantExit(0)

	loadMachine(t)
	second := cell("-k", stepped[4:]).wantExit(0)
	measurements := func(f *finished) map[string][]results.Measurement {
		all := map[string][]results.Measurement{}
		for _, row := range f.record().Rows {
			all[row.TestID] = row.Measurements
		}
		return all
	}
	if diff := cmp.Diff(measurements(first), measurements(second)); diff != "" {
		t.Errorf("under load (-quiet +loaded):\n%s", diff)
	}
	prepare(t, testenv.Binary(t), "compare", first.Dir, second.Dir).wait().wantExit(0, "\nidentical\n")

	for _, row := range cell("--clock", "wall").rows() {
		if row.Result == "FAIL" {
			t.Errorf("under load, %s blames the sound placeholder: %s", row.TestID, row.Message)
		}
	}
}

func TestAStarvedFirmwareFailsNoSoundSUT(t *testing.T) {
	testenv.NeedFull(t)
	t.Parallel()
	i := prepare(t, testenv.Binary(t), "run", "-k", "FT-P-09 or LOOP-01 or NFT-SEC-03", "--vio-strategy", "okvis2", "--clock", "wall", "-f", "slow.yml")
	for _, row := range i.write("slow.yml", "services: {ardupilot-plane-sitl: {cpus: 0.01}, inav-sitl: {cpus: 0.01}}").finish().rows() {
		if t.Log(row.TestID, row.Result, row.Message); row.Result == "FAIL" {
			t.Error("that blames the sound placeholder")
		}
	}
}

func TestAnEightHourFlightCostsLittleMoreMemoryThanAShortOne(t *testing.T) {
	testenv.NeedFull(t)
	t.Parallel()
	fly := func(length string) (workerMiB, coordinatorKiB float64) {
		i := prepareFor(t, time.Hour, drill(t), "run", "-k", "ENDURANCE", "--fc-adapter", "ardupilot", "--vio-strategy", "okvis2", "--duration", length)
		measured := map[string]float64{}
		for _, m := range i.finish().wantExit(0).record().Rows[0].Measurements {
			measured[m.Name] = float64(*m.Value)
		}
		if t.Logf("%s: %v", length, measured); measured["handed_over_after"] > 10 || measured["fixes_usable"] != 100 {
			t.Errorf("the flight of %s began late, or was not judged", length)
		}
		return measured["worker_memory"], float64(i.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	}
	worker, coordinator := fly("48m")
	longWorker, longCoordinator := fly("8h")
	if t.Logf("the coordinator took %v and %v KiB", coordinator, longCoordinator); longWorker > 2*worker || longCoordinator > 2*coordinator {
		t.Error("ten times the flight took over twice the memory")
	}
}
