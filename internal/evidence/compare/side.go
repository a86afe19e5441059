package compare

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"tierloop/internal/evidence/report"
	"tierloop/internal/evidence/results"
)

type run struct {
	*results.Record
	dir   string
	fault error // why its stream cannot be read
}

// open refuses only what is no run at all. A damaged one is indeterminate.
func open(dir string) (run, error) {
	record, err := results.Read(dir)
	if err == nil {
		return run{record, dir, nil}, nil
	}
	for _, name := range []string{results.StreamFile, results.RunFile} {
		if _, absent := os.Stat(filepath.Join(dir, name)); absent == nil {
			return run{&results.Record{Run: results.Run{ID: filepath.Base(dir)}}, dir, err}, nil
		}
	}
	return run{}, err
}

// unusable is evidence that rules out any verdict on its scope.
type unusable struct{ error }

func isUnusable(err error) bool {
	_, ok := errors.AsType[unusable](err)
	return ok
}

// side is one run's part in the comparison of one scope.
type side struct {
	run
	name  string
	scope scope

	rows   map[string]bool // evidence folders; "" for a scope of the whole run
	doubts []string

	counts Summary
	digest hash.Hash
}

func newSide(name string, r run, s scope) *side {
	side := &side{run: r, name: name, scope: s, rows: map[string]bool{}, digest: sha256.New()}
	for _, row := range r.Rows {
		if s.perRow {
			side.rows[row.Dir()] = true
		} else {
			side.rows[""] = true
		}
	}
	return side
}

// both works on the two sides at once. A's error comes first, so that the
// reason given does not depend on which is faster.
func both(a, b *side, work func(*side) error) error {
	var errB error
	var done sync.WaitGroup
	done.Go(func() { errB = work(b) })
	errA := work(a)
	done.Wait()
	if errA != nil {
		return errA
	}
	return errB
}

func (s *side) unusablef(format string, args ...any) error {
	return unusable{fmt.Errorf("run %s: %w", s.name, fmt.Errorf(format, args...))}
}

// doubtf notes a reason why records may be lost or not the run's own. It keeps
// only the first, since one is enough to act on.
func (s *side) doubtf(format string, args ...any) {
	if len(s.doubts) == 0 {
		s.doubts = append(s.doubts, "run "+s.name+": "+fmt.Sprintf(format, args...))
	}
}

// check finds out whether the run is whole and the scope's files are its own.
func (s *side) check(ctx context.Context) error {
	switch {
	case s.fault != nil:
		return s.unusablef("%w", s.fault)
	case s.Run.State != results.Complete:
		return s.unusablef("cut short: its state is %q", s.Run.State)
	case len(s.Pending()) > 0:
		return s.unusablef("cut short: %s has no result", s.Pending()[0].Label())
	case !slices.ContainsFunc(s.Rows, results.Row.Judged):
		return s.unusablef("empty: no scenario ran to a verdict")
	}
	differences, err := report.Differences(ctx, s.dir, s.reads)
	if err != nil {
		return s.unusablef("its files cannot be tied to it: %w", err)
	}
	for _, d := range differences {
		switch d.How {
		case report.Missing:
			return s.unusablef("%s is missing", d.Path)
		case report.Added:
			return s.unusablef("%s is not tied to the run: its manifest does not list it", d.Path)
		}
		s.doubtf("%s is not as the run left it: it does not match the manifest", d.Path)
	}
	if i := slices.IndexFunc(s.Rows, func(row results.Row) bool { return row.Result == results.Error }); i >= 0 {
		s.doubtf("cut short: %s ended in ERROR", s.Rows[i].Label())
	}
	if len(s.Run.Problems) > 0 {
		s.doubtf("it had a fault: %s", s.Run.Problems[0])
	}
	if s.scope.perRow && s.Run.Scan != nil && len(s.Run.Scan.Findings) > 0 {
		s.doubtf("evidence that leaked a secret may have been moved out of it")
	}
	return nil
}

// reads reports whether a file of the run's folder counts for the scope.
func (s *side) reads(file string) bool {
	if file == results.StreamFile {
		return true
	}
	for ; file != "."; file = path.Dir(file) {
		row, name := path.Split(file)
		if s.rows[strings.TrimSuffix(row, "/")] && (name == s.scope.consults || slices.Contains(s.scope.files, name)) {
			return true
		}
	}
	return false
}

func (s *side) checkNotEmpty() error {
	if s.counts.Records == 0 {
		return s.unusablef("missing or empty: no %s in %s", s.scope.record, strings.Join(s.scope.files, " or "))
	}
	return nil
}

// summary has no digest when it would vouch for doubtful evidence.
func (s *side) summary() Summary {
	summary := s.counts
	if len(s.doubts) == 0 {
		summary.Digest = fmt.Sprintf("%x", s.digest.Sum(nil))
	}
	return summary
}
