package stack

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"tierloop/internal/base/tarball"
)

// packJob opens everything to all, since the image decides who the user is.
func packJob(w io.Writer, job Job) error {
	archive, dir := tarball.NewWriter(w), job.Dir
	for _, name := range []string{JobDir, JobOut} {
		archive.Add(tar.Header{Typeflag: tar.TypeDir, Name: name[1:], Mode: 0o777}, nil)
	}
	for name, content := range job.Files {
		archive.Bytes(tar.Header{Name: path.Join(JobDir[1:], name), Mode: 0o666}, []byte(content))
	}
	if dir == "" {
		return archive.Close()
	}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if name != "." && (job.Files[name] != "" || path.Base(name) == ".git" || slices.Contains(job.Omit, filepath.Join(dir, name))) {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		header, source := tar.Header{Name: path.Join(JobDir[1:], name), Mode: 0o777}, filepath.Join(dir, name)
		switch {
		case info.IsDir():
			header.Typeflag = tar.TypeDir
			archive.Add(header, nil)
		case info.Mode()&fs.ModeSymlink != 0:
			header.Typeflag = tar.TypeSymlink
			if header.Linkname, err = os.Readlink(source); err == nil {
				archive.Add(header, nil)
			}
		case info.Mode().IsRegular():
			if info.Mode()&0o100 == 0 {
				header.Mode = 0o666
			}
			archive.File(header, source)
		}
		return err
	})
	return errors.Join(err, archive.Close())
}
