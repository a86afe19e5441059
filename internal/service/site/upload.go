package site

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"tierloop/internal/base/disk"
	"tierloop/internal/base/tarball"
	"tierloop/internal/wire"
)

const (
	callHeld  wire.Call[[]string, map[string]string] = "site.held"
	streamPut wire.Stream[wire.None]                 = "site.put"
)

// digests remembers the SHA-256 of files by path, so each is read once a run.
type digests struct{ sync.Map }

func (d *digests) of(path string) (string, error) {
	if sum, ok := d.Load(path); ok {
		return sum.(string), nil
	}
	sum, _, err := disk.SHA256(path)
	if err != nil {
		return "", err
	}
	d.Store(path, sum)
	return sum, nil
}

// SyncTiles makes the site's tile cache equal dir, sending only what differs.
// With no dir, it is emptied.
func (c *Client) SyncTiles(ctx context.Context, dir string) error {
	c.syncing.Lock()
	defer c.syncing.Unlock()
	if c.tiles != nil && *c.tiles == dir {
		return nil
	}
	c.tiles = nil
	files := map[string]string{}
	var err error
	if dir != "" {
		err = disk.EachFile(dir, func(path, name string) error {
			files[name] = path
			return nil
		})
	}
	if err == nil {
		err = c.upload(ctx, files)
	}
	if err != nil {
		return fmt.Errorf("send the tile cache %s: %w", dir, err)
	}
	c.tiles = &dir
	return nil
}

// upload hashes only what the site has a version of, so a new site costs one reading of each file.
func (c *Client) upload(ctx context.Context, files map[string]string) error {
	names := slices.Sorted(maps.Keys(files))
	held, err := callHeld.Do(ctx, c.peer, names)
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(names, func(name string) bool {
		if held[name] == "" {
			return false
		}
		sum, _ := c.digests.of(files[name]) // sending reports what cannot be read
		return sum == held[name]
	})
	if len(missing) == 0 {
		return nil
	}
	return streamPut.Send(ctx, c.peer, wire.None{}, func(w io.Writer) error { return send(w, missing, files) })
}

func send(w io.Writer, names []string, files map[string]string) error {
	buffered := bufio.NewWriterSize(w, copyBuffer)
	archive := tarball.NewWriter(buffered)
	for _, name := range names {
		archive.File(tar.Header{Name: name, Mode: 0o644}, files[name])
	}
	return errors.Join(archive.Close(), buffered.Flush())
}

// held returns the SHA-256 of those of the offered tiles, whose names are
// sorted, that the site has. Any other is removed, with the folders that it leaves empty.
func (s *Server) held(_ context.Context, offer []string) (map[string]string, error) {
	dir, held := s.dirs.Tiles, map[string]string{}
	return held, walk(dir, func(name string, _ fs.DirEntry) error {
		path := filepath.Join(dir, name)
		if _, offered := slices.BinarySearch(offer, name); offered {
			held[name], _ = s.digests.of(path) // what cannot be read is sent again
			return nil
		}
		s.digests.Delete(path)
		err := os.Remove(path)
		for folder := filepath.Dir(name); folder != "." && os.Remove(filepath.Join(dir, folder)) == nil; {
			folder = filepath.Dir(folder)
		}
		return err
	})
}

func (s *Server) put(_ context.Context, _ wire.None, rw io.ReadWriter) error {
	got, err := Unpack(rw, s.dirs.Tiles, math.MaxInt64)
	if err != nil {
		s.digests.Clear() // some file is half written
		return err
	}
	for _, f := range got.Files {
		s.digests.Store(filepath.Join(s.dirs.Tiles, f.Path), f.SHA256)
	}
	return nil
}
