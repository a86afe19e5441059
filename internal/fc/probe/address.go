package probe

import (
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync/atomic"

	"go.bug.st/serial"

	"tierloop/internal/base/exit"
	"tierloop/internal/wire"
)

// AddressForms describes the addresses that Run takes.
const AddressForms = `  tcp://HOST:PORT     connect (HOST:PORT alone means this)
  udp://HOST:PORT     send first, and take the replies
  udpin://HOST:PORT   listen, and answer the first sender
  /dev/ttyUSB0        a serial port, at --baud`

// open connects to one of AddressForms, or to MAVProxy's spelling of it, which has no slashes.
func open(ctx context.Context, address string, baud int) (io.ReadWriteCloser, error) {
	if strings.HasPrefix(address, "/") || strings.HasPrefix(address, ".") {
		port, err := serial.Open(address, &serial.Mode{BaudRate: baud})
		if err != nil {
			return nil, fmt.Errorf("opening %s: %w", address, err)
		}
		return port, nil
	}
	scheme, rest, _ := strings.Cut(address, ":")
	rest, slashes := strings.CutPrefix(rest, "//")
	if isHostPort(address) {
		scheme, rest = "tcp", address
	}
	switch {
	case !isHostPort(rest):
	case scheme == "udp" && !slashes:
		return nil, exit.Errorf(exit.Usage, "address %q is ambiguous: write udp://%s to send first, or udpin://%[2]s to listen as MAVProxy would", address, rest)
	case scheme == "tcp":
		return wire.Direct(ctx, "tcp", rest)
	case scheme == "udp" || scheme == "udpout":
		return wire.Direct(ctx, "udp", rest)
	case scheme == "udpin":
		conn, err := net.ListenPacket("udp", rest)
		return &answerer{PacketConn: conn}, err
	}
	return nil, exit.Errorf(exit.Usage, "address %q is not one of\n%s", address, AddressForms)
}

func isHostPort(s string) bool {
	host, port, err := net.SplitHostPort(s)
	number, badNumber := strconv.ParseUint(port, 10, 16)
	return err == nil && host != "" && badNumber == nil && number > 0
}

// answerer talks to the first sender only, so that what was learnt about one
// controller can never clear the way for injecting into another.
type answerer struct {
	net.PacketConn
	peer atomic.Pointer[net.Addr]
}

func (a *answerer) Read(p []byte) (int, error) {
	for {
		n, from, err := a.ReadFrom(p)
		if err != nil || a.peer.CompareAndSwap(nil, &from) || from.String() == (*a.peer.Load()).String() {
			return n, err
		}
	}
}

func (a *answerer) Write(p []byte) (int, error) {
	if peer := a.peer.Load(); peer != nil {
		return a.WriteTo(p, *peer)
	}
	return len(p), nil // lost, as any datagram may be
}
