package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// What a command may write into its folder, besides any evidence.
const (
	junitFile        = "junit.xml"
	measurementsFile = "measurements.jsonl"

	maxFileSize = 64 << 20
)

// JUnitVariable names the JUnit file that a command is to write.
const JUnitVariable = "JUNIT_OUT"

// Env tells a command where to write. out is an empty folder, as the command sees it.
func Env(out string) map[string]string {
	return map[string]string{
		"EVIDENCE_OUT":     out,
		JUnitVariable:      path.Join(out, junitFile),
		"MEASUREMENTS_OUT": path.Join(out, measurementsFile),
	}
}

// ReadReport reads the JUnit file in the folder that Env named. output is the end of what the command printed.
func ReadReport(files fs.FS, output string) (Report, error) {
	return parseFile(files, junitFile, func(r io.Reader) (Report, error) { return parseJUnit(r, output) })
}

// ReadMeasurements reads the measurements in that folder, if there are any, and
// gives each the unit and limits that were declared for it.
func (s *Scenario) ReadMeasurements(files fs.FS) ([]Measurement, error) {
	measurements, err := parseFile(files, measurementsFile, parseMeasurements)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return resolve(slices.Concat(s.Measurements, measurements)), err
}

// parseFile gives parse a file's text.
func parseFile[T any](files fs.FS, name string, parse func(io.Reader) (T, error)) (none T, _ error) {
	file, err := files.Open(name)
	if err != nil {
		return none, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() > maxFileSize {
		return none, cmp.Or(err, fmt.Errorf("%s is larger than the limit of %d MiB", name, maxFileSize>>20))
	}
	parsed, err := parse(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err != nil {
		return none, fmt.Errorf("%s: %w", name, err)
	}
	return parsed, nil
}
