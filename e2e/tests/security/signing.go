// Package security holds the scenarios in which something hostile is tried.
package security

import (
	"context"
	"slices"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/link"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/output"
	"tierloop/e2e/stats"
)

// Signing judges by effect, because ArduPilot drops a bad frame without a word.
// Well-signed controls before and after show that an effect would be seen.
var Signing = e2e.Scenario{
	ID:       "NFT-SEC-03",
	Name:     "the SUT signs, and unsigned, wrongly signed and replayed frames have no effect",
	TracesTo: []string{"AC-NEW-11"},
	Needs:    e2e.Flying | e2e.Signing,
	Budget:   2 * time.Minute,
	Defines: map[string]string{
		"fixes_signed":         "Share of the SUT's delivered fixes that carry the passkey's signature.",
		"control_taken":        "1 if the autopilot's GPS showed a well-signed forgery within 5 s.",
		"unsigned_taken":       "1 if it showed an unsigned one, in twice the time that the control took, and at least 500 ms.",
		"wrong_key_taken":      "The same for one that is signed with another key.",
		"replayed_taken":       "The same for an old frame of the SUT's.",
		"second_control_taken": "1 if it still showed a well-signed forgery afterwards.",
	},
	Run: func(t *e2e.T) {
		key, flown := t.Env().Passkey, t.Fly(flight.Plan{Length: time.Second})
		at := flown.Pictures()[0].Position
		t.Link().Impair(link.Impairment{Cut: true}) // the SUT's own fixes would hide any effect

		var own []mavlink.Frame // its GPS_INPUT that reached the autopilot
		var clock uint64        // the autopilot's signing clock
		for _, record := range t.Link().Records() {
			frame, err := mavlink.Parse(record.Bytes)
			if _, isFix := output.FixIn(record); isFix && record.Origin == link.Forwarded {
				own = append(own, frame)
			} else if err == nil && record.Direction == link.ToSUT {
				_, timestamp := frame.Signature()
				clock = max(clock, timestamp)
			}
		}
		signed := stats.Percent(own, func(f mavlink.Frame) bool { return f.SignedWith(key) })
		if !t.Measure("fixes_signed", signed, "%", e2e.AtLeast(100)) {
			return
		}

		wrongKey := key
		wrongKey[0] ^= 1
		forged := func(k *mavlink.Key, linkID uint8, metres float64) func() mavlink.Frame {
			encoder := &mavlink.Encoder{Source: own[0].Source(), Key: k, LinkID: linkID}
			encoder.Advance(clock)
			gps := &apm.MessageGpsInput{FixType: 3, SatellitesVisible: 12, Hdop: 1, Vdop: 1, HorizAccuracy: 3}
			gps.Lat, gps.Lon = geo.Offset(at, 0, metres).E7()
			return func() mavlink.Frame { return encoder.Encode(gps) }
		}
		const control = 5 * time.Second
		began := t.Now()
		t.Measure("control_taken", taken(t, control, forged(&key, 200, 1000)), "", e2e.Exactly(1))
		trial := max(2*t.Now().Sub(began), 500*time.Millisecond) // so that a slow autopilot cannot hide an effect

		t.Measure("unsigned_taken", taken(t, trial, forged(nil, 0, 2000)), "", e2e.Exactly(0))
		t.Measure("wrong_key_taken", taken(t, trial, forged(&wrongKey, 201, 3000)), "", e2e.Exactly(0))
		t.Measure("replayed_taken", taken(t, trial, func() mavlink.Frame { return slices.Clone(own[len(own)-1]) }), "", e2e.Exactly(0))
		t.Measure("second_control_taken", taken(t, control, forged(&key, 202, 4000)), "", e2e.Exactly(1))
	},
}

// taken injects GPS_INPUT frames for a while, and at least three. It returns 1
// as soon as the autopilot's GPS shows their position, and otherwise 0.
func taken(t *e2e.T, while time.Duration, next func() mavlink.Frame) float64 {
	for n, start := 0, t.Now(); n < 3 || t.Now().Sub(start) < while; n++ {
		frame := next()
		t.Link().Inject(frame)
		t.Sleep(100 * time.Millisecond)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		gps, err := t.ArduPilot().GPS(ctx)
		cancel()
		t.Must(err)
		if sent, _ := mavlink.As[*apm.MessageGpsInput](frame); gps.Lat == sent.Lat && gps.Lon == sent.Lon {
			return 1
		}
	}
	return 0
}
