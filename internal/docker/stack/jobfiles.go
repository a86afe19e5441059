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
)

// packJob opens everything to all, since the image decides who the user is.
func packJob(w io.Writer, job Job) error {
	archive, dir := tar.NewWriter(w), job.Dir
	for _, name := range []string{JobDir, JobOut} {
		if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name[1:], Mode: 0o777}); err != nil {
			return err
		}
	}
	for name, content := range job.Files {
		if err := archive.WriteHeader(&tar.Header{Name: path.Join(JobDir[1:], name), Mode: 0o666, Size: int64(len(content))}); err != nil {
			return err
		}
		if _, err := io.WriteString(archive, content); err != nil {
			return err
		}
	}
	if dir == "" {
		return archive.Close()
	}
	files := os.DirFS(dir)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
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
		header := &tar.Header{Name: path.Join(JobDir[1:], name), Mode: 0o777}
		switch {
		case info.IsDir():
			header.Typeflag = tar.TypeDir
		case info.Mode()&fs.ModeSymlink != 0:
			header.Typeflag = tar.TypeSymlink
			if header.Linkname, err = os.Readlink(filepath.Join(dir, name)); err != nil {
				return err
			}
		case info.Mode().IsRegular():
			if header.Size = info.Size(); info.Mode()&0o100 == 0 {
				header.Mode = 0o666
			}
		default:
			return nil
		}
		if err := archive.WriteHeader(header); err != nil || header.Size == 0 {
			return err
		}
		file, err := files.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.CopyN(archive, file, header.Size)
		return err
	})
	return errors.Join(err, archive.Close())
}
