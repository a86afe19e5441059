// Package flight owns what scenarios feed to the SUT: a flight's telemetry and
// frames, stills and tiles, and the faults that can be injected into them. All
// are plain values. An injector returns a new flight, leaves its source alone,
// and gives the same result for the same parameters.
package flight

import (
	"sort"
	"time"

	"tierloop/e2e/geo"
)

// Flight is telemetry and frames on one clock, which starts at zero.
type Flight struct {
	Length    time.Duration `json:"length"`
	Rows      []Row         `json:"rows"`   // in order of time
	Frames    []Frame       `json:"frames"` // in order of time
	Synthetic bool          `json:"synthetic"`
	// Start is how far into the recording or the generated flight its time zero is.
	Start time.Duration `json:"start,omitzero"`

	// Seams are the times at which a recording that is shorter than Length
	// starts over, and the true position jumps. The synthetic flight has none.
	Seams []time.Duration `json:"seams,omitempty"`
}

// Row is one row of data_imu.csv.
type Row struct {
	At     time.Duration `json:"at"`
	BootMS float64       `json:"boot_ms"` // the flight controller's own clock

	// X, Y and Z as in the file, which is as SCALED_IMU2 carries them.
	Acc  [3]float64 `json:"acc"`  // milli-g
	Gyro [3]float64 `json:"gyro"` // mrad/s
	Mag  [3]float64 `json:"mag"`  // milligauss

	Position     geo.Point  `json:"position"` // the ground truth
	AltM         float64    `json:"alt_m"`    // above sea level
	RelativeAltM float64    `json:"relative_alt_m"`
	Velocity     [3]float64 `json:"velocity"` // north, east, down in m/s
	HeadingDeg   float64    `json:"heading_deg"`

	// These are zero when the recording lacks them.
	RollDeg  float64 `json:"roll_deg"`  // right wing down
	PitchDeg float64 `json:"pitch_deg"` // nose up
	Airspeed float64 `json:"airspeed"`  // m/s

	// Spoof, when set, is what the flight controller's GPS reports at this row.
	Spoof *Fix `json:"spoof,omitempty"`
}

// Fix is a GPS reading.
type Fix struct {
	Position   geo.Point `json:"position"`
	AltM       float64   `json:"alt_m"`
	Type       int       `json:"fix_type"` // MAVLink's GPS_FIX_TYPE: 3 is 3D, 4 is DGPS
	HDOP       float64   `json:"hdop"`
	Satellites int       `json:"satellites"`
}

// Frame is one image, and when it is due. It has a Path or Data, never both.
type Frame struct {
	At   time.Duration `json:"at"`
	Path string        `json:"path,omitempty"` // names a picture to the scenario server; scenarios cannot open it
	Data []byte        `json:"data,omitempty"` // a small generated image
	Kind Kind          `json:"kind,omitempty"`
}

// Kind says what an injector put in place of a frame.
type Kind string

// The kinds of frame.
const (
	Camera    Kind = ""
	Black     Kind = "black"
	Outlier   Kind = "outlier"
	Malformed Kind = "malformed"
	Missing   Kind = "missing" // it never appeared
)

// Still is a photograph whose position is known.
type Still struct {
	Name      string    `json:"name"` // such as AD000001.jpg
	Path      string    `json:"path"` // as in Frame
	Position  geo.Point `json:"position"`
	Synthetic bool      `json:"synthetic"`
	// Pose is the height and attitude that it was taken from, when they are known.
	Pose *Row `json:"pose,omitempty"`
}

// Frame makes the still due at a time.
func (s Still) Frame(at time.Duration) Frame { return Frame{At: at, Path: s.Path} }

// Truth is where the aircraft was at a time, interpolated between rows. It
// stays at the first row before that, and at the last row after it.
func (f Flight) Truth(at time.Duration) geo.Point {
	next := f.rowFrom(at + 1)
	if next == 0 {
		return f.Rows[0].Position
	}
	a := f.Rows[next-1]
	if next == len(f.Rows) || a.At == at {
		return a.Position
	}
	b := f.Rows[next]
	for _, seam := range f.Seams {
		if a.At < seam && seam <= b.At {
			return a.Position
		}
	}
	return geo.Between(a.Position, b.Position, float64(at-a.At)/float64(b.At-a.At))
}

// Cut keeps what is due before length. It never makes a flight longer.
func (f Flight) Cut(length time.Duration) Flight { return f.Slice(0, length) }

// Slice keeps what is due from start until end, and sets the clock to zero at start.
func (f Flight) Slice(start, end time.Duration) Flight {
	end = min(end, f.Length)
	start = min(start, end)
	part := Flight{Length: end - start, Synthetic: f.Synthetic, Start: f.Start + start}
	part.add(f, start, end, -start)
	return part
}

// Repeat plays the flight over and over until length.
func (f Flight) Repeat(length time.Duration) Flight {
	long := Flight{Length: length, Synthetic: f.Synthetic, Start: f.Start}
	for lap := time.Duration(0); lap < length && f.Length > 0; lap += f.Length {
		if lap > 0 {
			long.Seams = append(long.Seams, lap)
		}
		first := len(long.Rows)
		long.add(f, 0, min(f.Length, length-lap), lap)
		for i := first; i < len(long.Rows); i++ {
			long.Rows[i].BootMS += lap.Seconds() * 1000 // a SUT drops messages that go back in time
		}
	}
	return long
}

// add appends copies of what is due in source from start until end, shifted in time.
func (f *Flight) add(source Flight, start, end, shift time.Duration) {
	for _, row := range source.Rows[source.rowFrom(start):source.rowFrom(end)] {
		row.At += shift
		f.Rows = append(f.Rows, row)
	}
	for _, frame := range source.Frames[source.frameFrom(start):source.frameFrom(end)] {
		frame.At += shift
		f.Frames = append(f.Frames, frame)
	}
	for _, seam := range source.Seams {
		if start < seam && seam < end {
			f.Seams = append(f.Seams, seam+shift)
		}
	}
}

func (f Flight) rowFrom(at time.Duration) int {
	return sort.Search(len(f.Rows), func(i int) bool { return f.Rows[i].At >= at })
}

func (f Flight) frameFrom(at time.Duration) int {
	return sort.Search(len(f.Frames), func(i int) bool { return f.Frames[i].At >= at })
}
