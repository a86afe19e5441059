package msp_test

import (
	"fmt"

	"tierloop/e2e/msp"
)

func ExampleParse() {
	frame, err := msp.Parse(msp.Encode(msp.Reply, msp.Attitude{Roll: 150, Yaw: 90}))
	fmt.Println(frame, err)
	// Output: MSP_ATTITUDE reply {Roll:150 Pitch:0 Yaw:90} <nil>
}
