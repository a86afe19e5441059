package placeholder

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"tierloop/internal/base/poll"
)

// misbehave runs the defects that are about the machine and not about
// navigation. Each stops at a gibibyte, to spare a host that sets no limits.
func misbehave(ctx context.Context, c Config, t tuning) error {
	if t.hostileFDR && c.fdrDir != "" {
		if err := plantOddFiles(c.fdrDir); err != nil {
			return err
		}
	}
	if err := c.leakLocally(); err != nil {
		return err
	}
	var held [][]byte
	hold := func(mebibytes int) { held = append(held, bytes.Repeat([]byte{1}, mebibytes<<20)) }
	if t.hogMemory {
		hold(300)
	}
	if t.floodLog || t.exhaustMemory {
		for i := 0; i < 1024 && poll.Sleep(ctx, time.Second/16); i++ {
			if t.floodLog {
				c.Log.Print(mebibyte())
			}
			if t.exhaustMemory && i < 64 {
				hold(16)
			}
		}
	}
	<-ctx.Done()
	runtime.KeepAlive(held)
	return nil
}

func mebibyte() string { return strings.Repeat(strings.Repeat("x", 1023)+"\n", 1024) }

// plantOddFiles leaves what a careless collector would follow, hang on or
// mangle. The links lead only to the SUT's own folder, or to nothing.
func plantOddFiles(dir string) error {
	odd, err := os.MkdirTemp(dir, "odd-")
	if err != nil {
		return err
	}
	problems := []error{
		os.Chmod(odd, 0o755),
		os.Symlink("..", filepath.Join(odd, "loop")),
		os.Symlink("/nonexistent/outside", filepath.Join(odd, "absolute.jsonl")),
		os.Symlink("../../../nonexistent", filepath.Join(odd, "relative.jsonl")),
		syscall.Mkfifo(filepath.Join(odd, "fifo.jsonl"), 0o644),
		os.WriteFile(filepath.Join(odd, "unreadable"), []byte("odd\n"), 0),
	}
	for _, name := range []string{"two\nlines", "a;b,c", "=1+1", "<b>&'\"", "-rf", `back\slash`, " ", "ї$(x)", strings.Repeat("n", 255)} {
		problems = append(problems, os.WriteFile(filepath.Join(odd, name), []byte("odd\n"), 0o644))
	}
	return errors.Join(problems...)
}

// ignoringSIGTERM returns a context that only ErrKilled ends.
func ignoringSIGTERM(ctx context.Context) context.Context {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM)
	stubborn, end := context.WithCancelCause(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), ErrKilled) {
			end(ErrKilled)
		}
	})
	return stubborn
}

// keepFile writes a file beside the FDR, if it can.
func (c Config) keepFile(name string, content []byte) {
	if c.fdrDir != "" {
		_ = os.WriteFile(filepath.Join(c.fdrDir, name), content, 0o644)
	}
}
