package disk

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// EachFile visits the regular files at or below root in order of name. It
// follows links, as data sets are often kept behind them. name is the path
// below root, with forward slashes, and empty when root is a file.
func EachFile(root string, visit func(path, name string) error) error {
	return eachFile(root, "", nil, visit)
}

func eachFile(file, name string, above []fs.FileInfo, visit func(path, name string) error) error {
	info, err := os.Stat(file)
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return visit(file, name)
	case !info.IsDir():
		return &fs.PathError{Op: "read", Path: file, Err: errors.New("not a regular file")}
	case slices.ContainsFunc(above, func(folder fs.FileInfo) bool { return os.SameFile(folder, info) }):
		return &fs.PathError{Op: "read", Path: file, Err: errors.New("a link to a folder above it")}
	}
	entries, err := os.ReadDir(file)
	for _, entry := range entries {
		if err == nil {
			err = eachFile(filepath.Join(file, entry.Name()), path.Join(name, entry.Name()), append(above, info), visit)
		}
	}
	return err
}
