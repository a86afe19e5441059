package placeholder

// tuning holds the figures and switches that a defect or a variation may change. Times are seconds.
type tuning struct {
	loadTime      float64 // it does nothing until then
	firstBeat     float64
	fixPeriod     float64
	reportPeriod  float64
	alertPeriod   float64
	frameDelay    float64 // from a frame's arrival until it is used
	frameCost     float64 // the least time between two frames that are used
	missingAfter  float64 // frame periods without a frame, after which it is blind
	relocAfter    float64 // without a usable frame
	failsafeAfter float64 // blind
	spoofMargin   float64 // metres

	maxTileDays int
	anchorEvery float64
	searchAfter int // frames in a row that are not where they should be
	votesToJump int // frames in a row that agree on another place

	ownSigningClock bool // do not keep up with the autopilot's
	timesync        bool // read the autopilot's clock by asking, and not off its telemetry

	fdrCap        int64
	noFDR         bool
	hideDrops     bool
	hostileFDR    bool
	floodLog      bool
	ignoreSIGTERM bool
	hogMemory     bool
	exhaustMemory bool
}

var defaults = tuning{
	fixPeriod: 0.2, reportPeriod: 1 / 1.5, alertPeriod: 1 / 1.5,
	missingAfter: 1.5, relocAfter: 2, failsafeAfter: 30, spoofMargin: 20,
	maxTileDays: 365, searchAfter: 2, votesToJump: 3,
}
