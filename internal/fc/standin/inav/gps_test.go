package inav

import (
	"bytes"
	"testing"
	"time"

	"tierloop/e2e/fc/inav"
	"tierloop/e2e/msp"
	"tierloop/internal/test/testenv"
)

// The real firmware was recorded on a busy machine, and its uptime is known to
// about a tenth of a second.
const slack = 100 * time.Millisecond

// TestGPSFollowsTheRecordings sends what the real firmware was sent, at the same
// uptimes, and expects its every answer about GPS.
func TestGPSFollowsTheRecordings(t *testing.T) {
	featureOff, fake := Configured(), Configured()
	featureOff.Features, fake.Provider = Factory().Features, inav.ProviderFake
	for name, c := range map[string]struct {
		settings Settings
		uptime   time.Duration
	}{
		"boot_and_ac3_pass":          {Configured(), 0},
		"gps_during_boot_delay":      {Configured(), 1520 * time.Millisecond},
		"gps_single_message":         {Configured(), 3300 * time.Millisecond},
		"gps_in_reinit_gap":          {Configured(), 4150 * time.Millisecond},
		"gps_stream_then_loss":       {Configured(), 5580 * time.Millisecond},
		"false_green_default_config": {Factory(), 3200 * time.Millisecond},
		"false_green_no_reboot":      {Factory(), 3200 * time.Millisecond},
		"false_green_feature_off":    {featureOff, 3200 * time.Millisecond},
		"false_green_provider_fake":  {fake, 3200 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			transcript, compared := testenv.Transcript(t, name), 0
			for i, e := range transcript {
				want, _ := msp.Parse(e.Bytes)
				if e.Sent || want.Command != msp.CmdRawGPS && want.Command != msp.CmdSensorStatus && want.Command != msp.CmdGPSStatistics {
					continue
				}
				compared++
				matched := false
				for skew := -slack; skew <= slack && !matched; skew += gpsPeriod {
					matched = same(want, answerAfter(transcript[:i], c.settings, c.uptime, want.Command, e.At+skew))
				}
				if !matched {
					t.Errorf("at %s the real firmware gave %s, and the stand-in %s", e.At, want, answerAfter(transcript[:i], c.settings, c.uptime, want.Command, e.At))
				}
			}
			if compared < 10 {
				t.Errorf("only %d answers were compared", compared)
			}
		})
	}
}

func answerAfter(history []testenv.Exchange, settings Settings, uptime time.Duration, command msp.Command, at time.Duration) msp.Frame {
	c, p := boot(&settings), new(port)
	for _, e := range history {
		if f, err := msp.Parse(e.Bytes); err == nil && len(f.Payload) > 0 {
			_, _ = c.handle(p, f, uptime+min(e.At, at))
		}
	}
	reply, _ := c.handle(p, msp.Frame{Kind: msp.Request, Command: command}, uptime+at)
	f, _ := msp.Parse(reply)
	return f
}

func same(a, b msp.Frame) bool {
	if a.Command == msp.CmdGPSStatistics { // it starts with an interval, which jitters
		return bytes.Equal(a.Payload[2:], b.Payload[2:])
	}
	return bytes.Equal(a.Payload, b.Payload)
}
