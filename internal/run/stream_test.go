package run

import (
	"testing"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/internal/evidence/results"
	"tierloop/internal/test/exampletest"
	"tierloop/internal/test/testenv"
)

func TestTheExampleNavigatesByRTSP(t *testing.T) {
	if !testenv.Full() {
		t.Skip("it flies on the wall clock")
	}
	exampletest.NeedModules(t, "cv2")
	rows, _ := runLocally(t, []e2e.Scenario{flying("FLY", func(t *e2e.T) { accurate(t, t.Fly(flight.Plan{Demanding: true})) })},
		"camera.rtsp=true", "camera.late=150ms", "run.fc=stand-in", "run.data=synthetic", "run.pattern=FLY", "sut.image=example", "sut.clock=stepped",
		"sut.command=[env, -u, FRAME_DIR, "+exampletest.Python+", -B, -m, navigator]", "sut.env.PYTHONPATH="+exampletest.Dir(t))
	if want(t, rows[0], results.Pass); rows[0].Clock != results.Wall {
		t.Errorf("the clock is %s", rows[0].Clock)
	}
}
