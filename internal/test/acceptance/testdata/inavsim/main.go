// Command inavsim is the iNav stand-in with the real simulator's command line,
// so that the handling of a firmware process is tested where none is at hand.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"os"

	"tierloop/internal/fc/standin/inav"
)

func main() {
	eeprom := flag.String("path", "", "the EEPROM; factory settings apply when it is missing")
	base := flag.Int("tcpbaseport", 0, "--tcpbaseport=N puts the UARTs on ports N and N+1")
	flag.Parse()
	options := inav.Options{Settings: inav.Configured(), Booted: true}
	if _, err := os.Stat(*eeprom); err != nil {
		options.Settings = inav.Factory()
		if err := os.WriteFile(*eeprom, []byte("saved"), 0o600); err != nil {
			log.Fatal(err)
		}
	}
	for n := range 2 {
		l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", *base+n))
		if err != nil {
			log.Fatal(err)
		}
		options.Ports = append(options.Ports, l)
	}
	log.Fatal(inav.Run(context.Background(), options))
}
