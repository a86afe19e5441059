// Package version names this build of tierloop.
package version

import (
	"cmp"
	"runtime/debug"
)

// The Makefile sets this with the linker.
var stamp string

// String is the release, or whatever the Go toolchain knew of the source.
func String() string {
	built := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		built = info.Main.Version
	}
	return cmp.Or(stamp, built, "(devel)")
}
