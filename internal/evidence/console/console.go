// Package console shows a run to whoever is watching: a line for each row as it
// ends, live progress under them on a terminal, and a closing summary.
package console

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
	"tierloop/internal/evidence/summary"
)

// Console is safe for concurrent use. It ignores write errors: a closed output
// must not cost a run its reports.
type Console struct {
	out   io.Writer
	paint palette
	size  func() (columns, lines int) // nil unless progress is live

	mu           sync.Mutex
	began        time.Time
	total, ended int // planned lines that are not skipped
	failed       int
	labelWidth   int
	running      []started
	status       string
	drawn        string // the progress that is on the screen
	stop         func()
}

type started struct {
	line results.Planned
	at   time.Time
}

// New returns a console. Progress is live only on a terminal, outside CI.
func New(out io.Writer) *Console {
	c := &Console{out: out, began: time.Now(), stop: func() {}}
	file, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" || os.Getenv("CI") != "" {
		return c
	}
	c.paint = os.Getenv("NO_COLOR") == ""
	c.size = func() (int, int) {
		columns, lines, err := term.GetSize(int(file.Fd()))
		if err != nil || columns == 0 {
			return 80, 24
		}
		return columns, lines
	}
	return c
}

// Begin announces a run. Summary or Close must follow.
func (c *Console) Begin(record *results.Record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, line := range record.Plan.Lines {
		if line.SkipReason == "" {
			c.total++
			c.labelWidth = min(max(c.labelWidth, len(line.Label())), 48)
		}
	}
	run, shard := record.Run, ""
	if run.Shard.Count > 1 {
		shard = ", shard " + run.Shard.String()
	}
	c.print(fmt.Sprintf("run %s: %d to run, %d skipped (%s, %s%s)\n", run.ID, c.total, len(record.Plan.Lines)-c.total, run.Tier, run.BuildKind, shard))
	if c.size != nil {
		done := make(chan struct{})
		c.stop = sync.OnceFunc(func() { close(done) })
		go c.tick(done)
	}
}

func (c *Console) tick(done <-chan struct{}) {
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-done:
			return
		case <-ticker.C:
			c.change(func() string { return "" })
		}
	}
}

// change updates the state under the lock, and prints what update returns.
func (c *Console) change(update func() string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.print(update())
}

// Notice prints something that should stay on the screen.
func (c *Console) Notice(format string, args ...any) {
	c.change(func() string { return indent(fmt.Sprintf(format, args...), "", "  ") })
}

// Status says what the run is waiting for, such as "starting the stack". Only a
// terminal shows it, until the next Status or Started.
func (c *Console) Status(status string) {
	c.change(func() string { c.status = status; return "" })
}

// Started notes that a line has begun.
func (c *Console) Started(line results.Planned) {
	c.change(func() string {
		c.running, c.status = append(c.running, started{line, time.Now()}), ""
		return ""
	})
}

// Ended prints the rows of one planned line.
func (c *Console) Ended(rows ...results.Row) {
	if len(rows) == 0 {
		return
	}
	c.change(func() string {
		c.running = slices.DeleteFunc(c.running, func(s started) bool { return s.line.Index == rows[0].Index })
		c.ended++
		width := c.labelWidth
		for _, row := range rows {
			width = max(width, min(len(row.Label()), 80)) // a command's cases have longer labels
		}
		var out strings.Builder
		for _, row := range rows {
			counter := fmt.Sprintf("[%*d/%d]", len(fmt.Sprint(c.total)), c.ended, c.total)
			fmt.Fprintf(&out, "%s %s %-*s %7s", c.paint.dim(counter), c.paint.result(row.Result), width, text.Line(row.Label()), text.Duration(results.Milliseconds(row.ExecutionMS)))
			if row.Result.Bad() {
				c.failed++
				reason, _, _ := strings.Cut(row.Message, "\n")
				out.WriteString("  " + clip(text.Line(reason), 160))
			} else if len(row.StandIns) > 0 {
				out.WriteString(c.paint.dim("  stand-in"))
			}
			if m, ok := summary.Closest(&row); ok {
				out.WriteString(c.paint.dim("  closest: " + clip(text.Line(m.String()), 100)))
			}
			out.WriteString("\n")
		}
		return out.String()
	})
}

// Close takes the progress off the screen for good.
func (c *Console) Close() {
	c.change(func() string {
		c.stop()
		c.size = nil
		return ""
	})
}

// print writes lasting text above the progress, in one write so that nothing flickers.
func (c *Console) print(lasting string) {
	lasting = strings.ReplaceAll(lasting, "##[", "## [") // a CI command, anywhere in a line
	progress := c.progress()
	if lasting == "" && progress == c.drawn {
		return
	}
	if c.drawn != "" {
		lasting = fmt.Sprintf("\r\x1b[%dA\x1b[J%s", strings.Count(c.drawn, "\n"), lasting)
	}
	c.drawn = progress
	fmt.Fprint(c.out, lasting+progress)
}

// progress never wraps or fills the screen, or it could not be erased.
func (c *Console) progress() string {
	if c.size == nil || c.total == 0 {
		return ""
	}
	columns, height := c.size()
	var lines []string
	for _, s := range c.running[:min(len(c.running), max(height-3, 0))] {
		lines = append(lines, fmt.Sprintf("  running %-*s %s", c.labelWidth, s.line.Label(), time.Since(s.at).Truncate(time.Second)))
	}
	const barWidth = 24
	filled := min(barWidth*c.ended/c.total, barWidth)
	last := fmt.Sprintf("%s%s %d/%d  %s", strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled), c.ended, c.total, time.Since(c.began).Truncate(time.Second))
	if c.failed > 0 {
		last += fmt.Sprintf("  %d failed", c.failed)
	}
	var out strings.Builder
	for _, line := range append(lines, last+"  "+c.status) {
		out.WriteString(c.paint.dim(clip(text.Line(line), columns-1)) + "\n")
	}
	return out.String()
}
