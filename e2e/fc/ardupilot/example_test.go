package ardupilot_test

import (
	"context"
	"fmt"
	"net"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/fc/ardupilot"
	"tierloop/e2e/mavlink"
)

// A scenario gets its observer from t.ArduPilot().
func ExampleObserver_Param() {
	ours, theirs := net.Pipe()
	go func() { // an autopilot that answers everything with one parameter
		autopilot := mavlink.NewConn(theirs, mavlink.Encoder{Source: mavlink.Autopilot})
		for _, err := autopilot.Next(); err == nil; _, err = autopilot.Next() {
			_ = autopilot.Send(&apm.MessageParamValue{ParamId: "GPS1_TYPE", ParamValue: 14})
		}
	}()

	observer := ardupilot.New(ours, ardupilot.Options{})
	defer observer.Close()
	fmt.Println(observer.Param(context.Background(), "GPS1_TYPE"))
	// Output: 14 <nil>
}
