// Package relay puts a loopback TCP link in front of the real engine, which
// makes it a remote one whose connection a test can stall or drop.
package relay

import (
	"bytes"
	"io"
	"net"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"tierloop/internal/test/testenv"
)

// Relay forwards to the engine until the test ends.
type Relay struct {
	// Host is its address, for DOCKER_HOST.
	Host string

	mu      sync.Mutex
	moving  *sync.Cond
	stalled bool
	conns   []net.Conn
	slow    []byte
	delay   time.Duration
}

// Socket returns the path of the engine's socket.
func Socket(t testing.TB) string {
	t.Helper()
	testenv.Docker(t)
	out, _ := exec.Command("docker", "context", "inspect", "--format={{.Endpoints.docker.Host}}").Output()
	path, ok := strings.CutPrefix(strings.TrimSpace(string(out)), "unix://")
	if !ok {
		testenv.Missing(t, "the engine is not on a local socket")
	}
	return path
}

// New starts a relay.
func New(t testing.TB) *Relay {
	t.Helper()
	socket := Socket(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &Relay{Host: "tcp://" + listener.Addr().String()}
	r.moving = sync.NewCond(&r.mu)
	t.Cleanup(func() {
		_ = listener.Close()
		r.Drop()
		r.Stall(false)
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			engine, err := net.Dial("unix", socket)
			if err != nil {
				_ = client.Close()
				continue
			}
			r.mu.Lock()
			r.conns = append(r.conns, client, engine)
			r.mu.Unlock()
			go r.copy(client, engine)
			go r.copy(engine, client)
		}
	}()
	return r
}

func (r *Relay) copy(to, from net.Conn) {
	_, _ = io.Copy(gate{r, to}, from)
	_ = to.(interface{ CloseWrite() error }).CloseWrite()
}

type gate struct {
	*Relay
	to io.Writer
}

func (g gate) Write(p []byte) (int, error) {
	g.mu.Lock()
	for g.stalled {
		g.moving.Wait()
	}
	slow, delay := g.slow, g.delay
	g.mu.Unlock()
	if delay > 0 && bytes.Contains(p, slow) {
		time.Sleep(delay)
	}
	return g.to.Write(p)
}

// Stall holds every byte, on old and new connections, or lets them move again.
func (r *Relay) Stall(stalled bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stalled = stalled
	r.moving.Broadcast()
}

// Delay holds back each request that has this text in it, as a busy engine would.
func (r *Relay) Delay(text string, delay time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.slow, r.delay = []byte(text), delay
}

// Drop closes the open connections. New ones still work.
func (r *Relay) Drop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		_ = conn.Close()
	}
	r.conns = nil
}
