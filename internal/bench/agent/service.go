package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"tierloop/internal/api/sut"
	"tierloop/internal/base/poll"
	"tierloop/internal/wire"
)

// service runs the SUT's unit.
type service struct {
	found  *found
	links  *forwarder
	events *events

	mu        sync.Mutex
	borrowing Borrowing
	killModes map[string]string // by unit, as found
	dropIns   map[string]string // by unit, as in force
	hidden    devices

	// Of the current scenario:
	launch   sut.Launch
	starts   []*start
	cursor   string           // where the journal ended before it
	existing map[string]stamp // evidence files from before it
	fault    error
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

func (s *service) reset(ctx context.Context, launch sut.Launch) error {
	if !slices.Contains(s.found.Units, launch.Unit) {
		return fmt.Errorf("the unit %s was not borrowed", launch.Unit)
	}
	env, err := environmentText(launch.Env)
	if err != nil {
		return err
	}
	if err := s.stop(ctx, true); err != nil {
		return err
	}
	if s.cursor, err = journalEnd(ctx); err != nil {
		return err
	}
	s.launch, s.starts, s.fault = launch, nil, nil
	s.existing = s.evidenceFiles()
	return errors.Join(s.checkDisk(), os.WriteFile(envFile, env, 0o600))
}

func (s *service) start(ctx context.Context, _ wire.None) (id string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.confine(ctx); err != nil {
		return "", err
	}
	s.links.dropFlows()
	this := &start{oomKills: oomKills()}
	var asked unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &asked); err != nil {
		return "", err
	}
	// Restart, since the SUT must be fresh even when someone has started the unit.
	failed := systemctl(ctx, "restart", "--", s.launch.Unit)
	unit, err := show(context.WithoutCancel(ctx), s.launch.Unit, "InvocationID", "MainPID", "ExecMainStartTimestampMonotonic", "ExecMainCode", "ExecMainStatus")
	if err != nil {
		return "", err
	}
	// A SUT that ends before it tells systemd that it is ready has run and failed,
	// which is its own result. One that never ran is the bench's.
	if ctx.Err() == nil && int64(unit.number("ExecMainStartTimestampMonotonic")) < asked.Nano()/1000 {
		return "", fmt.Errorf("systemd did not run %s: %w\n  on the board, see: journalctl -u %[1]s",
			s.launch.Unit, cmp.Or(failed, errors.New("one of its conditions is not met")))
	}
	this.id = unit["InvocationID"]
	this.alive, this.end = context.WithCancel(context.Background())
	s.starts = append(s.starts, this)
	go s.watch(this, s.launch.Unit, unit.number("MainPID"), s.hidden)
	return this.id, cmp.Or(ctx.Err(), s.setUpError(unit))
}

// setUpError explains the statuses with which systemd itself ends a process
// that it could not turn into the SUT.
func (s *service) setUpError(unit properties) error {
	why := map[int]string{
		200: "enter its working directory", 203: "run its program", 216: "find its group", 217: "find its user",
		226: "bind the test folders (in a container, that needs CAP_SYS_ADMIN)",
	}[unit.number("ExecMainStatus")]
	if why == "" || unit.number("ExecMainCode") != exited {
		return nil
	}
	return fmt.Errorf("systemd could not %s for %s\n  on the board, see: journalctl -u %[2]s", why, s.launch.Unit)
}

// watch ends a start when its main process is gone. Meanwhile it guards against
// a serial device that is plugged in, and so is not hidden.
func (s *service) watch(this *start, name string, pid int, hidden devices) {
	defer this.end()
	var seen time.Time
	for ; this.alive.Err() == nil && pid != 0 && syscall.Kill(pid, 0) == nil; time.Sleep(100 * time.Millisecond) {
		dev, err := os.Stat("/dev")
		if err != nil || dev.ModTime().Equal(seen) {
			continue
		}
		seen = dev.ModTime()
		if device := serialDevices(s.borrowing.AllowSerial).newSince(hidden); device != "" {
			s.mu.Lock()
			if this == s.latest() && !this.stopped {
				s.fault = fmt.Errorf("the serial device %s appeared while the SUT ran, so the SUT was killed\n  leave devices plugged in during a run, or list it in bench.allow_serial", device)
				s.fault = errors.Join(s.fault, s.stop(context.Background(), true))
			}
			s.mu.Unlock()
		}
	}
	// systemd may take a moment to hear of it.
	ctx, cancel := context.WithTimeout(this.alive, 5*time.Second)
	defer cancel()
	_ = poll.Until(ctx, func(ctx context.Context) error {
		if unit, err := show(ctx, name, "MainPID"); err != nil || pid != 0 && unit.number("MainPID") == pid {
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
	if s.fault != nil {
		return sut.Health{}, s.fault
	}
	return s.state(ctx)
}

// exited is the ExecMainCode of a process that was not ended by a signal.
const exited = 1

func (s *service) state(ctx context.Context) (sut.Health, error) {
	this := s.latest()
	if this == nil {
		return sut.Health{}, nil
	}
	unit, err := show(ctx, s.launch.Unit, "Type", "MainPID", "InvocationID", "ExecMainCode", "ExecMainStatus", "Result")
	if err != nil {
		return sut.Health{}, err
	}
	h := sut.Health{Running: unit.number("MainPID") != 0}
	if id := unit["InvocationID"]; id != "" && id != this.id {
		h.Restarts = 1
	}
	if h.Running && unit["Type"] == "notify" {
		h.Check = "healthy" // its start has waited for it to say so
	}
	if !h.Running {
		if h.ExitCode = unit.number("ExecMainStatus"); unit.number("ExecMainCode") > exited {
			h.ExitCode += 128
		}
	}
	// systemd knows of such kills only under cgroup v2.
	killed := h.ExitCode == 128+int(syscall.SIGKILL) && !this.stopped
	h.OOMKilled = unit["Result"] == "oom-kill" || killed && oomKills() > this.oomKills
	return h, s.setUpError(unit)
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
	if fault := errors.Join(s.fault, full); fault != nil {
		finished.Fault = fault.Error()
	}
	return finished, err
}
