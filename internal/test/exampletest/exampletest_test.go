package exampletest

import (
	"testing"

	"tierloop/internal/test/testenv"
)

func TestOurPythonIsClean(t *testing.T) {
	NeedModules(t, "cv2", "pytest", "mypy", "pyflakes", "pycodestyle")
	const config = "examples/navigator/setup.cfg"
	plugin := []string{"e2e/pytest/tierloop.py", "internal/cli/scaffold/files/e2e/flights"}
	all := append(plugin, "examples/navigator")
	cache := t.TempDir()
	t.Chdir(testenv.Root(t))
	check := func(paths []string, args ...string) { output(t, "", Python, append(args, paths...)...) }
	check(all, "-m", "pyflakes")
	check(all, "-m", "pycodestyle", "--config", config)
	check(plugin[:1], "-c", "import ast, sys; ast.parse(open(sys.argv[1]).read(), feature_version=(3, 8))")
	if testenv.Full() {
		// pluggy, whose decorator marks a hook, has no types in Debian 12.
		check(all, "-m", "mypy", "--config-file", config, "--cache-dir", cache, "--allow-untyped-decorators")
	}
}
