package engine

import (
	"net"
	"syscall"
)

// borrowed reports whether a socket was mounted into our container from
// outside. The kernel then gives its listener no process id that we know.
func borrowed(socket string) bool {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return true
	}
	defer conn.Close()
	var peer *syscall.Ucred
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { peer, _ = syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED) })
	}
	return peer == nil || peer.Pid == 0
}

// endsWithUs stops a build when we are killed, so that it tags no image afterwards.
func endsWithUs() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
