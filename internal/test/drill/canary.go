package main

import (
	"errors"
	"slices"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e"
	"tierloop/e2e/link"
	"tierloop/e2e/msp"
	"tierloop/e2e/output"
)

// canary lasts until the placeholder's leak-passkey defect has reached every
// peer. It leaks on each link as soon as it connects, before anything else.
var canary = []e2e.Scenario{{
	ID:    "CANARY-SINKS",
	Name:  "the SUT has written to every peer",
	Needs: e2e.SUT | e2e.FlightController | e2e.GroundStation | e2e.Satellite,
	Run: func(t *e2e.T) {
		t.Wait("every peer to hear from the SUT", 30*time.Second, func() error {
			entries, err := t.Satellite().MockAudit(t.Context())
			if err == nil && (len(entries) == 0 || !leakedOn(t.Link().Records()) || !leakedOn(t.GCS().Records())) {
				return errors.New("one has not")
			}
			return err
		})
		t.Check("heard", true, "")
	},
}}

// leakedOn looks for the messages that carry the leak: TUNNEL, and an unused MSP command.
func leakedOn(records []link.Record) bool {
	return slices.ContainsFunc(records, func(r link.Record) bool {
		if frame, ok := output.MAVLinkIn(r); ok {
			return frame.ID() == (&ardupilotmega.MessageTunnel{}).GetID()
		}
		frame, err := msp.Parse(r.Bytes)
		return err == nil && frame.Command == 0x4242
	})
}
