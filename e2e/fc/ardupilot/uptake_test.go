package ardupilot_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/fc"
	"tierloop/e2e/fc/ardupilot"
	"tierloop/e2e/geo"
)

var injected = geo.FromE7(500812345, 361123456)

// span is the verdict that must hold at every quarter second of a recording.
type span struct {
	from, to float64
	uptake   fc.Uptake
	failed   string
	seen     string
}

func TestVerdictsOnTheRealRecordings(t *testing.T) {
	const no, received, used = fc.No, fc.Received, fc.Used
	for name, c := range map[string]struct {
		recording string
		params    map[string]float32
		spans     []span
	}{
		"a good stream is used, and a jump is not": {"gps_input_position_steps", nil, []span{
			{3.25, 13.75, received, ardupilot.CheckEstimator, "EKF flags are"},
			{14.25, 33, used, "", "EKF flags are 831"},
			{33.25, 34, received, ardupilot.CheckEstimate, "m from the fix, want at most 10.0 m"},
			{34.25, 52, received, ardupilot.CheckEstimator, "33599: GPS glitch"},
		}},
		"nothing was injected": {"params_no_injection", nil, []span{
			{2.25, 42, no, ardupilot.CheckFix, "fix_type 1, want 3"},
		}},
		"nothing was injected into 4.6.0": {"v460_params_no_injection", nil, []span{
			{2.25, 49, no, ardupilot.CheckFix, "fix_type 1, want 3"},
		}},
		"old parameter name": {"gps_type_old_name_sim_gps_answers", nil, []span{
			{0, 25, no, ardupilot.CheckGPSType, "GPS1_TYPE is 1, want 14"},
		}},
		"simulated GPS answers, the type having been set without a reboot": {"gps_type_old_name_sim_gps_answers", map[string]float32{"GPS1_TYPE": 14}, []span{
			{2.25, 10, no, ardupilot.CheckFix, "want 3"},
			{10.25, 25, no, ardupilot.CheckPosition, "want 50.0812345,36.1123456"},
		}},
		"a single message": {"gps_input_single", nil, []span{
			{2.25, 15, no, ardupilot.CheckFix, "fix_type 1"},
			{15.25, 19, received, ardupilot.CheckEstimator, "EKF flags are"},
			{19.25, 45, no, ardupilot.CheckFix, "fix_type 1"},
		}},
		"messages 15 s apart": {"gps_input_sparse", nil, []span{
			{32.25, 34, received, ardupilot.CheckFresh, "want at most 2s"},
			{34.25, 45, no, ardupilot.CheckFix, "fix_type 1"},
		}},
		"1 Hz is enough": {"gps_input_1hz", nil, []span{
			{28.25, 56, used, "", "831"},
		}},
		"poor accuracy": {"gps_input_poor_accuracy", nil, []span{
			{15.25, 19, received, ardupilot.CheckEstimator, "EKF flags are"},
			{19.25, 56, received, ardupilot.CheckEstimator, "167: constant-position mode, which uses no source (the fix has 12 satellites, and accuracies of 20 m and "},
		}},
		"another source set": {"ekf_source_set", nil, []span{
			{14.25, 17, used, "", "831"},
			{18.25, 36, received, ardupilot.CheckEstimator, "167"},
			{36.25, 51, used, "", "831"},
		}},
		"stale position after loss": {"gps_input_5hz_ekf_loss_recovery", nil, []span{
			{26.75, 34.5, used, "", "831"},
			{37.25, 38.25, received, ardupilot.CheckFresh, "old, want at most 2s"},
			{38.75, 59.5, no, ardupilot.CheckFix, "fix_type 1"},
			{60.25, 79, used, "", "831"},
		}},
		"external navigation might be the source": {"gps_input_position_steps", map[string]float32{"EK3_SRC2_POSXY": 6}, []span{
			{3, 32, received, ardupilot.CheckSource, "EK3_SRC2_POSXY is 6"},
		}},
		"no source set has GPS": {"gps_input_position_steps", map[string]float32{"EK3_SRC1_POSXY": 0}, []span{
			{3, 32, received, ardupilot.CheckSource, "no EK3_SRCn_POSXY is 3"},
		}},
		"firmware before 4.6": {"gps_input_position_steps", map[string]float32{"GPS1_TYPE": absent, "GPS_TYPE": 14}, []span{
			{15, 32, used, "", "831"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				p := play(t, c.recording, c.params)
				for _, s := range c.spans {
					for at := s.from; at <= s.to; at += 0.25 {
						p.sleepUntil(at)
						v, err := p.observer.Took(t.Context(), append([]fc.Position{injected}, p.positions()...)...)
						if err != nil || v.Uptake != s.uptake || v.Failed != s.failed || !strings.Contains(v.Seen, s.seen) {
							t.Fatalf("at %v s: %v, %v; want %+v", at, v, err, s)
						}
					}
				}
			})
		})
	}
}

func TestAPositionOneCentimetreOffWasNotTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := play(t, "gps_input_position_steps", nil)
		p.sleepUntil(16)
		for _, sent := range [][]fc.Position{{geo.FromE7(500812346, 361123456)}, nil} {
			if v, err := p.observer.Took(t.Context(), sent...); err != nil || v.Uptake != fc.No || v.Failed != ardupilot.CheckPosition {
				t.Errorf("%v: %v, %v", sent, v, err)
			}
		}
	})
}

func TestASecondReceiverAtTheSamePlaceLeavesUseUnproven(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := play(t, "gps_input_position_steps", nil)
		p.sleepUntil(16)
		for lat, want := range map[int32]fc.Uptake{500812400: fc.Received, 500830000: fc.Used} {
			p.inject(&apm.MessageGps2Raw{FixType: apm.GPS_FIX_TYPE_3D_FIX, Lat: lat, Lon: 361123456})
			if v, err := p.observer.Took(t.Context(), injected); err != nil || v.Uptake != want {
				t.Errorf("second receiver at %d: %v, %v", lat, v, err)
			}
		}
	})
}

func TestAwaitEndsWithTheAnswerOrTheLastVerdict(t *testing.T) {
	for name, want := range map[string]struct {
		uptake fc.Uptake
		after  time.Duration
	}{
		"gps_input_position_steps": {fc.Used, 14 * time.Second},
		"gps_input_poor_accuracy":  {fc.Received, 40 * time.Second},
		"gps_input_single":         {fc.No, 40 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := play(t, name, nil)
			ctx, cancel := context.WithTimeout(t.Context(), 40*time.Second)
			defer cancel()
			v, err := fc.Await(ctx, p.observer, fc.Used, injected)
			if after := time.Since(p.start).Truncate(time.Second); err != nil || v.Uptake != want.uptake || after != want.after {
				t.Errorf("%s: %v, %v after %s", name, v, err, after)
			}
		})
	}
}

func TestALostLinkIsAnErrorAndNotANo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := play(t, "gps_input_poor_accuracy", nil)
		time.AfterFunc(20*time.Second, func() { _ = p.link.Close() })
		_, err := fc.Await(t.Context(), p.observer, fc.Used, injected)
		if err == nil || !strings.Contains(err.Error(), "the link to ArduPilot ended") {
			t.Errorf("Await: %v", err)
		}
		if err := p.observer.Ready(t.Context()); err == nil || !strings.Contains(err.Error(), "the link to ArduPilot ended") {
			t.Errorf("Ready: %v", err)
		}
	})
}
