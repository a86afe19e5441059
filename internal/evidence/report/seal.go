package report

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"tierloop/internal/base/disk"
	"tierloop/internal/evidence/results"
)

// hashed is a file's hash, and how the file looked when the hash was right.
type hashed struct {
	sha256 string
	state  fileState
}

// Hashed takes the SHA-256, in hex, of a file that has just been written, so that
// Seal need not read it again unless it changes. The path is as for os.Open.
func (w *Writer) Hashed(path, sha256 string) {
	info, errStat := os.Lstat(path)
	name, errRel := filepath.Rel(w.dir, path)
	if errStat == nil && errRel == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.hashed[filepath.ToSlash(name)] = hashed{sha256, stateOf(info)}
	}
}

// Seal comes after Finish, and after anything that may remove files. It writes
// the manifest and nothing else, and lets go of the folder.
func (w *Writer) Seal() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.release()
	err := w.failed(w.writeManifest())
	if err != nil {
		_ = w.saveRun() // with the problem, if there is room
	}
	return err
}

func (w *Writer) writeManifest() error {
	files, err := listFiles(w.dir)
	if err != nil {
		return err
	}
	for i, f := range files {
		if known := w.hashed[f.Path]; known.state == f.state {
			files[i].SHA256 = known.sha256
		}
	}
	clear(w.hashed)
	// An interrupted run gets its manifest too.
	if err := hashFiles(context.Background(), w.dir, files, func(f *file) bool { return f.SHA256 == "" }); err != nil {
		return err
	}
	return disk.Replace(w.path(results.ManifestFile), 0o666, func(out io.Writer) error {
		return writeJSON(out, manifest{results.FormatVersion, files})
	})
}

// FinishAbandoned finishes and seals the folder of a run whose process died:
// what had ended keeps its row, and the rest get ERROR rows. finish does that
// with the folder's Writer. It leaves a sealed folder alone, and refuses a live one.
func FinishAbandoned(dir string, finish func(*Writer) error) error {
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
	record.Run.Scan = nil // whatever it says, the reports themselves were not scanned
	w := newWriter(dir, *record)
	_ = os.Remove(w.path(results.ManifestFile + disk.PartialSuffix))
	return finish(w)
}
