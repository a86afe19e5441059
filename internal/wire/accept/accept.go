// Package accept owns the loop that serves a listener's connections.
package accept

import (
	"net"
)

// Each serves every connection in a goroutine of its own, and closes it
// afterwards. It returns the listener's error, as when that is closed.
func Each(l net.Listener, serve func(net.Conn)) error {
	for {
		conn, err := l.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer conn.Close()
			serve(conn)
		}()
	}
}
