package acceptance

import (
	"encoding/xml"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"tierloop/internal/test/testenv"
)

// cellsOf lists the cells of the rows, each once.
func cellsOf(rows []csvRow) string {
	var cells []string
	for _, r := range rows {
		cells = append(cells, r.Tier+":"+r.Adapter+"/"+r.Strategy)
	}
	slices.Sort(cells)
	return strings.ReplaceAll(strings.Join(slices.Compact(cells), " "), "tier1-docker:", "")
}

// wantReason checks that id is skipped with exactly this message.
func (f *finished) wantReason(id, reason string) {
	f.t.Helper()
	for _, r := range f.wantRows(id, "SKIP") {
		if r.Message != reason {
			f.t.Errorf("%s is skipped with %q, want %q", id, r.Message, reason)
		}
	}
}

// TestMatrixAndSkipsInTheCSV is AC-8 and AC-9.
func TestMatrixAndSkipsInTheCSV(t *testing.T) {
	for kind, cells := range map[string]string{
		"production": "ardupilot/klt_ransac ardupilot/okvis2 inav/klt_ransac inav/okvis2",
		"research":   "ardupilot/klt_ransac ardupilot/okvis2 ardupilot/vins_mono inav/klt_ransac inav/okvis2 inav/vins_mono",
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			f := prepare(t, drill(t), "run", "--build-kind", kind, "-k", "^MATRIX- or ^AC-7.1$ or ^RESTRICT-(CAM|HW)-2$").finish().wantExit(0)
			if rows := f.rows(); cellsOf(rows) != cells || len(rows) != 7*len(strings.Fields(cells)) {
				t.Errorf("%d rows in %s, want 7 in each of %s", len(rows), cellsOf(rows), cells)
			}
			f.wantRows("MATRIX-PLAIN", "PASS")
			f.wantReason("MATRIX-JETSON", "Tier-2 only — Jetson hardware required")
			for _, id := range []string{"AC-7.1", "MATRIX-CAMERA"} {
				f.wantRows(id, "SKIP", "AC-7.x deferred — see traceability matrix", "mitigation AI-CAMERA")
			}
			f.wantRows("RESTRICT-CAM-2", "SKIP", "traceability matrix, mitigation AI-CAMERA-HARDWARE")
			for _, id := range []string{"MATRIX-SOAK", "RESTRICT-HW-2-chamber"} {
				f.wantRows(id, "SKIP", "traceability matrix, mitigation CHAMBER")
			}
		})
	}
	t.Run("vins_mono by name", func(t *testing.T) {
		t.Parallel()
		f := prepare(t, drill(t), "run", "--vio-strategy", "vins_mono", "-k", "MATRIX-PLAIN").finish().wantExit(3, "nothing was verified")
		f.wantReason("MATRIX-PLAIN", "vins_mono is research-build-only per D-C1-1-SUB-A")
	})
	t.Run("the starter suite", func(t *testing.T) {
		t.Parallel()
		f := run(t, append(oneCell, "-k", "NFT-PERF-0[13] or NFT-LIM-0[14] or ^AC-7.[12]$ or -chamber$ or scene-change")...).wantExit(3, "nothing was verified")
		for _, id := range []string{"NFT-PERF-01", "NFT-PERF-03", "NFT-LIM-01", "NFT-LIM-04"} {
			f.wantReason(id, "Tier-2 only — Jetson hardware required")
		}
		for _, id := range []string{"AC-7.1", "AC-7.2", "AC-NEW-5-chamber", "RESTRICT-HW-2-chamber"} {
			f.wantRows(id, "SKIP", "traceability matrix, mitigation ")
		}
		f.wantRows("FT-P-19-scene-change", "XFAIL", "traceability matrix, mitigation SCENE-CHANGE")
	})
}

func TestWorkersAndShardsGiveTheSameRows(t *testing.T) {
	t.Parallel()
	selection := []string{"--vio-strategy", "okvis2", "-k", "^OK-NOTHING$ or ^OK-SUT$ or ^BAD-LIMIT$ or ^MATRIX-"}
	var runs []*invocation
	for _, spread := range []string{"--workers=1", "--workers=4", "--shard=1/3", "--shard=2/3", "--shard=3/3"} {
		runs = append(runs, prepare(t, drill(t), append([]string{"run", spread}, selection...)...).start())
	}
	one, four := runs[0].finish().wantExit(1), runs[1].finish().wantExit(1)
	if stacks, _ := filepath.Glob(filepath.Join(four.Dir, "evidence/stack/[2-4]")); len(stacks) == 0 {
		t.Errorf("four workers used one stack\n%s", four.Output)
	}
	a, b, c := runs[2].finish().Dir, runs[3].finish().Dir, runs[4].finish().Dir

	merge := func(dirs ...string) *finished {
		i := prepare(t, drill(t), append([]string{"merge"}, dirs...)...)
		i.Args = append(i.Args, "--out", i.RunDir)
		return i.wait()
	}
	merge(a, c).wantExit(2, "missing shard 2/3")
	merge(a, b, c, b).wantExit(2, "shard 2/3 is duplicated")
	merged := merge(c, a, b).wantExit(1, "error is 7 m")
	prepare(t, drill(t), "verify", "--scanned", merged.Dir).wait().wantExit(0, "intact")

	if len(one.rows()) != 14 {
		t.Errorf("%d rows, want 14", len(one.rows()))
	}
	for name, other := range map[string]*finished{"four workers": four, "three shards": merged} {
		diff := cmp.Diff(one.rows(), other.rows(), cmpopts.IgnoreFields(csvRow{}, "Started", "TimeMS")) + cmp.Diff(one.file("coverage.csv"), other.file("coverage.csv"))
		if diff != "" {
			t.Errorf("-one worker +%s:\n%s", name, diff)
		}
	}
}

func TestRepeatNamesWhatIsFlaky(t *testing.T) {
	t.Parallel()
	f := runDrill(t, "--repeat", "3", "--workers", "1", "-k", "^FLAKY$ or ^BAD-LIMIT$ or MATRIX-PLAIN").wantExit(1, "flaky: FLAKY inav/okvis2 passed 1 of 3 runs")
	if len(f.rows()) != 9 || strings.Count(f.Output, "flaky:") != 1 {
		t.Errorf("%d rows\n%s", len(f.rows()), f.Output)
	}
}

func TestAScenariosTextStaysText(t *testing.T) {
	t.Parallel()
	f := runDrill(t, "-k", "^AWKWARD$").wantExit(1, `\x1b[2J`)
	row := f.wantRows("AWKWARD", "FAIL", "'=cmd|", "\"quoted\"\n<script>")[0]
	if row.Name != `'=1+1, "quoted" <script>` || strings.Contains(f.Output, "\x1b") || strings.Contains(f.file("report.html"), "<script>alert") {
		t.Errorf("name %q, output %q", row.Name, f.Output)
	}
	check(t, xml.Unmarshal([]byte(f.file("junit.xml")), &struct{}{}))

	var attached []string
	check(t, filepath.WalkDir(filepath.Dir(filepath.Dir(f.Dir)), func(path string, _ fs.DirEntry, err error) error {
		if name, _ := filepath.Rel(f.Dir, path); strings.HasSuffix(name, ".txt") {
			attached = append(attached, name)
		}
		return err
	}))
	if len(attached) != 1 || filepath.Dir(attached[0]) != "evidence/AWKWARD/inav-okvis2/attachments" || !slices.Contains(strings.Split(row.Evidence, ";"), attached[0]) {
		t.Errorf("attached %q, listed %q", attached, row.Evidence)
	}
	prepare(t, testenv.Binary(t), "verify", f.Dir).wait().wantExit(0)
}
