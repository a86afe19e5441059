package command

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"path"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// What a command may write into its folder, besides any evidence.
const (
	junitFile        = "junit.xml"
	measurementsFile = "measurements.jsonl"

	junitVariable = "JUNIT_OUT"
	maxFileSize   = 64 << 20
)

// Env tells a command where to write. out is an empty folder, as the command sees it.
func Env(out string) map[string]string {
	return map[string]string{
		"EVIDENCE_OUT":     out,
		junitVariable:      path.Join(out, junitFile),
		"MEASUREMENTS_OUT": path.Join(out, measurementsFile),
	}
}

// parseFile gives parse a file's text.
func parseFile[T any](files fs.FS, name string, parse func(io.Reader) ([]T, error)) ([]T, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() > maxFileSize {
		return nil, cmp.Or(err, fmt.Errorf("%s is larger than the limit of %d MiB", name, maxFileSize>>20))
	}
	parsed, err := parse(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return parsed, nil
}
