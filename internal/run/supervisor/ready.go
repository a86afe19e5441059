package supervisor

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"

	"tierloop/e2e/fdr"
	"tierloop/internal/base/logfile"
	"tierloop/internal/base/poll"
	"tierloop/internal/config"
)

// awaitReady fails the scenario unless the SUT becomes ready. before is the
// count of signs from earlier starts, whose log and FDR are still there.
func (s *Supervisor) awaitReady(outer context.Context, before int) error {
	ready := s.Ready
	ctx, cancel := context.WithTimeout(outer, ready.Timeout)
	defer cancel()
	var unknowable error
	err := poll.Until(ctx, func(ctx context.Context) error {
		switch ready.Type {
		case config.ReadyTCP:
			conn, err := s.Process.DialSUT(ctx, ready.Port)
			if err != nil {
				return err
			}
			return conn.Close()
		case config.ReadyHealthcheck:
			health, err := s.Process.Health(ctx)
			if err == nil && health.Running && health.Check == "" {
				unknowable = errors.New("sut.ready.type is healthcheck, but the SUT has no health check")
			} else if err == nil && health.Check != "healthy" {
				err = fmt.Errorf("its health check says %q", health.Check)
			}
			return err
		case config.ReadyFDR, config.ReadyLog:
			signs, err := s.readySigns(ctx)
			if err == nil && signs <= before {
				err = fmt.Errorf("nothing new in its %s matches %q", ready.Type, ready.Kind+ready.Pattern)
			}
			return err
		}
		return nil
	})
	if err != nil && outer.Err() == nil {
		s.Outcome.Crashf("the SUT is not ready after %v: %v%s", ready.Timeout, err, logfile.LastLinesOf(s.Log))
		s.Halt()
	}
	return errors.Join(err, unknowable)
}

// readySigns counts the log lines or FDR records that mean "ready".
func (s *Supervisor) readySigns(ctx context.Context) (n int, err error) {
	switch ready := s.Ready; ready.Type {
	case config.ReadyLog:
		log, err := os.Open(s.Log)
		if err != nil {
			return 0, err
		}
		defer log.Close()
		pattern := regexp.MustCompile(ready.Pattern) // the configuration has checked it
		lines := bufio.NewScanner(log)
		lines.Buffer(nil, s.MaxLine+bufio.MaxScanTokenSize)
		for lines.Scan() {
			if pattern.Match(lines.Bytes()) {
				n++
			}
		}
		return n, lines.Err()
	case config.ReadyFDR:
		files, err := s.FDR(ctx)
		if err != nil {
			return 0, err
		}
		for record, err := range fdr.Records(files) {
			if err == nil && (ready.Kind == "" || record.Kind == ready.Kind) {
				n++
			}
		}
	}
	return n, nil
}
