package scenario

import (
	"fmt"
	"time"

	"tierloop/e2e/flight"
	"tierloop/internal/fc/control"
	"tierloop/internal/service/scenario/fixcheck"
	"tierloop/internal/sim/route"
)

// flyAwayM is how far from its route an aircraft counts as lost. After 35 s
// without a position in rising wind, ArduPlane is up to 110 m off.
const flyAwayM = 300

// observeLoop takes in the truth and the autopilot's state.
func (s *session) observeLoop(link control.Stepped) error {
	s.loopTruth.Add(link.Truth)
	var f *sortie
	if len(s.flying) > 0 {
		f = s.flying[0]
		f.recordTruth(link.Truth)
	}
	conditions := s.World.Conditions
	for _, autopilot := range link.Autopilot {
		at, truth := s.Booted.Add(autopilot.At), s.loopTruth.At(autopilot.At)
		off, nearWaypoint, height := route.Distance(conditions.Route, truth.Position)
		s.samples.add(flight.Sample{
			At: at, Truth: truth, Autopilot: autopilot, EstimateErrorM: errorM(autopilot.Position, truth.Position),
			OffRouteM: off, NearWaypoint: nearWaypoint, HeightErrorM: truth.AltM - conditions.GroundAltM - height,
			Disturbed: f != nil && f.disturbed(at),
		})
		if f != nil && f.track != nil && !at.Before(f.zero) {
			autopilot.At = at.Sub(f.zero)
			f.track.Autopilot(autopilot)
		}
	}
	if link.Crashed {
		return s.lost("the aircraft hit the ground")
	}
	if len(link.Autopilot) > 0 {
		if off, _, _ := route.Distance(conditions.Route, link.Truth.Position); off > flyAwayM {
			return s.lost(fmt.Sprintf("the aircraft flew away, to over %d m from its route", flyAwayM))
		}
	}
	return nil
}

// lost ends a closed loop whose aircraft is gone. That is the SUT's fault only if it was flying on the SUT's positions.
func (s *session) lost(how string) error {
	if !s.tap.next.GPS.HandedOver {
		return fmt.Errorf("%s, while it flew on the harness's own GPS", how)
	}
	f := s.flights[len(s.flights)-1]
	f.breach(s.now, how)
	return sutFailed("%s, %v after the hand-over", how, s.now.Sub(f.handOver).Round(time.Second))
}

// steerGPS sets the aircraft's own receiver in a closed loop.
func (f *sortie) steerGPS() {
	s := f.session
	truth, _ := s.loopTruth.Last()
	gps := control.GPS{HandedOver: f.handedOver(s.now) && s.now.Before(f.end)}
	gps.Denied = gps.HandedOver && (!s.SecondReceiver || f.active(flight.Jam) != nil)
	if spoof := f.spoof(flight.Row{Position: truth.Position, AltM: truth.AltM}, s.now); spoof != nil {
		gps.NorthM, gps.EastM = fixcheck.Offset(truth.Position, spoof.Position)
	}
	s.tap.next.GPS = gps
}
