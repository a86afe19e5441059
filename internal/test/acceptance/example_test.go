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
	"tierloop/internal/test/exampletest"
	"tierloop/internal/test/testenv"
)

var onArduPilot = []string{"--fc-adapter", "ardupilot", "--workers", "1"}

// runExample is "tierloop run" in the example's folder, once make_flight.py has been run there.
func runExample(t *testing.T, args ...[]string) *finished {
	t.Helper()
	i := prepare(t, testenv.Binary(t), append([]string{"run"}, slices.Concat(args...)...)...)
	check(t, os.Symlink(exampletest.Data(t), filepath.Join(i.Dir, "data")))
	return i.write("tierloop.yaml", string(testenv.Must(os.ReadFile(filepath.Join(exampletest.Dir(t), "tierloop.yaml"))))).
		edit("tierloop.yaml", "build: {context: .}", "image: "+exampletest.Image(t)).finish()
}

// wantPasses checks that every row that ran has passed, and that these ran.
func (f *finished) wantPasses(ids ...string) {
	f.t.Helper()
	f.wantExit(0)
	for _, id := range ids {
		f.wantRows(id, "PASS")
	}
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
		for range 3 {
			runExample(t, cell).wantPasses("FT-P-01", "FT-P-09-AP", "FT-P-21", "FT-N-01", "FT-N-04", "NFT-RES-02")
		}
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
		for _, seed := range []string{"1", "2", "3", "4", "5"} {
			runExample(t, cell, []string{"--data", "synthetic", "-k", "^LOOP", "--seed", seed}).
				wantPasses("LOOP-01", "LOOP-02", "LOOP-03", "LOOP-04", "LOOP-05", "LOOP-06")
		}
	})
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
