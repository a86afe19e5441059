// Package linuxbuild finds the Linux build of this program that a container
// or a bench needs.
package linuxbuild

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"tierloop/internal/base/exit"
)

// Find returns this program for linux/arch: ourselves when we match, else a
// sibling named tierloop-linux-ARCH, else a cross-build when the source is at hand.
func Find(ctx context.Context, arch string) (Build, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return Build{}, err
	}
	if runtime.GOOS == "linux" && runtime.GOARCH == arch {
		return Of(ctx, self)
	}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return Build{}, fmt.Errorf("%s was built without module support", self)
	}
	_, source, _, _ := runtime.Caller(0)
	return findOther(ctx, info.Path, arch, filepath.Dir(self), []string{".", filepath.Dir(source)})
}

// findOther looks for the main package in binDir, then in each of the source folders.
func findOther(ctx context.Context, main, arch, binDir string, sources []string) (Build, error) {
	sibling := filepath.Join(binDir, "tierloop-linux-"+arch)
	// A user's own main may sit beside a stock build, which lacks their scenarios.
	if info, err := buildinfo.ReadFile(sibling); err == nil && info.Path == main {
		return Of(ctx, sibling)
	}
	for _, dir := range sources {
		list := exec.CommandContext(ctx, "go", "list", "-find", main)
		list.Dir, list.Env = dir, append(os.Environ(), "GOPROXY=off")
		if list.Run() == nil {
			return crossBuild(ctx, main, arch, dir)
		}
	}
	return Build{}, exit.Errorf(exit.Usage, "no linux/%s build of %s: it is not at %s, and Go or the source is not at hand\n"+
		"  in the source folder, run: CGO_ENABLED=0 GOOS=linux GOARCH=%s go build -o %s %s", arch, main, sibling, arch, sibling, main)
}

func crossBuild(ctx context.Context, main, arch, dir string) (Build, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return Build{}, err
	}
	// Always the same path, so that go build skips the link when nothing changed.
	out := filepath.Join(cache, "tierloop", "builds", strings.ReplaceAll(main, "/", "_")+"-linux-"+arch)
	cmd := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", out, main)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	if output, err := cmd.CombinedOutput(); err != nil {
		return Build{}, exit.Errorf(exit.Usage, "cannot build %s for linux/%s: %w\n%s", main, arch, err, output)
	}
	return Of(ctx, out)
}
