package sideengine

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"tierloop/internal/test/testenv"
)

// Debian's stable release has Engine 26, from before the containerd image store became the default.
const (
	suite    = "sid"
	packages = "docker.io,docker-cli,docker-buildx,containerd,runc,iptables,iproute2,mount"
)

// root returns the engine's root file system. The first call on a machine
// builds it into the user's cache, from the mirror that apt already uses.
func root(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(testenv.Must(os.UserCacheDir()), "tierloop-test", fmt.Sprintf("engine-%.6x", sha256.Sum256([]byte(suite+packages))))
	testenv.Check(t, os.MkdirAll(filepath.Dir(dir), 0o755))
	lock := flock.New(dir + ".lock")
	testenv.Check(t, lock.Lock())
	defer lock.Close()
	if _, err := os.Stat(dir); err == nil {
		return dir
	}

	mirrors, _ := exec.Command("apt-get", "indextargets", "--format=$(REPO_URI)", "Label: Debian", "Component: main").Output()
	mirror, _, _ := strings.Cut(string(mirrors), "\n")
	if mirror == "" {
		testenv.Missing(t, "a second engine needs a Debian host with fetched apt lists")
	}
	args := []string{"--variant=apt", "--include=" + packages, "--dpkgopt=path-exclude=/usr/share/doc/*", "--dpkgopt=path-exclude=/usr/share/locale/*"}
	for line := range strings.Lines(output(t, "apt-config", "dump", "Acquire")) {
		if strings.Contains(line, "::Check-") || strings.Contains(line, "::Proxy") {
			args = append(args, "--aptopt="+strings.TrimSpace(line))
		}
	}
	// A build that is killed may leave mounts behind, so its folder is never used or removed again.
	partial := testenv.Must(os.MkdirTemp(filepath.Dir(dir), "partial-"))
	testenv.Check(t, os.Chmod(partial, 0o755))
	output(t, testenv.Tool(t, "mmdebstrap"), append(args, suite, partial, mirror)...)
	testenv.Check(t, os.Rename(partial, dir))
	return dir
}

func output(t testing.TB, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
	return string(out)
}
