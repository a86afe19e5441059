package report

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tierloop/internal/base/exit"
	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
)

// Bundle is a run's folder that matches its manifest.
type Bundle struct {
	Dir    string
	Record *results.Record
	files  []file
}

// Size counts the bundle's files and bytes.
func (b *Bundle) Size() (files int, bytes int64) {
	for _, f := range b.files {
		bytes += f.Size
	}
	return len(b.files), bytes
}

// Difference is a file that is not as the manifest says.
type Difference struct{ Path, How string }

// How a file can differ.
const (
	Added   = "added"
	Changed = "changed"
	Missing = "missing"
)

// Verify checks a run's folder against its manifest. The error for a file that
// is changed, missing or added has exit code 1; for a run that was never sealed, 3.
func Verify(ctx context.Context, dir string) (*Bundle, error) {
	files, differences, err := check(ctx, dir, nil)
	if err != nil {
		return nil, err
	}
	if len(differences) > 0 {
		const most = 50
		var list strings.Builder
		for _, d := range differences[:min(len(differences), most)] {
			fmt.Fprintf(&list, "\n  %s: %s", d.How, text.Line(d.Path))
		}
		if more := len(differences) - most; more > 0 {
			fmt.Fprintf(&list, "\n  and %d more", more)
		}
		return nil, exit.Errorf(exit.Failed, "%s does not match its manifest%s", dir, &list)
	}
	record, err := results.Read(dir)
	if err != nil {
		return nil, err
	}
	return &Bundle{dir, record, files}, nil
}

// Differences compares with the manifest the files that keep accepts, or all if
// it is nil. The result is sorted by path.
func Differences(ctx context.Context, dir string, keep func(path string) bool) ([]Difference, error) {
	_, differences, err := check(ctx, dir, keep)
	return differences, err
}

func check(ctx context.Context, dir string, keep func(path string) bool) ([]file, []Difference, error) {
	listed, err := readManifest(dir)
	if err != nil {
		return nil, nil, err
	}
	files, err := listFiles(dir)
	if err != nil {
		return nil, nil, err
	}
	files = slices.DeleteFunc(files, func(f file) bool { return isLitter(f, listed) })
	if keep != nil {
		maps.DeleteFunc(listed, func(path string, _ file) bool { return !keep(path) })
		files = slices.DeleteFunc(files, func(f file) bool { return !keep(f.Path) })
	}
	err = hashFiles(ctx, dir, files, func(f *file) bool {
		want, ok := listed[f.Path]
		return ok && want.Size == f.Size && f.state.regular
	})
	if err != nil {
		return nil, nil, err
	}

	var differences []Difference
	for _, f := range files {
		switch want, ok := listed[f.Path]; {
		case !ok:
			differences = append(differences, Difference{f.Path, Added})
		case f.SHA256 == "" || f.SHA256 != want.SHA256:
			differences = append(differences, Difference{f.Path, Changed})
		}
		delete(listed, f.Path)
	}
	for path := range listed {
		differences = append(differences, Difference{path, Missing})
	}
	slices.SortFunc(differences, func(a, b Difference) int { return strings.Compare(a.Path, b.Path) })
	return files, differences, nil
}

// isLitter reports whether a file was added by a file browser, or by macOS to hold a listed file's attributes.
func isLitter(f file, listed map[string]file) bool {
	if _, ours := listed[f.Path]; ours || !f.state.regular {
		return false
	}
	dir, name := path.Split(f.Path)
	_, attributes := listed[dir+strings.TrimPrefix(name, "._")]
	return attributes || slices.Contains([]string{".DS_Store", "._.DS_Store", "Thumbs.db", "desktop.ini"}, name)
}

func readManifest(dir string) (map[string]file, error) {
	path := filepath.Join(dir, results.ManifestFile)
	content, err := os.ReadFile(path)
	if err != nil {
		if _, err := results.Read(dir); err != nil {
			return nil, err
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil, exit.Errorf(exit.NoVerdict, "%s has no %s: the run is incomplete (still going, or killed), or the file was removed", dir, results.ManifestFile)
		}
		return nil, err
	}
	var m manifest
	if err := json.Unmarshal(content, &m); m.FormatVersion > results.FormatVersion {
		return nil, exit.Errorf(exit.Usage, "%s: %w", path, results.UnknownVersion(m.FormatVersion))
	} else if err != nil {
		return nil, exit.Errorf(exit.Failed, "%s is damaged: %w", path, err)
	}
	listed := make(map[string]file, len(m.Files))
	for _, f := range m.Files {
		listed[f.Path] = f
	}
	return listed, nil
}

// Publishable returns an error unless the search for secrets left none in the bundle.
func (b *Bundle) Publishable() error {
	switch scan := b.Record.Run.Scan; {
	case scan == nil:
		return exit.Errorf(exit.NoVerdict, "%s was never scanned for secrets: do not publish it\n  check it by hand: tierloop scan %[1]s --secret-file FILE", b.Dir)
	case scan.Outcome != results.ScanClean && scan.Outcome != results.ScanQuarantined:
		return exit.Errorf(exit.NoVerdict, "%s may hold secrets, since its scan is incomplete: do not publish it\n  see secret_scan in its %s", b.Dir, results.RunFile)
	}
	return nil
}
