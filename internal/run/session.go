package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"tierloop/e2e"
	"tierloop/internal/api"
	"tierloop/internal/api/sut"
	"tierloop/internal/docker/egress"
	"tierloop/internal/evidence/results"
	"tierloop/internal/plan"
	"tierloop/internal/run/judge"
	"tierloop/internal/service/site"
	"tierloop/internal/wire"
)

// session answers the scenario server for one attempt.
type session struct {
	peer     *wire.Peer // nil if it could not be opened
	released chan struct{}
	// progress gets a value when the stepped clock has moved.
	progress chan struct{}
	current  atomic.Pointer[reporter]
}

// reporter is the scenario that is reporting. Several do so in turn when they share a flight.
type reporter struct {
	item    *plan.Item
	outcome *judge.Outcome
	done    chan struct{} // it has reported its end
	finish  func()
}

func (s *session) listenFor(item *plan.Item, outcome *judge.Outcome) *reporter {
	r := &reporter{item: item, outcome: outcome, done: make(chan struct{})}
	r.finish = sync.OnceFunc(func() { close(r.done) })
	s.current.Store(r)
	return r
}

// release lets the scenario begin.
func (s *session) release() { close(s.released) }

func (a *attempt) openSession() (err error) {
	a.session = &session{released: make(chan struct{}), progress: make(chan struct{}, 1)}
	a.session.listenFor(a.item, &a.outcome)
	mux := new(wire.Mux)
	a.handleFindings(mux)
	a.handleSUT(mux)
	a.handleData(mux)
	a.session.peer, err = a.stack.worker.OpenSession(a.stack.ctx, a.token, mux)
	return err
}

// closeSession waits for the server's evidence.
func (a *attempt) closeSession() {
	if peer := a.session.peer; peer != nil {
		ctx, cancel := a.withTimeout(a.stack.ctx, "the scenario server")
		defer cancel()
		_, err := api.Session.Close.Do(ctx, peer, wire.None{})
		_ = peer.Close() // Close has said whether anything was lost
		a.harnessFailed(err)
	}
}

func (a *attempt) handleFindings(mux *wire.Mux) {
	s := a.session
	api.Session.Begin.Handle(mux, func(ctx context.Context, _ wire.None) (api.Setup, error) {
		select {
		case <-s.released:
			return a.setup(), nil
		case <-ctx.Done():
			return api.Setup{}, ctx.Err()
		}
	})
	api.Session.Report.Handle(mux, func(_ context.Context, f api.Finding) (wire.None, error) {
		if f.Flew {
			a.flew()
		}
		if r := s.current.Load(); f.Harness {
			a.outcome.Record(f)
		} else if r.outcome.Record(f); f.Done {
			r.finish()
		}
		return wire.None{}, nil
	})
	api.Session.Measure.Handle(mux, func(_ context.Context, m results.Measurement) (results.Measurement, error) {
		r := s.current.Load()
		m = m.Overridden(a.limits(r.item)[m.Name])
		r.outcome.Record(api.Finding{Measurement: &m})
		return m, nil
	})
	api.Session.Progress.Handle(mux, func(context.Context, wire.None) (wire.None, error) {
		select {
		case s.progress <- struct{}{}:
		default:
		}
		return wire.None{}, nil
	})
	api.Session.Attach.Handle(mux, func(_ context.Context, name string, rw io.ReadWriter) error {
		name = path.Join(results.AttachmentsDir, results.FileName(name))
		err := store(a.dirOf(s.current.Load().item), name, rw)
		if errors.Is(err, os.ErrExist) {
			return errors.New(name + " has been attached before: give each attachment its own name")
		}
		return err
	})
	api.Session.Evidence.Handle(mux, func(_ context.Context, name string, rw io.ReadWriter) error { return store(a.dir, name, rw) })
}

// store writes a new file, whose name has slashes, below dir.
func store(dir, name string, content io.Reader) error {
	if !filepath.IsLocal(filepath.FromSlash(name)) {
		return fmt.Errorf("%q is not a name inside the row's folder", name)
	}
	name = filepath.Join(dir, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}

// handleSUT's calls are ones that the server makes only for a scenario that needs the SUT.
func (a *attempt) handleSUT(mux *wire.Mux) {
	host, calls := a.stack.host, api.Session
	calls.Skew.Handle(mux, func(ctx context.Context, _ wire.None) (site.Clock, error) { return host.Skew(ctx) })
	calls.Frames.Handle(mux, func(ctx context.Context, skew time.Duration, rw io.ReadWriter) error {
		frames, err := host.Site().Frames(ctx, skew)
		if err != nil {
			return err
		}
		return wire.Splice(frames, rw)
	})
	if !a.needs(e2e.SUT) {
		return
	}
	calls.Control.Handle(mux, func(ctx context.Context, action api.Action) (wire.None, error) {
		return wire.None{}, a.sut.Control(ctx, action)
	})
	calls.EndSUT.Handle(mux, func(ctx context.Context, _ wire.None) (wire.None, error) {
		return wire.None{}, a.sut.End(context.WithoutCancel(ctx))
	})
	calls.Egress.Handle(mux, func(ctx context.Context, _ wire.None) (egress.Report, error) {
		return host.ProbeEgress(ctx, a.cfg.Egress.Targets)
	})
	calls.Health.Handle(mux, func(ctx context.Context, _ wire.None) (sut.Health, error) { return host.Health(ctx) })
	calls.Samples.Handle(mux, func(context.Context, wire.None) ([]sut.Sample, error) { return host.Samples(), nil })
	calls.ListFDR.Handle(mux, func(ctx context.Context, _ wire.None) ([]site.File, error) { return host.Site().ListFDR(ctx) })
	calls.ReadFDR.Handle(mux, func(ctx context.Context, name string, rw io.ReadWriter) error {
		content, err := host.Site().ReadFDR(ctx, name)
		if err != nil {
			return err
		}
		defer content.Close()
		_, err = io.Copy(rw, content)
		return err
	})
}
