package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"tierloop/internal/base/exit"
	"tierloop/internal/docker/stack"
	"tierloop/internal/evidence/canary"
	"tierloop/internal/wire"
)

// Under plain Compose the coordinator runs inside e2e-runner, on a stack that
// it did not make and cannot change.

func (s *setup) findComposed(ctx context.Context) (err error) {
	for _, key := range []string{"stack.compose_files", "stack.profiles", "sut.build", "sut.paths", "satellite.auth", "passkey"} {
		if s.cfg.IsSet(key) {
			err = errors.Join(err, fmt.Errorf("%s cannot change a stack that plain Compose started: put it in a Compose file, or use tierloop run", key))
		}
	}
	if s.cfg.Run.Tier != 1 {
		err = errors.Join(err, errors.New("plain Compose runs only Tier-1: use run-tier2.sh"))
	}
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	if s.composed, err = stack.FindComposed(ctx, s.engine); err != nil {
		return err
	}
	s.project, s.images = s.composed.Project, s.composed.ImageIDs
	if s.project.OwnSUT() {
		s.cfg.BindSUT()
	}
	s.cfg.Passkey.File = os.Getenv("MAVLINK_SIGNING_PASSKEY_FILE")
	return nil
}

// startWorker runs the worker beside us. It is a process of its own here too,
// because it ends every child that it has after each scenario.
func startWorker() (io.ReadWriteCloser, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, "internal", "worker")
	cmd.Stderr = os.Stderr
	input, inErr := cmd.StdinPipe()
	output, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	return wire.Pipes(output, input), cmd.Start()
}

// handOver gives the results to the owner of the checkout.
func handOver(runDir string) error {
	err := stack.HandOver(runDir)
	if _, statErr := os.Stat(canary.PrivateDir(runDir)); statErr == nil {
		err = errors.Join(err, stack.HandOver(canary.PrivateDir(runDir)))
	}
	return err
}
