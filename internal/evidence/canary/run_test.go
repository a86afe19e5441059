package canary

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"tierloop/e2e/mavlink"
	"tierloop/internal/api/sut"
	"tierloop/internal/base/exit"
	"tierloop/internal/config"
	"tierloop/internal/evidence/results"
	"tierloop/internal/test/testenv"
)

var (
	passkey    = mavlink.Key(sha256.Sum256([]byte("test")))
	passkeyHex = hex.EncodeToString(passkey[:])
)

const rowDir = "evidence/FT-1/inav-okvis2/"

func newSet(t *testing.T, settings ...string) *Set {
	t.Helper()
	cfg, err := config.Load(config.Source{Set: settings})
	testenv.Check(t, err)
	return New(cfg, passkey)
}

func newRun(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "run-7")
	for name, text := range files {
		path := filepath.Join(dir, name)
		testenv.Check(t, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
	}
	return dir
}

func inspect(t *testing.T, s *Set, dir string) results.Run {
	var run results.Run
	s.Inspect(t.Context(), dir, &run)
	return run
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// layoutNames reads the names in a run's folder from their source, so that a new one cannot be missed.
func layoutNames(t *testing.T) []string {
	file, err := parser.ParseFile(token.NewFileSet(), "../results/layout.go", nil, 0)
	testenv.Check(t, err)
	var names []string
	for _, declaration := range file.Decls {
		if group, ok := declaration.(*ast.GenDecl); ok && group.Tok == token.CONST {
			for _, spec := range group.Specs {
				value, prefix := spec.(*ast.ValueSpec).Values[0], ""
				if sum, ok := value.(*ast.BinaryExpr); ok {
					value, prefix = sum.Y, results.EvidenceDir
				}
				name, err := strconv.Unquote(value.(*ast.BasicLit).Value)
				testenv.Check(t, err)
				names = append(names, prefix+name)
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == results.EvidenceDir })
}

func TestEveryKindOfOutputIsASinkThatIsScanned(t *testing.T) {
	paths := []string{results.StackDir(2) + "/inav-sitl.log", "stray"}
	for _, name := range layoutNames(t) {
		if sinkOf(name) == otherSink {
			name = rowDir + name
		}
		if paths = append(paths, name); sinkOf(name) == otherSink {
			t.Errorf("%s is a new kind of output: give it a sink", filepath.Base(name))
		}
	}
	for _, name := range paths {
		s, dir := newSet(t), newRun(t, map[string]string{name: passkeyHex, rowDir + "clean": "stays"})
		run := inspect(t, s, dir)
		err := s.InspectReports(t.Context(), dir)
		said := fmt.Sprint(run.Scan.Findings, err)
		want := name + ":1 (byte 0): the MAVLink passkey (class passkey) as hex, in sink " + sinkOf(name) + "; moved to ../quarantine-7"
		if !strings.Contains(said, want) || run.Scan.Outcome != results.ScanQuarantined && exit.Of(err) != exit.Failed {
			t.Errorf("got %s (%s), want %s", said, run.Scan.Outcome, want)
		}
		info, err := os.Stat(PrivateDir(dir))
		if err != nil || info.Mode().Perm() != 0o700 || exists(dir, name) || !exists(PrivateDir(dir), name) || !exists(dir, rowDir+"clean") {
			t.Errorf("%s was not moved alone to a private folder: %v", name, err)
		}

		s, dir = newSet(t, "canary.allow.passkey="+sinkOf(name)), newRun(t, map[string]string{name: passkeyHex})
		if run := inspect(t, s, dir); run.Scan.Outcome != results.ScanClean || s.InspectReports(t.Context(), dir) != nil || exists(PrivateDir(dir), "") {
			t.Errorf("%s, allowed: %+v", name, run.Scan)
		}
	}
}

func TestTheAllowMatrixCoversOneClassInOneSink(t *testing.T) {
	s := newSet(t, "canary.allow.passkey=sut_log", "sut.secrets.DB=correct horse")
	dir := newRun(t, map[string]string{
		rowDir + "sut.log": passkeyHex + " correct horse", rowDir + "fdr/sut.log": passkeyHex, "evidence/FT-2/a/sut.log": passkeyHex,
	})
	found := inspect(t, s, dir).Scan.Findings
	if len(found) != 2 || !strings.Contains(found[0], "passkey) as hex, in sink fdr") || !strings.Contains(found[1], "sut.secrets.DB (class credential)") {
		t.Errorf("got %q", found)
	}
}

func TestEveryFormOfCanaryIsFreshAndFound(t *testing.T) {
	field, _ := reflect.TypeFor[config.Canary]().FieldByName("Env")
	names := strings.Fields(field.Tag.Get("oneof"))
	if !slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(maps.Keys(forms))) {
		t.Fatalf("the configuration offers %v", names)
	}
	for _, form := range names {
		s, launch := newSet(t, "canary.env.IT="+form, "canary.allow."+forms[form].class+"=tlog"), sut.Launch{Env: map[string]string{}}
		s.Give(&launch)
		s.Delivered(launch.Env)
		value := launch.Env["IT"]
		if again := forms[form].make; [3]string{again(), again(), again()} == [3]string{value, value, value} {
			t.Errorf("%s is always %s", form, value)
		}
		logged, _ := json.Marshal(launch.Env)
		run := inspect(t, s, newRun(t, map[string]string{rowDir + "sut.log": string(logged)}))
		said := fmt.Sprint(run.Scan.Findings)
		if !strings.Contains(said, "canary in IT (class "+forms[form].class) || !strings.Contains(said, "canary in SATELLITE_PROVIDER_API_KEY") || strings.Contains(said, value) || len(run.Problems) > 0 {
			t.Errorf("%s: %s %v", form, said, run.Problems)
		}
	}
}

func verdict(run results.Run) exit.Code {
	run.State = results.Complete
	code, _ := (&results.Record{Run: run, Rows: []results.Row{{Result: results.Pass}}}).Verdict()
	return code
}

func TestACanaryThatNeverArrivedIsNoVerdict(t *testing.T) {
	s, dir, launch := newSet(t), newRun(t, map[string]string{rowDir + "sut.log": ""}), sut.Launch{Env: map[string]string{}}
	if got := verdict(inspect(t, s, dir)); got != exit.Verified {
		t.Errorf("a run without a SUT exits %d", got)
	}
	s.Give(&launch)
	s.Delivered(map[string]string{"SATELLITE_PROVIDER_API_KEY": "an older value"})
	if got := verdict(inspect(t, s, dir)); got != exit.NoVerdict {
		t.Errorf("undelivered: exit %d", got)
	}
	s.Delivered(launch.Env)
	s.Give(&launch)
	if got := verdict(inspect(t, s, dir)); got != exit.Verified {
		t.Errorf("delivered: exit %d", got)
	}
}

func TestWhatCannotBeScannedIsNoVerdictAndLeavesTheBundle(t *testing.T) {
	dir := newRun(t, map[string]string{rowDir + "fdr/cut.gz": "\x1f\x8b\x08"})
	outside := newRun(t, map[string]string{"kept": passkeyHex})
	testenv.Check(t, syscall.Mkfifo(filepath.Join(dir, rowDir, "fdr/pipe"), 0o644), os.Symlink(outside, filepath.Join(dir, rowDir, "fdr/link")))
	run := inspect(t, newSet(t), dir)
	left, err := os.ReadDir(filepath.Join(dir, rowDir, "fdr"))
	if verdict(run) != exit.NoVerdict || len(run.Problems) != 3 || len(left) > 0 || err != nil || !exists(outside, "kept") {
		t.Errorf("exit %d, left %v, problems %q", verdict(run), left, run.Problems)
	}
}

func TestALeakThatCannotBeMovedFailsAndSaysSo(t *testing.T) {
	dir := newRun(t, map[string]string{rowDir + "fdr/" + passkeyHex + "/a": "", "../quarantine-7": "a file in the way"})
	run := inspect(t, newSet(t), dir)
	if said := fmt.Sprint(run.Scan, run.Problems); verdict(run) != exit.Failed || run.Scan.Outcome != results.ScanIncomplete || strings.Contains(said, passkeyHex) {
		t.Errorf("exit %d: %s", verdict(run), said)
	}
}

// fill sets every text below v, giving each list one member.
func fill(v reflect.Value, text string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), text)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				fill(value, text)
			}
		}
	}
}

func TestASecretInARowIsRedactedAndFailsTheRun(t *testing.T) {
	var row results.Row
	fill(reflect.ValueOf(&row).Elem(), "key "+passkeyHex)
	row.Planned, row.Result, row.StandIns, row.Clock = results.Planned{TestID: "FT-1"}, results.Pass, nil, "" // the harness's own
	s := newSet(t)
	s.Clean(&row)
	stored, err := json.Marshal(row)
	if err != nil || strings.Contains(string(stored), passkeyHex) || row.Message != "key [redacted]" {
		t.Errorf("stored: %s, %v", stored, err)
	}
	if run := inspect(t, s, newRun(t, map[string]string{"report.csv": ""})); verdict(run) != exit.Failed || len(run.Scan.Findings) != 1 {
		t.Errorf("got %+v", run.Scan)
	}
}
