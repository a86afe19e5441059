package engine

import (
	"context"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tierloop/internal/base/exit"
	"tierloop/internal/base/poll"
	"tierloop/internal/test/relay"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

// isolate hides the user's own Docker settings, and returns the new folder for them.
func isolate(t *testing.T) string {
	for _, name := range []string{"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"} {
		t.Setenv(name, "")
	}
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	return dir
}

func wantEngine(t *testing.T, host string) *Engine {
	t.Helper()
	eng, err := Connect(t.Context())
	check(t, err)
	t.Cleanup(func() { check(t, eng.Close()) })
	if version, err := eng.Version(t.Context()); err != nil || version == "" || eng.Host() != host {
		t.Fatalf("got engine %q at %s (%v), want the one at %s", version, eng.Host(), err, host)
	}
	return eng
}

func docker(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command("docker", args...).CombinedOutput(); err != nil {
		t.Fatalf("docker %q: %v\n%s", args, err, out)
	}
}

// The docker command writes the contexts, so this holds us to its format.
func TestDiscoveryFollowsTheDockerCommand(t *testing.T) {
	current, named, variable := relay.New(t), relay.New(t), relay.New(t)
	isolate(t)
	docker(t, "context", "create", "current", "--docker", "host="+current.Host)
	docker(t, "context", "create", "named", "--docker", "host="+named.Host)
	docker(t, "context", "use", "current")
	if wantEngine(t, current.Host).SharesFiles() {
		t.Error("an engine over TCP is taken to see our files")
	}
	t.Setenv("DOCKER_CONTEXT", "absent")
	_, err := Connect(t.Context())
	if wantError(t, err, `context "absent"`); exit.Of(err) != exit.Usage {
		t.Errorf("exit code %d", exit.Of(err))
	}
	t.Setenv("DOCKER_CONTEXT", "named")
	wantEngine(t, named.Host)
	t.Setenv("DOCKER_HOST", variable.Host)
	wantEngine(t, variable.Host)
}

func TestRootlessSocketServesWhereTheSystemHasNone(t *testing.T) {
	dir := isolate(t)
	t.Setenv("XDG_RUNTIME_DIR", dir)
	system := filepath.Join(dir, "system.sock")
	for _, socket := range []string{filepath.Join(dir, "docker.sock"), system} {
		check(t, os.WriteFile(socket, nil, 0o600))
		if at, err := discover(system); err != nil || at.host != "unix://"+socket {
			t.Errorf("got %+v, %v, want %s", at, err, socket)
		}
	}
}

func TestTLS(t *testing.T) {
	plain, err := url.Parse(strings.Replace(relay.New(t).Host, "tcp", "http", 1))
	check(t, err)
	server := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(plain))
	defer server.Close()
	host, dir := strings.Replace(server.URL, "https", "tcp", 1), isolate(t)
	t.Setenv("DOCKER_HOST", host)
	t.Setenv("DOCKER_TLS_VERIFY", "1")
	_, err = Connect(t.Context())
	wantError(t, err, "certificate")

	ca := filepath.Join(dir, "ca.pem")
	check(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o644))
	wantEngine(t, host)

	isolate(t)
	docker(t, "context", "create", "secure", "--docker", "host="+host+",ca="+ca)
	t.Setenv("DOCKER_CONTEXT", "secure")
	wantEngine(t, host)
}

// A stand-in for ssh runs the remote command here, where it reaches the real engine.
func TestSSH(t *testing.T) {
	socket := relay.Socket(t)
	dir := isolate(t)
	script := "#!/bin/sh\necho \"$@\" > " + dir + "/args\nfor last; do :; done\nDOCKER_HOST=unix://" + socket + " exec sh -c \"$last\"\n"
	check(t, os.WriteFile(filepath.Join(dir, "ssh"), []byte(script), 0o755))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("DOCKER_HOST", "ssh://pilot@localhost:2222")
	wantEngine(t, "ssh://pilot@localhost:2222")
	args, err := os.ReadFile(filepath.Join(dir, "args"))
	check(t, err)
	wantError(t, errors.New(string(args)), "-l pilot", "-p 2222", "localhost docker system dial-stdio")
}

func TestConnectSaysWhatToDo(t *testing.T) {
	dir := isolate(t)
	t.Setenv("DOCKER_HOST", "unix://"+dir+"/absent.sock")
	_, err := Connect(t.Context())
	if wantError(t, err, "no Docker engine answers", "absent.sock", "DOCKER_HOST", "start Docker"); exit.Of(err) != exit.NoVerdict {
		t.Errorf("exit code %d", exit.Of(err))
	}

	t.Setenv("DOCKER_HOST", "nonsense")
	_, err = Connect(t.Context())
	wantError(t, err, `address "nonsense"`)

	listener, err := net.Listen("unix", filepath.Join(dir, "old.sock"))
	check(t, err)
	defer listener.Close()
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Api-Version", "1.40") }))
	}()
	t.Setenv("DOCKER_HOST", "unix://"+listener.Addr().String())
	_, err = Connect(t.Context())
	wantError(t, err, `speaks API "1.40"`, "upgrade")
}

func TestAStalledEngineHangsNothing(t *testing.T) {
	link := relay.New(t)
	eng, err := connect(t.Context(), endpoint{host: link.Host}, 500*time.Millisecond)
	check(t, err)
	defer eng.Close()
	ctx := context.Background() // no deadline of the caller's helps

	link.Stall(true)
	_, err = eng.Containers(ctx)
	wantError(t, err, "has not answered for 500ms")
	_, err = eng.Attach(ctx, "any", AttachOptions{})
	wantError(t, err, "has not answered")
	_, err = eng.Wait(ctx, "any")
	wantError(t, err, "has not answered")
	wantError(t, eng.Load(ctx, func(w io.Writer) error { _, err := w.Write(make([]byte, 1<<20)); return err }), "has not answered")

	link.Stall(false)
	check(t, poll.Until(t.Context(), func(ctx context.Context) error { _, err := eng.Containers(ctx); return err }))
}

func TestPodmanIsRefused(t *testing.T) {
	isolate(t)
	podman := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Api-Version", "1.44")
		_, _ = io.WriteString(w, `{"Version":"5.8.6","Arch":"amd64","Components":[{"Name":"Podman Engine"}]}`)
	}))
	defer podman.Close()
	t.Setenv("DOCKER_HOST", "tcp://"+podman.Listener.Addr().String())
	eng, err := Connect(t.Context())
	check(t, err)
	defer eng.Close()
	_, err = eng.Version(t.Context())
	wantError(t, err, "is Podman, which is not supported")
}
