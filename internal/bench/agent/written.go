package agent

import (
	"archive/tar"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// stamp tells whether a file has changed without trusting the clock, and knows
// its content again when that has been added to or renamed.
type stamp struct {
	size     int64
	modified time.Time
	ends     [sha256.Size]byte
}

// hashEnds hashes the start and the end of a file's first size bytes.
func hashEnds(path string, size int64) (sum [sha256.Size]byte) {
	file, err := os.Open(path)
	if err != nil {
		return sum // packing it reports that
	}
	defer file.Close()
	n := min(size, 1<<10)
	both := make([]byte, 2*n)
	_, _ = file.ReadAt(both[:n], 0)
	_, _ = file.ReadAt(both[n:], size-n)
	return sha256.Sum256(both)
}

// evidenceFiles lists the regular files under the paths, each of which may be a
// link, and says what else it met.
func evidenceFiles(paths []string) (files map[string]stamp, uncollected []string) {
	files = map[string]stamp{}
	for _, root := range paths {
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			root += "/" // or the walk would stop at a link
		}
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			var info fs.FileInfo
			if err == nil && path == root {
				info, err = os.Stat(path)
			} else if err == nil {
				info, err = entry.Info()
			}
			switch {
			case err != nil:
				uncollected = append(uncollected, fmt.Sprintf("%q: %v", path, errors.Unwrap(err)))
			case info.Mode().IsRegular():
				files[filepath.Clean(path)] = stamp{info.Size(), info.ModTime(), hashEnds(path, info.Size())}
			case !info.IsDir():
				uncollected = append(uncollected, fmt.Sprintf("%q: not a regular file", path))
			}
			return nil
		})
	}
	return files, uncollected
}

// piece is a part of a file.
type piece struct {
	path     string
	from, to int64
}

// written returns the parts of the files that the scenario wrote. It leaves out
// what was on the board before, which may be a real flight's.
func written(before, now map[string]stamp) (pieces []piece, uncollected []string) {
	var changed []stamp
	for path, old := range before {
		if now[path] != old {
			changed = append(changed, old)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(now)) {
		p := piece{path: path, to: now[path].size}
		for _, old := range changed {
			if p.from < old.size && old.size <= p.to && hashEnds(path, old.size) == old.ends {
				p.from = old.size
			}
		}
		switch {
		case now[path] == before[path]:
		case p.from < p.to || p.to == 0:
			pieces = append(pieces, p)
		default:
			uncollected = append(uncollected, fmt.Sprintf("%q: it has what the board had before", path))
		}
	}
	return pieces, uncollected
}

func pack(w io.Writer, pieces []piece) error {
	archive := tar.NewWriter(w)
	for _, p := range pieces {
		file, err := os.Open(p.path)
		if err != nil {
			return err
		}
		err = archive.WriteHeader(&tar.Header{Name: strings.TrimPrefix(p.path, "/"), Size: p.to - p.from, Mode: 0o644})
		if err == nil {
			_, err = io.Copy(archive, io.NewSectionReader(file, p.from, p.to-p.from))
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return archive.Close()
}
