package scenario

import (
	"io"
	"net"
	"testing"
	"time"

	"tierloop/internal/test/testenv"
)

func TestTheClockPassesOverTheConnectionOfASUTThatHasEnded(t *testing.T) {
	listener := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	server := &Server{clocks: make(chan net.Conn, 3)}
	connect := func() (sut *net.TCPConn, ours net.Conn) {
		sut = testenv.Must(net.Dial("tcp", listener.Addr().String())).(*net.TCPConn)
		ours = testenv.Must(listener.Accept())
		server.clocks <- ours
		return sut, ours
	}
	for _, linger := range []int{-1, 0} { // closed, and reset
		ended, ours := connect()
		testenv.Check(t, ended.SetLinger(linger), ended.Close())
		_, _ = io.ReadAll(ours) // until its end has arrived
	}
	running, ours := connect()
	defer running.Close()

	s := newSession(t.Context(), server, "")
	s.SUTTimeout, s.sut.expected = time.Minute, true
	testenv.Check(t, s.awaitSUT())
	if s.sut.conn != ours {
		t.Errorf("the clock took the connection from %v, want the open one from %v", s.sut.conn.RemoteAddr(), ours.RemoteAddr())
	}
}
