package bench

import (
	"context"
	"io"
	"path/filepath"
	"sync"

	"tierloop/internal/base/logfile"
	"tierloop/internal/bench/agent"
	"tierloop/internal/evidence/results"
	"tierloop/internal/wire"
)

// sutLog copies the unit's journal into a scenario's sut.log.
type sutLog struct {
	peer  *wire.Peer
	limit int64

	mu   sync.Mutex
	path string
	file *logfile.File // nil between scenarios
}

// restart begins an empty log in dir.
func (l *sutLog) restart(dir string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.path = filepath.Join(dir, results.SUTLog)
	return l.empty()
}

func (l *sutLog) empty() (err error) {
	if l.file != nil {
		_ = l.file.Close() // its content is not wanted
	}
	l.file, err = logfile.Create(l.path, l.limit)
	return err
}

// follow adds an invocation's lines as they come, until ctx ends.
func (l *sutLog) follow(ctx context.Context, invocation string) error {
	lines, err := agent.StreamJournal.Open(ctx, l.peer, invocation)
	if err != nil {
		return err
	}
	defer lines.Close()
	_, err = io.Copy(l, lines)
	return err
}

// complete replaces the log with all that the scenario's starts have logged.
func (l *sutLog) complete(ctx context.Context) error {
	lines, err := agent.StreamJournal.Open(ctx, l.peer, "")
	if err != nil {
		return err
	}
	defer lines.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.empty(); err != nil {
		return err
	}
	_, err = io.Copy(l.file, lines)
	return err
}

func (l *sutLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return 0, io.ErrClosedPipe
	}
	return l.file.Write(p)
}

func (l *sutLog) close() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		err, l.file = l.file.Close(), nil
	}
	return err
}
