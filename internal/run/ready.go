package run

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"tierloop/e2e/fdr"
	"tierloop/internal/base/poll"
	"tierloop/internal/config"
	"tierloop/internal/evidence/results"
	"tierloop/internal/service/site"
)

// awaitReady fails the scenario unless the SUT becomes ready. before is the
// count of signs from earlier starts, whose log and FDR are still there.
func (s *supervisor) awaitReady(outer context.Context, before int) error {
	ready := s.cfg.SUT.Ready
	ctx, cancel := context.WithTimeout(outer, ready.Timeout)
	defer cancel()
	var unknowable error
	err := poll.Until(ctx, func(ctx context.Context) error {
		switch ready.Type {
		case config.ReadyTCP:
			conn, err := s.host.DialSUT(ctx, ready.Port)
			if err != nil {
				return err
			}
			return conn.Close()
		case config.ReadyHealthcheck:
			health, err := s.host.Health(ctx)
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
		s.outcome.crashf("the SUT is not ready after %v: %v%s", ready.Timeout, err, s.lastLines())
		s.halt()
	}
	return errors.Join(err, unknowable)
}

// readySigns counts the log lines or FDR records that mean "ready".
func (s *supervisor) readySigns(ctx context.Context) (n int, err error) {
	switch ready := s.cfg.SUT.Ready; ready.Type {
	case config.ReadyLog:
		log, err := os.Open(s.file(results.SUTLog))
		if err != nil {
			return 0, err
		}
		defer log.Close()
		pattern := regexp.MustCompile(ready.Pattern) // the configuration has checked it
		lines := bufio.NewScanner(log)
		lines.Buffer(nil, int(s.cfg.Stack.LogLimit)+bufio.MaxScanTokenSize)
		for lines.Scan() {
			if pattern.Match(lines.Bytes()) {
				n++
			}
		}
		return n, lines.Err()
	case config.ReadyFDR:
		files, err := s.host.Site().ListFDR(ctx)
		if err != nil {
			return 0, err
		}
		open := func(name string) (io.ReadCloser, error) { return s.host.Site().ReadFDR(ctx, name) }
		for record, err := range fdr.Records(site.FS(files, open)) {
			if err == nil && (ready.Kind == "" || record.Kind == ready.Kind) {
				n++
			}
		}
	}
	return n, nil
}
