package main

import (
	"math"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/msp"
)

// fatal sends each firmware a frame that is known to crash it.
var fatal = []e2e.Scenario{
	{ID: "FC-CRASH", Name: "crashes the firmware", Needs: e2e.FlightController, Budget: 2 * time.Minute, Run: func(t *e2e.T) {
		t.Must(t.FC().Ready(t.Context())) // so it is not the last scenario's dead one
		t.Measure("before_the_crash", 1, "", e2e.AtLeast(0))
		frame := msp.Frame{Kind: msp.Request, Command: msp.CmdSetSetting, Payload: []byte("gps_provider\x00\x00")}.Bytes()
		if t.Adapter() == e2e.ArduPilot {
			key := t.Env().Passkey
			encoder := mavlink.Encoder{Source: mavlink.Companion, Key: &key}
			frame = encoder.Encode(&apm.MessageGpsInput{FixType: 3, Hdop: float32(math.NaN())})
		}
		t.Link().Inject(frame)
		t.Sleep(time.Hour)
	}},
}
