// Package report owns a run's folder: it stores rows as they end, writes the
// views of them, seals the folder with a manifest, and verifies and merges folders.
package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"tierloop/internal/base/disk"
	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/results"
)

// Writer fills the folder of a live run: Add for each planned line, then Finish,
// then Seal. It is safe for concurrent use.
type Writer struct {
	dir  string
	lock *os.File

	mu          sync.Mutex
	record      results.Record
	pending     map[int]bool // by plan index
	stream, csv *appendFile
	reserve     reserve
	hashed      map[string]hashed
	nextRefresh time.Time
}

// Create makes the run's folder inside resultsDir, and gives each skipped line
// its row. It never touches a folder that exists.
func Create(resultsDir string, run results.Run, plan results.Plan) (*Writer, error) {
	dir, err := results.RunDir(resultsDir, run.ID)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(resultsDir, 0o755); err != nil {
		return nil, unwritable(err)
	}
	if err := os.Mkdir(dir, 0o755); errors.Is(err, fs.ErrExist) {
		return nil, exit.Errorf(exit.Usage, "%s already exists, and a run's folder is never overwritten\n  choose another --run-id, or move that folder away", dir)
	} else if err != nil {
		return nil, unwritable(err)
	}
	run.FormatVersion, run.State = results.FormatVersion, results.Running
	if run.StartedAt.IsZero() {
		run.StartedAt = time.Now()
	}
	run.StartedAt = stamp(run.StartedAt)
	run.Tier, run.BuildKind, run.Shard = plan.Tier, plan.BuildKind, plan.Shard
	w := newWriter(dir, results.Record{Run: run, Plan: plan, Rows: make([]results.Row, 0, len(plan.Lines))})
	if err := w.start(); err != nil {
		w.release()
		return nil, errors.Join(unwritable(err), os.RemoveAll(dir))
	}
	return w, nil
}

func newWriter(dir string, record results.Record) *Writer {
	w := &Writer{dir: dir, record: record, pending: map[int]bool{}, hashed: map[string]hashed{}}
	for _, line := range record.Pending() {
		w.pending[line.Index] = true
	}
	return w
}

func (w *Writer) start() (err error) {
	if w.lock, err = lockFolder(w.dir, 0); err != nil {
		return err
	}
	if err := os.Mkdir(w.path(results.EvidenceDir), 0o755); err != nil {
		return err
	}
	for _, line := range w.record.Plan.Lines {
		if line.SkipReason != "" {
			w.accept(results.Row{Planned: line, StartedAt: w.record.Run.StartedAt, Result: results.Skip, Message: line.SkipReason})
		}
	}
	if w.stream, err = newAppendFile(w.path(results.StreamFile), w.view(writeStream)); err != nil {
		return err
	}
	if w.csv, err = newAppendFile(w.path(results.CSVFile), w.view(writeCSV)); err != nil {
		return err
	}
	if err := w.refresh(); err != nil {
		return err
	}
	w.reserve = newReserve(w.dir, len(w.pending))
	return nil
}

// Dir is the run's folder.
func (w *Writer) Dir() string { return w.dir }

func (w *Writer) path(name string) string { return filepath.Join(w.dir, filepath.FromSlash(name)) }

// Add stores the outcome of one planned line: its row, or one row for each of a
// command's cases. It adds what the line's folder holds to their evidence, and
// returns them as stored. After an error the run should stop; the rows are
// kept, and Finish tries again to save them.
func (w *Writer) Add(rows ...results.Row) ([]results.Row, error) {
	if len(rows) == 0 {
		return nil, errors.New("a planned line ended with no row")
	}
	line := rows[0].Planned
	evidence := listEvidence(w.dir, line)

	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.pending[line.Index] || slices.ContainsFunc(rows, func(r results.Row) bool { return r.Index != line.Index }) {
		return nil, fmt.Errorf("%s is not one line of the plan that has yet to end", line.Label())
	}
	first := len(w.record.Rows)
	for _, row := range rows {
		row.Evidence = slices.Concat(row.Evidence, evidence)
		w.accept(row)
	}
	stored := slices.Clone(w.record.Rows[first:])
	err := errors.Join(
		w.stream.add(func(out io.Writer) error { return results.Encode(out, results.Entries(stored)...) }),
		w.csv.add(func(out io.Writer) error { return appendCSV(out, stored) }),
	)
	if err == nil && len(w.pending) > 0 && time.Now().After(w.nextRefresh) {
		err = w.refresh()
	}
	return stored, w.failed(err)
}

func (w *Writer) accept(row results.Row) {
	w.record.Rows = append(w.record.Rows, storable(row))
	delete(w.pending, row.Index)
}

// Update changes the facts about the run. It must not keep its argument.
func (w *Writer) Update(change func(*results.Run)) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	before, _ := json.Marshal(w.record.Run)
	change(&w.record.Run)
	if after, err := json.Marshal(w.record.Run); err == nil && bytes.Equal(before, after) {
		return nil // most scenarios only confirm what is known
	}
	return w.failed(w.saveRun())
}

func (w *Writer) saveRun() error {
	return errors.Join(
		w.stream.add(func(out io.Writer) error { return results.Encode(out, results.Entry{Run: &w.record.Run}) }),
		disk.Replace(w.path(results.RunFile), 0o666, w.view(writeRun)),
	)
}

// refresh lets people watch a long run, and leaves the views of a killed one
// saying that it is incomplete. It takes at most a fiftieth of the run's time.
func (w *Writer) refresh() error {
	start := time.Now()
	err := w.writeViews(results.RunFile, results.JUnitFile, results.HTMLFile)
	w.nextRefresh = time.Now().Add(max(5*time.Second, 50*time.Since(start)))
	return err
}

// failed records a write that failed as a problem of the run, and spends
// reserved space on the rows that are waiting.
func (w *Writer) failed(err error) error {
	if err == nil {
		return nil
	}
	err = unwritable(err)
	if problem, _, _ := strings.Cut(err.Error(), ": "); !slices.Contains(w.record.Run.Problems, problem) {
		w.record.Run.Problems = append(w.record.Run.Problems, problem)
	}
	w.reserve.releaseFirst()
	_, _ = w.stream.flush(), w.csv.flush() // Finish tries once more, and reports
	return err
}

func unwritable(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		err = joined.Unwrap()[0] // the others have the same cause
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return exit.Errorf(exit.NoVerdict, "the results disk is full: %w\n  free some space, or choose another disk with --results-dir", err)
	}
	return exit.Errorf(exit.NoVerdict, "the results cannot be written: %w\n  choose a folder that you can write with --results-dir", err)
}

// Finish gives every line that has not ended an ERROR row with the reason why,
// and writes every view, with the rows in plan order. The outcome of the
// evidence's scan for secrets belongs in the run by then.
func (w *Writer) Finish(state results.State, why string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	run := &w.record.Run
	if run.EndedAt.IsZero() {
		run.EndedAt = stamp(time.Now())
	}
	if state == results.Complete && len(w.pending) > 0 {
		state = results.Aborted
	}
	run.State = state
	first := len(w.record.Rows)
	for _, line := range w.record.Pending() {
		w.accept(results.Row{
			Planned: line, StartedAt: run.EndedAt, Result: results.Error,
			Message: "did not finish: " + cmp.Or(why, "the run was "+string(state)), Evidence: listEvidence(w.dir, line),
		})
	}
	w.reserve.release()
	unfinished := w.record.Rows[first:]
	err := errors.Join(
		w.stream.add(func(out io.Writer) error {
			return results.Encode(out, append(results.Entries(unfinished), results.Entry{Run: run})...)
		}),
		// The old CSV must be whole too, in case there is no room for a sorted one.
		w.csv.add(func(out io.Writer) error { return appendCSV(out, unfinished) }),
	)
	w.record.Sort()
	// A stream that is not ours may end in half a line, so it cannot be added to.
	if quarantined := w.dropQuarantined(); quarantined || w.stream == nil {
		_ = w.stream.close()
		w.stream, err = newAppendFile(w.path(results.StreamFile), w.view(writeStream))
	}
	err = errors.Join(err, w.csv.close(), w.writeViews(viewNames...))
	w.csv = nil
	if err != nil {
		err = w.failed(err)
		_ = w.saveRun() // with the problem, if there is room
	}
	return err
}

// dropQuarantined takes out of the rows the evidence that the scan has moved away.
func (w *Writer) dropQuarantined() (changed bool) {
	if scan := w.record.Run.Scan; scan == nil || scan.Outcome == results.ScanClean {
		return false
	}
	for i := range w.record.Rows {
		row := &w.record.Rows[i]
		row.Evidence = slices.DeleteFunc(slices.Clone(row.Evidence), func(name string) bool {
			_, err := os.Lstat(w.path(name))
			changed = changed || err != nil
			return err != nil
		})
	}
	return changed
}

// Record is the run so far. Do not call it while another goroutine may Add.
func (w *Writer) Record() *results.Record { return &w.record }

func (w *Writer) release() {
	w.reserve.release()
	_, _ = w.stream.close(), w.csv.close() // each write has been checked
	w.stream, w.csv = nil, nil
	if w.lock != nil {
		_ = w.lock.Close()
	}
}

// stamp returns a time as reports keep it: in UTC, to the millisecond.
func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
