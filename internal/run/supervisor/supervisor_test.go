package supervisor_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"tierloop/internal/api"
	"tierloop/internal/api/sut"
	"tierloop/internal/config"
	"tierloop/internal/evidence/results"
	"tierloop/internal/run/judge"
	"tierloop/internal/run/supervisor"
)

// process is a SUT that ends when it is told to.
type process struct {
	stopsWith int

	mu     sync.Mutex
	health sut.Health
	exited chan struct{}
}

func (p *process) Start(context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.health, p.exited = sut.Health{Running: true}, make(chan struct{})
	return nil
}

func (p *process) end(h sut.Health) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.health.Running {
		p.health = h
		close(p.exited)
	}
	return nil
}

func (p *process) Health(context.Context) (sut.Health, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.health, nil
}

func (p *process) Stop(context.Context) error                   { return p.end(sut.Health{ExitCode: p.stopsWith}) }
func (p *process) Kill(context.Context) error                   { return p.end(sut.Health{ExitCode: 137}) }
func (p *process) Exited() <-chan struct{}                      { return p.exited }
func (*process) DialSUT(context.Context, int) (net.Conn, error) { return nil, errors.New("refused") }

func TestHowASUTEnds(t *testing.T) {
	for name, c := range map[string]struct {
		ready     string
		actions   []api.Action
		ends      *sut.Health // by itself, after the actions
		stopsWith int
		want      string
	}{
		"stops when asked":             {want: "PASS"},
		"is killed and started":        {actions: []api.Action{api.Kill, api.Start}, want: "PASS"},
		"exits":                        {ends: &sut.Health{ExitCode: 1}, want: "FAIL sut_health: the SUT exited unasked with status 1"},
		"exits, as it may":             {actions: []api.Action{api.ExpectExit}, ends: &sut.Health{ExitCode: 1}, want: "PASS"},
		"runs out of memory":           {actions: []api.Action{api.ExpectExit}, ends: &sut.Health{OOMKilled: true}, want: "FAIL sut_health: the SUT ran out of memory"},
		"crashes while stopping":       {stopsWith: 139, want: "FAIL sut_health: the SUT crashed while stopping"},
		"crashes in a scenario's stop": {actions: []api.Action{api.Stop}, stopsWith: 139, want: "FAIL sut_health: the SUT crashed while stopping"},
		"is stopped and started":       {actions: []api.Action{api.Stop, api.Stop, api.Start}, stopsWith: 143, want: "PASS"},
		"ignores SIGTERM":              {stopsWith: 137, want: "PASS the SUT ignored SIGTERM"},
		"is never ready":               {ready: config.ReadyTCP, want: "FAIL sut_health: the SUT is not ready after 1ms: refused"},
	} {
		p, outcome := &process{stopsWith: c.stopsWith}, new(judge.Outcome)
		s := supervisor.New(t.Context(), supervisor.Options{
			Process: p, Ready: config.Ready{Type: c.ready, Timeout: time.Millisecond}, Outcome: outcome,
			Started: func() {}, Halt: func() {}, Lost: func(err error) { t.Error(err) },
		})
		for _, action := range append([]api.Action{api.Start}, c.actions...) {
			if err := s.Control(t.Context(), action); err != nil && c.ready == "" {
				t.Fatalf("%s: %s: %v", name, action, err)
			}
		}
		if c.ends != nil {
			_ = p.end(*c.ends)
		}
		if err := s.End(t.Context()); err != nil {
			t.Fatal(err)
		}
		outcome.Record(api.Finding{Event: api.Event{Held: true}, Done: true})
		row := outcome.Scenario(results.Row{}, judge.Rules{})
		if got := string(row.Result) + " " + row.Message; !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
