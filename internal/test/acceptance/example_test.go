package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"tierloop/internal/base/linuxbuild"
	"tierloop/internal/docker/engine"
	"tierloop/internal/docker/image"
	"tierloop/internal/evidence/results"
	"tierloop/internal/test/benchtest"
	"tierloop/internal/test/exampletest"
	"tierloop/internal/test/testenv"
)

var onArduPilot = []string{"--fc-adapter", "ardupilot", "--workers", "1"}

// runExample is "tierloop run" in the example's folder, once make_flight.py has been run there.
func runExample(t *testing.T, args ...[]string) *finished {
	t.Helper()
	return prepareExample(t, args...).finish()
}

func prepareExample(t *testing.T, args ...[]string) *invocation {
	t.Helper()
	i := prepare(t, testenv.Binary(t), append([]string{"run"}, slices.Concat(args...)...)...)
	check(t, os.Symlink(exampletest.Data(t), filepath.Join(i.Dir, "data")))
	return i.write("tierloop.yaml", string(testenv.Must(os.ReadFile(filepath.Join(exampletest.Dir(t), "tierloop.yaml"))))).
		edit("tierloop.yaml", "build: {context: .}", "image: "+exampletest.Image(t))
}

// wantPasses checks that every row that ran has passed, and that these ran.
func (f *finished) wantPasses(ids ...string) {
	f.t.Helper()
	f.wantExit(0)
	for _, id := range ids {
		f.wantRows(id, "PASS")
	}
}

var everyLoopOverFiveSeeds = []string{"-k", "^LOOP", "--vary", "run.seed=1..5"}

func (f *finished) wantAllPass(rows int) {
	f.t.Helper()
	f.wantExit(0, fmt.Sprintf("\n%d PASS in ", rows))
}

func TestTheExampleFliesItsRecording(t *testing.T) {
	t.Parallel()
	runExample(t, onArduPilot, []string{"--fc", "stand-in", "-k", "FT-P-21", "--duration", "15s"}).wantPasses("FT-P-21")
}

// onBothArduPilots runs a test on the stand-in, and on the real firmware if there is one.
func onBothArduPilots(t *testing.T, test func(t *testing.T, cell []string)) {
	testenv.NeedFull(t)
	t.Run("stand-in", func(t *testing.T) { test(t, append([]string{"--fc", "stand-in"}, onArduPilot...)) })
	t.Run("real", func(t *testing.T) { test(t, append(realArduPilot(t), onArduPilot...)) })
}

// realArduPilot returns the flags for an image of the test's own, since other tests replace the added one.
func realArduPilot(t *testing.T) []string {
	binary := testenv.Optional(t, testenv.ArduPilotBin)
	testenv.Docker(t)
	eng := testenv.Must(engine.Connect(t.Context()))
	defer eng.Close()
	own, err := image.Around(t.Context(), eng, scratchImage(t), testenv.Must(linuxbuild.Of(t.Context(), binary)), "/arduplane", nil)
	check(t, err)
	return []string{"--fc", "real", "--set", "fc.ardupilot.image=" + own.Ref, "--set", "fc.ardupilot.binary=/arduplane"}
}

func TestTheExamplePassesTheSuiteOnItsRecording(t *testing.T) {
	onBothArduPilots(t, func(t *testing.T, cell []string) {
		runExample(t, cell).wantPasses("FT-P-01", "FT-P-09-AP", "FT-P-21", "FT-N-01", "FT-N-04", "NFT-RES-02")
	})
}

func TestTheExamplesMistakesAreNamed(t *testing.T) {
	onBothArduPilots(t, func(t *testing.T, cell []string) {
		for mistake, message := range map[string][]string{
			"roll-sign":        {"fix_error_"},
			"velocity-swapped": {"fix_velocity_error_p80", "north and east swapped"},
			"altitude-feet":    {"fix_altitude_error_p95", "in feet"},
		} {
			runExample(t, cell, []string{"-k", "FT-P-21", "--set", "sut.env.NAV_MISTAKES=" + mistake}).wantExit(1).wantRows("FT-P-21", "FAIL", message...)
		}
	})
}

func TestTheExampleFliesTheLoop(t *testing.T) {
	onBothArduPilots(t, func(t *testing.T, cell []string) {
		runExample(t, cell, []string{"--data", "synthetic"}, everyLoopOverFiveSeeds).wantAllPass(30)
	})
}

func TestTheExampleTakesRTSP(t *testing.T) {
	testenv.NeedFull(t)
	f := runExample(t, onArduPilot, []string{"--fc", "stand-in", "-k", "FT-P-21", "--set", "camera.rtsp=true", "--set", "camera.late=150ms",
		"--set", "sut.command=[python3, -c, 'import os, runpy; del os.environ[\"FRAME_DIR\"]; runpy.run_module(\"navigator\", run_name=\"__main__\")']"})
	if f.wantPasses("FT-P-21"); f.record().Rows[0].Clock != results.Wall {
		t.Error("a stream is not on the wall clock")
	}
}

func TestTheExampleFliesOnABenchBySerialPortAndRTSP(t *testing.T) {
	testenv.NeedFull(t)
	b := newBoard(t)
	check(t, b.Install(t.Context(), exampletest.Image(t)))
	b.sut("cd /app; exec env -u FRAME_DIR FC_ADDRESS=/dev/ttyTHS1:921600 OPENBLAS_NUM_THREADS=1 python3 -m navigator")
	f := prepareExample(t, []string{"--tier", "2", "--fc", "stand-in", "-k", "FT-P-09 or FT-P-21", "--set", "camera.rtsp=true"}).
		edit("tierloop.yaml", "\nrun:", fmt.Sprintf("\nbench: {host: %s, ssh_config: %q, stand_in: true, fc_serial: /dev/ttyTHS1}\nrun:", benchtest.Host, b.SSHConfig)).finish()
	f.wantPasses("FT-P-09-AP", "FT-P-09-iNav", "FT-P-21")
	wantText(t, "the SUT's log", f.file("evidence/FT-P-21/ardupilot-klt_ransac/sut.log"), "navigator is up")
}

func TestRegressTellsTheExamplesSmallMistakesFromItsNoise(t *testing.T) {
	testenv.NeedFull(t)
	fly := func(mistakes ...string) (dirs []string) {
		var flying []*invocation
		for _, mistake := range mistakes {
			args := []string{"--fc", "stand-in", "--clock", "wall", "-k", "FT-P-21", "--set", "sut.env.NAV_MISTAKES=" + mistake}
			flying = append(flying, prepareExample(t, onArduPilot, args).start())
		}
		for _, i := range flying {
			dirs = append(dirs, i.finish().wantExit(0).Dir)
		}
		return dirs
	}
	regress := func(run, baseline string) *finished {
		return prepare(t, testenv.Binary(t), "regress", run, baseline).wait()
	}

	var sound []string
	alarms := 0
	for range 5 {
		sound = fly("", "", "", "")
		for pair := range slices.Chunk(sound, 2) {
			if f := regress(pair[0], pair[1]); f.Exit != 0 {
				alarms++
				t.Log(f.Output)
			}
		}
	}
	if alarms > 1 {
		t.Errorf("%d alarms in 10 pairs of runs of one SUT", alarms)
	}
	worse := fly("small-bias", "latency")
	regress(worse[0], sound[0]).wantExit(1, "fix_error_p")
	regress(worse[1], sound[0]).wantExit(1, "fix_age")
}

func TestTheExampleNeedsNoData(t *testing.T) {
	testenv.NeedFull(t)
	runExample(t, []string{"--fc", "stand-in", "--data", "synthetic", "--workers", "1", "-k", "FT-P-(01|02|07|08|21),FT-N-0[1489]"}).
		wantPasses("FT-P-01", "FT-P-21", "FT-N-08", "FT-N-09")
}

func TestTheExampleNeedsOnlyAMap(t *testing.T) {
	testenv.NeedFull(t)
	mosaic, tiles := filepath.Join(testenv.Optional(t, "TIERLOOP_SAMPLES"), "seneca", "mosaic.jpg"), filepath.Join(t.TempDir(), "map")
	const corners = "41.0389854,-83.3089637,41.0390770,-83.3025817,41.0341113,-83.3088417"
	prepare(t, testenv.Binary(t), "import", "map", mosaic, "--corners", corners, "--captured", time.Now().Format(time.DateOnly), "--out", tiles).wait().wantExit(0)
	f := prepare(t, testenv.Binary(t), append([]string{"run", "--fc", "stand-in", "--vio-strategy", "okvis2", "-k", "FT-P-(01|02|21),LOOP-01"}, onArduPilot...)...).
		write("tierloop.yaml", fmt.Sprintf("sut: {image: %s, clock: stepped}\nworld: {map: %q}\ntile_cache: {dir: %[2]q}", exampletest.Image(t), tiles)).finish().wantExit(0)
	for _, id := range []string{"FT-P-01", "FT-P-02", "FT-P-21", "LOOP-01"} {
		f.wantRows(id, "PASS", "rendered")
	}
}
