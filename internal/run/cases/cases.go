// Package cases talks to a pytest that has our plugin: it learns which cases
// there are, and has each run in a forked process, so that a hang or a crash
// costs one row, and a case costs no start of Python.
package cases

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	"tierloop/e2e/pytest"
	"tierloop/internal/plan/command"
)

// marker begins what the plugin says to us, amid all other output.
const marker = "\x1etierloop "

// CollectTimeout is the time that pytest has to start and collect.
const CollectTimeout = 2 * time.Minute

// maxStartup is how much is kept of the output that belongs to no case.
const maxStartup = 4 << 10

// Variables returns what goes before the values of pytest's variables, when the plugin is in dir.
func Variables(dir string) map[string]string {
	return map[string]string{
		"PYTHONPATH": dir + ":", "PYTHONUNBUFFERED": "1",
		// The hook tells the plugin that an assert held, without which a case has judged nothing.
		"PYTEST_ADDOPTS": "-p " + pytest.Module + " -o enable_assertion_pass_hook=true ",
	}
}

type message struct {
	Cases  []command.Collected `json:"cases"`
	Status *int                `json:"status"`
}

// Pytest runs one case at a time.
type Pytest struct {
	conn     io.ReadWriteCloser
	messages chan message // closed when pytest has ended
	closed   chan struct{}
	close    func()

	mu      sync.Mutex
	output  io.Writer // the running case's
	startup []byte
}

// Connect takes over pytest's standard input and output, and returns what it has collected.
func Connect(ctx context.Context, conn io.ReadWriteCloser) (*Pytest, []command.Collected, error) {
	p := &Pytest{conn: conn, messages: make(chan message), closed: make(chan struct{})}
	p.close = sync.OnceFunc(func() {
		close(p.closed)
		_ = conn.Close() // nothing is left to lose
	})
	go p.read()
	ctx, cancel := context.WithTimeoutCause(ctx, CollectTimeout, fmt.Errorf("pytest did not collect its cases within %v", CollectTimeout))
	defer cancel()
	err := errors.New("the command ended before pytest had collected its cases")
	select {
	case m, ok := <-p.messages:
		if ok && len(m.Cases) > 0 {
			return p, m.Cases, nil
		} else if ok {
			err = errors.New("pytest collected no case")
		}
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	p.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	said := bytes.ReplaceAll(bytes.ToValidUTF8(bytes.TrimSpace(p.startup), nil), []byte("\n"), []byte("\n    "))
	return nil, nil, fmt.Errorf("%w\n    %s", err, said)
}

// Close ends pytest, and any case that is running.
func (p *Pytest) Close() { p.close() }

// Closed reports whether pytest can run no more cases.
func (p *Pytest) Closed() bool {
	select {
	case <-p.closed:
		return true
	default:
		return false
	}
}

// Run runs a case with more variables, and returns when its process has ended
// and all its output is written. When ctx ends first, pytest is closed.
func (p *Pytest) Run(ctx context.Context, node string, env map[string]string, output io.Writer) error {
	p.redirect(output)
	defer p.redirect(nil)
	defer context.AfterFunc(ctx, p.Close)()
	p.send(order{Node: node, Env: env})
	var m message
	select {
	case m = <-p.messages:
	case <-p.closed:
	}
	switch {
	case m.Status == nil:
		p.Close()
		return errors.New("pytest itself ended")
	case *m.Status < 0:
		return fmt.Errorf("signal: %v", syscall.Signal(-*m.Status))
	case *m.Status > 0:
		return fmt.Errorf("exit status %d", *m.Status)
	}
	return nil
}

// Signal sends the running case a signal, if there is one.
func (p *Pytest) Signal(signal syscall.Signal) { p.send(order{Signal: signal}) }

// order tells the plugin to run a case, or to signal the one that runs.
type order struct {
	Node   string            `json:"node,omitzero"`
	Env    map[string]string `json:"env,omitzero"`
	Signal syscall.Signal    `json:"signal,omitzero"`
}

func (p *Pytest) send(o order) {
	if json.NewEncoder(p.conn).Encode(o) != nil {
		p.Close()
	}
}

func (p *Pytest) redirect(output io.Writer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.output = output
}

func (p *Pytest) print(text []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.output != nil {
		_, _ = p.output.Write(text) // a log keeps its own error
		return
	}
	p.startup = append(p.startup, text...)
	p.startup = p.startup[max(len(p.startup)-maxStartup, 0):]
}

func (p *Pytest) read() {
	defer close(p.messages)
	defer p.Close()
	stream := bufio.NewReader(p.conn)
	for {
		if _, err := stream.Peek(1); err != nil {
			return
		}
		arrived, _ := stream.Peek(stream.Buffered())
		if plain, _, _ := bytes.Cut(arrived, []byte(marker[:1])); len(plain) > 0 {
			p.print(plain)
			_, _ = stream.Discard(len(plain))
			continue
		}
		if start, _ := stream.Peek(len(marker)); string(start) != marker {
			p.print([]byte(marker[:1]))
			_, _ = stream.Discard(1)
			continue
		}
		var m message
		line, _ := stream.ReadBytes('\n')
		if json.Unmarshal(line[len(marker):], &m) != nil {
			p.print(line)
			continue
		}
		select {
		case p.messages <- m:
		case <-p.closed:
			return
		}
	}
}
