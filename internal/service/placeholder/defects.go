package placeholder

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A defect is one way in which the placeholder breaks the contract on request.
type defect string

const (
	silent           defect = "silent"
	exitHalfWay      defect = "exit-half-way"
	noFDR            defect = "no-fdr"
	echoTelemetry    defect = "echo-telemetry"
	positionBias     defect = "position-bias"
	inventOrigin     defect = "invent-origin"
	lostAfterRestart defect = "lost-after-restart"
	trustOutliers    defect = "trust-outliers"
	followSpoof      defect = "follow-spoof"
	overconfident    defect = "overconfident"
	hideBlackout     defect = "hide-blackout"
	trustStaleTiles  defect = "trust-stale-tiles"
	slowOutput       defect = "slow-output"
	slowFrames       defect = "slow-frames"
	slowStart        defect = "slow-start"
	fewSatellites    defect = "few-satellites"
	unsigned         defect = "unsigned"
	leakPasskey      defect = "leak-passkey"
	floodGCS         defect = "flood-gcs"
	duplicateTiles   defect = "duplicate-tiles"
	crashOnBadImage  defect = "crash-on-bad-image"
	hangOnBadImage   defect = "hang-on-bad-image"
	dropFDRSilently  defect = "drop-fdr-silently"
	fillFDR          defect = "fill-fdr"
	hostileFDR       defect = "hostile-fdr"
	floodLog         defect = "flood-log"
	ignoreSIGTERM    defect = "ignore-sigterm"
	hogMemory        defect = "hog-memory"
	exhaustMemory    defect = "exhaust-memory"
)

var effects = map[defect]string{
	silent:           "runs, and neither sends nor records anything",
	exitHalfWay:      "exits half a second after its first fix",
	noFDR:            "writes no FDR",
	echoTelemetry:    "ignores the frames and repeats the flight controller's position",
	positionBias:     "reports positions 80 m north of the truth",
	inventOrigin:     "makes up a position when it has none",
	lostAfterRestart: "is 500 m off after a restart",
	trustOutliers:    "believes a frame from far away",
	followSpoof:      "takes the flight controller's GPS while the camera is dark",
	overconfident:    "claims the same accuracy while dead reckoning",
	hideBlackout:     "keeps its source label while dead reckoning",
	trustStaleTiles:  "anchors on tiles of any age",
	slowOutput:       "sends positions at 2 Hz",
	slowFrames:       "takes 500 ms over each frame",
	slowStart:        "does nothing for its first 31 s",
	fewSatellites:    "reports 3 satellites, too few to navigate by",
	unsigned:         "does not sign its MAVLink",
	leakPasskey:      "writes the passkey everywhere, or as PLACEHOLDER_LEAK=SINK:ENCODING says",
	floodGCS:         "reports to the ground station at 5 Hz",
	duplicateTiles:   "publishes each tile twice",
	crashOnBadImage:  "exits on a malformed image",
	hangOnBadImage:   "reads no more frames after a malformed image",
	dropFDRSilently:  "deletes FDR segments without recording that",
	fillFDR:          "writes 16 MiB of FDR a second, up to 1 GiB",
	hostileFDR:       "puts links, a fifo and odd names in its FDR",
	floodLog:         "logs 16 MiB a second, up to 1 GiB",
	ignoreSIGTERM:    "has to be killed",
	hogMemory:        "holds 300 MiB",
	exhaustMemory:    "takes memory until it is killed, or holds 1 GiB",
}

// Defects maps the name of each defect to what it does.
func Defects() map[string]string {
	all := map[string]string{}
	for name, effect := range effects {
		all[string(name)] = effect
	}
	return all
}

type defects []defect

func (d defects) has(one defect) bool { return slices.Contains(d, one) }

func parseDefects(list string) (defects, error) {
	var on defects
	for _, name := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		if _, ok := effects[defect(name)]; !ok {
			return nil, fmt.Errorf("unknown defect %q: want any of %s", name, strings.Join(slices.Sorted(maps.Keys(Defects())), ", "))
		}
		on = append(on, defect(name))
	}
	return on, nil
}
