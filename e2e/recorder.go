package e2e

import (
	"encoding/json"
	"errors"
	"path"
	"strconv"
	"strings"

	"tierloop/e2e/fdr"
	"tierloop/e2e/geo"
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

// Estimates returns the position that the FDR gives for each frame, by the
// number in the frame's file name. An estimate may hold that number or the name.
func (d Device) Estimates() map[int]geo.Point {
	names := d.t.brief.Records
	estimates := map[int]geo.Point{}
	for _, record := range d.Records(names.Estimate) {
		var payload map[string]json.RawMessage
		if record.Decode(&payload) != nil || payload[names.FrameField] == nil {
			continue // an estimate from between two frames
		}
		name := path.Base(strings.Trim(string(payload[names.FrameField]), `"`))
		frame, frameErr := strconv.Atoi(strings.TrimSuffix(name, path.Ext(name)))
		var p geo.Point
		if errors.Join(frameErr, json.Unmarshal(payload[names.LatField], &p.Lat), json.Unmarshal(payload[names.LonField], &p.Lon)) != nil {
			continue
		}
		if _, again := estimates[frame]; !again {
			estimates[frame] = p
		}
	}
	if len(estimates) == 0 {
		d.t.Fatalf("estimates_recorded: the FDR has no %s record with a frame's number in %s and degrees in %s and %s: check sut.fdr",
			names.Estimate, names.FrameField, names.LatField, names.LonField)
	}
	return estimates
}
