package mavlink_test

import (
	"fmt"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/mavlink"
)

func ExampleAs() {
	key := mavlink.Key{1, 2, 3}
	sut := mavlink.Encoder{Source: mavlink.Companion, Key: &key}
	datagram := append([]byte("noise"), sut.Encode(&ardupilotmega.MessageGpsInput{SatellitesVisible: 12})...)
	for frame := range mavlink.Split(datagram) {
		if gps, ok := mavlink.As[*ardupilotmega.MessageGpsInput](frame); ok {
			fmt.Println(frame.Source(), frame.Name(), gps.SatellitesVisible, frame.SignedWith(key))
		}
	}
	// Output: 1/191 GPS_INPUT 12 true
}
