// Command drill is tierloop with short scenarios that test the harness itself.
// Many of them go wrong on purpose. Select them with -k.
package main

import (
	"slices"

	"tierloop/e2e/runner"
)

func main() {
	runner.Main(slices.Concat(sound, isolation, matrix, sabotaged, canary, misbehaving, fatal)...)
}
