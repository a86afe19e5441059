package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tierloop/e2e"
	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/stack"
	"tierloop/internal/evidence/results"
	"tierloop/internal/plan"
	"tierloop/internal/service/worker"
)

// After this many stacks in a row have broken under their first scenario,
// another will not help.
const maxBrokenStacks = 3

// lane is one of a run's workers: it runs scenarios one after another on a
// stack of its own, and replaces that stack when it breaks.
type lane struct {
	*run

	// Those that follow are set while a stack is up.
	stack    *stack.Stack
	worker   *worker.Client
	host     host
	services map[string]*service
	// life ends, with the cause, when the stack can no longer be trusted.
	life context.Context
	fail context.CancelCauseFunc
	used bool
	kept bool // by "tierloop up"
}

// work runs items until there are none. An error means that the lane has no
// stack to run them on.
func (l *lane) work(ctx context.Context, q *queue) error {
	for broken := 0; ctx.Err() == nil; {
		item := q.take(l)
		if item == nil {
			break
		}
		hermetic := l.cfg.Run.Hermetic || item.Scenario.Needs.Has(e2e.FreshStack)
		if l.stack != nil && (l.life.Err() != nil || hermetic && l.used) {
			if l.Attached {
				q.giveBack(item)
				return errors.Join(context.Cause(l.life), errors.New("under plain Compose the stack cannot be replaced: use tierloop run"))
			}
			if cause := context.Cause(l.life); cause != nil {
				l.console.Notice("replacing the stack: %s", l.canaries.Redact(cause.Error()))
			}
			l.close(ctx)
		}
		if l.stack == nil {
			if err := l.open(ctx, hermetic); err != nil {
				l.leftBehind.Store(true) // what kept it from starting may have kept it from cleaning up
				q.giveBack(item)
				return err
			}
		}

		l.console.Started(item.Planned)
		l.store(newAttempt(l, item).run(ctx, q.claim(l)))
		if first := !l.used; l.life.Err() == nil || !first {
			broken = 0
		} else if broken++; broken == maxBrokenStacks {
			return context.Cause(l.life)
		}
		l.used = true
	}
	return nil
}

// open starts a stack. Its services become ready in the background, and each
// scenario waits only for those that it needs.
func (l *lane) open(ctx context.Context, hermetic bool) (err error) {
	l.console.Status("starting the stack")
	began := time.Now()
	n := int(l.stacks.Add(1))
	if err := l.startStack(ctx, n, hermetic); err != nil {
		return err
	}
	l.life, l.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	l.used = l.kept
	go watchStack(l.life, l.fail, l.stack, l.worker, l.cfg.Stack.ReadyTimeout)
	l.services = l.probeServices(l.life, l.stack, l.worker)

	if l.cfg.Run.Tier == 2 {
		l.host, err = l.connectBench(ctx)
	} else {
		if listener, err := l.stack.ListenForWorker(); err == nil {
			l.worker.Shortcut(ctx, listener)
		}
		l.host = containerHost{l.stack.SUT(), l.worker}
	}
	if err == nil {
		err = l.host.Site().Reset(ctx)
	}
	if err != nil {
		err = l.blame(err)
		l.close(ctx)
		return err
	}
	l.update(func(facts *results.Run) {
		facts.FDRCap = l.stack.FDRCap()
		if n == 1 {
			facts.TimingsMS["stack_up"] = time.Since(began).Milliseconds()
		}
	})
	return nil
}

// startStack gets the run's nth stack: Compose's, the kept one, or a new one.
func (l *lane) startStack(ctx context.Context, n int, hermetic bool) (err error) {
	options := l.stackOptions(l.owner, l.path(results.StackDir(n)))
	if l.Attached {
		conn, err := startWorker()
		if err != nil {
			return err
		}
		l.worker = worker.Connect(conn)
		l.stack, err = l.composed.Attach(ctx, l.engine, options)
		return err
	}
	if n == 1 && !hermetic {
		if l.stack, err = l.reopen(ctx, options); err != nil {
			return err
		}
	}
	if l.kept = l.stack != nil; !l.kept {
		if l.stack, err = stack.Up(ctx, l.engine, l.project, options); err != nil {
			return err
		}
	}
	l.worker = worker.Connect(l.stack.Worker())
	return nil
}

// watchStack ends a stack's life when a service dies or the worker is lost.
func watchStack(life context.Context, fail context.CancelCauseFunc, s *stack.Stack, w *worker.Client, patience time.Duration) {
	for {
		select {
		case <-life.Done():
			return
		case <-s.Died():
			fail(s.Err())
		case <-w.Done():
			// The engine's word comes a moment later, and has the exit status.
			select {
			case <-s.Died():
				fail(s.Err())
			case <-time.After(blameDelay / 2):
				fail(fmt.Errorf("lost the worker in %s%s", compose.Runner, s.LastLines(compose.Runner)))
			}
		case <-time.After(2 * time.Second):
			ctx, cancel := context.WithTimeout(life, patience)
			if _, err := w.Ping(ctx); errors.Is(err, context.DeadlineExceeded) {
				fail(fmt.Errorf("the worker in %s has not answered for %v", compose.Runner, patience))
				_ = w.Close() // frees every call that waits for it
			}
			cancel()
		}
	}
}

// blameDelay is how long the cause of a failure may take to show.
const blameDelay = 4 * time.Second

// blame ends the stack's life after an error of the harness. A call to a
// service fails before the engine says that it died, so this waits a moment
// for that better cause.
func (l *lane) blame(err error) error {
	if isLostConnection(err) {
		select {
		case <-l.life.Done():
		case <-time.After(blameDelay):
		}
	}
	l.fail(err)
	return context.Cause(l.life)
}

func (l *lane) close(ctx context.Context) {
	if l.stack == nil {
		return
	}
	ctx = context.WithoutCancel(ctx)
	began := time.Now()
	if l.host != nil {
		l.problem(l.host.Release(ctx))
	}
	l.fail(errors.New("the stack is down"))
	if err := l.stack.Down(ctx); err != nil {
		l.leftBehind.Store(true)
		l.problem(fmt.Errorf("cannot remove the stack: %w\n  when the engine answers again, run: tierloop clean", err))
	}
	_ = l.worker.Close() // Down has ended it
	l.stack, l.host = nil, nil
	l.update(func(facts *results.Run) { facts.TimingsMS["stack_down"] = time.Since(began).Milliseconds() })
}

// prepare gets the next scenario's containers and firmware under way, unless this
// one wants the machine to itself.
func (l *lane) prepare(current, next *plan.Item) {
	if current.Scenario.Needs.Has(e2e.QuietMachine) || l.cfg.Run.Hermetic || next == nil && !l.kept {
		return
	}
	if next == nil {
		next = current // for the next run, in a loop of editing and running
	} else {
		l.prepareContainers(next)
	}
	if next.Scenario.Needs.Has(e2e.FlightController) {
		go l.services[tapService[e2e.Adapter(next.Adapter)]].bootAnother(l.life)
	}
}

func (l *lane) prepareContainers(next *plan.Item) {
	if next.Scenario.Needs.Has(e2e.SUT) {
		if launch, err := l.launch(l.life, next); err == nil { // or else that scenario will say
			l.host.Prepare(launch)
		}
	}
	if next.Command != nil {
		l.stack.PrepareJob(newAttempt(l, next).newJob())
	}
}
