//go:build !linux

package worker

import "errors"

func adoptOrphans() error { return errors.New("the worker runs only in its Linux container") }

func killOrphans() error { return nil }
