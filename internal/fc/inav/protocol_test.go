package inav

import (
	"testing"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/msp"
	"tierloop/internal/fc/telemetry"
)

// A flight's first row can fall between two answers to one round of polls.
func TestNoFixComesWithTheHeightOfNoFlight(t *testing.T) {
	p := new(Driver).Protocol(nil, time.Now)
	poll := func(own msp.Message) msp.Message {
		answer, _ := p.Screen(msp.Frame{Kind: msp.Reply, Command: own.Command(), Payload: msp.Marshal(own)}.Bytes())
		return parsed(answer).Message()
	}
	poll(msp.Altitude{})
	p.Replay(telemetry.Moment{Row: flight.Row{Position: geo.Point{Lat: 50, Lon: 36}, AltM: 240}, Reveal: true})
	if gps := poll(msp.RawGPS{}).(msp.RawGPS); gps.Fix == msp.Fix3D {
		t.Errorf("after a height of 0 came %+v", gps)
	}
	if gps := poll(msp.RawGPS{}).(msp.RawGPS); gps.Fix != msp.Fix3D {
		t.Errorf("the next round has %+v", gps)
	}
}
