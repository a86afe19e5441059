package run

import (
	"context"
	"encoding/json"
	"net"
	"path"
	"strconv"
	"sync/atomic"

	"tierloop/internal/api/sut"
	"tierloop/internal/bench"
	"tierloop/internal/evidence/results"
	"tierloop/internal/service/worker"
)

// borrowed is the run's bench. The run keeps it from one stack to the next, so
// that no other run, and no other SUT, comes between two of its rows.
type borrowed struct {
	*bench.Bench
	worker  atomic.Pointer[worker.Client] // of the current stack
	earlier []bench.Facts                 // of leases that were lost
}

// benchHost is the bench as one stack's lane sees it.
type benchHost struct {
	*bench.Bench
	measuresBoard bool // the current scenario does
}

func (h *benchHost) Reset(ctx context.Context, launch sut.Launch, dir string) error {
	h.measuresBoard = launch.MeasuresBoard
	return h.Bench.Reset(ctx, launch, dir)
}

// Finish withholds the verdict of a scenario about the board that lacks some of
// the board's samples: the peak may have been among them.
func (h *benchHost) Finish(ctx context.Context) error {
	err := h.Bench.Finish(ctx)
	if gap := h.Gap(); err == nil && gap != nil && h.measuresBoard {
		return notReady{gap}
	}
	return err
}

// connectBench borrows a bench, unless the run still has one.
func (r *run) connectBench(ctx context.Context, w *worker.Client) (_ host, err error) {
	b := &r.bench
	b.worker.Store(w)
	if b.Bench != nil && b.Err() == nil {
		return &benchHost{Bench: b.Bench}, nil
	}
	r.releaseBench(ctx)

	r.console.Status("borrowing the bench")
	cfg := *r.cfg
	options := bench.Options{
		Config: &cfg, Passkey: r.passkeyFile, Dir: r.path(path.Join(results.EvidenceDir, "bench")),
		Notice: func(text string) { r.console.Notice("%s", text) },
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			return b.worker.Load().Tunnel(ctx, network, address)
		},
	}
	if n := len(b.earlier); n > 0 {
		cfg.Bench.Host = []string{b.earlier[0].Host} // one run's rows are one board's
		options.Dir += "-" + strconv.Itoa(n+1)
	}
	for i := range r.items {
		options.Units = append(options.Units, cfg.SUT.For(cellOf(&r.items[i])).Unit)
	}
	if options.RunClock, _, err = w.Site.Skew(ctx); err != nil {
		return nil, err
	}
	if b.Bench, err = bench.Acquire(ctx, options); err != nil {
		return nil, err
	}
	r.recordBench() // now too, for a run that is killed
	return &benchHost{Bench: b.Bench}, r.canaries.Add(b.Secrets)
}

// releaseBench gives the bench back, if the run has one.
func (r *run) releaseBench(ctx context.Context) {
	b := &r.bench
	if b.Bench == nil {
		return
	}
	r.console.Status("giving the bench back")
	r.problem(b.Release(context.WithoutCancel(ctx)))
	r.recordBench()
	b.earlier, b.Bench = append(b.earlier, b.Facts()), nil
}

func (r *run) recordBench() {
	encoded, err := json.Marshal(struct {
		bench.Facts
		Earlier []bench.Facts `json:"earlier_leases,omitempty"`
	}{r.bench.Facts(), r.bench.earlier})
	r.problem(err)
	r.update(func(facts *results.Run) { facts.Bench = encoded })
}
