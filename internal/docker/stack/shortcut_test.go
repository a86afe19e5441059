package stack

import (
	"crypto/rand"
	"io"
	"sync/atomic"
	"testing"

	"tierloop/internal/service/worker"
	"tierloop/internal/test/relay"
)

type counted struct {
	io.ReadWriteCloser
	sent atomic.Int64
}

func (c *counted) Write(p []byte) (int, error) {
	c.sent.Add(int64(len(p)))
	return c.ReadWriteCloser.Write(p)
}

// viaAttach sends the worker a file, and reports whether Docker's attach carried it.
func viaAttach(t *testing.T, s *Stack) bool {
	t.Helper()
	attach := &counted{ReadWriteCloser: s.Worker()}
	w := worker.Connect(attach)
	if l, err := s.ListenForWorker(); err == nil {
		check(t, w.Shortcut(t.Context(), l))
	}
	frame := make([]byte, 1<<20)
	_, _ = rand.Read(frame)
	check(t, w.Site.SetCamera(t.Context(), frame))
	return attach.sent.Load() >= int64(len(frame))
}

// Not parallel: it sets DOCKER_HOST.
func TestFilesTakeTheShortcutIfAny(t *testing.T) {
	for _, remote := range []bool{false, true} {
		if remote {
			t.Setenv("DOCKER_HOST", relay.New(t).Host)
		}
		r := newRig(t, "")
		r.realWorker = true
		r.load("")
		if got, want := viaAttach(t, r.up()), !r.eng.SharesFiles(); got != want {
			t.Errorf("on %s, attach carried the file: %v, want %v", r.eng.Host(), got, want)
		}
	}
}
