package firmware

import "syscall"

// A group of its own keeps Ctrl-C from looking like a crash, and the firmware
// must not outlive a tap that was killed.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
