package output_test

import (
	"fmt"

	"tierloop/e2e/output"
)

func ExampleFixes_Usable() {
	fixes := output.Fixes{{Type: 3, Satellites: 12}, {Type: 2, Satellites: 12}, {Type: 3, Satellites: 4}}
	fmt.Println(len(fixes.Usable()))
	// Output: 1
}
