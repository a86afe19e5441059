package acceptance

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tierloop/internal/test/testenv"
)

// The other tests here run an ordinary build, which -race does not look into.
// This one is also dynamically linked, so its image needs our shared libraries.
func TestNoProcessOfARunHasADataRace(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "gcc")
	program := filepath.Join(testenv.Root(t), "bin", "test", "drill-race")
	build := exec.Command("go", "build", "-race", "-ldflags=-s -w", "-o", program, "tierloop/internal/test/drill")
	build.Env = append(os.Environ(), "CGO_ENABLED=1")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	args := []string{"run", "-k", "OK-ALL or OK-RESTART or LITTER or BAD-PANIC or BAD-WAIT", "--workers", "2"}
	f := prepare(t, program, slices.Concat(args, oneCell)...).finish().wantExit(1)
	for _, id := range []string{"OK-ALL", "OK-RESTART", "LITTER"} {
		f.wantRows(id, "PASS")
	}
	said := f.Output
	check(t, fs.WalkDir(os.DirFS(f.Dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".log") {
			said += f.file(name)
		}
		return err
	}))
	if _, race, found := strings.Cut(said, "DATA RACE"); found {
		t.Errorf("DATA RACE%.4000s", race)
	}
}
