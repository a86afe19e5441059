// Package importer makes data folders and tile caches from the files that a
// team has: imagery, photographs, and flight logs with their video. It never
// changes a source, and leaves nothing behind when it fails.
package importer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/sync/errgroup"
	"golang.org/x/term"

	"tierloop/internal/base/disk"
	"tierloop/internal/base/exit"
	"tierloop/internal/base/text"
)

// Output is where an import goes.
type Output struct {
	Dir string    // new or empty
	Log io.Writer // gets progress, what was left out, and what was made
}

func (o Output) say(format string, args ...any) {
	fmt.Fprintln(o.Log, text.Clean(fmt.Sprintf(format, args...)))
}

// leftOut names the files that an import did not use.
func (o Output) leftOut(why string, names []string) {
	if len(names) > 0 {
		o.say("left out, %s: %s", why, text.Some(names))
	}
}

// progress draws a bar on a terminal. total is -1 when it is not known.
func (o Output) progress(what string, total int) *progressbar.ProgressBar {
	file, _ := o.Log.(*os.File)
	return progressbar.NewOptions(total, progressbar.OptionSetWriter(o.Log), progressbar.OptionSetDescription(what),
		progressbar.OptionSetVisibility(file != nil && term.IsTerminal(int(file.Fd()))), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
}

// fill creates the folder and has write fill it.
func (o Output) fill(write func() error, sources ...string) error {
	for _, source := range sources {
		if _, err := os.Stat(source); err != nil {
			return exit.With(exit.Usage, err)
		} else if disk.Inside(o.Dir, source) {
			return exit.Errorf(exit.Usage, "--out %s is inside %s, which an import never changes: choose a folder outside it", o.Dir, source)
		}
	}
	present, absent := os.ReadDir(o.Dir)
	if len(present) > 0 {
		return exit.Errorf(exit.Usage, "%s holds other files, such as %q: choose a new or empty --out", o.Dir, present[0].Name())
	} else if absent != nil && !errors.Is(absent, os.ErrNotExist) {
		return exit.With(exit.Usage, absent)
	} else if err := os.MkdirAll(o.Dir, 0o755); err != nil {
		return exit.With(exit.Usage, err)
	}
	err := write()
	if err != nil {
		written, _ := os.ReadDir(o.Dir)
		for _, entry := range written {
			_ = os.RemoveAll(filepath.Join(o.Dir, entry.Name())) // the first error is the one to report
		}
		if absent != nil {
			_ = os.Remove(o.Dir)
		}
	}
	return err
}

// each calls work for 0 to count-1, on all cores, until one fails.
func each(ctx context.Context, count int, work func(ctx context.Context, i int) error) error {
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < count && working.Err() == nil; i++ {
		group.Go(func() error { return work(working, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// stream runs one of GDAL's or ffmpeg's programs, and has read take its output.
// The program's failure is blamed on the input.
func stream(ctx context.Context, read func(io.Reader) error, program string, args ...string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd := exec.CommandContext(ctx, program, args...)
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		install := "GDAL (Debian: gdal-bin)"
		if strings.HasPrefix(program, "ff") {
			install = "ffmpeg"
		}
		return exit.Errorf(exit.NoVerdict, "%w\n  install %s", err, install)
	}
	errRead := read(out)
	if errRead != nil {
		stop()
	}
	if err = cmd.Wait(); err != nil && cmd.ProcessState.Exited() {
		return exit.Errorf(exit.Usage, "%s cannot read it: %s", program, text.Cut(strings.TrimSpace(complaint.String()), 600))
	} else if errRead != nil {
		return errRead
	}
	return err
}

// run is stream for a short output.
func run(ctx context.Context, program string, args ...string) (out []byte, err error) {
	err = stream(ctx, func(r io.Reader) (err error) { out, err = io.ReadAll(r); return err }, program, args...)
	return out, err
}
