package sut

import (
	"encoding/json"
	"errors"
	"path"
	"strconv"
	"strings"

	"tierloop/e2e/fdr"
	"tierloop/e2e/geo"
)

// Estimate is a position in the FDR.
type Estimate struct {
	geo.Point
	Frame  int // negative for one from between two frames
	Fields map[string]json.RawMessage
}

// Read returns the estimate in a record's payload. It may name its frame by number or by file name.
func (names Records) Read(record fdr.Record) (e Estimate, ok bool) {
	var lat, lon *float64
	if record.Decode(&e.Fields) != nil ||
		errors.Join(json.Unmarshal(e.Fields[names.LatField], &lat), json.Unmarshal(e.Fields[names.LonField], &lon)) != nil ||
		lat == nil || lon == nil {
		return e, false
	}
	e.Point = geo.Point{Lat: *lat, Lon: *lon}
	name := path.Base(strings.Trim(string(e.Fields[names.FrameField]), `"`))
	var err error
	if e.Frame, err = strconv.Atoi(strings.TrimSuffix(name, path.Ext(name))); err != nil {
		e.Frame = -1
	}
	return e, true
}
