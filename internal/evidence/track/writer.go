package track

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"path"
	"sync"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
)

const (
	fixesHeader = "time_s,lat,lon,alt_m,vn_mps,ve_mps,vd_mps,yaw_deg,fix_type,satellites,accuracy_m,delivered," +
		"true_lat,true_lon,true_alt_m,true_vn_mps,true_ve_mps,true_vd_mps,true_roll_deg,true_pitch_deg,true_heading_deg," +
		"error_m,alt_error_m,velocity_error_mps,age_s,frame,label,fault,breach,spoof_lat,spoof_lon\n"
	truthHeader     = "time_s,lat,lon,alt_m,vn_mps,ve_mps,vd_mps,roll_deg,pitch_deg,heading_deg,airspeed_mps\n"
	autopilotHeader = "time_s,lat,lon,alt_m,error_m,navigating,position_innovation,velocity_innovation,reached,status\n"
	framesHeader    = "time_s,frame,kind\n"
	wallHeader      = "time_s,unix_s\n"
	eventsHeader    = "time_s,kind,text\n"
)

// Writer writes one flight's files, in constant memory. It is safe for
// concurrent use. Give each method its values in the order of their times.
// Close reports the first error; after it, calls do nothing.
type Writer struct {
	create func(name string) (io.WriteCloser, error)
	dir    string

	mu       sync.Mutex
	err      error
	closed   bool
	open     []*lineFile
	newest   flight.State
	breached map[string]bool
	nextWall time.Duration

	fixes, truth, frames, events, wall *lineFile
	autopilot                          *lineFile // nil until the first state
	geoJSON                            *geoJSON
	tum                                tum
	pictures                           *pictures // nil when they are off
}

// NewWriter starts a flight's files. It gives create names with slashes, such
// as flight-1/fixes.csv, relative to the row's folder; several are open at once.
func NewWriter(create func(name string) (io.WriteCloser, error), o Options) *Writer {
	w := &Writer{create: create, dir: Dir(o.Number), breached: map[string]bool{}}
	info, err := json.MarshalIndent(Info{o.Number, o.Zero.UTC(), o.Pictures, o.Route}, "", "  ")
	w.fail(InfoFile, err)
	w.save(InfoFile, append(info, '\n'))
	w.fixes = w.start(FixesFile, ',', fixesHeader)
	w.truth = w.start(TruthFile, ',', truthHeader)
	w.frames = w.start(FramesFile, ',', framesHeader)
	w.events = w.start(EventsFile, ',', eventsHeader)
	w.wall = w.start(WallFile, ',', wallHeader)
	w.geoJSON = newGeoJSON(w.start(GeoJSONFile, 0, "").out, o.Route)
	w.tum = tum{truth: w.start(TruthTUM, ' ', tumHeader), estimate: w.start(EstimateTUM, ' ', tumHeader)}
	if o.Pictures {
		w.pictures = newPictures(w.save)
	}
	return w
}

func (w *Writer) fail(name string, err error) {
	if err != nil {
		w.err = cmp.Or(w.err, fmt.Errorf("write %s: %w", path.Join(w.dir, name), err))
	}
}

type discard struct{ io.Writer }

func (discard) Close() error { return nil }

// file never fails: a file that cannot be made swallows what is written to it.
func (w *Writer) file(name string) io.WriteCloser {
	file, err := w.create(path.Join(w.dir, name))
	if err != nil {
		w.fail(name, err)
		return discard{io.Discard}
	}
	return file
}

func (w *Writer) save(name string, data []byte) {
	file := w.file(name)
	_, err := file.Write(data)
	w.fail(name, cmp.Or(err, file.Close()))
}

func (w *Writer) start(name string, separator byte, header string) *lineFile {
	file := w.file(name)
	f := &lineFile{name: name, file: file, out: bufio.NewWriterSize(file, 64<<10), separator: separator}
	_, _ = f.out.WriteString(header) // close reports it
	w.open = append(w.open, f)
	return f
}

// do runs write, unless the writer is closed.
func (w *Writer) do(write func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		write()
	}
}

// Truth records the aircraft's true state.
func (w *Writer) Truth(s flight.State) {
	w.do(func() {
		w.truth.time(s.At).state(s).numbers(3, s.Airspeed).end()
		w.geoJSON.truth.add(s.At, s.Position)
		w.newest = s
	})
}

func (f *lineFile) state(s flight.State) *lineFile {
	return f.point(s.Position).numbers(3, s.AltM).numbers(3, s.Velocity[:]...).numbers(3, s.RollDeg, s.PitchDeg, s.HeadingDeg)
}

// Autopilot records what the autopilot believes, and its texts as events.
func (w *Writer) Autopilot(a flight.Autopilot) {
	w.do(func() {
		if w.autopilot == nil {
			w.autopilot = w.start(AutopilotFile, ',', autopilotHeader)
		}
		w.autopilot.time(a.At).place(a.Position).numbers(3, a.AltM, w.errorOf(a)).flag(a.Navigating).
			numbers(3, a.PositionInnovation, a.VelocityInnovation, float64(a.Reached)).texts(a.Status).end()
		w.geoJSON.autopilot.add(a.At, a.Position)
		for _, said := range a.Texts {
			w.event(a.At, AutopilotText, said)
		}
	})
}

// errorOf carries the newest truth to the time of the estimate, if that is near.
func (w *Writer) errorOf(a flight.Autopilot) float64 {
	truth, seconds := w.newest, (a.At - w.newest.At).Seconds()
	if !Placed(a.Position) || !Placed(truth.Position) || math.Abs(seconds) > 1 {
		return math.NaN()
	}
	east, north := EastNorth(truth.Position, a.Position)
	return math.Hypot(north-seconds*truth.Velocity[0], east-seconds*truth.Velocity[1])
}

// Fix records a fix of the SUT.
func (w *Writer) Fix(f Fix) {
	w.do(func() {
		w.fixes.time(f.At).point(f.Position).numbers(3, f.AltM).numbers(3, f.Velocity[:]...).
			numbers(3, f.YawDeg, float64(f.Type), float64(f.Satellites), f.AccuracyM).flag(f.Delivered).
			state(f.Truth).numbers(3, f.ErrorM, f.AltErrorM, f.VelocityError).
			numbers(6, known(f.Age.Seconds()), known(float64(f.Frame))).texts(f.Label, f.Fault, f.Breach).
			place(f.Spoof).end()
		if f.Type >= 2 && Placed(f.Position) {
			w.geoJSON.estimate.add(f.At, f.Position)
			w.tum.add(f)
		}
		if f.Breach != "" && !w.breached[f.Breach] {
			w.event(f.At, Breach, f.Breach)
		}
	})
}

func known(value float64) float64 {
	if value < 0 {
		return math.NaN()
	}
	return value
}

// Placed reports whether p can be drawn. Firmware sends 0,0 for no position.
func Placed(p geo.Point) bool { return p.Valid() && p != geo.Point{} }

// Frame records that a frame was shown to the SUT. The caller may reuse jpeg.
func (w *Writer) Frame(number int, at time.Duration, kind flight.Kind, jpeg []byte) {
	w.do(func() {
		w.frames.time(at).numbers(0, float64(number)).texts(string(kind)).end()
		if at >= w.nextWall {
			w.wall.time(at).time(time.Duration(time.Now().UnixNano())).end()
			w.nextWall = at + time.Second
		}
		// A malformed frame is made to upset a decoder, so none of ours, and no browser, gets it.
		if w.pictures != nil && kind != flight.Malformed && len(jpeg) > 0 {
			w.pictures.add(number, jpeg)
		}
	})
}

// Event records something that happened. The texts in a flight.Autopilot need no call.
func (w *Writer) Event(at time.Duration, kind EventKind, text string) {
	w.do(func() { w.event(at, kind, text) })
}

func (w *Writer) event(at time.Duration, kind EventKind, text string) {
	w.events.time(at).texts(string(kind), text).end()
	if kind == SUTText || kind == AutopilotText {
		return
	}
	w.geoJSON.event(at, w.newest.Position, kind, text)
	if kind == Breach {
		w.breached[text] = true
	}
	if w.pictures != nil {
		w.pictures.mark(kind)
	}
}

// Close finishes the files, and returns the first error of the flight.
func (w *Writer) Close() error {
	w.do(func() {
		w.closed = true
		w.geoJSON.finish()
		if w.pictures != nil {
			w.pictures.finish()
		}
		for _, f := range w.open {
			w.fail(f.name, f.close())
		}
	})
	return w.err
}
