package tlog_test

import (
	"bytes"
	"fmt"
	"log"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/mavlink"
	"tierloop/e2e/tlog"
)

func ExampleReader_Counts() {
	var file bytes.Buffer
	frame := new(mavlink.Encoder).Encode(&ardupilotmega.MessageGpsInput{})
	if err := tlog.NewWriter(&file).Write(tlog.Record{Time: time.Now(), Frame: frame}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(tlog.NewReader(&file).Counts(nil))
	// Output: map[GPS_INPUT:1] <nil>
}
