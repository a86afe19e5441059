package inav

import (
	"math"
	"time"

	"tierloop/e2e/fc/inav"
	"tierloop/e2e/msp"
)

// The GPS task's timing, in uptime.
const (
	gpsStart   = 3 * time.Second
	gpsPeriod  = 20 * time.Millisecond
	gpsTimeout = time.Second
	gpsReinit  = 500 * time.Millisecond

	unknownAccuracy = 9999
	timeoutsToFail  = 5
)

type gpsPhase int

const (
	initialising gpsPhase = iota
	listening
	lost
)

// gps is the GPS driver. A message is stored at once, whatever the settings;
// only the task, if it runs, confirms or wipes it.
type gps struct {
	enabled  bool // the feature and the provider, as they were at boot
	provider inav.Provider

	raw      msp.RawGPS
	stats    msp.GPSStatistics
	detected bool
	unread   bool // a message has come that the task has not seen

	phase       gpsPhase
	nextRun     time.Duration
	phaseStart  time.Duration
	lastMessage time.Duration
}

func newGPS(s Settings) *gps {
	g := &gps{enabled: s.Features&msp.FeatureGPS != 0, provider: s.Provider, nextRun: gpsStart}
	if g.enabled || s.Provider == inav.ProviderUblox { // with MSP and GPS off, the accuracies start at 0
		g.wipe()
	}
	return g
}

// wipe leaves the position, speed and course as they were.
func (g *gps) wipe() {
	g.raw.Fix, g.raw.Satellites, g.raw.HDOP = msp.NoFix, 0, unknownAccuracy
	g.stats.HDOP, g.stats.EPH, g.stats.EPV = unknownAccuracy, unknownAccuracy, unknownAccuracy
}

func (g *gps) store(m msp.SensorGPS) {
	g.raw = msp.RawGPS{
		Fix:        min(max(m.FixType, 1)-1, msp.Fix3D),
		Satellites: m.Satellites,
		Lat:        m.Lat,
		Lon:        m.Lon,
		Alt:        int16(m.Alt / 100),
		Speed:      uint16(int64(math.Hypot(float64(m.VelNorth), float64(m.VelEast)))),
		Course:     m.Course / 10,
		HDOP:       min(m.HDOP, unknownAccuracy),
	}
	g.stats.HDOP, g.stats.EPH, g.stats.EPV = g.raw.HDOP, m.HorizontalAccuracy/10, m.VerticalAccuracy/10
	g.unread = true
}

// runUntil catches up on the task's runs, so that nothing needs a timer.
func (g *gps) runUntil(now time.Duration) {
	for ; g.enabled && g.nextRun <= now; g.nextRun += gpsPeriod {
		g.run(g.nextRun)
	}
}

func (g *gps) run(now time.Duration) {
	switch g.phase {
	case initialising:
		g.wipe()
		if now-g.phaseStart >= gpsReinit {
			g.phase, g.lastMessage = listening, now
		}
	case listening:
		if g.unread || g.provider == inav.ProviderFake {
			g.stats.LastInterval = uint16((now - g.lastMessage).Milliseconds())
			g.unread, g.detected, g.lastMessage = false, true, now
		}
		if now-g.lastMessage > gpsTimeout {
			g.phase, g.detected, g.raw.Fix = lost, false, msp.NoFix
		}
	case lost:
		g.stats.Timeouts++
		g.phase, g.phaseStart = initialising, now
	}
}

func (g *gps) sensor() uint8 {
	switch {
	case g.detected:
		return msp.SensorOK
	case g.stats.Timeouts >= timeoutsToFail:
		return msp.SensorUnavailable
	}
	return msp.SensorNone
}
