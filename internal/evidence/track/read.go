package track

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
)

var dirPattern = regexp.MustCompile(`^` + dirPrefix + `\d+$`)

// IsDir reports whether an entry of a row's folder is named as a flight's folder is.
func IsDir(name string) bool { return dirPattern.MatchString(name) }

// Reader streams the files of one flight. A file that is absent or damaged, as
// after a kill or a quarantine, gives the lines before the damage; Err tells.
type Reader struct {
	Info
	fsys fs.FS
	dir  string
	err  error
}

// Open reads the flight.json in a flight's folder.
func Open(fsys fs.FS, dir string) (*Reader, error) {
	r := &Reader{fsys: fsys, dir: dir}
	info, err := fs.ReadFile(fsys, path.Join(dir, InfoFile))
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(info, &r.Info); err != nil {
		return nil, fmt.Errorf("%s: %w", path.Join(dir, InfoFile), err)
	}
	return r, nil
}

// Err is the first error of any file that was read.
func (r *Reader) Err() error { return r.err }

// Size is the length of one of the flight's files in bytes, or 0.
func (r *Reader) Size(name string) int64 {
	info, err := fs.Stat(r.fsys, path.Join(r.dir, name))
	if err != nil {
		return 0
	}
	return info.Size()
}

// fields hands out the fields of a line in order.
type fields struct {
	left []string
	err  error
}

func (f *fields) text() string {
	next := f.left[0]
	f.left = f.left[1:]
	if start := strings.TrimLeft(strings.TrimPrefix(next, "'"), " \t"); start != "" && strings.Contains("=+-@", start[:1]) {
		return strings.TrimPrefix(next, "'") // text.Cell put it there
	}
	return next
}

func (f *fields) number() float64 {
	next := f.left[0]
	if f.left = f.left[1:]; next == "" {
		return math.NaN()
	}
	value, err := strconv.ParseFloat(next, 64)
	f.err = cmp.Or(f.err, err)
	return value
}

// whole is -1 for an empty field.
func (f *fields) whole() int { return int(finiteOr(f.number(), -1)) }

// duration is negative for an empty field.
func (f *fields) duration() time.Duration {
	return time.Duration(math.Round(finiteOr(f.number(), -1)*1e6)) * time.Microsecond
}

func (f *fields) point() geo.Point { return geo.Point{Lat: f.number(), Lon: f.number()} }

func (f *fields) place() geo.Point {
	if p := f.point(); Placed(p) {
		return p
	}
	return geo.Point{}
}

func (f *fields) vector() [3]float64 { return [3]float64{f.number(), f.number(), f.number()} }

func (f *fields) state(at time.Duration) flight.State {
	return flight.State{
		At: at, Position: f.point(), AltM: f.number(), Velocity: f.vector(),
		RollDeg: f.number(), PitchDeg: f.number(), HeadingDeg: f.number(),
	}
}

// lines parses a CSV file whose columns start with those of header.
func lines[T any](r *Reader, name, header string, parse func(*fields) T) iter.Seq[T] {
	read := func(yield func(T) bool) error {
		file, err := r.fsys.Open(path.Join(r.dir, name))
		if err != nil {
			return err
		}
		defer file.Close()
		in := csv.NewReader(file)
		in.ReuseRecord = true
		record, err := in.Read()
		if err == nil && !strings.HasPrefix(strings.Join(record, ",")+",", strings.TrimSpace(header)+",") {
			return errors.New("its columns are not those that tierloop writes")
		}
		var f fields
		for err == nil {
			if f.left, err = in.Read(); err == nil {
				value := parse(&f)
				if err = f.err; err == nil && !yield(value) {
					return nil
				}
			}
		}
		return err
	}
	return func(yield func(T) bool) {
		if err := read(yield); err != nil && !errors.Is(err, io.EOF) {
			r.err = cmp.Or(r.err, fmt.Errorf("%s: %w", name, err))
		}
	}
}

// Fixes reads fixes.csv.
func (r *Reader) Fixes() iter.Seq[Fix] {
	return lines(r, FixesFile, fixesHeader, func(f *fields) Fix {
		at := f.duration()
		return Fix{
			At: at, Position: f.point(), AltM: f.number(), Velocity: f.vector(), YawDeg: f.number(),
			Type: f.whole(), Satellites: f.whole(), AccuracyM: f.number(), Delivered: f.whole() == 1, Truth: f.state(at),
			ErrorM: f.number(), AltErrorM: f.number(), VelocityError: f.number(), Age: f.duration(), Frame: f.whole(),
			Label: f.text(), Fault: f.text(), Breach: f.text(), Spoof: f.place(),
		}
	})
}

// Truth reads truth.csv, which has no rates.
func (r *Reader) Truth() iter.Seq[flight.State] {
	return lines(r, TruthFile, truthHeader, func(f *fields) flight.State {
		s := f.state(f.duration())
		s.Airspeed = f.number()
		return s
	})
}

// Estimate is a line of autopilot.csv. Its texts are among the events.
type Estimate struct {
	flight.Autopilot
	ErrorM float64 // horizontal distance from the truth
}

// Autopilot reads autopilot.csv, if the flight has one.
func (r *Reader) Autopilot() iter.Seq[Estimate] {
	if r.Size(AutopilotFile) == 0 {
		return slices.Values([]Estimate{})
	}
	return lines(r, AutopilotFile, autopilotHeader, func(f *fields) (e Estimate) {
		e.At, e.Position, e.AltM, e.ErrorM, e.Navigating = f.duration(), f.place(), f.number(), f.number(), f.whole() == 1
		e.PositionInnovation, e.VelocityInnovation, e.Reached, e.Status = f.number(), f.number(), f.whole(), f.text()
		return e
	})
}

// Frame is a line of frames.csv.
type Frame struct {
	At     time.Duration
	Number int
	Kind   flight.Kind
}

// Frames reads frames.csv.
func (r *Reader) Frames() iter.Seq[Frame] {
	return lines(r, FramesFile, framesHeader, func(f *fields) Frame { return Frame{f.duration(), f.whole(), flight.Kind(f.text())} })
}

// Event is a line of events.csv.
type Event struct {
	At   time.Duration
	Kind EventKind
	Text string
}

// Events reads events.csv.
func (r *Reader) Events() iter.Seq[Event] {
	return lines(r, EventsFile, eventsHeader, func(f *fields) Event { return Event{f.duration(), EventKind(f.text()), f.text()} })
}

// Clock turns the times that a SUT writes into flight time.
type Clock struct {
	zero time.Time
	wall []tick
}

type tick struct{ at, unix time.Duration }

// Clock reads wall.csv.
func (r *Reader) Clock() Clock {
	return Clock{r.Zero, slices.Collect(lines(r, WallFile, wallHeader, func(f *fields) tick { return tick{f.duration(), f.duration()} }))}
}

// At takes a time on the run's clock, or on the host's, which the log of a
// stepped SUT is likely to have.
func (c Clock) At(stamp time.Time) time.Duration {
	at, unix := stamp.Sub(c.zero), stamp.Sub(time.Unix(0, 0))
	if len(c.wall) == 0 {
		return at
	}
	first, last := c.wall[0], c.wall[len(c.wall)-1]
	outside := func(t, from, to time.Duration) time.Duration { return max(from-t, t-to, 0) }
	if outside(at, 0, last.at) <= outside(unix, first.unix, last.unix) {
		return at
	}
	next, _ := slices.BinarySearchFunc(c.wall, unix, func(t tick, unix time.Duration) int { return cmp.Compare(t.unix, unix) })
	switch next {
	case 0:
		return first.at + unix - first.unix
	case len(c.wall):
		return last.at + unix - last.unix
	}
	a, b := c.wall[next-1], c.wall[next]
	return a.at + time.Duration(float64(b.at-a.at)*float64(unix-a.unix)/float64(b.unix-a.unix))
}

// Picture is a frame that was kept.
type Picture struct {
	Number int
	Whole  bool   // or a thumbnail
	Path   string // in the file system that Open was given
}

// Pictures lists the frames that were kept, in order.
func (r *Reader) Pictures() []Picture {
	entries, _ := fs.ReadDir(r.fsys, path.Join(r.dir, PicturesDir)) // a flight need not have any
	var all []Picture
	for _, entry := range entries {
		digits, small := strings.CutSuffix(strings.TrimSuffix(entry.Name(), ".jpg"), "-small")
		if number, err := strconv.Atoi(digits); err == nil && entry.Type().IsRegular() {
			all = append(all, Picture{number, !small, path.Join(r.dir, PicturesDir, entry.Name())})
		}
	}
	return all
}
