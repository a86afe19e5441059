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

// journal keeps a scenario's sut.log.
type journal struct {
	peer  *wire.Peer
	limit int64

	mu   sync.Mutex
	path string
	file *logfile.File // nil between scenarios
}

// restart begins an empty log in dir.
func (j *journal) restart(dir string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.path = filepath.Join(dir, results.SUTLog)
	return j.empty()
}

func (j *journal) empty() (err error) {
	if j.file != nil {
		_ = j.file.Close() // its content is not wanted
	}
	j.file, err = logfile.Create(j.path, j.limit)
	return err
}

// follow adds an invocation's lines as they come, until ctx ends.
func (j *journal) follow(ctx context.Context, invocation string) error {
	lines, err := agent.StreamJournal.Open(ctx, j.peer, invocation)
	if err != nil {
		return err
	}
	defer lines.Close()
	_, err = io.Copy(j, lines)
	return err
}

// complete replaces the log with all that the scenario's starts have logged.
func (j *journal) complete(ctx context.Context) error {
	lines, err := agent.StreamJournal.Open(ctx, j.peer, "")
	if err != nil {
		return err
	}
	defer lines.Close()
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.empty(); err != nil {
		return err
	}
	_, err = io.Copy(j.file, lines)
	return err
}

func (j *journal) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file == nil {
		return 0, io.ErrClosedPipe
	}
	return j.file.Write(p)
}

func (j *journal) close() (err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file != nil {
		err, j.file = j.file.Close(), nil
	}
	return err
}
