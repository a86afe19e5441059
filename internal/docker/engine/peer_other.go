//go:build !linux

package engine

import "syscall"

func borrowed(string) bool { return false }

func endsWithUs() *syscall.SysProcAttr { return nil }
