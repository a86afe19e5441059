// Package scenario is the scenario server. It runs in the worker, and owns the
// run's clock, the truth, the faults and all that is observed of the SUT.
// Scenarios in any language drive it over HTTP, by the routes of package api.
package scenario

import (
	"context"
	"crypto/subtle"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"tierloop/internal/api"
	"tierloop/internal/service/site"
	"tierloop/internal/wire"
)

// Options are what a Server works with.
type Options struct {
	HTTP, Clock  net.Listener
	Site         *site.Server  // the SUT's files on Tier-1
	Dial         wire.DialFunc // to the taps, the ground station and the mock
	ControlToken string
}

// Server serves one scenario at a time.
type Server struct {
	Options
	// clocks has the latest connection to the clock's port that no session has taken.
	clocks chan net.Conn
	data   sharedData

	mu      sync.Mutex
	current *session
}

// Start serves until ctx ends.
func Start(ctx context.Context, o Options) *Server {
	s := &Server{Options: o, clocks: make(chan net.Conn, 1)}
	web := &http.Server{Handler: s.routes(), ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _, _ = web.Close(), o.Clock.Close() })
	go web.Serve(o.HTTP) //nolint:errcheck // a scenario that cannot connect says so
	go func() {
		for {
			conn, err := o.Clock.Accept()
			if err != nil {
				return
			}
			s.dropClock()
			s.clocks <- conn
		}
	}()
	return s
}

func (s *Server) dropClock() {
	select {
	case stale := <-s.clocks:
		_ = stale.Close()
	default:
	}
}

// Serve answers the holder of a token, until the coordinator at the other end of conn leaves.
func (s *Server) Serve(ctx context.Context, token string, conn io.ReadWriteCloser) {
	s.dropClock()
	session := newSession(ctx, s, token)
	var mux wire.Mux
	api.Session.Close.Handle(&mux, func(context.Context, wire.None) (wire.None, error) { return wire.None{}, session.close() })

	s.mu.Lock()
	s.current, session.peer = session, wire.Connect(conn, &mux)
	s.mu.Unlock()
	session.peer.Wait(ctx)
	_ = session.close() // nobody is left to tell

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == session {
		s.current = nil
	}
}

// sessionOf returns the session that a request has the token of, once it may begin.
func (s *Server) sessionOf(r *http.Request, need string) (*session, error) {
	s.mu.Lock()
	session := s.current
	s.mu.Unlock()
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if session == nil || subtle.ConstantTimeCompare([]byte(token), []byte(session.token)) != 1 {
		return nil, api.Errorf(api.BadToken, "that is not the running scenario's token: send %s as a bearer token", api.TokenVariable)
	}
	if err := session.begin(); err != nil {
		return nil, err
	}
	if need != "" && !session.needs(need) {
		return nil, api.Errorf(api.Undeclared, "the scenario uses %s without declaring it: add it to its needs", need)
	}
	return session, nil
}
