// Package disk owns the plain handling of a file by its path.
package disk

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"
)

// ReadStart returns a file's first n bytes, or all of a shorter one. Asking for
// one more than a limit tells a file that is over it, even one without end.
func ReadStart(path string, n int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, n))
}

// CopyTo writes a file's content to w.
func CopyTo(w io.Writer, path string) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return io.Copy(w, file)
}

// SHA256 returns a file's hash in hex, and its size.
func SHA256(path string) (sum string, size int64, err error) {
	hash := sha256.New()
	size, err = CopyTo(hash, path)
	return hex.EncodeToString(hash.Sum(nil)), size, err
}

// Create makes or empties a file, and has write fill it.
func Create(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// Inside reports whether path, which need not exist, is the folder dir or lies
// below it, either as it is written or where its links lead.
func Inside(path, dir string) bool {
	folder, errDir := os.Stat(dir)
	path, errPath := filepath.Abs(path)
	if errDir != nil || errPath != nil {
		return false
	}
	for written := range upwards(path) {
		resolved, err := filepath.EvalSymlinks(written)
		if err != nil {
			continue
		}
		for above := range upwards(resolved) {
			if info, err := os.Stat(above); err == nil && os.SameFile(info, folder) {
				return true
			}
		}
	}
	return false
}

// upwards yields an absolute path, and then each folder above it.
func upwards(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(path) && path != filepath.Dir(path) {
			path = filepath.Dir(path)
		}
	}
}
