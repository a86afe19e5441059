// Package exit owns the exit codes that every command shares.
package exit

import (
	"errors"
	"fmt"
)

// Code is a process exit status.
type Code int

// The exit codes. Failed outranks NoVerdict.
const (
	Verified    Code = 0
	Failed      Code = 1 // something failed, drifted or leaked
	Usage       Code = 2 // bad usage, configuration or input
	NoVerdict   Code = 3 // the environment or the harness kept us from knowing
	Interrupted Code = 130
)

type coded struct {
	code Code
	error
}

func (c coded) Unwrap() error { return c.error }

// With gives err an exit code. A nil err stays nil.
func With(code Code, err error) error {
	if err == nil {
		return nil
	}
	return coded{code, err}
}

// Errorf is fmt.Errorf with an exit code.
func Errorf(code Code, format string, args ...any) error {
	return With(code, fmt.Errorf(format, args...))
}

// Silently ends a command that has already said all there is to say.
func Silently(code Code) error {
	if code == Verified {
		return nil
	}
	return coded{code, errors.New("")}
}

// Of returns the outermost code in err. An error without one is no verdict.
func Of(err error) Code {
	if err == nil {
		return Verified
	}
	if c, ok := errors.AsType[coded](err); ok {
		return c.code
	}
	return NoVerdict
}
