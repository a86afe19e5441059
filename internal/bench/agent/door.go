//go:build linux

package agent

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"tierloop/internal/base/poll"
	"tierloop/internal/bench/unitfile"
)

const holderPrefix = "tierloop lease of "

func socket(token string) string { return filepath.Join(runDir, filepath.Base(token)+".sock") }

// Door serves one session on the process's standard input and output.
func Door(ctx context.Context) error {
	line, err := bufio.NewReader(os.Stdin).ReadBytes('\n') // no more is sent before the answer
	if err != nil {
		return err
	}
	var hello Hello
	if err := json.Unmarshal(line, &hello); err != nil {
		return err
	}
	var welcome Welcome
	holder, err := admit(ctx, hello, &welcome)
	if err != nil {
		welcome.Refused = err.Error()
	}
	if err := json.NewEncoder(os.Stdout).Encode(welcome); err != nil || holder == nil {
		return err
	}
	return handOver(holder)
}

func admit(ctx context.Context, hello Hello, welcome *Welcome) (_ *net.UnixConn, err error) {
	if hello.Purpose != Resume {
		welcome.Facts = gatherFacts(ctx)
	}
	switch hello.Purpose {
	case Inspect:
		welcome.Survey = survey(ctx, hello)
		welcome.HeldBy, err = heldBy(ctx)
		return nil, err
	case Lease:
		if err := welcome.Facts.Accept(hello.StandIn); err != nil {
			return nil, err
		}
		if welcome.HeldBy, err = takeLease(ctx, hello); err != nil || welcome.HeldBy != "" {
			return nil, err
		}
	}
	holder, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket(hello.Token)})
	if err != nil {
		return nil, errors.New("the lease is over: it expired, or the board or its agent restarted")
	}
	return holder, nil
}

// heldBy names the lease's holder, or is empty for a free bench.
func heldBy(ctx context.Context) (string, error) {
	unit, err := show(ctx, leaseUnit, "ActiveState", "Description")
	if err != nil || !unit.active() && unit["ActiveState"] != "deactivating" {
		return "", err
	}
	return unit["Description"][min(len(holderPrefix), len(unit["Description"])):], nil
}

// takeLease starts the holder, or names the one that is there.
func takeLease(ctx context.Context, hello Hello) (other string, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	args := []string{
		"--quiet", "--collect", "--unit=" + leaseUnit, "--description=" + holderPrefix + hello.Holder,
		"--service-type=notify", "--property=ExecStopPost=" + self + " internal agent restore",
		"--property=TimeoutStopSec=5min",
		// The kernel should kill a SUT that eats all memory, not its witness.
		"--property=OOMScoreAdjust=-900",
		"--setenv=GOMAXPROCS=2", "--setenv=GOGC=50",
	}
	for _, unit := range hello.Units {
		// Naming a unit keeps it loaded, and with it its last exit status.
		args = append(args, "--property=Before="+unit+" "+unitfile.Name(unit)+" "+unitfile.TrialName(unit))
	}
	args = append(append(args, "--", self, "internal", "agent", "hold", hello.Token, hello.Lease.String()), hello.Units...)

	// A holder without a socket is about to be gone, and is worth a short wait.
	leaving, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_ = poll.Until(leaving, func(context.Context) error {
		other, err = heldBy(ctx)
		if sockets, _ := filepath.Glob(socket("*")); other != "" && len(sockets) == 0 {
			return errors.New("leaving")
		}
		return nil
	})
	if other != "" || err != nil {
		return other, err
	}
	if _, err := run(ctx, "systemd-run", args...); err != nil {
		if other, _ := heldBy(ctx); other != "" && other != hello.Holder {
			return other, nil // it was quicker
		}
		return "", fmt.Errorf("cannot start the agent: %w\n  on the board, see: journalctl -u %s", err, leaseUnit)
	}
	return "", nil
}

func survey(ctx context.Context, hello Hello) Survey {
	text := func(err error) string {
		if err == nil {
			return ""
		}
		return err.Error()
	}
	s := Survey{Units: map[string]string{}, FreeBytes: freeBytes()}
	for _, name := range hello.Units {
		_, _, err := copyUnit(ctx, name, unitfile.Sandbox{})
		s.Units[name] = text(err)
	}
	sampling := Sampling{Interval: time.Second / 2, Python: hello.Python}
	s.Tegrastats = text(tegrastatsTool(sampling).try(ctx))
	s.Jtop = text(jtopTool(sampling).try(ctx))
	return s
}
