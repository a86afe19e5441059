// Package sideengine runs a current Docker engine, with the containerd image
// store, beside the machine's own. It has namespaces of its own and no route out.
package sideengine

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tierloop/internal/base/logfile"
	"tierloop/internal/base/poll"
	"tierloop/internal/test/testenv"
)

//go:embed boot.sh
var boot string

// Engine runs until the test ends.
type Engine struct {
	state      string
	namespaces string // their folder in /proc
}

// Start starts an engine that has no images. It shares the checkout, the
// temporary folder and tierloop's cache with the caller.
func Start(t testing.TB) *Engine {
	t.Helper()
	if os.Getuid() != 0 {
		testenv.Missing(t, "a second engine needs root on Linux")
	}
	root, cache := root(t), filepath.Join(testenv.Must(os.UserCacheDir()), "tierloop")
	e, cgroup := &Engine{state: t.TempDir()}, "tierloop-test-"+rand.Text()
	log := testenv.Must(logfile.Create(filepath.Join(e.state, "dockerd.log"), 1<<20))
	testenv.Check(t, os.MkdirAll(cache, 0o755))

	// The kernel ends every process of the namespace with its first, which ends with this one.
	cmd := exec.Command("setpriv", "--pdeathsig=KILL", "unshare", "--mount", "--net", "--pid", "--uts", "--ipc", "--fork", "--kill-child",
		"sh", "-c", boot, "boot.sh", root, e.state, cgroup, os.TempDir(), testenv.Root(t), cache)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}, log, log
	testenv.Check(t, cmd.Start())
	t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait() // killed, as asked
		testenv.Check(t, log.Close(), within(time.Minute, func() error { return removeCgroups(cgroup) }))
	})
	e.namespaces = fmt.Sprintf("/proc/%d/ns", cmd.Process.Pid)

	// The docker command and its buildx plugin need their own root's libraries.
	docker := fmt.Sprintf("#!/bin/sh\nexec nsenter --mount=%[1]s/mnt --pid=%[1]s/pid_for_children env -C \"$PWD\" /usr/bin/docker \"$@\"\n", e.namespaces)
	testenv.Check(t, os.WriteFile(filepath.Join(e.state, "docker"), []byte(docker), 0o755))
	if err := within(2*time.Minute, func() error { return e.Command("docker", "version").Run() }); err != nil {
		t.Fatalf("the second engine did not start: %v%s", err, log.LastLines())
	}
	return e
}

// Command returns a command that runs in the engine's network, and finds that engine and its docker command.
func (e *Engine) Command(args ...string) *exec.Cmd {
	return exec.Command("nsenter", append([]string{
		"--net=" + e.namespaces + "/net", "env", "-u", "DOCKER_CONTEXT",
		"DOCKER_HOST=unix://" + filepath.Join(e.state, "docker.sock"), "PATH=" + e.state + ":" + os.Getenv("PATH"),
	}, args...)...)
}

// removeCgroups removes a tree of cgroups from cgroup v2's hierarchy, and from each of v1's.
func removeCgroups(name string) error {
	out, err := exec.Command("find", "/sys/fs/cgroup", "-ignore_readdir_race", "-depth", "-type", "d", "-path", "*/"+name+"*", "-delete").CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, strings.TrimSpace(string(out)))
	}
	return nil
}

func within(timeout time.Duration, try func() error) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return poll.Until(ctx, func(context.Context) error { return try() })
}
