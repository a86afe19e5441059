// Package runner turns a list of scenarios into the whole tierloop program.
package runner

import (
	"os"

	"tierloop/e2e"
	"tierloop/internal/cli"
)

// Main runs the command line with exactly these scenarios, and exits:
//
//	func main() { runner.Main(append(tests.All(), myScenario)...) }
func Main(scenarios ...e2e.Scenario) {
	os.Exit(int(cli.Main(os.Args[1:], scenarios)))
}
