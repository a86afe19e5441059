package stats_test

import (
	"fmt"

	"tierloop/e2e/stats"
)

func ExamplePercentile() {
	fmt.Println(stats.Percentile([]float64{3, 1, 40, 2, 4}, 80), stats.Percentile(nil, 80))
	// Output: 4 NaN
}
