package sandbox

import (
	"errors"
	"fmt"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

// Network is a network namespace with nothing but a loopback. It lasts as long
// as this process.
type Network struct {
	namespace *os.File
	aliases   int
}

// NewNetwork makes a namespace, and brings its loopback up.
func NewNetwork() (*Network, error) {
	n := &Network{}
	err := onOwnThread(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() (err error) {
		if n.namespace, err = os.Open("/proc/thread-self/ns/net"); err != nil {
			return err
		}
		return configure("lo", unix.SIOCSIFFLAGS, func(r *unix.Ifreq) error { r.SetUint16(unix.IFF_UP); return nil })
	})
	if err != nil {
		return nil, fmt.Errorf("cannot make a network for the SUT (in a container, that needs CAP_SYS_ADMIN and CAP_NET_ADMIN): %w", err)
	}
	return n, nil
}

func configure(name string, request uint, fill func(*unix.Ifreq) error) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	r, err := unix.NewIfreq(name)
	if err == nil {
		err = errors.Join(fill(r), unix.IoctlIfreq(socket, request, r))
	}
	return errors.Join(err, unix.Close(socket))
}

// Path names the namespace to systemd.
func (n *Network) Path() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), n.namespace.Fd()) }

// Do runs f in the network. The sockets and the processes that it makes stay there.
func (n *Network) Do(f func() error) error {
	return onOwnThread(func() error { return unix.Setns(int(n.namespace.Fd()), unix.CLONE_NEWNET) }, f)
}

// Own makes an address local, so that a relay can listen in its place.
func (n *Network) Own(address netip.Addr) error {
	if address.IsLoopback() {
		return nil
	}
	if !address.Is4() {
		return errors.New("want an IPv4 address or a name")
	}
	n.aliases++
	return n.Do(func() error {
		return configure(fmt.Sprint("lo:", n.aliases), unix.SIOCSIFADDR, func(r *unix.Ifreq) error { return r.SetInet4Addr(address.AsSlice()) })
	})
}
