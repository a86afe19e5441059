package conformance_test

import (
	"errors"
	"regexp"
	"slices"
	"testing"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/fc"
	"tierloop/e2e/fc/ardupilot"
	"tierloop/e2e/mavlink"
)

func TestArduPilotIdentifiesItself(t *testing.T) {
	onEachArduPilot(t, mavGPS, func(p *plane) {
		p.check(p.observer.Ready(p.ctx))
		version, err1 := p.observer.Version(p.ctx)
		armed, err2 := p.observer.Armed(p.ctx)
		simulated, err3 := p.observer.Simulated(p.ctx)
		p.check(errors.Join(err1, err2, err3))
		p.Log(version)
		if !regexp.MustCompile(`^ArduPlane 4\.\d+\.\d+ \(([0-9a-f]{8}|stand-in)\)$`).MatchString(version) || armed || !simulated {
			p.Errorf("version %q, armed %v, simulated %v", version, armed, simulated)
		}
	})
}

func TestArduPilotParameters(t *testing.T) {
	onEachArduPilot(t, mavGPS, func(p *plane) {
		p.check(p.observer.Ready(p.ctx))
		for _, name := range []string{"EKF_ENABLE", "GPS_TYPE", "ek3_src1_posxy", "LONGER_THAN_SIXTEEN"} {
			if _, err := p.observer.Param(p.ctx, name); !errors.Is(err, ardupilot.ErrNoParam) {
				p.Errorf("%s: %v", name, err)
			}
		}
		p.check(p.observer.SetParam(p.ctx, "EK3_SRC2_POSXY", 3))
		for name, want := range map[string]float32{"GPS1_TYPE": 14, "AHRS_EKF_TYPE": 3, "EK3_SRC1_POSXY": 3, "EK3_SRC1_POSZ": 1, "EK3_SRC2_POSXY": 3, "EK3_SRC3_POSXY": 0, "EK3_SRC3_POSZ": 1} {
			if got, err := p.observer.Param(p.ctx, name); err != nil || got != want {
				p.Errorf("%s is %v, %v; want %v", name, got, err, want)
			}
		}
		if err := p.observer.SetParam(p.ctx, "GPS_TYPE", 14); !errors.Is(err, ardupilot.ErrNoParam) {
			p.Errorf("setting GPS_TYPE: %v", err)
		}
	})
}

func TestArduPilotCommandResults(t *testing.T) {
	onEachArduPilot(t, mavGPS, func(p *plane) {
		p.check(p.observer.Ready(p.ctx))
		p.check(p.observer.SetRate(p.ctx, &apm.MessageAttitude{}, 40))
		for _, c := range []struct {
			id     apm.MAV_CMD
			params []float32
			want   apm.MAV_RESULT
		}{
			{apm.MAV_CMD_SET_MESSAGE_INTERVAL, []float32{30, 20000}, apm.MAV_RESULT_DENIED},
			{apm.MAV_CMD_REQUEST_AUTOPILOT_CAPABILITIES, []float32{1}, apm.MAV_RESULT_ACCEPTED},
			{31337, nil, apm.MAV_RESULT_UNSUPPORTED},
			{apm.MAV_CMD_REQUEST_MESSAGE, []float32{9999}, apm.MAV_RESULT_FAILED},
		} {
			if got, err := p.observer.Command(p.ctx, c.id, c.params...); err != nil || got != c.want {
				p.Errorf("%s %v: %s, %v; want %s", c.id, c.params, got, err, c.want)
			}
		}
		if acks := all[*apm.MessageCommandAck](p.sut); len(acks) > 0 {
			p.Errorf("another link got %+v", acks[0])
		}
	})
}

func TestArduPilotStreamRatesBelongToOneLink(t *testing.T) {
	onEachArduPilot(t, mavGPS, func(p *plane) {
		p.check(p.observer.Ready(p.ctx))
		every := func(s *serial, want uint32) func() bool {
			return func() bool {
				seen := all[*apm.MessageAttitude](s)
				n := len(seen) - 1
				return n >= 5 && (seen[n].TimeBootMs-seen[n-5].TimeBootMs+50)/100 == want*5/100
			}
		}
		p.sut.send(&apm.MessageCommandLong{TargetSystem: 1, TargetComponent: 1, Command: 511, Param1: 30, Param2: 100000})
		p.until("ATTITUDE at 10 Hz", every(p.sut, 100))
		p.until("ATTITUDE at 1 Hz on another link", every(p.gcs, 1000))
		p.sut.send(&apm.MessageRequestDataStream{TargetSystem: 1, TargetComponent: 1, ReqMessageRate: 2, StartStop: 1})
		p.until("ATTITUDE at 2 Hz", every(p.sut, 500))
	})
}

// settle returns once the autopilot has dealt with all that a link has sent.
func (p *plane) settle(s *serial, as *mavlink.Encoder) {
	p.Helper()
	before := len(all[*apm.MessageAutopilotVersion](s))
	s.sendAs(as, &apm.MessageAutopilotVersionRequest{TargetSystem: 1, TargetComponent: 1})
	p.until("an answer", func() bool { return len(all[*apm.MessageAutopilotVersion](s)) > before })
}

func text(s string) mavlink.Message { return &apm.MessageStatustext{Text: s} }

func TestArduPilotForwardsOnlyToLinksThatHaveSpoken(t *testing.T) {
	onEachArduPilot(t, mavGPS, func(p *plane) {
		p.check(p.observer.Ready(p.ctx))
		dropped := []mavlink.Frame{p.sut.send(text("to a silent ground station"))}
		p.settle(p.sut, &p.sut.encoder)
		p.gcs.send(mavlink.Heartbeat(apm.MAV_TYPE_GCS))
		p.settle(p.gcs, &p.gcs.encoder)
		dropped = append(dropped,
			p.sut.sendAs(&mavlink.Encoder{Source: mavlink.Autopilot}, text("with the autopilot's ids")),
			p.sut.send(&apm.MessageCommandLong{TargetSystem: 1, TargetComponent: 1, Command: 31337}))
		last := p.sut.send(text("forwarded"))
		p.until("the text, byte for byte", func() bool { return p.gcs.got(last) })
		for _, f := range dropped {
			if p.gcs.got(f) {
				p.Errorf("forwarded %s", f)
			}
		}
	})
}

func TestArduPilotSigning(t *testing.T) {
	onEachArduPilot(t, mavGPS, func(p *plane) {
		key, other := mavlink.Key{1, 2, 3}, mavlink.Key{4}
		p.check(p.observer.Ready(p.ctx))
		// ArduPilot starts its signing clock a minute past this timestamp.
		p.sut.send(&apm.MessageSetupSigning{TargetSystem: 1, TargetComponent: 1, SecretKey: key, InitialTimestamp: mavlink.Timestamp(time.Now().Add(-time.Minute))})
		p.until("signed output", func() bool {
			return slices.ContainsFunc(p.sut.received(), func(f mavlink.Frame) bool { return f.SignedWith(key) })
		})

		stop := p.stream(goodFix(injected))
		p.neverPasses(fc.No)
		stop()

		// Whatever is accepted is forwarded, so the ground station shows the outcome.
		p.sut.encoder.Key, p.gcs.encoder.Key = &key, &key
		p.settle(p.gcs, &p.gcs.encoder)
		original := p.sut.send(text("sent twice"))
		_, _ = p.sut.Write(original)
		p.sut.sendAs(&mavlink.Encoder{Source: mavlink.Companion}, text("unsigned"))
		p.sut.sendAs(&mavlink.Encoder{Source: mavlink.Companion}, &apm.MessageSetupSigning{TargetSystem: 1, TargetComponent: 1})
		p.sut.sendAs(&mavlink.Encoder{Source: mavlink.Companion, Key: &other}, text("wrong key"))
		last := p.sut.send(text("last"))
		p.until("the last text", func() bool { return p.gcs.got(last) })
		var texts []string
		for _, f := range p.gcs.received() {
			if m, ok := mavlink.As[*apm.MessageStatustext](f); ok && f.Source() == mavlink.Companion {
				texts = append(texts, m.Text)
			}
		}
		if !slices.Equal(texts, []string{"sent twice", "last"}) {
			p.Errorf("accepted %q", texts)
		}

		// The observer signs nothing: that it is heard shows that SERIAL0 is open.
		start := p.clock()
		p.stream(goodFix(injected))
		p.reaches(injected, fc.Used, "")
		if after := p.clock() - start; after < 10*time.Second {
			p.Errorf("used %s after the first signed fix, so the unsigned ones counted", after)
		}
	})
}
