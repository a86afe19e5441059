package e2e

import (
	"errors"
	"slices"

	"tierloop/e2e/fdr"
	"tierloop/e2e/geo"
	"tierloop/internal/api/sut"
)

// Records returns the FDR's records of one kind. A line that is not a record
// fails the scenario, unless it is a last one that is still being written.
func (d Device) Records(kind string) []fdr.Record {
	var records []fdr.Record
	for record, err := range fdr.Records(d.FDR()) {
		if _, malformed := errors.AsType[*fdr.LineError](err); !malformed {
			d.t.Must(err)
		} else if !errors.Is(err, fdr.ErrCut) {
			d.t.Fatalf("fdr_readable: %v", err)
		}
		if err == nil && record.Kind == kind {
			records = append(records, record)
		}
	}
	return records
}

// Estimate is a position in the FDR, with its frame's number and its payload's fields.
type Estimate = sut.Estimate

// Positions returns the FDR's records of one kind that hold a position.
func (d Device) Positions(kind string) (estimates []Estimate) {
	for _, record := range d.Records(kind) {
		if estimate, ok := d.t.Env().Records.Read(record); ok {
			estimates = append(estimates, estimate)
		}
	}
	return estimates
}

// Estimates returns the first position that the FDR gives for each frame, by the
// number in the frame's file name. An estimate may hold that number or the name.
func (d Device) Estimates() map[int]geo.Point {
	names, estimates := d.t.Env().Records, map[int]geo.Point{}
	for _, estimate := range slices.Backward(d.Positions(names.Estimate)) {
		if estimate.Frame >= 0 {
			estimates[estimate.Frame] = estimate.Point
		}
	}
	if len(estimates) == 0 {
		d.t.Fatalf("estimates_recorded: the FDR has no %s record with a frame's number in %s and degrees in %s and %s: check sut.fdr",
			names.Estimate, names.FrameField, names.LatField, names.LonField)
	}
	return estimates
}
