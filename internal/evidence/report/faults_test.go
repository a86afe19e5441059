package report_test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/report"
	"tierloop/internal/evidence/results"
	"tierloop/internal/test/testenv"
)

// childDir is set when a test runs itself again as another process.
const childDir = "REPORT_TEST_DIR"

func again(t *testing.T, dir string, wrapper ...string) *exec.Cmd {
	args := append(wrapper, os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Env = append(os.Environ(), childDir+"="+dir)
	return cmd
}

func TestKilledRunShowsIncompleteAndCanBeFinished(t *testing.T) {
	t.Parallel()
	if dir := os.Getenv(childDir); dir != "" {
		p := planned(t, 3, oneCell)
		w, err := report.Create(dir, results.Run{ID: "t"}, p.Stored)
		testenv.Check(t, err)
		add(t, w, ended(p.Items[2], results.Pass, ""))
		put(t, w.Dir(), p.Items[0].Dir()+"/sut.log", "was running")
		fmt.Println("ready")
		_, _ = os.Stdin.Read(make([]byte, 1))
		t.Fatalf("%s was not killed", w.Dir())
	}
	parent := t.TempDir()
	dir, child := filepath.Join(parent, "run-t"), again(t, parent)
	_, err := child.StdinPipe()
	testenv.Check(t, err)
	out, err := child.StdoutPipe()
	testenv.Check(t, err)
	testenv.Check(t, child.Start())
	line, _ := bufio.NewReader(out).ReadString('\n')
	same(t, line, "ready\n")
	refused(t, report.FinishAbandoned(dir, finishKilled), exit.NoVerdict, "still going")
	testenv.Check(t, child.Process.Kill())
	_ = child.Wait()

	same(t, outcomes(t, dir), "S2 PASS")
	same(t, runJSON(t, dir), runFile{State: results.Running, ExitCode: exit.NoVerdict})
	same(t, junit(t, dir).Errors, 1)
	same(t, strings.Contains(read(t, dir, results.HTMLFile), "<h1>Incomplete"), true)
	_, err = report.Verify(t.Context(), dir)
	refused(t, err, exit.NoVerdict, "incomplete")

	put(t, dir, results.StreamFile, read(t, dir, results.StreamFile)+`{"row":{"index":0,"result":"PA`)
	testenv.Check(t, report.FinishAbandoned(dir, finishKilled))
	same(t, outcomes(t, dir), "S0 ERROR, S1 ERROR, S2 PASS")
	same(t, table(t, dir, results.CSVFile)[0][messageColumn:], []string{"did not finish: tierloop was killed", "evidence/S0/inav-okvis2/sut.log"})
	same(t, runJSON(t, dir), runFile{State: results.Abandoned, ExitCode: exit.NoVerdict})
	bundle, err := report.Verify(t.Context(), dir)
	testenv.Check(t, err)
	same(t, len(bundle.Record.Rows), 3)
	refused(t, bundle.Publishable(), exit.NoVerdict, "never scanned")
}

func TestFinishAbandonedLeavesASealedRunAlone(t *testing.T) {
	dir := passingRun(t, oneCell)
	before := read(t, dir, results.ManifestFile)
	testenv.Check(t, report.FinishAbandoned(dir, finishKilled))
	same(t, read(t, dir, results.ManifestFile), before)
}

// flood takes all the space that is free.
func flood(t *testing.T, path string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	testenv.Check(t, err)
	defer file.Close()
	for block := make([]byte, 4096); err == nil; {
		_, err = file.Write(block)
	}
}

func TestFullDiskLosesNoRow(t *testing.T) {
	t.Parallel()
	disk := os.Getenv(childDir)
	if disk == "" {
		small := []string{"unshare", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=4m tmpfs "$` + childDir + `" && exec "$@"`, "sh"}
		if out, err := again(t, t.TempDir(), append(small, "true")...).CombinedOutput(); err != nil {
			testenv.Missing(t, "cannot mount a small disk: %v: %s", err, out)
		}
		if out, err := again(t, t.TempDir(), small...).CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
		return
	}
	p := planned(t, 4, oneCell)
	w, err := report.Create(disk, results.Run{ID: "t"}, p.Stored)
	testenv.Check(t, err)
	add(t, w, ended(p.Items[0], results.Pass, ""))
	log, long := filepath.Join(w.Dir(), "evidence", "flood.log"), strings.Repeat("x", 10_000)

	flood(t, log)
	_, err = w.Add(ended(p.Items[1], results.Pass, long))
	refused(t, err, exit.NoVerdict, "the results disk is full")
	same(t, outcomes(t, w.Dir()), "S0 PASS, S1 PASS")

	flood(t, log) // takes what the reserve has just given back
	_, err = w.Add(ended(p.Items[2], results.Pass, long))
	refused(t, err, exit.NoVerdict, "the results disk is full")
	same(t, outcomes(t, w.Dir()), "S0 PASS, S1 PASS") // not saved yet, and not half a row either

	finish(t, w)
	same(t, outcomes(t, w.Dir()), "S0 PASS, S1 PASS, S2 PASS, S3 ERROR")
	same(t, runJSON(t, w.Dir()), runFile{results.Aborted, exit.NoVerdict, []string{"the results disk is full"}})
	bundle, err := report.Verify(t.Context(), w.Dir())
	testenv.Check(t, err)
	same(t, bundle.Record.Counts(), map[results.Result]int{results.Pass: 3, results.Error: 1})

	flood(t, log)
	_, err = report.Create(disk, results.Run{ID: "next"}, p.Stored)
	refused(t, err, exit.NoVerdict, "the results disk is full")
	_, err = os.Stat(filepath.Join(disk, "run-next"))
	same(t, os.IsNotExist(err), true)
}

func finishKilled(w *report.Writer) error {
	return errors.Join(w.Finish(results.Abandoned, "tierloop was killed"), w.Seal())
}
