// Package drivers joins each record of package fc to the package with its behaviour.
package drivers

import (
	"io"

	"tierloop/internal/fc"
	"tierloop/internal/fc/ardupilot"
	"tierloop/internal/fc/firmware"
	"tierloop/internal/fc/inav"
)

var drivers = map[string]firmware.Driver{
	"ardupilot": ardupilot.Driver{},
	"inav":      new(inav.Driver),
}

// Add makes one more flight controller known. Call it before anything reads the table.
func Add(c fc.Controller, d firmware.Driver) {
	fc.Add(c)
	drivers[c.Name] = d
}

// Named returns the source of a controller's stand-in. Set its Binary for real firmware.
func Named(name string) (firmware.Source, error) {
	c, err := fc.Named(name)
	return firmware.Source{Controller: c, Driver: drivers[name], Log: io.Discard}, err
}
