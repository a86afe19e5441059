package exampletest

import (
	"strings"
	"testing"

	"tierloop/internal/test/testenv"
)

func TestTheExampleIsClean(t *testing.T) {
	if !testenv.Full() {
		t.Skip("mypy takes long")
	}
	NeedModules(t, "cv2", "mypy", "pyflakes", "pycodestyle")
	cache := t.TempDir()
	t.Chdir(Dir(t))
	output(t, "", Python, "-m", "mypy", "--strict", "--cache-dir", cache, ".")
	output(t, "", Python, "-m", "pyflakes", ".")
	output(t, "", Python, "-m", "pycodestyle", ".")
}

func TestTheImageHasOpenCVAndPytest(t *testing.T) {
	if !testenv.Full() {
		t.Skip("the acceptance tests use the image")
	}
	image := Image(t)
	t.Log(image, Data(t))
	got := output(t, "", "docker", "run", "--rm", "--network=none", image, "sh", "-ec",
		`echo 'def test_it(): import navigator.__main__' >/tmp/test_it.py; python3 -m pytest --junitxml=/tmp/junit.xml /tmp/test_it.py`)
	if !strings.Contains(got, "1 passed") {
		t.Errorf("pytest said:\n%s", got)
	}
}
