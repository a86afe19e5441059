// Package satmock is mock-suite-sat-service: the publish contract of package
// sat, an audit log, and control routes that authenticate nobody.
package satmock

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"tierloop/e2e/sat"
	"tierloop/internal/base/poll"
	"tierloop/internal/wire/token"
)

// Options configure a Mock.
type Options struct {
	// TokenFile, when set, keeps the routes that change the mock from all but the holder of its token. See ControlURL.
	TokenFile string
	Auth      sat.Auth // what POST /tiles and GET /tiles/audit demand
	AuditFile string   // also keep the audit log here, one entry a line
}

// Mock is the service, as an http.Handler.
type Mock struct {
	http.Handler
	auth  sat.Auth
	token string // the one access token that it issues
	audit *auditLog

	mu        sync.Mutex
	behaviour sat.Behaviour
}

// A route returns the body of its answer, or the refusal.
type route struct {
	pattern string
	status  int
	answer  func(*Mock, *http.Request) (any, *sat.Error)
}

var routes = []route{
	{"POST /tiles", http.StatusAccepted, (*Mock).publish},
	{"GET /tiles/audit", http.StatusOK, (*Mock).guardedAudit},
	{"POST " + sat.TokenPath, http.StatusOK, (*Mock).issueToken},
	{"GET /audit", http.StatusOK, (*Mock).openAudit},
	{"GET /mock/audit", http.StatusOK, (*Mock).openAudit},
	{"POST /mock/config", http.StatusNoContent, (*Mock).configure},
	{"POST /mock/reset", http.StatusNoContent, (*Mock).reset},
}

// Routes lists what the mock answers, such as "POST /tiles".
func Routes() []string {
	var patterns []string
	for _, r := range routes {
		patterns = append(patterns, r.pattern)
	}
	return patterns
}

// New returns a healthy mock with an empty audit log.
func New(o Options) (*Mock, error) {
	audit, err := newAuditLog(o.AuditFile)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	m := &Mock{Handler: guarded(mux, o.TokenFile), auth: o.Auth, token: accessToken(o.Auth), audit: audit}
	for _, r := range routes {
		mux.HandleFunc(r.pattern, func(w http.ResponseWriter, request *http.Request) {
			request.Body = http.MaxBytesReader(w, request.Body, sat.MaxBodyBytes)
			status := r.status
			body, refusal := r.answer(m, request)
			if refusal != nil {
				status, body = refusal.Status, refusal
			}
			if status == http.StatusUnauthorized {
				w.Header().Set("WWW-Authenticate", "Bearer")
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			if body != nil {
				_ = json.NewEncoder(w).Encode(body) // fails only when the client has gone
			}
		})
	}
	return m, nil
}

// Serve answers on l until ctx ends.
func (m *Mock) Serve(ctx context.Context, l net.Listener) error {
	server := &http.Server{Handler: m, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Close closes the audit file.
func (m *Mock) Close() error { return m.audit.close() }

func (m *Mock) publish(r *http.Request) (any, *sat.Error) {
	if refusal := m.misbehave(r.Context()); refusal != nil {
		return nil, refusal
	}
	if refusal := m.authenticate(r); refusal != nil {
		return nil, refusal
	}
	body, refusal := readBody(r)
	if refusal != nil {
		return nil, refusal
	}
	tiles, refusal := parseBatch(body)
	if refusal != nil {
		return nil, refusal
	}
	return m.audit.add(tiles, time.Now())
}

func (m *Mock) guardedAudit(r *http.Request) (any, *sat.Error) {
	if refusal := m.authenticate(r); refusal != nil {
		return nil, refusal
	}
	return m.openAudit(r)
}

func (m *Mock) openAudit(*http.Request) (any, *sat.Error) {
	return sat.Audit{Entries: m.audit.all()}, nil
}

func (m *Mock) configure(r *http.Request) (any, *sat.Error) {
	body, refusal := readBody(r)
	if refusal != nil {
		return nil, refusal
	}
	b, refusal := parseBehaviour(body)
	if refusal == nil {
		m.behave(b)
	}
	return nil, refusal
}

func (m *Mock) reset(*http.Request) (any, *sat.Error) {
	m.behave(sat.Behaviour{})
	return nil, m.audit.reset()
}

func (m *Mock) behave(b sat.Behaviour) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.behaviour = b
}

// misbehave does to one request what POST /mock/config asked for.
func (m *Mock) misbehave(ctx context.Context) *sat.Error {
	m.mu.Lock()
	b := m.behaviour
	if b.Count == 1 {
		m.behaviour = sat.Behaviour{}
	} else if b.Count > 1 {
		m.behaviour.Count--
	}
	m.mu.Unlock()

	if b.DelayMS > 0 && !poll.Sleep(ctx, time.Duration(b.DelayMS)*time.Millisecond) {
		panic(http.ErrAbortHandler)
	}
	if b.Down {
		panic(http.ErrAbortHandler) // how net/http closes a connection without an answer
	}
	if b.Status != 0 {
		return &sat.Error{Status: b.Status, Message: "forced by POST /mock/config"}
	}
	return nil
}

func readBody(r *http.Request) ([]byte, *sat.Error) {
	tooLarge := &sat.Error{
		Status:  http.StatusRequestEntityTooLarge,
		Message: fmt.Sprintf("the body is over %d MiB: send fewer tiles at a time", sat.MaxBodyBytes>>20),
	}
	if r.ContentLength > sat.MaxBodyBytes {
		return nil, tooLarge
	}
	body, err := io.ReadAll(r.Body)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge
	} else if err != nil {
		return nil, malformed("", "was cut short")
	}
	return body, nil
}

const controlPrefix = "/control/"

// ControlURL is the address at which the holder of a token has all of a mock's routes.
func ControlURL(base, token string) string { return base + controlPrefix + token }

func guarded(open http.Handler, tokenFile string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		rest, prefixed := strings.CutPrefix(r.URL.Path, controlPrefix)
		secret, _, _ := strings.Cut(rest, "/")
		switch {
		case prefixed && token.Matches(tokenFile, secret):
			http.StripPrefix(controlPrefix+secret, open).ServeHTTP(w, r)
		case prefixed || tokenFile != "" && r.Method == http.MethodPost && strings.HasPrefix(path.Clean(r.URL.Path), "/mock/"):
			http.Error(w, `{"error":"only the running scenario controls the mock"}`, http.StatusForbidden)
		default:
			open.ServeHTTP(w, r)
		}
	})
}
