package run

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"regexp"
	"sync"
	"syscall"
	"time"

	"tierloop/e2e"
	"tierloop/internal/api"
	"tierloop/internal/api/sut"
	"tierloop/internal/base/logfile"
	"tierloop/internal/docker/egress"
	"tierloop/internal/evidence/results"
	"tierloop/internal/run/judge"
	"tierloop/internal/service/site"
	"tierloop/internal/service/worker"
	"tierloop/internal/wire"
)

// exitGrace is what a scenario's process gets for its cleanups or its stack dump.
const exitGrace = 5 * time.Second

// process is a Go scenario. It starts while its set-up is still going on, and
// waits to be let go.
type process struct {
	*attempt
	log   *logfile.File
	child *worker.Child
	kill  context.CancelFunc
	err   error // why there is no child

	released chan struct{}
	done     chan struct{} // it has reported its end
	exited   chan struct{}
	exitErr  error
}

func (a *attempt) newBody() body {
	if a.item.Command != nil {
		return &commandRun{attempt: a, job: a.newJob()}
	}
	p := &process{attempt: a, released: make(chan struct{}), done: make(chan struct{}), exited: make(chan struct{})}
	ctx, kill := context.WithCancel(a.stack.ctx)
	p.kill = kill
	if p.log, p.err = logfile.Create(a.file(results.ScenarioLog), int64(a.cfg.Stack.LogLimit)); p.err != nil {
		return p
	}
	if p.child, p.err = a.stack.worker.Spawn(ctx, a.item.TestID, p.log); p.err != nil {
		return p
	}
	peer := wire.Accept(p.child.Session, p.mux())
	go func() {
		p.exitErr = <-p.child.Exited
		_ = peer.Close()
		close(p.exited)
	}()
	return p
}

func (*process) make(context.Context) {}

func (p *process) run(ctx context.Context) {
	if p.err != nil {
		p.harnessFailed(p.err)
		return
	}
	close(p.released)
	select {
	case <-p.done:
	case <-p.exited:
	case <-time.After(p.item.Budget):
		p.outcome.Errorf("the scenario did not end within its budget of %v; %s has its stack dump", p.item.Budget, results.ScenarioLog)
		p.child.Signal(syscall.SIGQUIT)
		p.awaitExit()
		return
	case <-ctx.Done():
		p.outcome.Stopped() // from here on it only reports that it was stopped
		p.child.Signal(syscall.SIGTERM)
		p.awaitExit()
		return
	}
	select {
	case <-p.done:
	default:
		p.died()
	}
}

var crashLine = regexp.MustCompile(`(?m)^(panic|fatal error): .*`)

func (p *process) died() {
	if isLostConnection(p.exitErr) {
		p.harnessFailed(p.exitErr)
		return
	}
	log, _ := os.ReadFile(p.file(results.ScenarioLog)) // at worst the message has less to say
	if line := crashLine.Find(log); line != nil {
		p.outcome.Errorf("the scenario crashed: %s; %s has its stack dump", line, results.ScenarioLog)
	} else if p.exitErr != nil {
		p.outcome.Errorf("the scenario's process ended before the scenario did: %v%s", p.exitErr, p.log.LastLines())
	} else {
		p.outcome.Errorf("the scenario's process ended before the scenario did: exit status 0")
	}
}

func (p *process) awaitExit() {
	select {
	case <-p.exited:
	case <-time.After(exitGrace):
		p.kill()
		<-p.exited
	}
}

func (p *process) close() {
	if p.child != nil {
		select {
		case <-p.released:
		default:
			p.kill()
		}
		p.awaitExit()
	}
	p.kill()
	if p.log != nil {
		p.harnessFailed(p.log.Close())
	}
}

func (p *process) rows(base results.Row, rules judge.Rules) []results.Row {
	return []results.Row{p.outcome.Scenario(base, rules)}
}

func (p *process) mux() *wire.Mux {
	mux := new(wire.Mux)
	api.Begin.Handle(mux, func(ctx context.Context, _ wire.None) (api.Brief, error) {
		select {
		case <-p.released:
			return api.Brief{Env: p.env, Length: p.item.Length, Limits: p.limits()}, nil
		case <-ctx.Done():
			return api.Brief{}, ctx.Err()
		}
	})
	finish := sync.OnceFunc(func() { close(p.done) })
	api.Report.Handle(mux, func(_ context.Context, event api.Event) (wire.None, error) {
		if p.outcome.Record(event); event.Done {
			finish()
		}
		return wire.None{}, nil
	})
	api.Attach.Handle(mux, func(_ context.Context, name string, rw io.ReadWriter) error {
		name = path.Join(results.AttachmentsDir, results.FileName(name))
		if _, err := os.Lstat(p.file(name)); err == nil {
			return errors.New(name + " has been attached before: give each attachment its own name")
		}
		if err := os.MkdirAll(p.file(results.AttachmentsDir), 0o755); err != nil {
			return err
		}
		return p.receive(name, rw)
	})
	api.AppendReplay.Handle(mux, func(_ context.Context, _ wire.None, rw io.ReadWriter) error {
		return p.receive(results.ReplayCSV, rw)
	})
	if p.needs(e2e.SUT) {
		p.handleSUT(mux)
	}
	p.handleData(mux)
	return mux
}

func (a *attempt) receive(name string, content io.Reader) error {
	return a.writeFile(name, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}

func (a *attempt) handleSUT(mux *wire.Mux) {
	host := a.stack.host
	api.Control.Handle(mux, func(ctx context.Context, action api.Action) (wire.None, error) {
		return wire.None{}, a.sut.Control(ctx, action)
	})
	api.ProbeEgress.Handle(mux, func(ctx context.Context, _ wire.None) (egress.Report, error) {
		return host.ProbeEgress(ctx, a.cfg.Egress.Targets)
	})
	api.Health.Handle(mux, func(ctx context.Context, _ wire.None) (sut.Health, error) { return host.Health(ctx) })
	api.Samples.Handle(mux, func(context.Context, wire.None) ([]sut.Sample, error) { return host.Samples(), nil })
	api.ListFDR.Handle(mux, func(ctx context.Context, _ wire.None) ([]site.File, error) { return host.Site().ListFDR(ctx) })
	api.ReadFDR.Handle(mux, func(ctx context.Context, name string, rw io.ReadWriter) error {
		content, err := host.Site().ReadFDR(ctx, name)
		if err != nil {
			return err
		}
		defer content.Close()
		_, err = io.Copy(rw, content)
		return err
	})
}
