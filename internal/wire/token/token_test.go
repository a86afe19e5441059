package token_test

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tierloop/internal/test/testenv"
	"tierloop/internal/wire"
	"tierloop/internal/wire/accept"
	"tierloop/internal/wire/token"
)

func TestOnlyTheTokenInTheFileGetsIn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	l := token.Require(testenv.Must(net.Listen("tcp", "127.0.0.1:0")), path)
	defer l.Close()
	go func() { _ = accept.Each(l, func(conn net.Conn) { _, _ = conn.Write([]byte("secret")) }) }()
	try := func(with string, admitted bool) {
		t.Helper()
		conn, err := token.Present(wire.Direct, with)(t.Context(), "tcp", l.Addr().String())
		if !admitted {
			if !errors.Is(err, token.ErrRefused) {
				t.Errorf("token %q gave %v, want a refusal", with, err)
			}
			return
		}
		testenv.Check(t, err)
		defer conn.Close()
		if got, _ := io.ReadAll(conn); string(got) != "secret" {
			t.Errorf("token %q got %q", with, got)
		}
	}
	silent := testenv.Must(net.Dial("tcp", l.Addr().String()))
	defer silent.Close()

	try("", false) // there is no file yet
	testenv.Check(t, os.WriteFile(path, nil, 0o600))
	try("", false)
	testenv.Check(t, os.WriteFile(path, []byte("first\n"), 0o600))
	try("first", true)
	testenv.Check(t, os.WriteFile(path, []byte("second"), 0o600))
	try("first", false)
	try("second", true)

	testenv.Must(silent.Write([]byte(strings.Repeat("x", 32))))
	if got, _ := io.ReadAll(silent); len(got) > 0 {
		t.Errorf("a stranger got %q", got)
	}
}
