package linuxbuild

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"tierloop/internal/base/exit"
)

func TestSiblingThenSourceThenRefusal(t *testing.T) {
	ctx, source, bin := t.Context(), t.TempDir(), t.TempDir()
	if cache, err := os.UserCacheDir(); err == nil && os.Getenv("GOCACHE") == "" {
		t.Setenv("GOCACHE", filepath.Join(cache, "go-build"))
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	for name, text := range map[string]string{"go.mod": "module example.test/own\n", "main.go": "package main\nfunc main() {}\n"} {
		if err := os.WriteFile(filepath.Join(source, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	// The machine's own architecture, because its standard library is already compiled.
	const main, arch = "example.test/own", runtime.GOARCH
	refused := func(main string) {
		t.Helper()
		if _, err := findOther(ctx, main, arch, bin, []string{bin}); exit.Of(err) != exit.Usage || !strings.Contains(err.Error(), "GOARCH="+arch+" go build") {
			t.Errorf("got %v, want a usage error that says how to build", err)
		}
	}
	refused(main)

	built, err := findOther(ctx, main, arch, bin, []string{bin, source})
	if err != nil || built.Arch != arch || built.Libraries != nil {
		t.Fatalf("from source: %+v, %v", built, err)
	}
	sibling := filepath.Join(bin, "tierloop-linux-"+arch)
	if err := os.Symlink(built.Path, sibling); err != nil {
		t.Fatal(err)
	}
	if found, err := findOther(ctx, main, arch, bin, nil); err != nil || found.Path != sibling {
		t.Errorf("with a sibling: %+v, %v", found, err)
	}
	refused("example.test/another")
}

func TestOfRefusesWhatIsNoLinuxProgram(t *testing.T) {
	if _, err := Of(t.Context(), "elf.go"); exit.Of(err) != exit.Usage || !strings.Contains(err.Error(), "elf.go is not a Linux program") {
		t.Errorf("got %v", err)
	}
}
