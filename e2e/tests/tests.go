// Package tests is the starter suite.
package tests

import "tierloop/e2e"

// All returns the suite in the order of the test plan.
func All() []e2e.Scenario {
	return nil
}
