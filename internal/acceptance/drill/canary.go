package main

import (
	"errors"
	"slices"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/link"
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

// leakedOn looks for a frame that is large enough to carry a key.
func leakedOn(records []link.Record) bool {
	return slices.ContainsFunc(records, func(r link.Record) bool { return r.SentBySUT() && len(r.Bytes) > 32 })
}
