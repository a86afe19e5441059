package stack

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestRunOnce(t *testing.T) {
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
		Dir: filepath.Join(r.dir, "job"), Omit: []string{filepath.Join(r.dir, "job/results")}, Results: r.dir, Output: &output,
	}
	if status := must(s.RunOnce(ctx, job))(t); status != 4 {
		t.Errorf("status %d, want 4", status)
	}
	wantText(t, output.String(), "recorded", "files: sub\n", "Read-only file system", "TEST ONLY")
	wantText(t, r.read("out/result"), "saw recorded")

	// Out of time, it is killed, and what it had written is kept.
	short, cancel := context.WithCancel(ctx)
	job.Command, job.Output = []string{"/bin/busybox", "sh", "-c", "echo half > /out/result; echo hanging; sleep 1000"}, writerFunc(func([]byte) { cancel() })
	if _, err := s.RunOnce(short, job); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	wantText(t, r.read("out/result"), "half")

	job.Command = []string{"no-such-program"}
	_, err := s.RunOnce(ctx, job)
	wantError(t, err, "cannot start no-such-program in "+shellImage)
	if left := docker(t, "ps", "-aq", "--filter=label="+labelStack+"="+s.id, "--filter=label="+labelService+"=job"); left != "" {
		t.Errorf("jobs are left: %s", left)
	}
}
