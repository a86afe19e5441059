// Package token keeps a control port from everyone but the holder of a token.
// The client sends the token's SHA-256 before anything else, and the server
// answers with one byte or hangs up.
package token

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"time"
)

// timeout is how long a stranger can hold a connection open.
const timeout = time.Minute

// ErrRefused reports that the two ends have different tokens.
var ErrRefused = errors.New("the token was refused")

// Require wraps l so that a connection can neither be read nor written until
// its client has sent the token that is in the file. The file is read for each
// connection; while it is missing or empty, nobody gets in. With an empty path,
// any token will do.
func Require(l net.Listener, path string) net.Listener { return listener{l, path} }

type listener struct {
	net.Listener
	path string
}

// Accept leaves the check to the connection's own goroutine, so that a silent client holds up nobody.
func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return checked{conn, sync.OnceValue(func() error {
		err := l.check(conn)
		if err != nil {
			_ = conn.Close()
		}
		return err
	})}, nil
}

func (l listener) check(conn net.Conn) error {
	defer time.AfterFunc(timeout, func() { _ = conn.Close() }).Stop()
	var got [sha256.Size]byte
	if _, err := io.ReadFull(conn, got[:]); err != nil {
		return err
	}
	if !opens(l.path, got) {
		return ErrRefused
	}
	_, err := conn.Write([]byte{0})
	return err
}

// Matches reports whether a token is the one in the file. With an empty path, any is.
func Matches(path, token string) bool { return opens(path, sha256.Sum256([]byte(token))) }

func opens(path string, sum [sha256.Size]byte) bool {
	if path == "" {
		return true
	}
	content, err := os.ReadFile(path)
	token := strings.TrimSpace(string(content))
	want := sha256.Sum256([]byte(token))
	return err == nil && token != "" && subtle.ConstantTimeCompare(sum[:], want[:]) == 1
}

type checked struct {
	net.Conn
	check func() error
}

func (c checked) Read(p []byte) (int, error) {
	if err := c.check(); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c checked) Write(p []byte) (int, error) {
	if err := c.check(); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

// DialFunc opens a link, as net.Dialer.DialContext does.
type DialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// Present wraps dial for a listener that Require has wrapped.
func Present(dial DialFunc, token string) DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
		sum := sha256.Sum256([]byte(token))
		if _, err = conn.Write(sum[:]); err == nil {
			_, err = io.ReadFull(conn, make([]byte, 1))
		}
		if !stop() {
			return nil, fmt.Errorf("%s: %w", address, context.Cause(ctx))
		}
		if errors.Is(err, io.EOF) {
			err = ErrRefused
		}
		if err != nil {
			_ = conn.Close()
			return nil, fmt.Errorf("%s: %w", address, err)
		}
		return conn, nil
	}
}
