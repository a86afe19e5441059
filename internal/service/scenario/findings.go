package scenario

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"tierloop/e2e/fdr"
	"tierloop/e2e/geo"
	"tierloop/e2e/sat"
	"tierloop/e2e/stats"
	"tierloop/internal/api"
	"tierloop/internal/evidence/results"
	"tierloop/internal/service/scenario/fixcheck"
	"tierloop/internal/service/site"
	"tierloop/internal/wire"
)

// agreeM is how far apart two outputs may put the aircraft. They are sent at different moments.
const agreeM = 30

var errConcluded = errors.New("the flights have been judged and the SUT has been stopped, so no more time can pass")

func (s *session) event(_ context.Context, e api.Event) (api.None, error) {
	if e.Plot != nil {
		e.Plot = new(e.Plot.Thinned())
	}
	return api.None{}, s.pass(api.Finding{Event: e})
}

func (s *session) measure(_ context.Context, m api.Measuring) (results.Measurement, error) {
	if m.Name == "" {
		return results.Measurement{}, api.Errorf(api.BadRequest, "a measurement needs a name")
	}
	return api.Session.Measure.Do(context.Background(), s.peer, results.Measurement{Name: m.Name, Unit: m.Unit, Doc: m.Doc, Value: m.Value, Limit: m.Limit})
}

func (s *session) end(ctx context.Context, _ api.None) (api.None, error) {
	if err := s.conclude(ctx); err != nil {
		return api.None{}, err
	}
	return api.None{}, s.pass(api.Finding{Done: true})
}

// conclude judges, once, what is judged in every flight. No time passes after it.
func (s *session) conclude(ctx context.Context) error {
	s.mu.Lock()
	flying := slices.Clone(s.flying)
	s.mu.Unlock()
	for _, f := range flying {
		_, _ = s.stopFlight(ctx, f.number) // what stopped the clock is in the row already
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.concluded {
		return nil
	}
	s.concluded = true
	_ = s.settle()
	measured := s.tally.Measurements(s.inspector.Explain())
	if s.err == nil && s.needs(api.NeedSUT) && slices.ContainsFunc(s.flights, func(f *sortie) bool { return f.judged }) {
		agreed, err := s.agreement(ctx)
		_ = s.halt(err) // it is then in the row
		for _, m := range agreed {
			measured = append(measured, fixcheck.Measured{Measurement: m})
		}
	}
	if s.err == nil {
		s.err = errConcluded
	}
	for _, m := range measured {
		if err := s.report(api.Finding{Measurement: &m.Measurement, At: m.At, Event: api.Event{Note: m.Hint}}); err != nil {
			return err
		}
	}
	return nil
}

// agreement stops the SUT, which flushes its FDR and its tiles, and measures how well
// the ground station's positions, the FDR and the tiles agree with the fixes.
func (s *session) agreement(ctx context.Context) (measured []results.Measurement, err error) {
	add := func(name, unit, doc string, value float64, limit results.Limit) {
		if !math.IsNaN(value) { // else there was nothing to compare
			measured = append(measured, s.tally.Harness(name, unit, doc, value, limit))
		}
	}
	add("gcs_error_p95", "m", "Distance of the ground station's positions from the fixes of the same time, at p95.",
		stats.Percentile(s.stationErrors, 95), fixcheck.AtMost(agreeM))

	s.sut.drop()
	if _, err := api.Session.EndSUT.Do(ctx, s.peer, wire.None{}); err != nil {
		return nil, err
	}
	files, err := api.Session.ListFDR.Do(ctx, s.peer, wire.None{})
	if err != nil {
		return nil, err
	}
	names, rolledOver := s.Env.Records, false
	var recorded fixcheck.Trail
	var agrees []bool
	open := func(name string) (io.ReadCloser, error) { return api.Session.ReadFDR.Open(ctx, s.peer, name) }
	for record, err := range fdr.Unordered(site.FS(files, open)) {
		if _, malformed := errors.AsType[*fdr.LineError](err); err != nil && !malformed {
			return nil, err
		}
		rolledOver = rolledOver || err == nil && record.Kind == names.Rollover
		if err != nil || record.Kind != names.Estimate {
			continue
		}
		if estimate, ok := names.Read(record); ok {
			recorded.Add(estimate.Point)
			agrees = append(agrees, s.sentTrail.Near(estimate.Point, agreeM))
		}
	}
	is := func(b bool) bool { return b }
	add("fdr_agrees", "%", "Share of the FDR's estimates that lie on the track of the fixes.", stats.Percent(agrees, is), fixcheck.AtLeast(80))
	if len(agrees) > 0 && !rolledOver {
		add("fdr_covers", "%", "Share of the track of the fixes, outside faults, that the FDR has estimates for.", s.judgedTrail.PercentNear(&recorded, agreeM), fixcheck.AtLeast(80))
	}

	if !s.Env.SatelliteMock {
		return measured, nil
	}
	mock, err := sat.New(s.server.Dial, s.Env.SatelliteURL, s.SatelliteAuth)
	if err != nil {
		return nil, err
	}
	defer mock.Close()
	tiles, err := mock.MockAudit(ctx)
	add("tiles_agree", "%", "Share of the published tiles that the camera could see from the track of the fixes.", stats.Percent(tiles, func(t sat.Entry) bool {
		return s.sentTrail.Near(geo.Point{Lat: t.Latitude, Lon: t.Longitude}, s.reachM+t.SizeMeters/2)
	}), fixcheck.AtLeast(95))
	return measured, err
}
