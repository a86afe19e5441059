// Package logfile owns logs whose writer cannot be trusted to stop.
package logfile

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
)

const (
	tailSize  = 16 << 10
	tailLines = 8
	lineWidth = 300
)

// File keeps the start of a log up to a limit, a mark, and the end. Writes
// never fail, so that a full disk cannot block the container; Close reports it.
type File struct {
	limit int64

	mu   sync.Mutex
	file *os.File
	seen int64
	tail []byte
	err  error
}

// Create starts a log that keeps limit bytes.
func Create(path string, limit int64) (*File, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return &File{file: file, limit: limit}, nil
}

func (l *File) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if room := l.limit - l.seen; room >= int64(len(p)) {
		l.store(p)
	} else if room >= 0 {
		l.store(p[:room])
		l.store(fmt.Appendf(nil, "\n[tierloop: log cut at its limit of %d bytes (stack.log_limit)]\n", l.limit))
	}
	l.seen += int64(len(p))
	if l.tail = append(l.tail, p[max(0, len(p)-tailSize):]...); len(l.tail) > 2*tailSize {
		l.tail = append(l.tail[:0], l.tail[len(l.tail)-tailSize:]...)
	}
	return len(p), nil
}

func (l *File) store(p []byte) {
	if l.err == nil {
		_, l.err = l.file.Write(p)
	}
}

// Close adds the end of a log that was cut.
func (l *File) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if cut := l.seen - l.limit; cut > 0 {
		end := l.tail[len(l.tail)-int(min(cut, tailSize)):]
		l.store(fmt.Appendf(nil, "[tierloop: %d bytes left out; the end of the log follows]\n%s", cut-int64(len(end)), end))
	}
	err := cmp.Or(l.err, l.file.Close())
	l.err = os.ErrClosed // a late write is dropped
	return err
}

// LastLines returns the end of the log, indented to close an error message.
func (l *File) LastLines() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return quote(l.file.Name(), l.tail)
}

// LastLinesOf is LastLines for a log that someone else writes.
func LastLinesOf(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	_, _ = f.Seek(-tailSize, io.SeekEnd) // a shorter file is read from its start
	tail, _ := io.ReadAll(io.LimitReader(f, tailSize))
	return quote(path, tail)
}

func quote(path string, tail []byte) string {
	text := strings.TrimSpace(string(tail))
	if text == "" {
		return "\n  its log is empty"
	}
	lines := strings.Split(text, "\n")
	out := fmt.Sprintf("\n  last log lines (%s):", path)
	for _, line := range lines[max(0, len(lines)-tailLines):] {
		out += fmt.Sprintf("\n    %.*s", lineWidth, strings.ToValidUTF8(strings.TrimRight(line, "\r"), "?"))
	}
	return out
}
