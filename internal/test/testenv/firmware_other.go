//go:build !linux

package testenv

import (
	"errors"
	"os/exec"
)

func runInOwnNetwork(*exec.Cmd) error { return errors.ErrUnsupported }

func raiseLoopback() error { return errors.ErrUnsupported }
