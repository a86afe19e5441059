package image

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"tierloop/internal/base/linuxbuild"
	"tierloop/internal/docker/engine"
	"tierloop/internal/test/testenv"
)

func connect(t *testing.T) *engine.Engine {
	t.Helper()
	testenv.Docker(t)
	return must(engine.Connect(t.Context()))(t)
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func run(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command("docker", append([]string{"run", "--rm", "--pull=never", "--network=none"}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("docker run %q: %v\n%s", args, err, out)
	}
	return string(out)
}

func forget(t *testing.T, made Image) {
	t.Cleanup(func() { _ = exec.Command("docker", "rmi", made.Ref).Run() })
}

func TestOwnRunsAndIsMadeOnce(t *testing.T) {
	t.Parallel()
	eng := connect(t)
	build := must(linuxbuild.Of(t.Context(), testenv.Binary(t)))(t)
	first := must(Own(t.Context(), eng, build))(t)
	if out := run(t, first.Ref, "--help"); !strings.Contains(out, "Blackbox test runner") {
		t.Errorf("the image printed %q", out)
	}
	again := must(cached(t.Context(), eng, first.Ref, func() error { t.Error("made twice"); return nil }))(t)
	if again != first {
		t.Errorf("got %v, then %v", first, again)
	}
}

func TestNameFollowsContent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "program")
	name := func(content string) string {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return must(tree{{target: Binary, source: path}}.name("x", nil))(t)
	}
	if a, b, c := name("one"), name("two"), name("one"); a == b || a != c {
		t.Errorf("one, two, one are named %s, %s, %s", a, b, c)
	}
}

// The system's echo and env stand for a firmware and for a tierloop built with cgo.
func TestDynamicProgramsStart(t *testing.T) {
	t.Parallel()
	eng := connect(t)
	echo := must(linuxbuild.Of(t.Context(), testenv.Tool(t, "echo")))(t)
	ref := "tierloop-test:" + rand.Text()
	firmware := must(Around(t.Context(), eng, ref, echo, "/opt/firmware", map[string]string{"test": ref}))(t)
	forget(t, firmware)
	if out := run(t, ref, "alone"); out != "alone\n" {
		t.Errorf("the added program printed %q", out)
	}

	env := must(linuxbuild.Of(t.Context(), testenv.Tool(t, "env")))(t)
	extended := must(Extend(t.Context(), eng, ref, env))(t)
	forget(t, extended)
	if out := run(t, extended.Ref, "/opt/firmware", "behind", "ours"); out != "behind ours\n" {
		t.Errorf("the extended image printed %q", out)
	}
}
