package site

import (
	"context"
	"io"
	"io/fs"
	"testing/fstest"
)

// FS shows listed files, whose content is elsewhere, as a file system.
func FS(files []File, open func(name string) (io.ReadCloser, error)) fs.FS {
	tree := fstest.MapFS{}
	for _, f := range files {
		tree[f.Path] = &fstest.MapFile{Sys: f.Size}
	}
	return remoteFS{tree, open}
}

// remoteFS leaves names and folders to MapFS, and supplies sizes and content.
type remoteFS struct {
	tree fstest.MapFS
	open func(name string) (io.ReadCloser, error)
}

func (r remoteFS) Open(name string) (fs.File, error) {
	info, err := r.tree.Stat(name)
	if err != nil || info.IsDir() {
		return r.tree.Open(name)
	}
	content, err := r.open(name)
	if err != nil {
		return nil, err
	}
	return remoteFile{content, sized{info}}, nil
}

func (r remoteFS) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := r.tree.ReadDir(name)
	for i, entry := range entries {
		info, _ := entry.Info() // held in memory
		entries[i] = fs.FileInfoToDirEntry(sized{info})
	}
	return entries, err
}

type remoteFile struct {
	io.ReadCloser
	info fs.FileInfo
}

func (f remoteFile) Stat() (fs.FileInfo, error) { return f.info, nil }

type sized struct{ fs.FileInfo }

func (s sized) Size() int64 {
	size, _ := s.Sys().(int64) // a folder has none
	return size
}

// FDR returns the FDR's files as they are now.
func (c *Client) FDR(ctx context.Context) (fs.FS, error) {
	files, err := c.ListFDR(ctx)
	return FS(files, func(name string) (io.ReadCloser, error) { return c.ReadFDR(ctx, name) }), err
}
