package placeholder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"tierloop/e2e/geo"
	"tierloop/internal/base/poll"
	"tierloop/internal/data/mark"
)

type frame struct {
	number   int // from its file's name
	position geo.Point
	located  bool
	missed   bool // it came while the SUT was down, and a newer one is waiting
}

// camera reads the frames that appear in a folder, each once.
type camera struct {
	Config
	last    string // the name of the last frame that was read
	resumed bool   // an earlier start had read some
}

// bookmark is the file, beside the FDR, that carries camera.last over a restart.
func (c *camera) bookmark() string { return filepath.Join(c.fdrDir, "last-frame") }

func openCamera(config Config) (*camera, error) {
	c := &camera{Config: config}
	if c.fdrDir == "" {
		return c, nil
	}
	last, err := os.ReadFile(c.bookmark())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	c.last, _, c.resumed = strings.Cut(string(last), "\n")
	return c, nil
}

// watch polls, which works on every kind of mount. Listing is the costly part,
// so it waits for the folder's time to change, or for a quarter of a second,
// since two changes can share one tick of the file system's clock.
func (c *camera) watch(ctx context.Context, frames chan<- frame) error {
	if c.frameDir == "" {
		return nil
	}
	var changed, listed time.Time
	for first := true; first || poll.Sleep(ctx, 10*time.Millisecond); first = false {
		info, err := os.Stat(c.frameDir)
		if err != nil || info.ModTime().Equal(changed) && time.Since(listed) < 250*time.Millisecond {
			continue
		}
		changed, listed = info.ModTime(), time.Now()
		entries, _ := os.ReadDir(c.frameDir) // the next round tries again
		for i, entry := range entries {
			if entry.Name() <= c.last {
				continue
			}
			f, ok, err := c.read(ctx, entry.Name())
			if err != nil {
				return err
			} else if !ok {
				continue
			}
			f.missed = first && i < len(entries)-1
			select {
			case frames <- f:
				c.keepPlace()
			case <-ctx.Done():
				return nil
			}
		}
	}
	return nil
}

// keepPlace overwrites the bookmark without truncating it, which on some file
// systems waits for the disk. A full disk must not stop the flight.
func (c *camera) keepPlace() {
	if c.fdrDir == "" || c.has(noFDR) {
		return
	}
	if file, err := os.OpenFile(c.bookmark(), os.O_WRONLY|os.O_CREATE, 0o644); err == nil {
		fmt.Fprintln(file, c.last)
		_ = file.Close()
	}
}

func (c *camera) read(ctx context.Context, name string) (f frame, ok bool, err error) {
	c.last = name
	if c.has(slowFrames) {
		poll.Sleep(ctx, 500*time.Millisecond)
	}
	data, err := os.ReadFile(filepath.Join(c.frameDir, name))
	if err == nil {
		f.position, err = mark.ReadJPEG(data)
	}
	if err == nil || errors.Is(err, mark.ErrNone) {
		f.number, _ = strconv.Atoi(strings.TrimSuffix(name, filepath.Ext(name)))
		f.located = err == nil
		return f, true, nil
	}
	if c.has(crashOnBadImage) {
		return f, false, fmt.Errorf("frame %s: %w", name, err)
	}
	if c.has(hangOnBadImage) {
		<-ctx.Done()
	}
	log.Printf("skipping frame %s: %v", name, err)
	return f, false, nil
}
