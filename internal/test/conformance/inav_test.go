package conformance

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"slices"
	"testing"

	"tierloop/e2e/fc/inav"
	"tierloop/e2e/msp"
	"tierloop/internal/test/testenv"
)

// Each of these states echoes the injected fix, and none of them takes it.
func TestINavFalseGreens(t *testing.T) {
	onINav(t, func(s *bareINav) {
		o := s.observe()
		rejects := func(check string) {
			s.Helper()
			defer s.stream(inavFix)()
			s.awaitGPS(o, msp.Fix3D)
			if verdict, err := o.Took(s.ctx, inavPosition); err != nil || verdict.Failed != check {
				s.Fatalf("got %s, %v; want check %q to fail", verdict, err, check)
			}
		}
		rejects(inav.CheckProvider)
		s.must(o.Set(s.ctx, inav.SettingProvider, byte(inav.ProviderMSP)))
		rejects(inav.CheckFeature)
		s.must(o.EnableMSPGPS(s.ctx))
		rejects(inav.CheckSensor) // saved, but not rebooted

		s.must(o.Set(s.ctx, inav.SettingProvider, byte(inav.ProviderFake)))
		s.must(o.Save(s.ctx))
		o = s.reboot(o)
		rejects(inav.CheckProvider)
	})
}

func TestINavTakesAStreamUntilItStops(t *testing.T) {
	onINav(t, func(s *bareINav) {
		o := s.configure()
		s.must(o.Ready(s.ctx))
		stop := s.stream(inavFix)
		s.await(o, "")
		stop()
		s.awaitGPS(o, msp.NoFix) // the position stays
		if verdict, err := o.Took(s.ctx, inavPosition); err != nil || verdict.Failed == "" {
			s.Errorf("after the loss: %s, %v", verdict, err)
		}

		few := inavFix
		few.Satellites = 5
		defer s.stream(few)()
		s.await(o, inav.CheckSatellites)

		_ = o.Set(s.ctx, inav.SettingProvider, byte(inav.ProviderUblox)) // the crash may beat the reply
		if err := <-s.ended; err == nil || s.ctx.Err() != nil {
			s.Errorf("switching the provider to UBLOX ended in %v, want a crash", err)
		}
	})
}

// TestINavTranscripts expects the recorded replies byte for byte, and no others.
// With GPS off no task wipes a fix, so the result does not depend on timing.
func TestINavTranscripts(t *testing.T) {
	onINav(t, func(s *bareINav) {
		ports := [2]net.Conn{s.dial(0), s.dial(1)}
		var replies [2]*bufio.Scanner
		for n, conn := range ports {
			replies[n] = bufio.NewScanner(conn)
			replies[n].Split(msp.Split)
		}
		next := func(port int) []byte {
			if !replies[port].Scan() {
				s.Fatal(errors.Join(replies[port].Err(), io.ErrUnexpectedEOF))
			}
			return replies[port].Bytes()
		}
		// The reply to a later request shows that an earlier one was read and got none.
		fence := func(port int, after string) {
			_, err := ports[port].Write(msp.Frame{Kind: msp.Request, Command: msp.CmdBoardInfo}.Bytes())
			s.must(err)
			if f, _ := msp.Parse(next(port)); f.Command != msp.CmdBoardInfo {
				s.Fatalf("%s: unexpected %s", after, f)
			}
		}
		// These depend on settings or on time, or the stand-in lacks them.
		varying := []msp.Command{msp.CmdSetting, msp.CmdSensorStatus, msp.CmdGPSStatistics, msp.CmdStatus, msp.CmdBoxNames}

		for _, name := range []string{
			"msp_v1", "flags", "unknown_command", "bad_crc", "oversize", "split_and_coalesced",
			"gps_field_mapping", "gps_flags", "gps_bad_crc", "gps_same_port", "gps_wrong_size",
		} {
			last := 0
			for _, e := range testenv.Transcript(s, name) {
				if e.Sent {
					if e.Port != last {
						fence(last, name+", before "+e.Note)
					}
					_, err := ports[e.Port].Write(e.Bytes)
					s.must(err)
					last = e.Port
					continue
				}
				want, _ := msp.Parse(e.Bytes)
				got, _ := msp.Parse(next(e.Port))
				if got.Command != want.Command || got.Framing != want.Framing || !slices.Contains(varying, want.Command) && !bytes.Equal(got.Bytes(), e.Bytes) {
					s.Fatalf("%s at %s: got %s, want %s", name, e.At, got, want)
				}
			}
			fence(last, name)
		}
	})
}

func TestINavSettings(t *testing.T) {
	onINav(t, func(s *bareINav) {
		o := s.observe()
		for _, name := range []string{"EKF_ENABLE", "EK3_SRC1_POSXY", "GPS_PROVIDER", "gps_prov"} {
			if _, err := o.Setting(s.ctx, name); !errors.Is(err, msp.ErrRefused) {
				s.Errorf("reading %s: %v", name, err)
			}
		}
		if err := o.Set(s.ctx, inav.SettingProvider, 7); !errors.Is(err, msp.ErrRefused) {
			s.Errorf("setting provider 7: %v", err)
		}

		// Feature GPS does not survive a boot without a receiver, nor a setting without a save.
		features, err := o.Features(s.ctx)
		s.must(errors.Join(err, o.SetFeatures(s.ctx, features|msp.FeatureGPS), o.Save(s.ctx), o.Set(s.ctx, inav.SettingMinSatellites, 8)))
		o = s.reboot(o)
		if after, err := o.Features(s.ctx); err != nil || after != features {
			s.Errorf("features %#x became %#x, %v", features, after, err)
		}
		if value, err := o.Setting(s.ctx, inav.SettingMinSatellites); err != nil || !bytes.Equal(value, []byte{6}) {
			s.Errorf("%s is %v, %v", inav.SettingMinSatellites, value, err)
		}
	})
}
