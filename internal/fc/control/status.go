package control

import (
	"errors"
	"fmt"
	"strings"
)

// Status is the health of the firmware behind a tap.
type Status struct {
	Firmware Firmware
	Alive    bool
	Death    string // how it ended by itself; empty when it is alive or was stopped
	// KilledBySUT says that the firmware crashed while only the SUT was feeding it.
	// That is the SUT's fault.
	KilledBySUT bool
	// LastFrames is what a dead firmware was sent, newest first: the last
	// frame of each of the last few message types.
	LastFrames []string
	Log        []string // a dead firmware's last lines
}

// Err is nil unless the firmware died, and then tells all that is known.
func (s Status) Err() error {
	if s.Death == "" {
		return nil
	}
	what := "the firmware (%s) died: %s"
	if s.KilledBySUT {
		what = "what the SUT sent crashed the firmware (%s): %s"
	}
	lines := []string{fmt.Sprintf(what, s.Firmware.Version, s.Death)}
	label := "last frame sent to it: "
	for _, frame := range s.LastFrames {
		lines, label = append(lines, label+frame), "before that: "
	}
	for _, line := range s.Log {
		lines = append(lines, "log: "+line)
	}
	return errors.New(strings.Join(lines, "\n  "))
}
