// Package fc is the table of flight controllers. It holds plain records, so that
// any package can use it; what a controller does is in package drivers.
package fc

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
)

// Protocol is what the SUT speaks to a controller.
type Protocol string

// The protocols.
const (
	MAVLink Protocol = "mavlink"
	MSP     Protocol = "msp"
)

// Controller is one flight controller that tierloop can test against.
type Controller struct {
	Name     string // as users type it, and as FC_ADAPTER gives it
	Title    string // as its makers write it
	Service  string // its Compose service
	Protocol Protocol

	Network      string // of the SUT's port: "udp" or "tcp"
	SUTPort      uint16
	ObserverPort uint16 // always TCP

	LogFile string // the record of the SUT's link, in a row's evidence
	StandIn string // how a row labels its stand-in

	Program  string             // the file name of the makers' simulator
	Marks    []string           // texts that this simulator holds and no other program does
	Version  string             // of the pinned release, such as "iNav 9.0.0"
	Releases map[string]Release // the pinned release, by GOARCH

	Spell func(string) string // puts a parameter's name into the firmware's case
	// NavigationParams is a regular expression for the parameters that are taken from a
	// ground station's file. The others belong to an aircraft's hardware, and would not fit the simulated one.
	NavigationParams string

	// ReplayCeilingM is the altitude above which true fixes kill a simulator that stands still, or 0.
	ReplayCeilingM float64

	Steps          bool // the real firmware can run on the stepped clock; every stand-in can
	Spins          bool // the real firmware takes a whole core, and flies badly when starved
	Signs          bool // it can demand signed frames
	SecondReceiver bool // it can take the SUT as a second GPS beside the aircraft's own
	RelayedFixes   bool // in a closed loop we pass the SUT's fixes to the real firmware, which cannot take them itself
}

// Release is a published simulator.
type Release struct {
	URL    string
	SHA256 string // empty when none is known
}

// SUTAddress is where a SUT in the stack finds the controller, such as "tcp://inav-sitl:5760".
func (c Controller) SUTAddress() string { return c.Network + "://" + c.address(c.SUTPort) }

// ObserverAddress is the "host:port" of the observers' link in the stack.
func (c Controller) ObserverAddress() string { return c.address(c.ObserverPort) }

func (c Controller) address(port uint16) string {
	return net.JoinHostPort(c.Service, strconv.Itoa(int(port)))
}

// Pinned returns the release that tierloop is tested with, for an engine's
// architecture. Without a build for that, it is the amd64 one, to be emulated.
func (c Controller) Pinned(arch string) Release {
	if release, ok := c.Releases[arch]; ok {
		return release
	}
	return c.Releases["amd64"]
}

// All returns the controllers in the order in which they are run.
func All() []Controller { return slices.Clone(table) }

// Names returns the controllers' names, in the order of All.
func Names() []string {
	names := make([]string, len(table))
	for i, c := range table {
		names[i] = c.Name
	}
	return names
}

// Named finds a controller.
func Named(name string) (Controller, error) {
	if i := slices.Index(Names(), name); i >= 0 {
		return table[i], nil
	}
	return Controller{}, fmt.Errorf("unknown flight controller %q: want %s", name, strings.Join(Names(), " or "))
}

// Add appends a record to the table. Call drivers.Add, which takes the behaviour too.
func Add(c Controller) {
	if slices.Contains(Names(), c.Name) {
		panic("fc: the table already has " + c.Name)
	}
	table = append(table, c)
}
