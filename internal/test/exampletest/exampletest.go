// Package exampletest gives tests the example SUT of examples/navigator: its
// image, made without a registry, and its recorded flight.
package exampletest

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"tierloop/internal/test/testenv"
)

// Python is Debian's, which is the one that has the python3-* packages.
const Python = "/usr/bin/python3"

//go:embed runtime.py
var listRuntime string

// Dir returns the example's folder.
func Dir(t testing.TB) string {
	t.Helper()
	return filepath.Join(testenv.Root(t), "examples", "navigator")
}

// NeedModules requires Python with those modules.
func NeedModules(t testing.TB, modules ...string) {
	t.Helper()
	if out, err := exec.Command(Python, "-c", "import "+strings.Join(modules, ",")).CombinedOutput(); err != nil {
		testenv.Missing(t, "%s needs the modules %v, from Debian's python3-* packages: %v\n%s", Python, modules, err, out)
	}
}

// PythonImage returns an image of this machine's Python, OpenCV, pytest and
// /bin/sh. Images are named by their content, and kept.
func PythonImage() (string, error) {
	files, err := run("", Python, "-c", listRuntime)
	image := fmt.Sprintf("tierloop-test-python:%.6x", sha256.Sum256([]byte(files)))
	if err == nil && !hasImage(image) {
		// Links are followed, since they may lead to files that are not in the list.
		_, err = run(files, "bash", "-o", "pipefail", "-c", `tar --create --dereference --hard-dereference `+
			`--exclude=tests --exclude=test --exclude='config-3*' --files-from=- | docker import --change 'ENV PATH=/usr/bin:/bin' - `+image)
	}
	return image, err
}

// Image returns the example's image. PythonImage stands in for the Dockerfile's lines before WORKDIR.
func Image(t testing.TB) string {
	t.Helper()
	testenv.Docker(t)
	NeedModules(t, "cv2", "pytest")
	defer lock(t)()

	base := testenv.Must(PythonImage())
	dir := Dir(t)
	_, steps, found := strings.Cut(string(testenv.Must(os.ReadFile(filepath.Join(dir, "Dockerfile")))), "\nWORKDIR ")
	if !found {
		t.Fatal("the example's Dockerfile has no WORKDIR")
	}
	dockerfile := "FROM " + base + "\nWORKDIR /tmp\nWORKDIR " + steps
	image := "tierloop-test-navigator:" + digest(t, dockerfile, testenv.Must(filepath.Glob(filepath.Join(dir, "navigator", "*.py")))...)
	if !hasImage(image) {
		output(t, dockerfile, "docker", "build", "--network=none", "--tag", image, "--file=-", dir)
	}
	return image
}

// Data returns a folder with the recorded flight and stills in input/, its
// tile-cache/ and its camera.yaml. The folder is shared, so do not change it.
func Data(t testing.TB) string {
	t.Helper()
	NeedModules(t, "cv2")
	defer lock(t)()

	script := filepath.Join(Dir(t), "make_flight.py")
	sources := []string{script, filepath.Join(Dir(t), "navigator", "geo.py")}
	if mosaic := filepath.Join(os.Getenv("TIERLOOP_SAMPLES"), "seneca", "mosaic.jpg"); exists(mosaic) {
		sources = append(sources, mosaic)
	}
	month := time.Now().Format("2006-01") // the tiles are dated, and must not grow stale
	dir := filepath.Join(os.TempDir(), "tierloop-test-flight-"+digest(t, month, sources...))
	if !exists(dir) {
		partial := dir + ".partial"
		testenv.Check(t, os.RemoveAll(partial))
		output(t, "", Python, "-B", script, partial)
		testenv.Check(t, os.Rename(partial, dir))
	}
	return dir
}

// lock keeps out other test packages, which run side by side.
func lock(t testing.TB) (unlock func()) {
	file := flock.New(filepath.Join(os.TempDir(), "tierloop-test-example.lock"))
	testenv.Check(t, file.Lock())
	return func() { _ = file.Close() }
}

func digest(t testing.TB, text string, files ...string) string {
	for _, file := range files {
		content, err := os.ReadFile(file)
		testenv.Check(t, err)
		text += filepath.Base(file) + string(content)
	}
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text)))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func hasImage(name string) bool { return exec.Command("docker", "image", "inspect", name).Run() == nil }

func output(t testing.TB, input, name string, args ...string) {
	t.Helper()
	_, err := run(input, name, args...)
	testenv.Check(t, err)
}

func run(input, name string, args ...string) (string, error) {
	cmd := exec.Command(name, args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w\n%s%s", name, err, out, failure.Stderr)
	}
	return string(out), err
}
