package canary

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"tierloop/internal/evidence/scan"
)

// Report is what the scan of a folder came to.
type Report struct {
	Files     int              `json:"files"`
	Bytes     int64            `json:"bytes"`
	Leaks     []Leak           `json:"findings"`
	Unscanned []scan.Unscanned `json:"unscanned"`
}

// Scan looks for secrets in any folder, and changes nothing.
func Scan(ctx context.Context, dir string, secrets []scan.Secret) (Report, error) {
	return search(ctx, scan.New(secrets), dir, nil, nil)
}

func search(ctx context.Context, m *scan.Matcher, dir string, allow map[string][]string, skip func(string) bool) (Report, error) {
	result, err := m.Dir(ctx, dir, skip)
	report := Report{result.Files, result.Bytes, []Leak{}, append([]scan.Unscanned{}, result.Unscanned...)}
	for _, finding := range result.Findings {
		// A name goes into the manifest and the reports, whichever sink its file is.
		if sink := sinkOf(finding.Path); finding.Path != finding.Shown || !slices.Contains(allow[finding.Class], sink) {
			report.Leaks = append(report.Leaks, Leak{sink, finding})
		}
	}
	return report, err
}

// Quarantine moves what leaks, and what could not be scanned, from dir to the
// same place below private, which only its owner can enter.
func (r Report) Quarantine(dir, private string) error {
	var names []string
	for _, leak := range r.Leaks {
		names = append(names, leak.Path)
	}
	for _, unscanned := range r.Unscanned {
		names = append(names, unscanned.Path)
	}
	if len(names) == 0 {
		return nil
	}
	if err := errors.Join(os.MkdirAll(private, 0o700), os.Chmod(private, 0o700)); err != nil {
		return err
	}
	slices.Sort(names) // a folder before what it holds
	var errs []error
	for _, name := range slices.Compact(names) {
		if err := move(filepath.Join(dir, name), filepath.Join(private, name)); err != nil {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// move keeps the paths out of its error, since a name can be the leak.
func move(from, to string) error {
	if _, err := os.Lstat(from); errors.Is(err, fs.ErrNotExist) {
		return nil // it went with its folder
	}
	if _, err := os.Lstat(to); err == nil {
		return errors.New("the private folder already has a file of that name")
	}
	err := os.MkdirAll(path.Dir(to), 0o700)
	if err == nil {
		err = os.Rename(from, to)
	}
	return errors.Unwrap(err)
}
