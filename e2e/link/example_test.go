package link_test

import (
	"fmt"

	"tierloop/e2e/link"
)

// A frame that the tap dropped was still sent by the SUT. One that a scenario injected was not.
func ExampleRecord_SentBySUT() {
	for _, origin := range []link.Origin{link.Forwarded, link.Dropped, link.Injected} {
		fmt.Println(origin, link.Record{Direction: link.FromSUT, Origin: origin}.SentBySUT())
	}
	// Output:
	// forwarded true
	// dropped true
	// injected false
}
