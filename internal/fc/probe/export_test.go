package probe

import (
	"io"
	"net"
)

// Answerer lets a test play a controller that waits to be spoken to.
func Answerer(conn net.PacketConn) io.ReadWriter { return &answerer{PacketConn: conn} }
