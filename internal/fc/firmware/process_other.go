//go:build !linux

package firmware

import "syscall"

// A group of its own keeps Ctrl-C from looking like a crash.
func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
