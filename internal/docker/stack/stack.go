// Package stack owns the containers of a run: it brings a project up, gives
// each scenario a fresh SUT, notices what dies, and removes it all again.
package stack

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"tierloop/internal/base/logfile"
	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/engine"
)

// Options say how to run a stack.
type Options struct {
	RunID string
	// Owner is a token from NewOwner. RemoveOwned removes all the stacks that share one.
	Owner    string
	Services []string // which of compose.Peers the plan needs

	LogDir   string // gets <service>.log
	LogLimit int64  // bytes kept of each log
	StateDir string // gets a private folder for the stack's lock and passkey

	FDRCap       int64         // bytes; see Stack.FDRCap
	ReadyTimeout time.Duration // for a depends_on condition to hold
}

// Stack is a running stack.
type Stack struct {
	eng     *engine.Engine
	options Options
	id      string            // names and labels what this process makes
	marks   map[string]string // further labels
	state   *state
	project *compose.Project
	layout  compose.Layout
	fdrCap  string
	worker  io.ReadWriteCloser
	lease   *lease // of the kept stack that this one borrows
	sut     *SUT
	jobs    jobs

	// life ends at Down. Work off the critical path runs under it.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
	making     sync.RWMutex // read-locked by calls that make something

	mu       sync.Mutex
	services map[string]*process
	logs     map[string]*logfile.File
	died     chan struct{}
	death    error
}

// NewOwner returns a token for Options.Owner.
func NewOwner() string { return token() }

func token() string { return strings.ToLower(rand.Text()[:10]) }

func newStack(eng *engine.Engine, project *compose.Project, options Options) (*Stack, error) {
	if err := os.MkdirAll(options.LogDir, 0o755); err != nil {
		return nil, err
	}
	s := &Stack{
		eng: eng, project: project, options: options, id: "tierloop-" + token(), fdrCap: FDRSampled,
		marks: map[string]string{}, services: map[string]*process{}, logs: map[string]*logfile.File{}, died: make(chan struct{}),
	}
	s.life, s.end = context.WithCancel(context.Background())
	return s, nil
}

// Worker returns the standard input and output of the worker in e2e-runner.
// Its standard error reaches the log as this is read. It is nil after Attach.
func (s *Stack) Worker() io.ReadWriteCloser { return s.worker }

// SUT returns the system under test, or nil on Tier-2.
func (s *Stack) SUT() *SUT { return s.sut }

// The ways of holding the FDR to its cap.
const (
	FDRQuota   = "quota"   // the volume cannot grow past it
	FDRSampled = "sampled" // the caller must watch its size
)

// FDRCap returns FDRQuota or FDRSampled.
func (s *Stack) FDRCap() string { return s.fdrCap }

// Died is closed when a service other than the SUT has died, or the engine is lost.
func (s *Stack) Died() <-chan struct{} { return s.died }

// Err names the first service that died, with its exit status and last log lines.
func (s *Stack) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.death
}

// Confirm asks the engine whether a service has ended, and if so waits for Err to say how.
func (s *Stack) Confirm(ctx context.Context) error {
	s.mu.Lock()
	services := maps.Clone(s.services)
	s.mu.Unlock()
	for name, p := range services {
		if found, err := s.eng.Inspect(ctx, p.id); err == nil && !found.State.Running && !s.completes(name) {
			select {
			case <-s.died:
			case <-s.life.Done():
			case <-ctx.Done():
			}
			break
		}
	}
	return s.Err()
}

// LastLines returns the end of a service's log, indented to close an error message.
func (s *Stack) LastLines(service string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if log := s.logs[service]; log != nil {
		return log.LastLines()
	}
	return ""
}

func (s *Stack) openLog(service string) (*logfile.File, error) {
	log, err := logfile.Create(filepath.Join(s.options.LogDir, service+".log"), s.options.LogLimit)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.logs[service] = log
	return log, nil
}

// supervise counts the end of a service as its death, unless it was meant to complete.
func (s *Stack) supervise(service string, p *process, completes bool) {
	s.mu.Lock()
	s.services[service] = p
	s.mu.Unlock()
	s.background.Go(func() {
		<-p.done
		if s.life.Err() != nil || completes && p.err == nil {
			return
		}
		death := s.ended(service, p)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.death == nil {
			s.death = death
			close(s.died)
		}
	})
}

func (s *Stack) ended(service string, p *process) error {
	if p.err != nil {
		return fmt.Errorf("lost contact with %s: %w", service, p.err)
	}
	var memory string
	if found, err := s.eng.Inspect(s.life, p.id); err == nil && found.State.OOMKilled {
		memory = " (out of memory)"
	}
	return fmt.Errorf("%s exited with status %d%s%s", service, p.status, memory, s.LastLines(service))
}

var errDown = errors.New("the stack is down")

// enter admits a call that makes something. Down cancels it, and waits for leave.
func (s *Stack) enter(ctx context.Context) (_ context.Context, leave func(), err error) {
	s.making.RLock()
	if s.life.Err() != nil {
		s.making.RUnlock()
		return nil, nil, errDown
	}
	ctx, cancel := context.WithCancelCause(ctx)
	unhook := context.AfterFunc(s.life, func() { cancel(errDown) })
	return ctx, func() {
		unhook()
		cancel(nil)
		s.making.RUnlock()
	}, nil
}

// Down removes all that this process made, and closes the logs. It does so
// even when ctx has been cancelled.
func (s *Stack) Down(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	s.end()
	s.making.Lock() // until then, a container could still appear
	defer s.making.Unlock()
	var errs []error
	if s.sut != nil {
		errs = append(errs, s.sut.close())
	}
	if s.worker != nil {
		errs = append(errs, s.worker.Close())
	}
	errs = append(errs, remove(ctx, s.eng, labelStack+"="+s.id))
	if s.lease != nil {
		errs = append(errs, s.lease.end(ctx, s))
	}
	errs = append(errs, s.detach())
	if s.state != nil {
		errs = append(errs, s.state.remove())
	}
	return errors.Join(errs...)
}

// detach stops watching the services, and closes their logs.
func (s *Stack) detach() error {
	s.end()
	for _, p := range s.services {
		p.detach()
	}
	s.background.Wait()
	var errs []error
	for _, log := range s.logs {
		errs = append(errs, log.Close())
	}
	return errors.Join(errs...)
}
