// Command tierloop is the blackbox test runner, and every container of its stack.
package main

import (
	"tierloop/e2e/runner"
	"tierloop/e2e/tests"
)

func main() { runner.Main(tests.All()...) }
