// Command drill is tierloop with short scenarios that test the harness itself.
// Many of them go wrong on purpose. Select them with -k.
package main

import (
	"os"
	"slices"
	"strconv"

	"tierloop/e2e/runner"
)

func main() {
	if len(os.Args) == 4 && os.Args[1] == "snoop" {
		from, _ := strconv.Atoi(os.Args[2])
		to, _ := strconv.Atoi(os.Args[3])
		snoop(from, to)
	}
	runner.Main(slices.Concat(sound, isolation, matrix, sabotaged, canary, misbehaving, fatal, snooped, long)...)
}
