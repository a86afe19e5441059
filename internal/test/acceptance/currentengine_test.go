package acceptance

import (
	"slices"
	"strings"
	"testing"

	"tierloop/internal/test/sideengine"
	"tierloop/internal/test/testenv"
)

// TestCurrentEngine runs the Docker-facing tests, and one cell of the suite, on
// Debian's newest engine with the containerd image store.
func TestCurrentEngine(t *testing.T) {
	testenv.NeedFull(t)
	testenv.Compose(t) // whatever needs a download comes first: the engine's network has no way out
	engine := sideengine.Start(t)
	on := func(dir string, args ...string) string {
		t.Helper()
		cmd := engine.Command(append([]string{"env", "TEST_FULL=", "CI=true", "GOPROXY=off"}, args...)...) // CI: a test that lacks something must not skip
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Errorf("%s: %v\n%s", strings.Join(args, " "), err, out)
		}
		return string(out)
	}
	root := testenv.Root(t)
	about := on(root, "docker", "info", "--format={{.ServerVersion}} {{.DriverStatus}}")
	wantText(t, "the engine", about, "io.containerd.snapshotter")
	t.Log("Docker", about)

	test := []string{"go", "test", "-count=1", "-p=1", "-parallel=2", "-timeout=30m"}
	on(root, append(test, "./internal/docker/...")...)
	on(root, append(test, "./internal/test/acceptance", "-run=TestClean|TestEgress|TestCommandScenarios|TestSoak")...)
	on(root, slices.Concat([]string{"TEST_FULL=1"}, test, []string{"./internal/test/acceptance", "-run=ThatBuild|Rebuild|BuiltService|NoImageTag|ServiceThatDied"})...)
	on(t.TempDir(), append([]string{testenv.Binary(t), "run", "--fc", "stand-in"}, oneCell...)...)
}
