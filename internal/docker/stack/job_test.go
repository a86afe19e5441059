package stack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"tierloop/internal/base/poll"
	"tierloop/internal/docker/compose"
)

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

// runJob leaves the job's files in the rig's folder.
func (r *rig) runJob(ctx context.Context, s *Stack, job Job, output io.Writer) (int, error) {
	c := must(s.NewJob(ctx, job))(r.T)
	defer func() { check(r.T, c.Finish(r.Context(), r.dir)) }()
	return c.Run(ctx, output)
}

func TestJobs(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	s, ctx := r.up(), t.Context()
	check(t, s.SUT().Reset(ctx, script("until echo recorded > /var/azaion/fdr/log; do sleep 0.05; done; exec httpd -f -p 8000 -h /var/azaion/fdr"), r.dir))
	check(t, s.SUT().Start(ctx))

	check(t, os.Chmod(r.write("job/sub/run.sh", `#!/bin/busybox sh
		until wget -qO- http://gps-denied-onboard:8000/log; do sleep 0.05; done; echo "$WORD $(cat /site/fdr/log)" > /out/result
		echo files: $(ls -A); touch /site/fdr/forged; head -c 11 /run/secrets/mavlink_passkey; exit 4`), 0o700))
	r.write("job/.git/HEAD", "")
	r.write("job/results/old", "")
	var output bytes.Buffer
	job := Job{
		Image: shellImage, Command: []string{"sub/run.sh"}, Env: map[string]string{"WORD": "saw"},
		Dir: filepath.Join(r.dir, "job"), Omit: []string{filepath.Join(r.dir, "job/results")},
	}
	if status := must(r.runJob(ctx, s, job, &output))(t); status != 4 {
		t.Errorf("status %d, want 4", status)
	}
	wantText(t, output.String(), "recorded", "files: sub\n", "Read-only file system", "TEST ONLY")
	wantText(t, r.read("out/result"), "saw recorded")

	// Out of time, it is killed, and what it had written is kept.
	short, cancel := context.WithCancel(ctx)
	job.Command = []string{"/bin/busybox", "sh", "-c", "echo half > /out/result; echo hanging; sleep 1000"}
	if _, err := r.runJob(short, s, job, writerFunc(func([]byte) { cancel() })); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	wantText(t, r.read("out/result"), "half")

	job.Command = []string{"no-such-program"}
	_, err := r.runJob(ctx, s, job, io.Discard)
	wantError(t, err, "cannot start no-such-program in "+shellImage)

	// Each holds an address of a small subnet, so those that never start must not pile up.
	check(t, must(s.NewJob(ctx, job))(t).Finish(ctx, r.dir))
	r.awaitOneJob(s)
}

func TestAPreparedJobIsFreshAndFindsItsOwnSUT(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	s, ctx := r.up(), t.Context()
	u := s.SUT()
	shell := func(text string) Job {
		return Job{Image: shellImage, Command: []string{"/bin/busybox", "sh", "-c", text}}
	}
	// A connection that was closed stays in its namespace for a minute.
	job := shell(`echo "found $(cat /etc/hosts /proc/net/tcp* | grep -cE 'planted|:11D7')"; grep gps-denied-onboard /etc/hosts
		echo 127.0.0.9 planted >> /etc/hosts; httpd -p 4567; wget -q http://127.0.0.1:4567/`)
	idle := script("sleep 1000")
	for _, prepared := range []Job{job, job, shell("a job that another worker then takes")} {
		u.Prepare(idle)
		s.PrepareJob(prepared)
		waiting := must(s.jobs.next.wait(ctx))(t)
		check(t, u.Reset(ctx, idle, r.dir))
		c := must(s.NewJob(ctx, job))(t)
		if (c == waiting) != reflect.DeepEqual(prepared, job) {
			t.Errorf("the container that was prepared for %q was used: %v", prepared.Command, c == waiting)
		}
		var output bytes.Buffer
		must(c.Run(ctx, &output))(t)
		wantText(t, output.String(), "found 0\n", u.Address()+"\t"+compose.SUT)
		check(t, errors.Join(c.Finish(ctx, r.dir), u.Finish(ctx)))
	}
	r.awaitOneJob(s)
}

// awaitOneJob waits until all but the last are removed.
func (r *rig) awaitOneJob(s *Stack) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	check(r.T, poll.Until(ctx, func(context.Context) error {
		if left := strings.Fields(docker(r.T, "ps", "-aq", "--filter=label="+labelStack+"="+s.id, "--filter=label="+labelService+"=job")); len(left) != 1 {
			return fmt.Errorf("jobs are left: %s", left)
		}
		return nil
	}))
}
