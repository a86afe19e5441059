package tilecache

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"tierloop/internal/data/table"
)

// MonthsBefore counts a month as 30.44 days.
func MonthsBefore(reference time.Time, months int) time.Time {
	return reference.AddDate(0, 0, -(months*3044+99)/100)
}

var sidecarDate = regexp.MustCompile(`("capture_date"\s*:\s*)"[^"]*"`)

// Redate sets every tile's date in the cache in dir, in the manifest and the
// sidecars. The SUT may depend on the rest of either, so that stays.
func Redate(dir string, captured time.Time) error {
	date := captured.Format(time.DateOnly)
	tiles, err := Read(dir)
	if err != nil {
		return err
	}
	for _, tile := range tiles {
		path := sidecarOf(tile.Path)
		sidecar, err := os.ReadFile(path)
		if err == nil {
			err = os.WriteFile(path, sidecarDate.ReplaceAll(sidecar, []byte(`$1"`+date+`"`)), 0o644)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}

	t, err := table.Open(filepath.Join(dir, ManifestFile), manifestColumns...)
	if err != nil {
		return err
	}
	defer t.Close()
	var manifest bytes.Buffer
	out := csv.NewWriter(&manifest)
	out.Comma = t.Delimiter
	_ = out.Write(t.Header) // a buffer takes everything
	for r, err := range t.Rows() {
		if err != nil {
			return err
		}
		r.Cells[t.Index("capture_date")] = date
		_ = out.Write(r.Cells)
	}
	out.Flush()
	return os.WriteFile(t.Path, manifest.Bytes(), 0o644)
}
