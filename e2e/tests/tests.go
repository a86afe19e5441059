// Package tests is the starter suite.
package tests

import (
	"tierloop/e2e"
	"tierloop/e2e/tests/loop"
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
		positive.Drift,
		positive.EstimateFields,
		positive.Registration,
		positive.Anchors,
		positive.Reprojection,
		positive.AfterTurn,
		positive.Segments,
		positive.ArduPilotTakesPosition,
		positive.INavTakesPosition,
		positive.Smoothing,
		positive.ColdBoot,
		positive.GCSRate,
		positive.Hint,
		positive.Coordinates,
		positive.CacheMetadata,
		positive.Offline,
		positive.MidFlightTiles,
		positive.NoRawFrames,
		positive.Retrieval,
		positive.SceneChange,
		positive.FlightAccuracy,
		negative.Outliers,
		negative.InTurn,
		negative.FramesStop,
		negative.BlackoutAndSpoof,
		negative.StaleTiles,
		negative.TileDates,
		negative.DraggingSpoof,
		negative.Featureless,
		negative.Repeating,
		performance.Latency,
		performance.Streaming,
		performance.ColdStart,
		performance.SpoofReaction,
		resilience.DeadReckoning,
		resilience.Restart,
		resilience.Covariance,
		resilience.Ladder,
		security.TilePlacement,
		security.NoEgress,
		security.Signing,
		security.MalformedImages,
		security.NoDNS,
		resourcelimit.Memory,
		resourcelimit.FDRSize,
		resourcelimit.FDRCap,
		resourcelimit.Storage,
		resourcelimit.Thermal,
		resourcelimit.Thumbnails,
		loop.Route,
		loop.Blackout,
		loop.LongBlackout,
		loop.Restart,
		loop.LossyLink,
		loop.TakeOver,
	}
}
