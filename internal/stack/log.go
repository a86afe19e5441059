package stack

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"
)

const (
	tailSize  = 16 << 10
	tailLines = 8
	lineWidth = 300
)

// logFile keeps the start of a log up to a limit, a mark, and the end. Writes
// never fail, so that a full disk cannot block the container; Close reports it.
type logFile struct {
	limit int64

	mu   sync.Mutex
	file *os.File
	seen int64
	tail []byte
	err  error
}

func createLog(path string, limit int64) (*logFile, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return &logFile{file: file, limit: limit}, nil
}

func (l *logFile) Write(p []byte) (int, error) {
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

func (l *logFile) store(p []byte) {
	if l.err == nil {
		_, l.err = l.file.Write(p)
	}
}

func (l *logFile) Close() error {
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

func (l *logFile) lastLines() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := strings.TrimSpace(string(l.tail))
	if text == "" {
		return "\n  its log is empty"
	}
	lines := strings.Split(text, "\n")
	out := fmt.Sprintf("\n  last log lines (%s):", l.file.Name())
	for _, line := range lines[max(0, len(lines)-tailLines):] {
		out += fmt.Sprintf("\n    %.*s", lineWidth, strings.ToValidUTF8(strings.TrimRight(line, "\r"), "?"))
	}
	return out
}
