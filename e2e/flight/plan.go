package flight

import (
	"errors"
	"fmt"
	"time"

	"tierloop/e2e/geo"
	"tierloop/e2e/link"
)

// Plan describes a flight. The scenario server makes its frames and telemetry
// as they fall due, so its length costs neither start-up time nor memory.
type Plan struct {
	// Length is counted from the hand-over. Default: the scenario's length.
	Length time.Duration `json:"length,omitzero"`
	Faults []Fault       `json:"faults,omitempty"`

	// Demanding is for a flight by which position is judged. It goes on, for up to
	// a minute more, until a SUT that stood still or coasted from the hand-over
	// would be over 50 m off at p80. If that never holds, the row is ERROR.
	Demanding bool `json:"demanding,omitzero"`
	// Unaided says that the SUT cannot anchor here. The lead-in ends at its first
	// fix, and its fixes are judged only against the accuracy that they claim.
	Unaided bool `json:"unaided,omitzero"`
	// Repeats lets a recording that is too short start over. The truth jumps there,
	// so no fix is judged from then on. Without it, such a row is ERROR.
	Repeats bool `json:"repeats,omitzero"`
}

// World is what a scenario changes about the configured world. It applies to
// generated flights and closed loops, and not to a recording.
type World struct {
	Route *Route `json:"route,omitempty"`
	// RouteName asks for a route of the synthetic world: "featureless" or "repeating".
	RouteName string `json:"route_name,omitempty"`
	Wind      *Wind  `json:"wind,omitempty"`
	// SecondReceiver makes the SUT the autopilot's second GPS in a closed loop,
	// beside the aircraft's own, which can then be spoofed.
	SecondReceiver bool `json:"second_receiver,omitzero"`
}

// Fault is something that goes wrong for a time. It begins and ends with a frame.
type Fault struct {
	Kind FaultKind     `json:"kind"`
	At   time.Duration `json:"at,omitzero"`  // after the hand-over
	For  time.Duration `json:"for,omitzero"` // Default: until the flight ends.
	// InTurn puts the fault off until the aircraft is turning. The flight grows by as much.
	InTurn bool `json:"in_turn,omitzero"`

	Flaws Flaws           `json:"flaws,omitzero"` // of CameraFlaws; they replace the configured ones
	Every int             `json:"every,omitzero"` // of OutlierFrames: one frame in so many. Default: Medium.
	Link  link.Impairment `json:"link,omitzero"`  // of BadLink

	// A Spoof starts OffsetM from the truth, and moves on from there at Speed, in m/s.
	OffsetM    float64 `json:"offset_m,omitzero"`
	Speed      float64 `json:"speed,omitzero"`
	BearingDeg float64 `json:"bearing_deg,omitzero"`
}

// FaultKind says what goes wrong.
type FaultKind string

// The kinds of fault.
const (
	BlackFrames     FaultKind = "blackout"
	NoFrames        FaultKind = "no_frames"
	CameraFlaws     FaultKind = "flaws"
	OutlierFrames   FaultKind = "outliers"  // pictures of ground at least 350 m away
	MalformedFrames FaultKind = "malformed" // one of BadImages after each good frame
	Spoof           FaultKind = "spoof"
	HoppingSpoof    FaultKind = "hopping_spoof" // as in WithBlackout
	Jam             FaultKind = "jam"           // of the aircraft's own GPS, beside which the SUT is the second receiver
	BadLink         FaultKind = "link"
)

// Check reports what is wrong with the plan.
func (p Plan) Check() error {
	if p.Length <= 0 || p.Length > 24*time.Hour {
		return fmt.Errorf("a flight of %v: want more than 0 and at most 24h; give the plan or the scenario a length", p.Length)
	}
	for i, f := range p.Faults {
		if err := f.check(p.Length); err != nil {
			return fmt.Errorf("fault %d (%s): %w", i+1, f.Kind, err)
		}
	}
	return nil
}

func (f Fault) check(length time.Duration) error {
	if f.At < 0 || f.For < 0 || f.At >= length || f.At+f.For > length {
		return fmt.Errorf("%v from %v on does not fit into a flight of %v", f.For, f.At, length)
	}
	switch f.Kind {
	case BlackFrames, NoFrames, CameraFlaws, MalformedFrames, HoppingSpoof, Jam:
	case OutlierFrames:
		if f.Every < 0 || f.Every == 1 {
			return fmt.Errorf("an outlier every %d frames leaves no good frame: want 2 or more", f.Every)
		}
	case Spoof:
		if f.OffsetM == 0 && f.Speed == 0 {
			return errors.New("it has neither an offset nor a speed, so it tells the truth")
		}
	case BadLink:
		if !(f.Link.Loss >= 0 && f.Link.Loss <= 1) || f.Link.Delay < 0 {
			return fmt.Errorf("loss %g and delay %v: want a loss from 0 to 1, and no negative delay", f.Link.Loss, f.Link.Delay)
		}
	default:
		return errors.New("there is no such kind")
	}
	return nil
}

// Spoofer returns what gives the false fix for each row of the fault in turn,
// so long after it began. It is nil for a fault that spoofs nothing.
func (f Fault) Spoofer(seed uint64) func(row Row, since time.Duration) *Fix {
	switch f.Kind {
	case HoppingSpoof:
		hop := hopper(seed)
		return func(row Row, _ time.Duration) *Fix { return hop(row) }
	case Spoof:
		return func(row Row, since time.Duration) *Fix {
			at := geo.Offset(row.Position, f.BearingDeg, f.OffsetM+f.Speed*since.Seconds())
			return &Fix{Position: at, AltM: row.AltM, Type: 3, HDOP: 1, Satellites: 12}
		}
	}
	return nil
}
