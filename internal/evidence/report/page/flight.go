package page

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io/fs"
	"math"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"tierloop/e2e/flight"
	"tierloop/internal/base/text"
	"tierloop/internal/evidence/results"
	"tierloop/internal/evidence/track"
)

// What a page spends on flights, however many and however long they are.
const (
	flightBytes  = 9 << 20
	pictureBytes = 3 << 20 // before base64; the pictures beyond it are linked
	maxFlights   = 400
	maxSamples   = 4000 // of one table, before those that thin adds
	sampleBytes  = 600  // about, in all tables together
)

// flightView is a flight in a row.
type flightView struct {
	Title string
	Files []link
	*flightData
}

// flightData is what the viewer reads. Rows that share a flight, and its moment of failure, share it.
type flightData struct {
	ID   string
	JSON template.JS

	reader   *track.Reader
	dir      string
	failed   bool
	unquoted []string      // as in results.Run
	failedAt time.Duration // or noFocus
}

// loadFlights reads the flights of the rows, by position. While a run goes on,
// it reads only those of failures, since the page is then drawn again and again.
func loadFlights(record *results.Record, order []int, dir string) (byRow map[int][]flightView, all []*flightData) {
	root, err := os.OpenRoot(dir) // which no link leads out of
	if err != nil {
		return nil, nil
	}
	defer root.Close()
	byRow = map[int][]flightView{}
	failed := 0
	for _, i := range order {
		row := &record.Rows[i]
		if len(all) >= maxFlights || record.Run.State == results.Running && (!row.Result.Bad() || len(all) >= maxOpen) {
			break
		}
		for _, f := range flightsOf(row, root.FS()) {
			if at := slices.IndexFunc(all, func(o *flightData) bool { return o.dir == f.dir && o.failedAt == f.failedAt }); at >= 0 {
				f = all[at]
			} else {
				f.ID, all = "flight"+strconv.Itoa(len(all)), append(all, f)
				f.unquoted = record.Run.Unquoted
				if f.failed {
					failed++
				}
			}
			view := flightView{Title: "Flight " + strconv.Itoa(f.reader.Number), flightData: f}
			for _, name := range []string{track.FixesFile, track.EventsFile, track.GeoJSONFile, track.TruthTUM, track.EstimateTUM} {
				if f.reader.Size(name) > 0 {
					view.Files = append(view.Files, link{name, relativeURL(path.Join(f.dir, name))})
				}
			}
			byRow[i] = append(byRow[i], view)
		}
	}
	// A failure has eight shares to a pass's one, and the failures together at least half.
	passed := len(all) - failed
	share := map[bool]int{false: 1, true: max(8, passed/max(failed, 1))}
	shares := passed + failed*share[true]
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range all {
		group.Go(func() error {
			f.encode(root.FS(), flightBytes/shares*share[f.failed], pictureBytes/shares*share[f.failed])
			return nil
		})
	}
	_ = group.Wait() // a flight that is damaged says so itself
	return byRow, all
}

// flightsOf opens a row's flights. The row's failure belongs to the last that had begun by then.
func flightsOf(row *results.Row, fsys fs.FS) (all []*flightData) {
	for _, dir := range row.Evidence {
		if !track.IsDir(path.Base(dir)) {
			continue
		}
		if reader, err := track.Open(fsys, dir); err == nil {
			all = append(all, &flightData{reader: reader, dir: dir, failed: row.Result != results.Pass, failedAt: noFocus})
		}
	}
	slices.SortFunc(all, func(a, b *flightData) int { return a.reader.Number - b.reader.Number })
	for _, f := range slices.Backward(all) {
		if f.failed && !row.FailedAt.Before(f.reader.Zero) {
			f.failedAt = row.FailedAt.Sub(f.reader.Zero)
			break
		}
	}
	return all
}

// flightJSON is read by viewer.js.
type flightJSON struct {
	FailedAt any              `json:"failedAt"`
	Route    [][]any          `json:"route"`
	Tables   map[string]table `json:"tables"`
	Notes    []string         `json:"notes"`
}

func (f *flightData) encode(fsys fs.FS, room, pictureRoom int) {
	focus := f.failedAt
	for event := range f.reader.Events() {
		if f.failed && focus == noFocus && event.Kind == track.Breach {
			focus = event.At
		}
	}
	var data flightJSON
	// Long texts can make samples far larger than sampleBytes.
	for n := min(room/sampleBytes, maxSamples); ; n /= 2 {
		data = f.read(fsys, n, focus)
		if encoded, _ := json.Marshal(data); len(encoded) <= room || n <= 2 {
			break
		}
	}
	data.Tables["pictures"] = f.pictures(fsys, pictureRoom, focus)
	encoded, _ := json.Marshal(data) // round has taken out what JSON cannot hold; Marshal escapes <
	f.JSON = template.JS(encoded)
}

// round gives nil for a number that is not finite.
func round(value float64, decimals int) any {
	scale := math.Pow10(decimals)
	if value = math.Round(value*scale) / scale; !results.Number(value).Finite() {
		return nil
	}
	return value
}

// cellText makes a text safe and short enough for one cell or line of the page.
func cellText(s string) string { return text.Cut(text.Line(s), 300) }

func (f *flightData) read(fsys fs.FS, n int, focus time.Duration) flightJSON {
	r := f.reader
	data := flightJSON{Tables: map[string]table{"fixes": fixTable(r, n, focus)}}
	if focus != noFocus {
		data.FailedAt = round(focus.Seconds(), 3)
	}
	if r.Route != nil {
		for _, w := range r.Route.Waypoints[:min(len(r.Route.Waypoints), max(n, 50))] {
			data.Route = append(data.Route, []any{round(w.Lat, 7), round(w.Lon, 7)})
		}
	}
	var length time.Duration
	data.Tables["truth"] = newTable(r.Truth(), n, focus, "lat lon alt speed roll pitch heading",
		func(_, s flight.State) sample[flight.State] {
			length = s.At
			return sample[flight.State]{at: s.At}
		},
		func(s flight.State) []any {
			return []any{
				round(s.Position.Lat, 6), round(s.Position.Lon, 6), round(s.AltM, 1), round(math.Hypot(s.Velocity[0], s.Velocity[1]), 1),
				round(s.RollDeg, 1), round(s.PitchDeg, 1), round(s.HeadingDeg, 1),
			}
		})
	data.Tables["autopilot"] = newTable(r.Autopilot(), n, focus, "lat lon alt error navigating position velocity reached status",
		func(was, e track.Estimate) sample[track.Estimate] {
			return sample[track.Estimate]{at: e.At, weight: e.ErrorM, notable: e.Navigating != was.Navigating || e.Status != was.Status || e.Reached != was.Reached}
		},
		func(e track.Estimate) []any {
			return []any{
				round(e.Position.Lat, 6), round(e.Position.Lon, 6), round(e.AltM, 1), round(e.ErrorM, 1), e.Navigating,
				round(e.PositionInnovation, 2), round(e.VelocityInnovation, 2), e.Reached, cellText(e.Status),
			}
		})
	data.Tables["frames"] = newTable(r.Frames(), n, focus, "number kind",
		func(was, next track.Frame) sample[track.Frame] {
			return sample[track.Frame]{at: next.At, notable: next.Kind != was.Kind}
		},
		func(next track.Frame) []any { return []any{next.Number, cellText(string(next.Kind))} })
	data.Tables["events"] = newTable(r.Events(), max(n/2, 40), focus, "kind text",
		func(_, e track.Event) sample[track.Event] {
			return sample[track.Event]{at: e.At, notable: e.Kind != track.SUTText && e.Kind != track.AutopilotText}
		},
		func(e track.Event) []any { return []any{cellText(string(e.Kind)), cellText(e.Text)} })

	lines := sutLines{fsys: fsys, dir: path.Dir(f.dir), clock: r.Clock(), length: length, limit: readBytes, unquoted: f.unquoted}
	if f.failed {
		lines.limit *= 8
	}
	data.Tables["log"], data.Tables["fdr"] = lineTable(lines.log, n/3, focus), lineTable(lines.fdr, n/3, focus)
	data.Notes = lines.notes
	if !r.Info.Pictures {
		data.Notes = append(data.Notes, "report.pictures is off")
	}
	if err := r.Err(); err != nil {
		data.Notes = append(data.Notes, "the flight's files are not whole: "+cellText(err.Error()))
	}
	return data
}

func fixTable(r *track.Reader, n int, focus time.Duration) table {
	// The viewer cannot tell the SUT's silence from thinning, unless each fix says which it follows.
	type fix struct {
		track.Fix
		afterSilence bool
	}
	fixes := func(yield func(fix) bool) {
		last := noFocus
		for f := range r.Fixes() {
			if !yield(fix{f, f.At-last > time.Second}) {
				return
			}
			last = f.At
		}
	}
	const columns = "lat lon alt vn ve vd yaw type satellites accuracy delivered trueLat trueLon trueHeading " +
		"error altError velocityError age frame label fault breach afterSilence spoofLat spoofLon"
	return newTable(fixes, n, focus, columns,
		func(was, f fix) sample[fix] {
			return sample[fix]{at: f.At, weight: f.ErrorM, notable: f.afterSilence ||
				f.Label != was.Label || f.Fault != was.Fault || f.Breach != was.Breach || f.Type != was.Type || f.Delivered != was.Delivered}
		},
		func(f fix) []any {
			cells := []any{
				round(f.Position.Lat, 7), round(f.Position.Lon, 7), round(f.AltM, 2), round(f.Velocity[0], 2), round(f.Velocity[1], 2), round(f.Velocity[2], 2),
				round(f.YawDeg, 2), f.Type, f.Satellites, round(f.AccuracyM, 2), f.Delivered,
				round(f.Truth.Position.Lat, 7), round(f.Truth.Position.Lon, 7), round(f.Truth.HeadingDeg, 1),
				round(f.ErrorM, 2), round(f.AltErrorM, 1), round(f.VelocityError, 1), f.Age.Milliseconds(), f.Frame,
				cellText(f.Label), cellText(f.Fault), cellText(f.Breach), f.afterSilence,
			}
			if track.Placed(f.Spoof) {
				cells = append(cells, round(f.Spoof.Lat, 6), round(f.Spoof.Lon, 6))
			}
			return cells
		})
}

// pictures embeds those nearest to the focus while there is room, so that the page can travel alone.
func (f *flightData) pictures(fsys fs.FS, room int, focus time.Duration) table {
	type picture struct {
		track.Frame
		path string
	}
	paths := map[int]string{}
	for _, p := range f.reader.Pictures() {
		paths[p.Number] = p.Path
	}
	var all []picture
	for frame := range f.reader.Frames() {
		if paths[frame.Number] != "" {
			all = append(all, picture{frame, paths[frame.Number]})
		}
	}
	slices.SortStableFunc(all, func(a, b picture) int { return cmp.Compare((a.At - focus).Abs(), (b.At - focus).Abs()) })
	t := table{Columns: "number kind name embedded", Rows: [][]any{}, Total: len(all)}
	for _, p := range all {
		cells := []any{round(p.At.Seconds(), 3), p.Number, cellText(string(p.Kind)), path.Base(p.path)}
		if info, err := fs.Stat(fsys, p.path); err == nil && info.Size() <= int64(room) {
			if content, err := fs.ReadFile(fsys, p.path); err == nil {
				cells, room = append(cells, base64.StdEncoding.EncodeToString(content)), room-len(content)
			}
		}
		t.Rows = append(t.Rows, cells)
	}
	return t
}

// PicturesURL is where the pictures are that the page does not hold.
func (f *flightData) PicturesURL() string { return relativeURL(path.Join(f.dir, track.PicturesDir)) }
