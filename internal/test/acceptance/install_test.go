package acceptance

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"tierloop/internal/test/relay"
	"tierloop/internal/test/testenv"
)

func TestInstallsAndRunsWithoutTheCheckout(t *testing.T) {
	t.Parallel()
	testenv.Docker(t)
	home, err := os.MkdirTemp("", "tierloop-install-") // t.TempDir is closed to other users
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	check(t, os.Chmod(home, 0o755))
	sh := func(script string) string {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = home, append(os.Environ(), "SOURCE="+testenv.Root(t), "MAKEFLAGS=")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return string(out)
	}

	// Building for every platform takes minutes, which only the long run has.
	host, narrow, cgo := runtime.GOOS+"-"+runtime.GOARCH, "", ""
	if !testenv.Full() {
		narrow = " LINUX=linux-" + runtime.GOARCH + " PLATFORMS=" + host
		cgo = "CGO_ENABLED=0" // as the other builds are, whose packages it then reuses
	}
	sh(`git clone -q "file://$SOURCE" clone && cd clone
		make -s dist install VERSION=v0.0.0-test PREFIX="$PWD/../make"` + narrow + `
		` + cgo + ` GOBIN="$PWD/../go/bin" go install ./cmd/tierloop
		cp -R dist .. && cd .. && rm -rf clone
		(cd dist && shasum -c SHA256SUMS)
		mkdir -p archive/bin && tar -xzf dist/tierloop-v0.0.0-test-` + host + `.tar.gz -C archive/bin --strip-components 1`)
	wantText(t, "--version", sh("archive/bin/tierloop --version"), "v0.0.0-test")
	wantText(t, "the completion script", sh("archive/bin/tierloop completion bash"), "__start_tierloop")
	if testenv.Full() {
		wantText(t, "the checksums", sh("cat dist/SHA256SUMS"), "linux-amd64", "linux-arm64", "darwin-amd64", "darwin-arm64")
		wantText(t, "a macOS archive", sh("tar -tzf dist/*darwin-arm64.tar.gz"), "/tierloop\n", "/tierloop-linux-amd64\n", "/tierloop-linux-arm64\n")
	}

	for _, way := range []string{"archive", "make", "go"} {
		empty := filepath.Join(home, way, "empty")
		check(t, os.Mkdir(empty, 0o755))
		i := prepare(t, filepath.Join(home, way, "bin", "tierloop"), slices.Concat([]string{"run", "-k", "SMOKE"}, oneCell)...)
		i.Dir, i.RunDir = empty, filepath.Join(empty, "e2e-results", "run-"+i.ID)
		user := unprivileged(i)
		i.finish().wantExit(0).wantRows("SMOKE-01", "PASS")
		if foreign := sh("find " + way + "/empty ! -user " + user); foreign != "" {
			t.Errorf("these belong to someone else:\n%s", foreign)
		}
	}
}

// unprivileged makes root run a command as nobody, in the engine's group, and
// returns who runs it.
func unprivileged(i *invocation) (uid string) {
	if os.Getuid() != 0 {
		return strconv.Itoa(os.Getuid())
	}
	const nobody = 65534
	socket, err := os.Stat(relay.Socket(i.t))
	check(i.t, err)
	check(i.t, os.Chown(i.Dir, nobody, nobody))
	i.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody, Groups: []uint32{socket.Sys().(*syscall.Stat_t).Gid}}}
	i.Env = []string{"RUN_ID=" + i.ID, "HOME=" + i.Dir, "PATH=/usr/bin:/bin", "DOCKER_HOST=unix://" + relay.Socket(i.t)}
	return strconv.Itoa(nobody)
}

func TestWithNoPermissionItSaysWhatToDo(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		testenv.Missing(t, "becoming a user outside the engine's group takes root")
	}
	dir, err := os.MkdirTemp("", "tierloop-nobody-")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	program := filepath.Join(dir, "tierloop")
	check(t, exec.Command("cp", testenv.Binary(t), program).Run())
	i := prepare(t, program, "run")
	i.Dir = dir
	unprivileged(i)
	i.SysProcAttr.Credential.Groups = nil
	i.finish().wantExit(3, "permission", "usermod")
}
