package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tierloop/e2e"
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

	stack *liveStack // nil while there is none
	used  bool
	kept  bool // by "tierloop up"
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
		if l.stack != nil && (l.stack.ctx.Err() != nil || hermetic && l.used) {
			if l.Attached {
				q.giveBack(item)
				return errors.Join(context.Cause(l.stack.ctx), errors.New("under plain Compose the stack cannot be replaced: use tierloop run"))
			}
			if cause := context.Cause(l.stack.ctx); cause != nil {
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
		for _, guest := range item.Guests {
			l.console.Started(guest.Planned)
		}
		a, next := l.newAttempt(item), q.claim(l)
		rows := a.run(ctx, func() { l.prepare(item, next) })
		l.update(func(facts *results.Run) {
			for _, change := range a.facts {
				change(facts)
			}
		})
		l.store(item, rows[0])
		for i := range item.Guests {
			l.store(&item.Guests[i], rows[i+1])
		}
		if first := !l.used; l.stack.ctx.Err() == nil || !first {
			broken = 0
		} else if broken++; broken == maxBrokenStacks {
			return context.Cause(l.stack.ctx)
		}
		l.used = true
	}
	return nil
}

// open starts a stack. Its services become ready in the background, and each
// scenario waits only for those that it needs.
func (l *lane) open(ctx context.Context, hermetic bool) error {
	l.console.Status("starting the stack")
	began := time.Now()
	n := int(l.stacks.Add(1))
	s, err := l.startStack(ctx, n, hermetic)
	if err != nil {
		return err
	}
	s.ctx, s.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	l.stack, l.used = s, l.kept
	l.collectors.handTo(s)
	go s.watch(l.cfg.Stack.ReadyTimeout)
	s.spawn, s.confirm, s.reach = s.worker.Spawn, s.Confirm, func(address string) string { return address }
	s.controlToken, err = s.worker.ControlToken(s.ctx)
	s.services = l.probeServices(s.ctx, s.LastLines, s.worker, s.controlToken)

	if err == nil && l.cfg.Run.Tier == 2 {
		s.host, err = l.connectBench(ctx, s.worker)
	} else if err == nil {
		route := s.routeFiles(ctx)
		l.update(func(facts *results.Run) { facts.FileRoute = route })
		s.host = containerHost{s.SUT(), s.Stack, s.worker}
	}
	if err == nil {
		err = s.host.Site().Reset(ctx)
	}
	if err != nil {
		err = s.blame(err)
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
func (l *lane) startStack(ctx context.Context, n int, hermetic bool) (_ *liveStack, err error) {
	options, s := l.stackOptions(l.owner, l.path(results.StackDir(n))), new(liveStack)
	if l.Attached {
		conn, err := startWorker()
		if err != nil {
			return nil, err
		}
		s.worker = worker.Connect(conn)
		s.Stack, err = l.composed.Attach(ctx, l.engine, options)
		return s, err
	}
	if n == 1 && !hermetic {
		if s.Stack, err = l.reopen(ctx, options); err != nil {
			return nil, err
		}
	}
	if l.kept = s.Stack != nil; !l.kept {
		if s.Stack, err = stack.Up(ctx, l.engine, l.project, options); err != nil {
			return nil, err
		}
	}
	s.worker = worker.Connect(s.Worker())
	return s, nil
}

func (l *lane) newAttempt(item *plan.Item) *attempt {
	v := l.variants[item.Variant]
	return newAttempt(shared{v.cfg, v.data, l.passkey, l.images, l.canaries, l.report}, l.stack, item)
}

func (l *lane) close(ctx context.Context) {
	if l.stack == nil {
		return
	}
	ctx = context.WithoutCancel(ctx)
	began := time.Now()
	l.stack.fail(errors.New("the stack is down"))
	if err := l.stack.Down(ctx); err != nil {
		l.leftBehind.Store(true)
		l.problem(fmt.Errorf("cannot remove the stack: %w\n  when the engine answers again, run: tierloop clean", err))
	}
	_ = l.stack.worker.Close() // Down has ended it
	l.stack = nil
	l.update(func(facts *results.Run) { facts.TimingsMS["stack_down"] = time.Since(began).Milliseconds() })
}

// prepare gets the next scenario's containers and firmware under way, unless this
// one wants the machine to itself.
func (l *lane) prepare(current, next *plan.Item) {
	if wantsQuiet(l.cfgOf(current), current) || l.cfg.Run.Hermetic || next == nil && !l.kept {
		return
	}
	if next == nil {
		next = current // for the next run, in a loop of editing and running
	} else {
		l.prepareContainers(next)
	}
	if next.Scenario.Needs.Has(e2e.FlightController) {
		a := l.newAttempt(next)
		go func() {
			if a.chooseWorld(a.stack.ctx) == nil { // or else that scenario will say
				a.stack.services[a.controller.Service].bootAnother(a.stack.ctx, a.firmwareOptions())
			}
		}()
	}
}

func (l *lane) prepareContainers(next *plan.Item) {
	a := l.newAttempt(next)
	if container, ok := l.stack.host.(containerHost); ok && a.needs(e2e.SUT) {
		if launch, err := a.launch(l.stack.ctx); err == nil { // or else that scenario will say
			container.Prepare(launch)
		}
	}
	if c := next.Command; c != nil && c.Pytest {
		a.pytest()
	} else if c != nil {
		l.stack.PrepareJob(a.newJob())
	}
}
