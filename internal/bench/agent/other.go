//go:build !linux

package agent

import (
	"context"
	"errors"
	"time"
)

var errNotLinux = errors.New("a bench runs Linux")

// Door fails: a bench runs Linux.
func Door(context.Context) error { return errNotLinux }

// Hold fails: a bench runs Linux.
func Hold(context.Context, string, time.Duration, []string) error { return errNotLinux }

// Restore fails: a bench runs Linux.
func Restore(context.Context, bool) error { return errNotLinux }
