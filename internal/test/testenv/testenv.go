// Package testenv gives tests what they need from the machine. Whatever is
// missing skips the test on a workstation and fails it under CI=true.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Missing ends a test that lacks something.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Tool returns the path of a program.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "%s is not installed", name)
	}
	return path
}

var engineErr = sync.OnceValue(func() error { return exec.Command("docker", "version").Run() })

// Docker requires a running engine, and the docker command to check on it.
func Docker(t testing.TB) {
	t.Helper()
	if err := engineErr(); err != nil {
		Missing(t, "no Docker engine: %v", err)
	}
}

// Full reports whether this is "make test-full".
func Full() bool { return os.Getenv("TEST_FULL") != "" }

// NeedFull leaves a long test to make test-full.
func NeedFull(t testing.TB) {
	t.Helper()
	if !Full() {
		t.Skip("only in make test-full")
	}
}

// Optional returns a variable that names files which cannot ship with the
// project, such as TIERLOOP_SAMPLES or firmware, and skips when it is unset.
func Optional(t testing.TB, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		t.Skipf("%s is not set", variable)
	}
	return value
}

var root = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(out))), err
})

// Root returns the checkout.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := root()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Binary returns a static tierloop built from the checkout.
func Binary(t testing.TB) string {
	t.Helper()
	return Program(t, "./cmd/tierloop")
}

// Compose returns the real Docker Compose, built at the version in ci/tools.
func Compose(t testing.TB) string {
	t.Helper()
	return build(t, "ci/tools", "github.com/docker/compose/v5/cmd", "tools/docker-compose")
}

// Program builds a main package of the checkout, such as "./cmd/tierloop".
func Program(t testing.TB, pkg string) string {
	t.Helper()
	return build(t, ".", pkg, filepath.Join("test", filepath.Base(pkg)))
}

var builds sync.Map // output path to func() error

// build writes under bin/, where go build skips the link when nothing changed.
func build(t testing.TB, module, pkg, name string) string {
	t.Helper()
	dir := Root(t)
	out := filepath.Join(dir, "bin", name)
	once, _ := builds.LoadOrStore(out, sync.OnceValue(func() error {
		if err := os.MkdirAll(filepath.Dir(out), 0o755); err != nil {
			return err
		}
		lock := flock.New(out + ".lock") // test packages run side by side
		if err := lock.Lock(); err != nil {
			return err
		}
		defer lock.Close()
		cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", out, pkg)
		cmd.Dir, cmd.Env = filepath.Join(dir, module), append(os.Environ(), "CGO_ENABLED=0")
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("go build %s: %w\n%s", pkg, err, output)
		}
		return nil
	}))
	if err := once.(func() error)(); err != nil {
		t.Fatal(err)
	}
	return out
}
