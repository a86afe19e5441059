package report

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"tierloop/internal/evidence/results"
)

type manifest struct {
	FormatVersion int    `json:"format_version"`
	Files         []file `json:"files"`
}

// file is any file of a run's folder but the manifest.
type file struct {
	Path string `json:"path"`
	// PathBytes has a path that is not UTF-8, which a JSON string cannot hold.
	PathBytes []byte `json:"path_bytes,omitempty"`
	Size      int64  `json:"size"`
	SHA256    string `json:"sha256"`

	state fileState
}

// fileState changes when a file does. A run may hold many, and an fs.FileInfo is six times the size.
type fileState struct {
	inode          uint64
	size, modified int64
	regular        bool
}

func stateOf(info fs.FileInfo) fileState {
	return fileState{info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime().UnixNano(), info.Mode().IsRegular()}
}

func (f *file) UnmarshalJSON(text []byte) error {
	type plain file
	err := json.Unmarshal(text, (*plain)(f))
	if f.PathBytes != nil {
		f.Path = string(f.PathBytes)
	}
	return err
}

// listFiles walks a run's folder, following no link inside it.
func listFiles(dir string) ([]file, error) {
	var files []file
	root := dir + string(filepath.Separator) // the folder itself may be named by a link
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if path, err = filepath.Rel(dir, path); err != nil {
			return err
		}
		f := file{Path: filepath.ToSlash(path), Size: info.Size(), state: stateOf(info)}
		if !utf8.ValidString(f.Path) {
			f.PathBytes = []byte(f.Path)
		}
		if f.Path != results.ManifestFile {
			files = append(files, f)
		}
		return nil
	})
	return files, err
}

// hashFiles fills in the hash of each file that wants accepts, on every core.
func hashFiles(ctx context.Context, dir string, files []file, wants func(*file) bool) error {
	group, ctx := errgroup.WithContext(ctx)
	queue := make(chan *file, len(files))
	for i := range files {
		if wants(&files[i]) {
			queue <- &files[i]
		}
	}
	close(queue)
	for range min(runtime.GOMAXPROCS(0), len(queue)) {
		group.Go(func() error {
			buffer := make([]byte, 256<<10)
			for f := range queue {
				if err := f.hash(ctx, dir, buffer); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (f *file) hash(ctx context.Context, dir string, buffer []byte) error {
	path := filepath.Join(dir, f.Path)
	if !f.state.regular {
		return fmt.Errorf("%q is not a regular file, so it cannot be evidence", path)
	}
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	hash := sha256.New()
	for f.Size = 0; err == nil; err = cmp.Or(err, ctx.Err()) {
		var n int
		n, err = in.Read(buffer)
		hash.Write(buffer[:n])
		f.Size += int64(n)
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	f.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return nil
}
