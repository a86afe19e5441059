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
	"math"
	"os"
	"path/filepath"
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
	Files map[string]string // SHA-256 by name
}

const (
	callMissing wire.Call[offer, []string] = "site.missing"
	streamPut   wire.Stream[area]          = "site.put"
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

func (c *Client) upload(ctx context.Context, to area, files map[string]Content) error {
	request := offer{to, map[string]string{}}
	for name, content := range files {
		var err error
		if request.Files[name], err = c.digests.of(content); err != nil {
			return err
		}
	}
	missing, err := callMissing.Do(ctx, c.peer, request)
	if err != nil || len(missing) == 0 {
		return err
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

// missing lists the offered files that the site lacks. Tiles that were not
// offered are removed; frames stay, for later scenarios and runs.
func (s *server) missing(_ context.Context, o offer) ([]string, error) {
	dir := s.dir(o.Area)
	if o.Area == areaTiles {
		err := walk(dir, func(name string, _ fs.DirEntry) error {
			if _, ok := o.Files[name]; ok {
				return nil
			}
			s.digests.Delete(filepath.Join(dir, name))
			return os.Remove(filepath.Join(dir, name))
		})
		if err != nil {
			return nil, err
		}
	}
	var missing []string
	for name, want := range o.Files {
		path := filepath.Join(dir, name)
		if have, err := s.digests.of(Content{Path: path}); err != nil || have != want {
			s.digests.Delete(path)
			missing = append(missing, name)
		}
	}
	return missing, nil
}

func (s *server) put(_ context.Context, to area, rw io.ReadWriter) error {
	got, err := Unpack(rw, s.dir(to), math.MaxInt64)
	for _, f := range got.Files {
		s.digests.Store(filepath.Join(s.dir(to), f.Path), f.SHA256)
	}
	return err
}
