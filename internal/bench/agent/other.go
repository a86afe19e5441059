//go:build !linux

package agent

import (
	"context"
	"errors"
	"time"
)

var errNotLinux = errors.New("a bench runs Linux")

// Door is for Linux.
func Door(context.Context) error { return errNotLinux }

// Hold is for Linux.
func Hold(context.Context, string, time.Duration, []string) error { return errNotLinux }

// Restore is for Linux.
func Restore(context.Context, bool) error { return errNotLinux }
