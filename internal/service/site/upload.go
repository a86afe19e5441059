package site

import (
	"archive/tar"
	"bufio"
	"bytes"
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

type area string

const (
	areaTiles  area = "tiles"
	areaFrames area = "frames"
)

type offer struct {
	Area  area
	Names []string // sorted
}

const (
	callHeld  wire.Call[offer, map[string]string] = "site.held"
	streamPut wire.Stream[area]                   = "site.put"
)

// Content is a file on our side or, when Path is empty, bytes.
type Content struct {
	Path string
	Data []byte
}

func (c Content) open() (io.ReadCloser, int64, error) {
	if c.Path == "" {
		return io.NopCloser(bytes.NewReader(c.Data)), int64(len(c.Data)), nil
	}
	info, err := os.Stat(c.Path)
	if err != nil {
		return nil, 0, err
	}
	f, err := os.Open(c.Path)
	return f, info.Size(), err
}

// digests remembers the SHA-256 of files by path, so each is read once a run.
type digests struct{ sync.Map }

func (d *digests) of(c Content) (string, error) {
	if sum, ok := d.Load(c.Path); ok {
		return sum.(string), nil
	}
	r, _, err := c.open()
	if err != nil {
		return "", err
	}
	defer r.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, r); err != nil {
		return "", err
	}
	sum := hex.EncodeToString(hash.Sum(nil))
	if c.Path != "" {
		d.Store(c.Path, sum)
	}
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
	files := map[string]Content{}
	var err error
	if dir != "" {
		err = walk(dir, func(name string, _ fs.DirEntry) error {
			files[name] = Content{Path: filepath.Join(dir, name)}
			return nil
		})
	}
	if err == nil {
		err = c.upload(ctx, areaTiles, files)
	}
	if err != nil {
		return fmt.Errorf("send the tile cache %s: %w", dir, err)
	}
	c.tiles = &dir
	return nil
}

// Stage puts frames on the site, unless they are there, and returns the
// names by which cues refer to them.
func (c *Client) Stage(ctx context.Context, frames []Content) ([]string, error) {
	names := make([]string, len(frames))
	files := map[string]Content{}
	for i, frame := range frames {
		var err error
		if names[i], err = c.digests.of(frame); err != nil {
			return nil, err
		}
		files[names[i]] = frame
	}
	return names, c.upload(ctx, areaFrames, files)
}

// upload hashes only what the site has a version of, so a new site costs one reading of each file.
func (c *Client) upload(ctx context.Context, to area, files map[string]Content) error {
	names := slices.Sorted(maps.Keys(files))
	held, err := callHeld.Do(ctx, c.peer, offer{to, names})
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
	return streamPut.Send(ctx, c.peer, to, func(w io.Writer) error { return send(w, missing, files) })
}

func send(w io.Writer, names []string, files map[string]Content) error {
	buffered := bufio.NewWriterSize(w, copyBuffer)
	archive := tar.NewWriter(buffered)
	buffer := make([]byte, copyBuffer)
	for _, name := range names {
		r, size, err := files[name].open()
		if err != nil {
			return err
		}
		if err := errors.Join(packFile(archive, name, size, r, buffer), r.Close()); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), buffered.Flush())
}

func (s *server) dir(a area) string {
	if a == areaTiles {
		return s.Tiles
	}
	return filepath.Join(s.Frames, stagedFrames)
}

// held returns the SHA-256 of those of the offered files that the site has. Tiles
// that were not offered are removed; frames stay, for later scenarios and runs.
func (s *server) held(_ context.Context, o offer) (map[string]string, error) {
	dir, held := s.dir(o.Area), map[string]string{}
	return held, walk(dir, func(name string, _ fs.DirEntry) error {
		path := filepath.Join(dir, name)
		if _, offered := slices.BinarySearch(o.Names, name); offered {
			held[name], _ = s.digests.of(Content{Path: path}) // what cannot be read is sent again
		} else if o.Area == areaTiles {
			s.digests.Delete(path)
			return os.Remove(path)
		}
		return nil
	})
}

func (s *server) put(_ context.Context, to area, rw io.ReadWriter) error {
	got, err := Unpack(rw, s.dir(to), math.MaxInt64)
	if err != nil {
		s.digests.Clear() // some file is half written
		return err
	}
	for _, f := range got.Files {
		s.digests.Store(filepath.Join(s.dir(to), f.Path), f.SHA256)
	}
	return nil
}
