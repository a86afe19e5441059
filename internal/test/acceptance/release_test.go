package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tierloop/internal/test/testenv"
)

// The Go scenario, the manifest and its script in testdata/release1 are the first
// release's own examples, and the run folder is one that it wrote. Never change them.
func TestWhatUsersMadeWithTheFirstReleaseStillWorks(t *testing.T) {
	t.Parallel()
	shellImage(t)
	program := testenv.Program(t, "./internal/test/acceptance/testdata/release1")
	i := prepare(t, program, "run", "-k", "MY-01 or EXAMPLE-02")
	for _, name := range []string{"tierloop.yaml", "commands.yaml", "count-records.sh"} {
		content, err := os.ReadFile(filepath.Join("testdata", "release1", name))
		check(t, err)
		// Its image would have to be pulled.
		i.write(name, strings.NewReplacer("busybox:1.37", "tierloop-test:commands", "[sh,", "[/bin/sh,").Replace(string(content)))
	}
	f := i.finish().wantExit(0)
	f.wantRows("MY-01", "PASS")
	f.wantRows("EXAMPLE-02", "PASS")
	for _, row := range f.record().Rows {
		if row.Clock != "wall" {
			t.Errorf("%s is on the clock %q, and never asked for another than the wall's", row.Label(), row.Clock)
		}
	}

	old := filepath.Join(testenv.Root(t), "internal", "evidence", "report", "testdata", "run-v1")
	prepare(t, program, "verify", old).wait().wantExit(0)
	merge := prepare(t, program, "merge", old, "--out", "again")
	merge.wait().wantExit(1, "BAD-LIMIT")
}
