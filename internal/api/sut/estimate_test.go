package sut

import (
	"testing"

	"tierloop/e2e/fdr"
)

func TestAnEstimateNeedsBothDegrees(t *testing.T) {
	names := Records{FrameField: "frame", LatField: "lat", LonField: "lon"}
	for payload, want := range map[string]bool{
		`{"lat": 50, "lon": 0}`:    true,
		`{"lat": 50, "lon": null}`: false,
		`{"lat": null, "lon": 36}`: false,
		`{"lat": 50, "lon": "36"}`: false,
		`{"lat": 50}`:              false,
	} {
		if e, ok := names.Read(fdr.Record{Payload: []byte(payload)}); ok != want {
			t.Errorf("%s gives %v, %v", payload, e.Point, ok)
		}
	}
}
