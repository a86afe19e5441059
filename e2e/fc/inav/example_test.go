package inav_test

import (
	"bufio"
	"context"
	"fmt"
	"net"

	"tierloop/e2e/fc/inav"
	"tierloop/e2e/msp"
)

// A scenario gets its observer from t.INav().
func ExampleObserver_Ready() {
	ours, theirs := net.Pipe()
	go func() { // a controller that is set up for a u-blox receiver
		requests := bufio.NewScanner(theirs)
		for requests.Split(msp.Split); requests.Scan(); {
			request, _ := msp.Parse(requests.Bytes())
			_, _ = theirs.Write(request.Answer(msp.Reply, []byte{byte(inav.ProviderUblox)}).Bytes())
		}
	}()

	observer := inav.New(ours)
	defer observer.Close()
	fmt.Println(observer.Ready(context.Background()))
	// Output: gps_provider is 0 (UBLOX), want 1 (MSP)
}
