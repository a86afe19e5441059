package acceptance

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gocarina/gocsv"

	"tierloop/internal/base/poll"
	"tierloop/internal/evidence/results"
	"tierloop/internal/test/testenv"
)

// oneCell narrows a run to a single cell of the matrix.
var oneCell = []string{"--fc-adapter", "inav", "--vio-strategy", "okvis2"}

// drill is tierloop with the test-only scenarios of ./drill.
func drill(t *testing.T) string { return testenv.Program(t, "./internal/test/drill") }

// invocation is one process in a folder of its own, with a run id of its own.
type invocation struct {
	*exec.Cmd
	t      *testing.T
	ID     string
	RunDir string
	log    string
}

// prepare returns a command that the test may change before it calls start or finish.
func prepare(t *testing.T, program string, args ...string) *invocation {
	t.Helper()
	return prepareFor(t, 10*time.Minute, program, args...)
}

// prepareFor is prepare for a command that may take so long.
func prepareFor(t *testing.T, timeout time.Duration, program string, args ...string) *invocation {
	t.Helper()
	testenv.Docker(t)
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	t.Cleanup(cancel)
	dir := t.TempDir()
	i := &invocation{Cmd: exec.CommandContext(ctx, program, args...), t: t, ID: "test-" + strings.ToLower(rand.Text()[:10])}
	i.Dir, i.RunDir, i.log = dir, filepath.Join(dir, "e2e-results", "run-"+i.ID), filepath.Join(t.TempDir(), "output")
	i.Env = append(os.Environ(), "RUN_ID="+i.ID)
	output, err := os.Create(i.log)
	check(t, err)
	t.Cleanup(func() { _ = output.Close() })
	i.Stdout, i.Stderr = output, output
	return i
}

// run is "tierloop run ARGS" to its end, with the starter suite.
func run(t *testing.T, args ...string) *finished {
	t.Helper()
	return prepare(t, testenv.Binary(t), append([]string{"run"}, args...)...).finish()
}

// runDrill is run with the drill's scenarios, in one cell.
func runDrill(t *testing.T, args ...string) *finished {
	t.Helper()
	return prepareDrill(t, args...).finish()
}

func prepareDrill(t *testing.T, args ...string) *invocation {
	t.Helper()
	return prepare(t, drill(t), slices.Concat([]string{"run"}, oneCell, args)...)
}

// write puts a file into the command's working folder.
func (i *invocation) write(name, content string) *invocation {
	i.t.Helper()
	path := filepath.Join(i.Dir, name)
	check(i.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(i.t, os.WriteFile(path, []byte(content), 0o755))
	return i
}

func (i *invocation) start() *invocation {
	i.t.Helper()
	check(i.t, i.Start())
	return i
}

// output is what the command has printed so far.
func (i *invocation) output() string {
	content, _ := os.ReadFile(i.log)
	return string(content)
}

// awaitFile waits for a file of the run's folder, named by a glob, to hold text.
func (i *invocation) awaitFile(pattern, text string) {
	i.t.Helper()
	err := eventually(2*time.Minute, func() error {
		paths, _ := filepath.Glob(filepath.Join(i.RunDir, pattern))
		for _, path := range paths {
			if content, _ := os.ReadFile(path); strings.Contains(string(content), text) {
				return nil
			}
		}
		return errors.New(pattern + " never held " + text)
	})
	if err != nil {
		i.t.Fatalf("%v\n%s", err, i.output())
	}
}

// finish runs the command to its end, and checks that it left nothing in Docker.
func (i *invocation) finish() *finished {
	i.t.Helper()
	f := i.wait()
	if left := leftovers(i.t, i.ID); left != "" {
		i.t.Errorf("left in Docker:\n%s\n%s", left, f.Output)
	}
	return f
}

// wait is finish without that check.
func (i *invocation) wait() *finished {
	i.t.Helper()
	if i.Process == nil {
		i.start()
	}
	if err := i.Wait(); i.ProcessState == nil {
		i.t.Fatal(err)
	}
	return &finished{t: i.t, ID: i.ID, Dir: i.RunDir, Exit: i.ProcessState.ExitCode(), Output: i.output()}
}

// finished is what a command left.
type finished struct {
	t      *testing.T
	ID     string
	Dir    string // the run's folder
	Exit   int
	Output string
}

// csvRow is a line of report.csv, as a downstream tool sees it.
type csvRow struct {
	TestID   string `csv:"test_id"`
	Name     string `csv:"test_name"`
	TracesTo string `csv:"traces_to"`
	Adapter  string `csv:"fc_adapter"`
	Strategy string `csv:"vio_strategy"`
	Tier     string `csv:"tier"`
	Started  string `csv:"started_at_utc"`
	TimeMS   string `csv:"execution_time_ms"`
	Result   string `csv:"result"`
	Message  string `csv:"error_message"`
	Evidence string `csv:"evidence_paths"`
}

// overruled marks a failure on the wall clock that became ERROR because the machine was
// busy, as it is while tests run side by side. Such a row still says what failed.
const overruled = "so this is no verdict on the SUT"

func (f *finished) wantExit(code int, printed ...string) *finished {
	f.t.Helper()
	if f.Exit != code && (code != 1 || f.Exit != 3 || !strings.Contains(f.Output, overruled)) {
		f.t.Fatalf("exit code %d, want %d\n%s", f.Exit, code, f.Output)
	}
	wantText(f.t, "the output", f.Output, printed...)
	return f
}

// file reads a file of the run's folder.
func (f *finished) file(name string) string {
	f.t.Helper()
	content, err := os.ReadFile(filepath.Join(f.Dir, name))
	if err != nil {
		f.t.Fatalf("%v\n%s", err, f.Output)
	}
	return string(content)
}

func (f *finished) rows() []csvRow {
	f.t.Helper()
	var rows []csvRow
	check(f.t, gocsv.UnmarshalString(f.file("report.csv"), &rows))
	return rows
}

// wantRows checks that there are rows for id, each with this result and message.
func (f *finished) wantRows(id, result string, message ...string) []csvRow {
	f.t.Helper()
	rows := slices.DeleteFunc(f.rows(), func(r csvRow) bool { return r.TestID != id })
	if len(rows) == 0 {
		f.t.Fatalf("no row for %s\n%s", id, f.Output)
	}
	for _, r := range rows {
		if r.Result != result && (result != "FAIL" || !strings.Contains(r.Message, overruled)) {
			f.t.Errorf("%s %s/%s is %s, want %s: %s", id, r.Adapter, r.Strategy, r.Result, result, r.Message)
		}
		wantText(f.t, "the message of "+id, r.Message, message...)
	}
	return rows
}

// record is the run's results stream.
func (f *finished) record() *results.Record {
	f.t.Helper()
	record, err := results.Read(f.Dir)
	check(f.t, err)
	return record
}

// docker runs the docker command, and returns what it printed.
func docker(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command("docker", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("docker %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}

// leftovers lists the containers, networks and volumes of a run.
func leftovers(t *testing.T, runID string) string {
	t.Helper()
	label := "--filter=label=tierloop.run=" + runID
	return docker(t, "ps", "-a", label, "--format={{.Names}}") + docker(t, "network", "ls", label, "--format={{.Name}}") + docker(t, "volume", "ls", "-q", label)
}

func eventually(timeout time.Duration, holds func() error) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return poll.Until(ctx, func(context.Context) error { return holds() })
}

func wantText(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
