//go:build linux

package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"tierloop/internal/base/poll"
)

// serialLine is a pseudo-terminal in place of the flight controller's serial
// port. It is as slow as the baud rate that the SUT sets.
type serialLine struct {
	master int
	device string // the SUT's end
}

func newSerialLine() (*serialLine, error) {
	master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open /dev/ptmx: %w", err)
	}
	number, err := unix.IoctlGetInt(master, unix.TIOCGPTN)
	l := &serialLine{master, fmt.Sprint("/dev/pts/", number)}
	// Raw, or the line would echo until the SUT has set it up.
	raw := unix.Termios{Cflag: unix.B115200 | unix.CS8 | unix.CREAD | unix.CLOCAL}
	raw.Cc[unix.VMIN] = 1
	err = errors.Join(err, unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0), unix.IoctlSetTermios(master, unix.TCSETS, &raw), os.Chmod(l.device, 0o666))
	if err == nil { // a master tells that nobody is there only after a first close
		var slave *os.File
		if slave, err = os.OpenFile(l.device, os.O_RDWR|unix.O_NOCTTY, 0); err == nil {
			err = slave.Close()
		}
	}
	if err != nil {
		return nil, errors.Join(err, unix.Close(master))
	}
	return l, nil
}

// serve connects the line whenever the SUT has it open. It closes it when ctx ends.
func (l *serialLine) serve(ctx context.Context, dial dialer) {
	defer func() { _ = unix.Close(l.master) }()
	for poll.Sleep(ctx, 10*time.Millisecond) {
		if events := l.await(0); events&unix.POLLHUP != 0 && events&unix.POLLIN == 0 {
			continue
		}
		if far, err := dial(); err == nil {
			l.relay(ctx, far)
		}
	}
}

func (l *serialLine) await(timeout time.Duration) int16 {
	polled := []unix.PollFd{{Fd: int32(l.master), Events: unix.POLLIN}}
	_, _ = unix.Poll(polled, int(timeout.Milliseconds())) // an interruption is no event
	return polled[0].Revents
}

// relay returns when either end hangs up.
func (l *serialLine) relay(ctx context.Context, far net.Conn) {
	ctx, hangUp := context.WithCancel(ctx)
	var toSUT sync.WaitGroup
	toSUT.Go(func() {
		defer hangUp()
		l.pace(ctx, far.Read, func(b []byte) (int, error) {
			_, _ = unix.Write(l.master, b) // what a SUT does not read in time is lost, as on a UART
			return len(b), nil
		})
	})
	l.pace(ctx, func(b []byte) (int, error) {
		for ctx.Err() == nil {
			if n, err := unix.Read(l.master, b); !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
				return n, err
			}
			l.await(50 * time.Millisecond)
		}
		return 0, io.EOF
	}, far.Write)
	hangUp()
	_ = far.Close()
	toSUT.Wait()
}

// pace copies 10 ms of the line's time at once, each byte taking ten bits.
func (l *serialLine) pace(ctx context.Context, read, write func([]byte) (int, error)) {
	const slice = 10 * time.Millisecond
	buffer, free := make([]byte, 4<<10), time.Now()
	for {
		perByte := 10 * time.Second / time.Duration(l.baud())
		n, err := read(buffer[:min(int(slice/perByte)+1, len(buffer))])
		if err != nil {
			return
		}
		if time.Since(free) > slice { // the line was idle, and we did not just oversleep
			free = time.Now()
		}
		if free = free.Add(time.Duration(n) * perByte); !poll.Sleep(ctx, time.Until(free)) {
			return
		}
		if _, err := write(buffer[:n]); err != nil {
			return
		}
	}
}

func (l *serialLine) baud() uint32 {
	if settings, err := unix.IoctlGetTermios(l.master, unix.TCGETS2); err == nil && settings.Ospeed > 0 {
		return settings.Ospeed
	}
	return 115200
}
