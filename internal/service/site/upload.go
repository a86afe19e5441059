package site

import (
	"archive/tar"
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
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
	r, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer r.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, r); err != nil {
		return "", err
	}
	sum := hex.EncodeToString(hash.Sum(nil))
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
		err = walk(dir, func(name string, _ fs.DirEntry) error {
			files[name] = filepath.Join(dir, name)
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
	archive := tar.NewWriter(buffered)
	buffer := make([]byte, copyBuffer)
	for _, name := range names {
		info, err := os.Stat(files[name])
		if err != nil {
			return err
		}
		r, err := os.Open(files[name])
		if err != nil {
			return err
		}
		if err := errors.Join(packFile(archive, name, info.Size(), r, buffer), r.Close()); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), buffered.Flush())
}

// held returns the SHA-256 of those of the offered tiles, whose names are
// sorted, that the site has. Any other is removed.
func (s *Server) held(_ context.Context, offer []string) (map[string]string, error) {
	dir, held := s.dirs.Tiles, map[string]string{}
	return held, walk(dir, func(name string, _ fs.DirEntry) error {
		path := filepath.Join(dir, name)
		if _, offered := slices.BinarySearch(offer, name); offered {
			held[name], _ = s.digests.of(path) // what cannot be read is sent again
		} else {
			s.digests.Delete(path)
			return os.Remove(path)
		}
		return nil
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
