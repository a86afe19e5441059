package canary

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/results"
)

// PrivateDir is where the files go that must not stay in a run's folder. It
// lies beside that folder, and no pattern for run-* matches it.
func PrivateDir(runDir string) string { return results.Beside(runDir, "quarantine") }

// Redact returns text without its secrets, for the terminal.
func (s *Set) Redact(text string) string {
	text, _ = s.matcher().Redact(text)
	return text
}

// clean redacts text that is bound for the reports. That keeps the reports in
// the bundle, and still counts as a leak, unless the class may appear in some
// evidence, which a message is free to quote.
func (s *Set) clean(text *string, place string) {
	redacted, hits := s.matcher().Redact(*text)
	*text = redacted
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, hit := range hits {
		if finding := describe(hit, reportSink, place) + "; redacted"; len(s.allow[hit.Class]) == 0 && !slices.Contains(s.inResults, finding) {
			s.inResults = append(s.inResults, finding)
		}
	}
}

// Clean redacts every text in a row that a SUT or a scenario can have written.
// Call it before the row is stored or shown.
func (s *Set) Clean(row *results.Row) {
	texts := []*string{&row.Message, &row.TestName, &row.Rerun}
	for i := range row.Measurements {
		texts = append(texts, &row.Measurements[i].Doc)
	}
	for i := range row.Evidence {
		texts = append(texts, &row.Evidence[i])
	}
	row.EachName(func(name *string) { texts = append(texts, name) })
	place := "the row of " + s.Redact(row.Planned.Label())
	for _, text := range texts {
		s.clean(text, place)
	}
}

func isReport(name string) bool { return sinkOf(name) == reportSink }

// Inspect scans a run's evidence, once nothing writes to it any more and before
// the reports are finished. It moves out what must not be published, and records
// the outcome in run.Scan and run.Problems.
func (s *Set) Inspect(ctx context.Context, dir string, run *results.Run) {
	for i := range run.Problems {
		s.clean(&run.Problems[i], results.RunFile)
	}
	bench := string(run.Bench)
	s.clean(&bench, results.RunFile)
	if bench != string(run.Bench) {
		run.Bench = []byte(bench)
	}

	findings, problems := s.sweep(ctx, dir, isReport)
	s.mu.Lock()
	defer s.mu.Unlock()
	findings = append(findings, s.inResults...)
	for _, variable := range s.undelivered() {
		problems = append(problems, fmt.Sprintf("the canary in %s never reached a SUT, so its absence from the evidence proves nothing", variable))
	}
	run.Scan = &results.Scan{Outcome: results.ScanClean, Findings: findings}
	run.Problems = append(run.Problems, problems...)
	if len(problems) > 0 {
		run.Scan.Outcome = results.ScanIncomplete
	} else if len(findings) > 0 {
		run.Scan.Outcome = results.ScanQuarantined
	}
}

// InspectReports does the same for the finished reports. They cannot record
// their own outcome, so it comes as an error with its exit code.
func (s *Set) InspectReports(ctx context.Context, dir string) error {
	findings, problems := s.sweep(ctx, dir, func(name string) bool { return name != results.EvidenceDir && !isReport(name) })
	err := errors.New("the reports are not fit to publish:\n  " + strings.Join(append(findings, problems...), "\n  "))
	switch {
	case len(findings) > 0:
		return exit.With(exit.Failed, err)
	case len(problems) > 0:
		return exit.With(exit.NoVerdict, err)
	}
	return nil
}

func (s *Set) sweep(ctx context.Context, dir string, skip func(string) bool) (findings, problems []string) {
	report, err := search(ctx, s.matcher(), dir, s.allow, skip)
	if err != nil {
		return nil, []string{"the scan for secrets did not finish: " + err.Error()}
	}
	moved := "; moved to ../" + filepath.Base(PrivateDir(dir))
	if err := report.Quarantine(dir, PrivateDir(dir)); err != nil {
		moved = ""
		problems = append(problems, "files that must not be published are still in the run's folder: "+err.Error())
	}
	for _, leak := range report.Leaks {
		findings = append(findings, leak.String()+moved)
	}
	for _, unscanned := range report.Unscanned {
		problems = append(problems, unscanned.String()+moved)
	}
	return findings, problems
}
