package fdr_test

import (
	"fmt"
	"testing/fstest"

	"tierloop/e2e/fdr"
)

func ExampleRecords() {
	line := `{"schema_version":1,"ts":"2027-01-02T09:30:00Z","producer_id":"nav","kind":"flight_header","payload":{}}`
	for record, err := range fdr.Records(fstest.MapFS{"segment-0.jsonl": {Data: []byte(line + "\n")}}) {
		fmt.Println(record.Kind, err)
	}
	// Output: flight_header <nil>
}
