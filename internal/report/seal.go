package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tierloop/internal/results"
)

// hashed is a file's hash, and how the file looked when the hash was right.
type hashed struct {
	sha256 string
	info   fs.FileInfo
}

// Hashed takes the SHA-256, in hex, of a file that has just been written, so that
// Seal need not read it again unless it changes. The path is as for os.Open.
func (w *Writer) Hashed(path, sha256 string) {
	info, errStat := os.Lstat(path)
	name, errRel := filepath.Rel(w.dir, path)
	if errStat == nil && errRel == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.hashed[filepath.ToSlash(name)] = hashed{sha256, info}
	}
}

// Seal comes after Finish and the search for secrets. It records the outcome of
// that search, writes the manifest, and lets go of the folder.
//
// If the scan has findings, every report is written again, including any that
// was quarantined, without the pieces of text for which holdsSecret is true.
func (w *Writer) Seal(scan *results.Scan, holdsSecret func(string) bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.release()
	w.record.Run.Scan = scan
	var err error
	if scan == nil || scan.Outcome == results.ScanClean {
		err = w.saveRun()
	} else {
		w.withhold(holdsSecret)
		err = w.rewrite()
	}
	if err == nil {
		err = w.writeManifest()
	}
	if err != nil {
		err = w.failed(err)
		_ = w.saveRun() // with the problem, if there is room
	}
	return err
}

// rewrite writes the stream and every view from memory.
func (w *Writer) rewrite() error {
	_ = w.stream.close() // it is about to be replaced
	var err error
	w.stream, err = newJournal(w.path(results.StreamFile), w.view(writeStream))
	return errors.Join(err, w.writeViews(viewNames...))
}

func (w *Writer) withhold(holdsSecret func(string) bool) {
	scrub := func(s *string) {
		if holdsSecret(*s) {
			*s = "[withheld: it held a secret]"
		}
	}
	for i := range w.record.Rows {
		row := &w.record.Rows[i]
		scrub(&row.Message)
		eachName(row, scrub)
		row.Evidence = slices.DeleteFunc(slices.Clone(row.Evidence), func(name string) bool {
			_, err := os.Lstat(w.path(name))
			return err != nil || holdsSecret(name)
		})
	}
	run := &w.record.Run
	for i := range run.Problems {
		scrub(&run.Problems[i])
	}
	for name, version := range run.Versions {
		scrub(&version)
		run.Versions[name] = version
	}
	if holdsSecret(string(run.Settings)) {
		run.Settings = nil
	}
	if holdsSecret(string(run.Bench)) {
		run.Bench = nil
	}
	// What is left comes from the suite's own definitions, which cannot be edited here.
	var stream strings.Builder
	if writeStream(&stream, &w.record) != nil || holdsSecret(stream.String()) {
		run.Scan = &results.Scan{Outcome: results.ScanIncomplete, Findings: append(slices.Clone(run.Scan.Findings), "the reports still hold a secret")}
	}
}

func (w *Writer) writeManifest() error {
	files, err := listFiles(w.dir)
	if err != nil {
		return err
	}
	for i, f := range files {
		known, ok := w.hashed[f.Path]
		if ok && os.SameFile(known.info, f.info) && known.info.Size() == f.Size && known.info.ModTime().Equal(f.info.ModTime()) {
			files[i].SHA256 = known.sha256
		}
	}
	// An interrupted run gets its manifest too.
	if err := hashFiles(context.Background(), w.dir, files, func(f *file) bool { return f.SHA256 == "" }); err != nil {
		return err
	}
	return replaceFile(w.path(results.ManifestFile), func(out io.Writer) error {
		return writeJSON(out, manifest{results.FormatVersion, files})
	})
}

// FinishAbandoned finishes and seals the folder of a run whose process died:
// what had ended keeps its row, and the rest get ERROR rows. The folder counts
// as not scanned for secrets. It leaves a sealed folder alone, and refuses a live one.
func FinishAbandoned(dir string) error {
	lock, err := lockFolder(dir, 2*time.Second) // a dying process closes its files one by one
	if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	defer lock.Close()
	if _, err := os.Lstat(filepath.Join(dir, results.ManifestFile)); err == nil {
		return nil
	}
	record, err := results.Read(dir)
	if err != nil {
		return err
	}
	w := newWriter(dir, *record)
	_ = os.Remove(w.path(results.ManifestFile + partialSuffix))
	// The stream may end in half a line, so it is written anew rather than added to.
	errFinish := w.Finish(results.Abandoned, "tierloop was killed")
	if err := replaceFile(w.path(results.StreamFile), w.view(writeStream)); err != nil || errFinish != nil {
		return cmp.Or(errFinish, unwritable(err))
	}
	return w.Seal(nil, nil)
}
