//go:build linux

package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"tierloop/internal/api/sut"
	"tierloop/internal/base/poll"
	"tierloop/internal/bench/sandbox"
	"tierloop/internal/bench/unitfile"
	"tierloop/internal/wire"
)

// service runs the SUT's unit.
type service struct {
	found  *found
	links  *forwarder
	events *events

	mu        sync.Mutex
	borrowing Borrowing
	copies    map[string]*unitfile.Copy // by the SUT's unit
	hosts     string                    // for the SUT's /etc/hosts

	// Of the current scenario:
	launch   sut.Launch // with the name of the copy
	root     *sandbox.Root
	serial   *serialLine // nil without FCSerial
	unplug   context.CancelFunc
	starts   []*start
	cursor   string           // where the journal ended before it
	existing map[string]stamp // evidence files from before it
	written  []piece          // and what it wrote to them, once it has finished
}

// start is one invocation of the unit.
type start struct {
	id       string
	alive    context.Context
	end      context.CancelFunc
	oomKills int  // the kernel's count when it began
	stopped  bool // by us
}

func (s *service) handle(mux *wire.Mux) {
	CallBorrow.Handle(mux, s.borrow)
	CallReset.Handle(mux, locked(s, s.reset))
	CallStart.Handle(mux, s.start)
	CallStop.Handle(mux, locked(s, s.stop))
	CallWait.Handle(mux, s.wait)
	CallHealth.Handle(mux, s.health)
	CallFinish.Handle(mux, s.finish)
	StreamJournal.Handle(mux, s.journal)
	StreamEvidence.Handle(mux, s.evidence)
}

func locked[Request any](s *service, f func(context.Context, Request) error) func(context.Context, Request) (wire.None, error) {
	return func(ctx context.Context, request Request) (wire.None, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		return wire.None{}, f(ctx, request)
	}
}

func (s *service) latest() *start {
	if len(s.starts) == 0 {
		return nil
	}
	return s.starts[len(s.starts)-1]
}

func (s *service) reset(ctx context.Context, scenario Scenario) error {
	launch := scenario.Launch
	if s.copies[launch.Unit] == nil {
		return fmt.Errorf("the unit %s was not borrowed", launch.Unit)
	}
	env, err := environmentText(launch.Env)
	if err != nil {
		return err
	}
	if err := s.stop(ctx, true); err != nil {
		return err
	}
	s.found.removeIPC(ctx)
	if s.cursor, err = journalEnd(ctx); err != nil {
		return err
	}
	if err := errors.Join(s.connectSerial(scenario.SerialTo), s.makeRoot(launch.Unit), os.WriteFile(envFile, env, 0o600), s.checkDisk()); err != nil {
		return err
	}
	launch.Unit = unitfile.Name(launch.Unit)
	s.launch, s.starts, s.written = launch, nil, nil
	return s.root.Do(func() error { s.existing, _ = evidenceFiles(launch.EvidencePaths); return nil })
}

// connectSerial makes a new line, so that no setting or byte of the last scenario's is left.
func (s *service) connectSerial(to string) (err error) {
	if s.serial != nil {
		s.unplug()
	}
	if s.borrowing.FCSerial == "" {
		return nil
	}
	if s.serial, err = newSerialLine(); err != nil {
		return err
	}
	var ctx context.Context
	ctx, s.unplug = context.WithCancel(context.Background())
	go s.serial.serve(ctx, func() (net.Conn, error) {
		if to == "" { // silence, with no flight controller in the scenario
			ours, theirs := net.Pipe()
			go func() { _, _ = io.Copy(io.Discard, theirs) }()
			return ours, nil
		}
		return s.links.runner.Tunnel(ctx, "tcp", to)
	})
	return nil
}

func (s *service) start(ctx context.Context, _ wire.None) (started Started, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := s.launch.Unit
	if len(s.starts) > 0 {
		if err := errors.Join(systemctl(ctx, "stop", "--", name), s.root.Restart()); err != nil {
			return started, err
		}
	}
	s.links.dropFlows()
	this := &start{oomKills: oomKills()}
	var asked unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &asked); err != nil {
		return started, err
	}
	// Restart, since the SUT must be fresh even when someone has started the unit.
	failed := systemctl(ctx, "restart", "--", name)
	unit, err := show(context.WithoutCancel(ctx), name,
		append(endProperties, "InvocationID", "ControlGroup", "ExecMainStartTimestampMonotonic", "InactiveExitTimestampMonotonic")...)
	if err != nil {
		return started, err
	}
	// A SUT that ends before it tells systemd that it is ready has run and failed,
	// which is its own result. One that never ran is the bench's.
	began := unit.number("ExecMainStartTimestampMonotonic")
	if unit["Type"] == "forking" && unit.command("pid") != "0" {
		began = unit.number("InactiveExitTimestampMonotonic")
	}
	if ctx.Err() == nil && int64(began) < asked.Nano()/1000 {
		return started, fmt.Errorf("systemd did not run %s: %w\n  on the board, see: journalctl -u %[1]s\n  a command that must change the board needs bench.allow_paths",
			name, cmp.Or(failed, errors.New("one of its conditions is not met")))
	}
	this.id = unit["InvocationID"]
	this.alive, this.end = context.WithCancel(context.Background())
	s.starts = append(s.starts, this)
	go watch(this, name, unit)
	if err := cmp.Or(ctx.Err(), setUpError(name, unit)); err != nil {
		return started, err
	}
	started.ID = this.id
	if started.Seen, err = s.confirm(unit); err != nil {
		return started, errors.Join(fmt.Errorf("the SUT is not confined, and was killed: %w", err), s.stop(ctx, true))
	}
	return started, nil
}

// confirm looks at each of the SUT's processes that is still there.
func (s *service) confirm(unit properties) (confirmed *sandbox.Seen, _ error) {
	pids := []int{unit.number("MainPID")}
	if pids[0] == 0 && unit.running() {
		pids = unit.processes()
	}
	for _, pid := range pids {
		seen, err := sandbox.Confirm(pid, s.root, s.links.network)
		if err == nil {
			confirmed = &seen
		} else if _, gone := os.Stat(fmt.Sprintf("/proc/%d/root", pid)); !errors.Is(gone, fs.ErrNotExist) {
			return nil, err
		}
	}
	return confirmed, nil
}

// setUpError explains the statuses with which systemd itself ends a process
// that it could not turn into the SUT.
func setUpError(name string, unit properties) error {
	status, _ := unit.end()
	why := map[int]string{
		200: "enter its working directory", 203: "run its program", 216: "find its group", 217: "find its user",
		218: "set its capabilities", 225: "enter its network", 226: "set up its mounts",
	}[status]
	if why == "" {
		return nil
	}
	return fmt.Errorf("systemd could not %s for %s\n  on the board, see: journalctl -u %[2]s", why, name)
}

// watch ends a start when its main process is gone or, without one, all of them.
func watch(this *start, name string, unit properties) {
	defer this.end()
	pid := unit.number("MainPID")
	for this.alive.Err() == nil && (pid != 0 && syscall.Kill(pid, 0) == nil || pid == 0 && unit.running() && len(unit.processes()) > 0) {
		time.Sleep(100 * time.Millisecond)
	}
	// systemd may take a moment to hear of it.
	ctx, cancel := context.WithTimeout(this.alive, 5*time.Second)
	defer cancel()
	_ = poll.Until(ctx, func(ctx context.Context) error {
		if now, err := show(ctx, name, "MainPID", "SubState"); err != nil || now.running() && now.number("MainPID") == pid {
			return errors.New("still there")
		}
		return nil
	})
}

func (s *service) wait(ctx context.Context, id string) (wire.None, error) {
	s.mu.Lock()
	this := s.latest()
	s.mu.Unlock()
	if this != nil && this.id == id {
		select {
		case <-this.alive.Done():
		case <-ctx.Done():
		}
	}
	return wire.None{}, nil
}

func (s *service) stop(ctx context.Context, kill bool) error {
	this := s.latest()
	if this == nil || this.stopped {
		return nil
	}
	if oomKills() > this.oomKills {
		if h, err := s.state(ctx); err == nil && h.OOMKilled {
			return systemctl(ctx, "stop", "--", s.launch.Unit) // its end was not our doing
		}
	}
	if kill {
		_ = systemctl(ctx, "kill", "--signal=KILL", "--", s.launch.Unit) // fails when nothing is left to kill
	}
	err := systemctl(ctx, "stop", "--", s.launch.Unit)
	if this.stopped = err == nil; this.stopped {
		this.end()
	}
	return err
}

func (s *service) health(ctx context.Context, _ wire.None) (sut.Health, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state(ctx)
}

func (s *service) state(ctx context.Context) (sut.Health, error) {
	this := s.latest()
	if this == nil {
		return sut.Health{}, nil
	}
	unit, err := show(ctx, s.launch.Unit, append(endProperties, "InvocationID", "Result")...)
	if err != nil {
		return sut.Health{}, err
	}
	h := sut.Health{Running: unit.running()}
	if id := unit["InvocationID"]; id != "" && id != this.id {
		h.Restarts = 1
	}
	if h.Running && unit["Type"] == "notify" {
		h.Check = "healthy" // its start has waited for it to say so
	}
	if status, signal := unit.end(); !h.Running && signal != 0 {
		h.ExitCode = 128 + signal
	} else if !h.Running {
		h.ExitCode = status
	}
	// systemd knows of such kills only under cgroup v2.
	killed := h.ExitCode == 128+int(syscall.SIGKILL) && !this.stopped
	h.OOMKilled = unit["Result"] == "oom-kill" || killed && oomKills() > this.oomKills
	return h, setUpError(s.launch.Unit, unit)
}

// oomKills counts the processes that the kernel has killed for memory.
func oomKills() int {
	stats, _ := os.ReadFile("/proc/vmstat") // without it the count stays 0
	_, rest, _ := strings.Cut(string(stats), "\noom_kill ")
	count, _, _ := strings.Cut(rest, "\n")
	n, _ := strconv.Atoi(count)
	return n
}

func (s *service) finish(ctx context.Context, _ wire.None) (Finished, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	full := s.checkDisk() // before the SUT can tidy up
	err := s.stop(ctx, false)
	finished := Finished{Events: s.events.count()}
	if full != nil {
		finished.Fault = full.Error()
	}
	return finished, errors.Join(err, s.root.Do(func() error {
		now, unlisted := evidenceFiles(s.launch.EvidencePaths)
		s.written, finished.Uncollected = written(s.existing, now)
		finished.Uncollected = append(finished.Uncollected, unlisted...)
		return nil
	}))
}
