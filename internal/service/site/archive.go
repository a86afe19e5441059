package site

import (
	"archive/tar"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"
)

const (
	copyBuffer   = 256 << 10
	unpackBuffer = 1 << 20
)

// File is a regular file below some folder.
type File struct {
	Path   string `json:"path"` // with forward slashes
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256,omitempty"`
}

// Unpacked says what came out of an archive.
type Unpacked struct {
	Files   []File
	Skipped []string // links, devices and paths that lead outside
}

// ErrTooLarge reports an archive over Unpack's limit.
var ErrTooLarge = errors.New("over the size limit")

// Pack writes everything below dir as a tar archive. dir may be the SUT's to
// write, so links are never followed: whatever is not a regular file or a
// folder goes in as a bare entry, which Unpack reports as skipped.
func Pack(w io.Writer, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	archive := tar.NewWriter(w)
	buffer := make([]byte, copyBuffer)
	err = walk(dir, func(name string, entry fs.DirEntry) error {
		if !entry.Type().IsRegular() {
			return archive.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeFifo})
		}
		f, size, err := openRegular(root, name)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o644}); err != nil {
			return err
		}
		_, err = io.CopyBuffer(archive, io.LimitReader(f, size), buffer)
		return err
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

// walk visits all but the folders below dir. Unlike fs.WalkDir it accepts
// names that are not UTF-8.
func walk(dir string, visit func(name string, entry fs.DirEntry) error) error {
	// The separator makes a dir that is itself a link count as its target.
	return filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) && entry != nil {
			return nil // a running SUT rotated it away
		}
		if err != nil || entry.IsDir() {
			return err
		}
		name, err := filepath.Rel(dir, path)
		if err != nil {
			return err
		}
		return visit(filepath.ToSlash(name), entry)
	})
}

func openRegular(root *os.Root, name string) (*os.File, int64, error) {
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a fifo must not hang us
	if err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", name)
	}
	if err != nil {
		_ = f.Close()
		return nil, 0, err
	}
	return f, info.Size(), nil
}

// Unpack writes the regular files of an untrusted tar archive below dir, as
// our own, and hashes them on the way. Files that would take the total past
// limit bytes end it with ErrTooLarge. What was written is always returned.
func Unpack(r io.Reader, dir string, limit int64) (Unpacked, error) {
	var out Unpacked
	var made string // the latest folder
	archive := tar.NewReader(r)
	buffers := [2][]byte{make([]byte, unpackBuffer), make([]byte, unpackBuffer)}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The sender's own failure follows its last byte.
			_, err = io.Copy(io.Discard, r)
			return out, err
		}
		if err != nil {
			return out, err
		}
		switch {
		case header.Typeflag == tar.TypeDir:
		case header.Typeflag != tar.TypeReg || !filepath.IsLocal(header.Name):
			out.Skipped = append(out.Skipped, header.Name)
		case header.Size > limit:
			return out, fmt.Errorf("%s: %w", header.Name, ErrTooLarge)
		default:
			limit -= header.Size
			path := filepath.Join(dir, header.Name)
			if folder := filepath.Dir(path); folder != made {
				if err := os.MkdirAll(folder, 0o755); err != nil {
					return out, err
				}
				made = folder
			}
			sum, err := unpackFile(path, archive, header.Size, buffers)
			if err != nil {
				return out, err
			}
			out.Files = append(out.Files, File{filepath.ToSlash(filepath.Clean(header.Name)), header.Size, sum})
		}
	}
}

func unpackFile(path string, content io.Reader, size int64, buffers [2][]byte) (string, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NOFOLLOW, 0o644)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	err = copyToBoth(f, sum, content, size, buffers)
	return hex.EncodeToString(sum.Sum(nil)), errors.Join(err, f.Close())
}

// copyToBoth fills one buffer while w and sum each take the other, so that the slowest of the three sets the pace.
func copyToBoth(w io.Writer, sum hash.Hash, r io.Reader, size int64, buffers [2][]byte) error {
	var taking errgroup.Group
	for ; ; buffers[0], buffers[1] = buffers[1], buffers[0] {
		n, readErr := io.ReadFull(r, buffers[0][:min(size, int64(len(buffers[0])))])
		if err := taking.Wait(); err != nil {
			return err
		}
		part := buffers[0][:n]
		if size -= int64(n); size == 0 || readErr != nil {
			_, err := io.MultiWriter(w, sum).Write(part)
			return cmp.Or(readErr, err)
		}
		for _, to := range []io.Writer{w, sum} {
			taking.Go(func() error { _, err := to.Write(part); return err })
		}
	}
}
