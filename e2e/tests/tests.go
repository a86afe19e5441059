// Package tests is the starter suite.
package tests

import (
	"tierloop/e2e"
	"tierloop/e2e/tests/negative"
	"tierloop/e2e/tests/performance"
	"tierloop/e2e/tests/positive"
	"tierloop/e2e/tests/resilience"
	resourcelimit "tierloop/e2e/tests/resource_limit"
	"tierloop/e2e/tests/security"
)

// All returns the suite in the order of the test plan.
func All() []e2e.Scenario {
	return []e2e.Scenario{
		positive.Smoke,
		positive.SatelliteService,
		positive.StillAccuracy,
		positive.Segments,
		positive.ArduPilotTakesPosition,
		positive.INavTakesPosition,
		positive.ColdBoot,
		positive.GCSRate,
		positive.MidFlightTiles,
		positive.SceneChange,
		negative.Outliers,
		negative.BlackoutAndSpoof,
		negative.StaleTiles,
		performance.Latency,
		performance.Streaming,
		performance.ColdStart,
		resilience.Restart,
		security.NoEgress,
		security.Signing,
		security.MalformedImages,
		security.NoDNS,
		resourcelimit.Memory,
		resourcelimit.FDRSize,
		resourcelimit.Thermal,
	}
}
