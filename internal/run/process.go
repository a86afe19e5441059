package run

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"tierloop/internal/base/logfile"
	"tierloop/internal/evidence/results"
	"tierloop/internal/run/judge"
	"tierloop/internal/service/worker"
)

// exitGrace is what a scenario's process gets for its cleanups or its stack dump.
const exitGrace = 5 * time.Second

// process is a scenario that reports through the scenario server. It starts while
// its set-up is still going on, and the server holds it until that is done.
type process struct {
	*reporter
	attempt *attempt
	logPath string
	log     *logfile.File
	child   *worker.Child
	kill    context.CancelFunc
	err     error // why there is no child

	ran     bool
	exited  chan struct{}
	exitErr error
}

func (a *attempt) newBody() body {
	switch c := a.item.Command; {
	case c == nil:
		return a.newProcess(a.session.current.Load(), a.stack.spawn)
	case c.Pytest:
		return a.newCase()
	}
	return &commandRun{attempt: a, job: a.newJob()}
}

// spawner starts a scenario's process, which is killed when ctx ends.
type spawner = func(ctx context.Context, id, token string, output io.Writer) (*worker.Child, error)

func (a *attempt) newProcess(r *reporter, spawn spawner) *process {
	p := &process{reporter: r, attempt: a, logPath: filepath.Join(a.dirOf(r.item), results.ScenarioLog), exited: make(chan struct{})}
	ctx, kill := context.WithCancel(a.stack.ctx)
	p.kill = kill
	if p.log, p.err = logfile.Create(p.logPath, int64(a.cfg.Stack.LogLimit)); p.err != nil {
		return p
	}
	if p.child, p.err = spawn(ctx, r.item.Scenario.ID, a.token, p.log); p.err != nil {
		return p
	}
	go func() {
		p.exitErr = <-p.child.Exited
		close(p.exited)
	}()
	return p
}

func (*process) make(context.Context) {}

func (p *process) run(ctx context.Context) {
	if p.err != nil {
		p.attempt.harnessFailed(p.err)
		return
	}
	p.ran = true
	budget := time.NewTimer(p.item.Budget)
	defer budget.Stop()
	for {
		select {
		case <-p.attempt.session.progress: // the server holds a stepped scenario to its budget
			budget.Reset(max(p.item.Budget, 2*time.Second))
			continue
		case <-p.done:
		case <-p.exited:
			select {
			case <-p.done:
			default:
				p.died()
			}
		case <-budget.C:
			p.outcome.Errorf("the scenario did not end within its budget of %v; %s has its stack dump", p.item.Budget, results.ScenarioLog)
			p.stop(syscall.SIGQUIT)
		case <-ctx.Done():
			p.stop(syscall.SIGTERM)
		}
		return
	}
}

func (p *process) stop(signal syscall.Signal) {
	p.outcome.Stopped() // from here on it only reports that it was stopped
	p.child.Signal(signal)
	p.awaitExit()
}

var crashLine = regexp.MustCompile(`(?m)^(panic|fatal error): .*`)

func (p *process) died() {
	if isLostConnection(p.exitErr) {
		p.attempt.harnessFailed(p.exitErr)
		return
	}
	log, _ := os.ReadFile(p.logPath) // at worst the message has less to say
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
		if !p.ran {
			p.kill()
		}
		p.awaitExit()
	}
	p.kill()
	if p.log != nil {
		p.attempt.harnessFailed(p.log.Close())
	}
}

func (p *process) rows(base results.Row, rules judge.Rules) []results.Row {
	return []results.Row{p.outcome.Scenario(base, rules)}
}
