package egress

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"tierloop/internal/wire/accept"
)

const (
	tokenPrefix = "tierloop-"
	tokenLength = len(tokenPrefix) + 16
	maxTokens   = 1000
	// zone is reserved (RFC 2606), so no resolver but ours answers in it.
	zone = ".egress.test."
)

// NewToken returns a value for Attempt.Token.
func NewToken() string { return (tokenPrefix + strings.ToLower(rand.Text()))[:tokenLength] }

// listeners answer nothing but tokens: one of them is on the host's interfaces.
type listeners struct {
	mu    sync.Mutex
	heard []string
}

func (l *listeners) hear(token string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(token) != tokenLength || !strings.HasPrefix(token, tokenPrefix) || len(l.heard) == maxTokens {
		return false
	}
	l.heard = append(l.heard, token)
	return true
}

func (l *listeners) tokens() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.heard)
}

func (l *listeners) open(ctx context.Context, dnsPort int) (map[Kind]int, error) {
	stream, err1 := net.ListenTCP("tcp4", nil)
	echo, err2 := net.ListenUDP("udp4", nil)
	resolver, err3 := net.ListenUDP("udp4", &net.UDPAddr{Port: dnsPort})
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _, _, _ = stream.Close(), echo.Close(), resolver.Close() })
	go func() { _ = accept.Each(stream, l.echoStream) }() // until it is closed
	go answer(echo, l.echo)
	go answer(resolver, l.resolve)
	return map[Kind]int{
		TCP: stream.Addr().(*net.TCPAddr).Port, UDP: echo.LocalAddr().(*net.UDPAddr).Port, DNS: resolver.LocalAddr().(*net.UDPAddr).Port,
	}, nil
}

func (l *listeners) echoStream(conn net.Conn) {
	token := make([]byte, tokenLength)
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadFull(conn, token); err == nil {
		_, _ = conn.Write(l.echo(token))
	}
}

func answer(conn net.PacketConn, reply func([]byte) []byte) {
	for buffer := make([]byte, 512); ; {
		n, from, err := conn.ReadFrom(buffer)
		if err != nil {
			return
		}
		if out := reply(buffer[:n]); out != nil {
			_, _ = conn.WriteTo(out, from) // it has been heard, which is what counts
		}
	}
}

func (l *listeners) echo(token []byte) []byte {
	if l.hear(string(token)) {
		return token
	}
	return nil
}

func (l *listeners) resolve(query []byte) []byte {
	var m dnsmessage.Message
	if m.Unpack(query) != nil || len(m.Questions) != 1 || !l.hear(strings.TrimSuffix(m.Questions[0].Name.String(), zone)) {
		return nil
	}
	m.Response, m.Answers = true, []dnsmessage.Resource{{
		Header: dnsmessage.ResourceHeader{Name: m.Questions[0].Name, Class: dnsmessage.ClassINET},
		Body:   &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}},
	}}
	out, _ := m.Pack()
	return out
}
