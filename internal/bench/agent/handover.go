//go:build linux

package agent

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// handOver gives the holder this process's standard input and output, which
// spares the board a relay. sshd ends a session with its process, so this one
// then becomes cat, until the holder hangs up. It returns only an error.
func handOver(holder *net.UnixConn) error {
	cat, err := exec.LookPath("cat")
	if err != nil {
		return err
	}
	if _, _, err := holder.WriteMsgUnix([]byte{0}, unix.UnixRights(unix.Stdin, unix.Stdout), nil); err != nil {
		return err
	}
	file, err := holder.File()
	if err != nil {
		return err
	}
	defer file.Close()
	if err := errors.Join(unix.Dup2(int(file.Fd()), unix.Stdin), unix.SetNonblock(unix.Stdin, false)); err != nil {
		return err
	}
	return unix.Exec(cat, []string{"cat"}, nil)
}

// session is what a door has handed over.
type session struct {
	io.ReadCloser
	io.WriteCloser
	door io.Closer
}

func takeOver(door *net.UnixConn) (*session, error) {
	control := make([]byte, unix.CmsgSpace(8))
	_, n, _, _, err := door.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	var fds []int
	if messages, _ := unix.ParseSocketControlMessage(control[:n]); len(messages) == 1 {
		fds, _ = unix.ParseUnixRights(&messages[0]) // their count is checked
	}
	if len(fds) != 2 {
		return nil, errors.New("no session was handed over")
	}
	// Only then does Close interrupt a read or a write.
	if err := errors.Join(unix.SetNonblock(fds[0], true), unix.SetNonblock(fds[1], true)); err != nil {
		return nil, err
	}
	return &session{os.NewFile(uintptr(fds[0]), "session input"), os.NewFile(uintptr(fds[1]), "session output"), door}, nil
}

func (s *session) Close() error {
	return errors.Join(s.ReadCloser.Close(), s.WriteCloser.Close(), s.door.Close())
}
