package acceptance

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"tierloop/internal/evidence/results"
	"tierloop/internal/test/testenv"
)

const (
	patience  = 2 * time.Minute
	soakRows  = 3
	longSoak  = 112 // runs: each fault seven times
	reapLimit = 15 * time.Second
)

// TestSoak injects each fault into real runs at seeded moments. SOAK_SEED chooses others.
func TestSoak(t *testing.T) {
	t.Parallel()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SOAK_SEED"), "1"), 10, 64)
	check(t, err)
	runs := len(faults)
	if testenv.Full() {
		runs = longSoak
	}
	var figures soakFigures
	t.Cleanup(func() { t.Logf("seed %d: %+v", seed, &figures) })
	for n := range runs {
		if f := faults[n%len(faults)]; testenv.Full() || !f.slow {
			t.Run(fmt.Sprint(n, " ", f.name), func(t *testing.T) {
				t.Parallel()
				f.soak(t, rand.New(rand.NewPCG(seed, uint64(n))), &figures)
			})
		}
	}
}

type soakFigures struct {
	sync.Mutex
	runs, late   int // late: the run was over before the fault landed
	slowestSweep time.Duration
}

func (s *soakFigures) String() string {
	return fmt.Sprintf("%d runs, %d ended before their fault, slowest clean-up after a kill %v", s.runs, s.late, s.slowestSweep.Round(time.Millisecond))
}

func (f fault) soak(t *testing.T, random *rand.Rand, figures *soakFigures) {
	i := prepareDrill(t, slices.Concat([]string{"-k", "OK-ALL", "--repeat", strconv.Itoa(soakRows), "--workers", "1"}, f.args)...)
	var inject, mend func()
	if f.arm != nil {
		inject, mend = f.arm(i)
	}
	i.start()
	ended := make(chan *finished, 1)
	go func() { ended <- i.wait() }()

	var before []results.Row
	var from, until time.Time
	if inject != nil {
		// Anywhere from the start of the stack to the end of the second scenario.
		i.awaitFile(results.StreamFile, `"plan"`)
		if row := random.IntN(soakRows); row > 0 {
			i.awaitFile(fmt.Sprintf("evidence/OK-ALL/*-r%d/%s", row, results.ScenarioLog), "")
		}
		time.Sleep(time.Duration(random.Int64N(int64(1200 * time.Millisecond))))
		record, err := results.Read(i.RunDir)
		check(t, err)
		before, from = record.Rows, time.Now()
		inject()
		until = time.Now()
	}
	run := <-ended
	if mend != nil {
		mend()
	}
	swept := f.wantNothingLeft(run)

	record := run.record()
	for _, row := range before {
		if !slices.ContainsFunc(record.Rows, func(r results.Row) bool { return r.Index == row.Index && r.Result == row.Result }) {
			t.Errorf("the finished row %s was lost", row.Label())
		}
	}
	for _, row := range record.Rows {
		// The fault takes a moment to be felt, and may miss a row's last instants.
		end := row.StartedAt.Add(results.Milliseconds(row.ExecutionMS) - 500*time.Millisecond)
		if f.spoils && row.Result == results.Pass && row.StartedAt.Before(from) && end.After(until) {
			t.Errorf("%s passed through the fault", row.Label())
		}
		if f.exit != 1 && row.Result == results.Fail {
			t.Errorf("%s blames the SUT: %s", row.Label(), row.Message)
		}
	}
	late := inject != nil && f.exit != 0 && record.Counts()[results.Pass] == soakRows
	if !late {
		f.wantVerdict(run, record)
	}

	figures.Lock()
	defer figures.Unlock()
	figures.runs++
	if late {
		figures.late++
	}
	if f.exit == killed {
		figures.slowestSweep = max(figures.slowestSweep, swept)
	}
}

// wantNothingLeft returns how long that took.
func (f fault) wantNothingLeft(run *finished) time.Duration {
	began, allowed := time.Now(), time.Duration(0)
	if f.reaped {
		allowed = patience
	}
	err := eventually(allowed, func() error {
		if left := leftovers(run.t, run.ID); left != "" {
			return errors.New("left in Docker: " + left)
		}
		if f.reaped {
			_, err := os.Stat(filepath.Join(run.Dir, results.ManifestFile))
			return err
		}
		return nil
	})
	if err != nil {
		run.t.Errorf("%v\n%s", err, run.Output)
	}
	took := time.Since(began)
	if testenv.Full() && f.exit == killed && took > reapLimit {
		run.t.Errorf("cleaning up took %v", took)
	}
	return took
}

func (f fault) wantVerdict(run *finished, record *results.Record) {
	t := run.t
	// The run may have finished its own interruption before a second one came.
	if run.Exit != f.exit && (f.name != "second SIGINT" || run.Exit != 130) {
		t.Errorf("exit code %d, want %d\n%s", run.Exit, f.exit, run.Output)
	}
	if code, _ := record.Verdict(); f.exit != 0 && code == 0 {
		t.Errorf("the folder reads as a pass\n%s", run.Output)
	}
	if f.name != "full disk" && len(run.rows()) != soakRows {
		t.Errorf("report.csv lacks planned rows:\n%s", run.file(results.CSVFile))
	}
	said := run.Output
	check(t, filepath.WalkDir(run.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if !entry.Type().IsRegular() {
			t.Errorf("%s is not a regular file", path)
		} else if slices.Contains([]string{results.CSVFile, results.RunFile, results.SUTLog}, entry.Name()) {
			content, _ := os.ReadFile(path)
			said += string(content)
		}
		return nil
	}))
	if !strings.Contains(said, f.cause) {
		t.Errorf("nothing says %q\n%s", f.cause, run.Output)
	}
}
