package run

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"sync"
	"syscall"

	"tierloop/e2e/pytest"
	"tierloop/internal/base/exit"
	"tierloop/internal/config"
	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/engine"
	"tierloop/internal/docker/stack"
	"tierloop/internal/plan/command"
	"tierloop/internal/run/cases"
	"tierloop/internal/service/worker"
)

// pytestJob is the command of a manifest's entry, with our plugin.
func pytestJob(cfg *config.Config, entry *command.Scenario) stack.Job {
	return stack.Job{
		Image: entry.Image, Command: entry.Command, Env: entry.Env, Dir: entry.Dir, Omit: notForJobs(cfg),
		Files:    map[string]string{pytest.Module + ".py": pytest.Source},
		Prefixes: cases.Variables(stack.JobDir),
	}
}

// collector is a pytest that has listed its cases. On a kept stack it goes on to run them.
type collector struct {
	*cases.Pytest
	container *stack.Dialog
	entry     string // the id in its manifest
}

// collectors are started one after another, before any stack is opened.
type collectors struct {
	engine *engine.Engine // nil until the first
	all    []collector
}

// withCases replaces each entry that has the plugin by its cases.
func (c *collectors) withCases(ctx context.Context, cfg *config.Config, entries []command.Scenario) ([]command.Scenario, error) {
	var all []command.Scenario
	for _, entry := range entries {
		if !entry.Pytest {
			all = append(all, entry)
			continue
		}
		found, err := c.collect(ctx, cfg, entry)
		if err != nil {
			return nil, fmt.Errorf("cannot list the cases of %s: %w", entry.ID, err)
		}
		all = append(all, found...)
	}
	return all, nil
}

func (c *collectors) collect(ctx context.Context, cfg *config.Config, entry command.Scenario) ([]command.Scenario, error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	if c.engine == nil {
		if c.engine, err = engine.Connect(ctx); err != nil {
			return nil, err
		}
	}
	dialog, err := stack.OpenJobEarly(ctx, c.engine, pytestJob(cfg, &entry), cfg.Run.ID, here)
	if err != nil {
		return nil, err
	}
	p, collected, err := cases.Connect(ctx, dialog)
	if err != nil {
		dialog.Remove(ctx)
		return nil, exit.With(exit.Usage, err)
	}
	if c.all = append(c.all, collector{p, dialog, entry.ID}); !dialog.OnKeptStack() {
		p.Close()
	}
	found, err := entry.Cases(collected)
	return found, exit.With(exit.Usage, err)
}

// handTo gives a stack the pytests that are on it.
func (c *collectors) handTo(s *liveStack) {
	for _, p := range c.all {
		if s.Holds(p.container) {
			s.pytests.adopt(s.ctx, p.entry, p.Pytest)
		}
	}
}

// close returns when their containers have gone.
func (c *collectors) close() {
	for _, p := range c.all {
		p.Close()
		p.container.Remove(context.Background())
	}
	if c.engine != nil {
		_ = c.engine.Close() // nothing is left to lose
	}
	*c = collectors{}
}

// pytests are those that run on one stack, by the id of their manifest's entry.
type pytests struct {
	mu      sync.Mutex
	started map[string]*startingPytest
}

func (all *pytests) add(entry string) *startingPytest {
	if all.started == nil {
		all.started = map[string]*startingPytest{}
	}
	all.started[entry] = &startingPytest{done: make(chan struct{})}
	return all.started[entry]
}

// adopt takes one that is running, until ctx ends.
func (all *pytests) adopt(ctx context.Context, entry string, running *cases.Pytest) {
	all.mu.Lock()
	defer all.mu.Unlock()
	p := all.add(entry)
	p.Pytest = running
	close(p.done)
	context.AfterFunc(ctx, p.Close)
}

type startingPytest struct {
	done chan struct{}
	*cases.Pytest
	err error
}

func (p *startingPytest) starting() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

func (p *startingPytest) running() bool { return !p.starting() && p.err == nil && !p.Closed() }

// pytest returns at once with the one that is to run the attempt's case, which it starts if need be.
func (a *attempt) pytest() *startingPytest {
	all, entry := &a.stack.pytests, a.item.Command
	all.mu.Lock()
	defer all.mu.Unlock()
	if p := all.started[entry.Entry]; p != nil && (p.starting() || p.running()) {
		return p
	}
	p := all.add(entry.Entry)
	go func() {
		defer close(p.done)
		var dialog *stack.Dialog
		if dialog, p.err = a.stack.OpenJob(a.stack.ctx, pytestJob(a.cfg, entry)); p.err == nil {
			p.Pytest, _, p.err = cases.Connect(a.stack.ctx, dialog)
		}
		if p.err == nil {
			context.AfterFunc(a.stack.ctx, p.Close)
		}
	}()
	return p
}

// caseRun is a pytest case: a process like a Go scenario's, which pytest forks once the set-up is done.
type caseRun struct {
	*process
	pytest *startingPytest
}

func (a *attempt) newCase() caseRun {
	p := a.pytest()
	return caseRun{pytest: p, process: a.newProcess(a.session.current.Load(), func(ctx context.Context, _, _ string, output io.Writer) (*worker.Child, error) {
		exited := make(chan error, 1)
		go func() { exited <- a.runCase(ctx, p, output) }()
		return &worker.Child{Exited: exited, Signal: func(signal syscall.Signal) {
			if p.running() {
				p.Signal(signal)
			}
		}}, nil
	})}
}

func (c caseRun) run(ctx context.Context) {
	select {
	case <-c.pytest.done: // pytest's own start is no part of the case's budget
		c.process.run(ctx)
	case <-ctx.Done():
		c.outcome.Stopped()
	}
}

func (a *attempt) runCase(ctx context.Context, p *startingPytest, output io.Writer) error {
	for _, awaited := range []chan struct{}{p.done, a.session.released} {
		select {
		case <-awaited:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if p.err != nil {
		return p.err
	}
	variables := a.variables()
	if host, ok := a.stack.host.(containerHost); ok && variables["SUT_HOST"] == compose.SUT {
		variables["SUT_HOST"] = cmp.Or(host.Address(), compose.SUT) // the name is only in containers that were made for this SUT
	}
	maps.DeleteFunc(variables, func(name, _ string) bool { _, set := a.item.Command.Env[name]; return set })
	return p.Run(ctx, a.item.Command.Node, variables, output)
}
