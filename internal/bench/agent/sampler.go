package agent

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"tierloop/internal/base/poll"
	"tierloop/internal/bench/jtop"
)

// tool is a program that prints one line a sample.
type tool struct {
	name     string
	command  []string
	interval time.Duration
}

func tegrastatsTool(s Sampling) tool {
	// Never with --stop to end it: that ends other people's too.
	return tool{Tegrastats, []string{"stdbuf", "-oL", "tegrastats", "--interval", strconv.FormatInt(s.Interval.Milliseconds(), 10)}, s.Interval}
}

func jtopTool(s Sampling) tool {
	return tool{Jtop, []string{s.Python, "-B", "-c", jtop.Script, fmt.Sprint(s.Interval.Seconds())}, s.Interval}
}

var errAbsent = errors.New("not installed")

// read runs the tool until it ends, stalls, or each returns false.
func (t tool) read(ctx context.Context, each func(line string) bool) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := 20*time.Second + 3*t.interval
	stalled := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("no sample for %v", timeout)) })
	defer stalled.Stop()

	var stderr lastLine
	cmd := exec.CommandContext(ctx, t.command[0], t.command[1:]...)
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%w: %w", errAbsent, err)
	}
	defer context.AfterFunc(ctx, func() { _ = out.Close() })() // a child of its own may hold the pipe
	wanted := true
	for lines := bufio.NewScanner(out); wanted && lines.Scan(); stalled.Reset(timeout) {
		if wanted = each(lines.Text()); !wanted {
			cancel(nil)
		}
	}
	err = cmd.Wait()
	switch {
	case !wanted:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case cmd.ProcessState.ExitCode() == 127, strings.Contains(stderr.text, "No module named 'jtop'"):
		return fmt.Errorf("%w: %s", errAbsent, stderr.text)
	case stderr.text != "":
		return errors.New(stderr.text)
	case err != nil:
		return err
	}
	return errors.New("it ended by itself")
}

// try checks that the tool gives a sample.
func (t tool) try(ctx context.Context) error {
	return t.read(ctx, func(string) bool { return false })
}

// lastLine keeps the end of what a program complains of.
type lastLine struct{ text string }

func (l *lastLine) Write(p []byte) (int, error) {
	if text := strings.TrimSpace(string(p)); text != "" {
		l.text = text[strings.LastIndexByte(text, '\n')+1:]
	}
	return len(p), nil
}

// events runs the samplers for as long as the runner listens. While the link is
// down their lines wait in it, each stamped when it was read.
type events struct {
	mu   sync.Mutex
	sent int
}

func (e *events) count() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.sent
}

func (e *events) serve(ctx context.Context, sampling Sampling, w io.ReadWriter) error {
	origin, out := time.Now(), json.NewEncoder(w)
	send := func(event Event) bool {
		e.mu.Lock()
		defer e.mu.Unlock()
		event.At = time.Since(origin)
		e.sent++
		return out.Encode(event) == nil
	}
	throttle := newThrottle(os.DirFS("/sys/class"))
	var samplers sync.WaitGroup
	for _, t := range []tool{tegrastatsTool(sampling), jtopTool(sampling)} {
		samplers.Go(func() {
			for ctx.Err() == nil {
				err := t.read(ctx, func(line string) bool {
					event := Event{Tool: t.name, Line: line}
					if t.name == Tegrastats {
						event.Throttled = throttle.check()
					}
					return send(event)
				})
				if err == nil || ctx.Err() != nil || !send(Event{Tool: t.name, Problem: err.Error()}) || errors.Is(err, errAbsent) {
					return
				}
				poll.Sleep(ctx, 5*t.interval) // the jtop service comes back by itself
			}
		})
	}
	samplers.Wait()
	return nil
}
