package stack

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tierloop/internal/api/sut"
	"tierloop/internal/base/linuxbuild"
	"tierloop/internal/docker/compose"
	"tierloop/internal/docker/engine"
	"tierloop/internal/docker/image"
	"tierloop/internal/test/testenv"
)

// shellImage holds BusyBox: it plays users' SUTs and services.
const shellImage = "tierloop-test:busybox"

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	wantText(t, err.Error(), parts...)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func docker(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command("docker", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("docker %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// rig is a project on the real engine, whose leftovers fail the test.
type rig struct {
	*testing.T
	eng        *engine.Engine
	dir        string
	own        string
	project    *compose.Project
	options    Options
	realWorker bool
}

func newRig(t *testing.T, override string) *rig {
	t.Helper()
	testenv.Docker(t)
	r := &rig{T: t, dir: t.TempDir(), eng: must(engine.Connect(t.Context()))(t)}
	r.own = must(image.Own(t.Context(), r.eng, must(linuxbuild.Of(t.Context(), testenv.Binary(t)))(t)))(t).ID
	if _, err := r.eng.Image(t.Context(), shellImage); err != nil {
		busybox := must(linuxbuild.Of(t.Context(), testenv.Tool(t, "busybox")))(t)
		must(image.Around(t.Context(), r.eng, shellImage, busybox, "/bin/busybox", nil))(t)
	}
	r.options = Options{
		RunID: "test-" + token(), Owner: NewOwner(), LogDir: filepath.Join(r.dir, "logs"), StateDir: filepath.Join(r.dir, "state"),
		LogLimit: 1 << 20, FDRCap: 1 << 30, ReadyTimeout: time.Minute,
	}
	r.load(override)
	t.Cleanup(func() {
		if left := r.leftovers(); left != "" {
			t.Errorf("left on the engine: %s", left)
			check(t, RemoveOwned(context.Background(), must(engine.Connect(context.Background()))(t), r.options.Owner))
		}
		check(t, r.eng.Close())
	})
	return r
}

func (r *rig) write(name, content string) string {
	r.Helper()
	path := filepath.Join(r.dir, name)
	check(r.T, os.MkdirAll(filepath.Dir(path), 0o755))
	check(r.T, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func (r *rig) read(name ...string) string {
	r.Helper()
	return string(must(os.ReadFile(filepath.Join(r.dir, filepath.Join(name...))))(r.T))
}

// load lays override over the built-in file. Unless realWorker is set, the runner only echoes.
func (r *rig) load(override string) {
	r.Helper()
	source := compose.Source{Env: map[string]string{"RUN_ID": r.options.RunID, "SHELL_IMAGE": shellImage}}
	if override != "" {
		source.Files = []string{r.write("compose.yml", override)}
	}
	r.project = must(compose.Load(r.Context(), source))(r.T)
	if !r.realWorker {
		r.project.Set(compose.Runner, compose.Override{Image: shellImage, Command: []string{"sh", "-c", "chmod 777 /site/fdr; echo listening >&2; exec cat"}})
	}
	must(r.project.Images(r.Context(), r.eng, r.own, io.Discard))(r.T)
}

func (r *rig) up() *Stack {
	r.Helper()
	s := must(Up(r.Context(), r.eng, r.project, r.options))(r.T)
	r.Cleanup(func() {
		if s.life.Err() == nil {
			check(r.T, s.Down(r.Context()))
		}
	})
	return s
}

// leftovers asks the docker command, not our own code.
func (r *rig) leftovers() string {
	filter := "--filter=label=" + LabelRun + "=" + r.options.RunID
	return docker(r.T, "ps", "-a", "--format={{.Names}}", filter) + docker(r.T, "network", "ls", "-q", filter) + docker(r.T, "volume", "ls", "-q", filter)
}

func script(text string) sut.Launch {
	return sut.Launch{Image: shellImage, Command: []string{"sh", "-c", text}, StopGrace: time.Minute}
}

// run runs a SUT to its end, and returns its log.
func (r *rig) run(s *Stack, launch sut.Launch) string {
	r.Helper()
	u, name := s.SUT(), token()
	check(r.T, u.Reset(r.Context(), launch, filepath.Join(r.dir, name)))
	check(r.T, u.Start(r.Context()))
	<-u.Exited()
	check(r.T, u.Finish(r.Context()))
	return r.read(name, "sut.log")
}

// until waits for a condition; the test's own deadline bounds it.
func until(condition func() bool) {
	for !condition() {
		time.Sleep(10 * time.Millisecond)
	}
}
