package scenario

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"tierloop/e2e/flight"
	"tierloop/internal/api"
	"tierloop/internal/sim/camera"
	"tierloop/internal/wire"
)

// outlierM is the least distance from the aircraft to the ground in an outlier.
const outlierM = 350

// renderedPrefix starts the Path of a frame that the server renders when it is due.
const renderedPrefix = "rendered/"

// sharedData is what one scenario leaves for the next, while the run's data stays the same.
type sharedData struct {
	mu        sync.Mutex
	key       string
	fetch     func(api.Picture) ([]byte, error) // from the current session's coordinator
	ground    *camera.Map
	recording *flight.Flight
}

// of returns the data, for a session that is about to use it.
func (d *sharedData) of(s *session) *sharedData {
	if d.key != s.DataKey || d.ground == nil {
		d.key, d.recording = s.DataKey, nil
		d.ground = camera.NewMap(s.World.Zoom, s.World.Conditions.GroundAltM, func(_ context.Context, id flight.TileID) ([]byte, error) {
			d.mu.Lock()
			defer d.mu.Unlock()
			return d.fetch(api.Picture{Ground: id})
		})
	}
	return d
}

func (s *session) recording() (flight.Flight, error) {
	d := s.server.data.of(s)
	if d.recording == nil {
		recording, err := api.Session.Recording.Do(s.ctx, s.peer, wire.None{})
		if err != nil {
			return flight.Flight{}, err
		}
		d.recording = &recording
	}
	if !slices.ContainsFunc(d.recording.Rows, func(r flight.Row) bool { return r.RollDeg != 0 || r.PitchDeg != 0 }) {
		s.notef("the recording has no ATTITUDE.roll and ATTITUDE.pitch, so the SUT is told that the aircraft is level")
	}
	return *d.recording, nil
}

// pictures makes what the camera sees.
type pictures struct {
	model      camera.Model
	groundAltM float64
	fetch      func(api.Picture) ([]byte, error)
	camera     *camera.Camera
	black      []byte
	poses      []flight.State // of the frames that a scenario has been given by name

	tiles         []flight.Tile
	elsewhere     *camera.Camera // looks at the tile cache
	elsewhereZoom int

	// The picture before, which a hover shows again and again.
	lastPath string
	last     []byte
}

func (p *pictures) open(s *session) error {
	coordinator, err := api.Session.Pictures.Open(s.ctx, s.peer)
	if err != nil {
		return err
	}
	d := s.server.data.of(s)
	d.mu.Lock()
	d.fetch = coordinator.Do
	d.mu.Unlock()
	p.model, p.groundAltM, p.fetch = s.World.Camera, s.World.Conditions.GroundAltM, coordinator.Do
	p.camera, p.black = camera.New(p.model, d.ground), p.model.Black()
	if !s.recorded() && !s.Env.Stepped { // the first picture takes longest, since its ground is drawn
		state, known := s.loopTruth.Last()
		if !known {
			_, state = s.generated().takeFrame()
		}
		_, _ = p.camera.Picture(s.ctx, state, flight.Flaws{}, 0) // the flight meets any error again
	}
	return nil
}

// name returns the Path of the frame that is seen from a state.
func (p *pictures) name(state flight.State) string {
	p.poses = append(p.poses, state)
	return renderedPrefix + strconv.Itoa(len(p.poses)-1)
}

// take returns a frame's JPEG, in the camera's size and channels.
func (p *pictures) take(s *session, frame flight.Frame, state flight.State, flaws flight.Flaws, seed uint64) (data []byte, err error) {
	number, rendered := strings.CutPrefix(frame.Path, renderedPrefix)
	switch {
	case frame.Kind == flight.Black:
		return p.black, nil
	case frame.Kind == flight.Malformed:
		return frame.Data, nil
	case frame.Kind == flight.Outlier && len(frame.Data) == 0:
		return p.outlier(s, frame.Path, state, flaws, seed)
	case len(frame.Data) > 0:
		if data, err = p.model.Develop(frame.Data, flaws, seed); err != nil {
			return frame.Data, nil //nolint:nilerr // the scenario means to show what is no picture
		}
		return data, nil
	case frame.Path == "":
		return p.camera.Picture(s.ctx, state, flaws, seed)
	case frame.Path == p.lastPath && flaws == flight.Flaws{}:
		return p.last, nil
	case rendered:
		i, badNumber := strconv.Atoi(number)
		if badNumber != nil || i < 0 || i >= len(p.poses) {
			return nil, fmt.Errorf("frame %s is not from the flight", frame.Path)
		}
		data, err = p.camera.Picture(s.ctx, p.poses[i], flaws, seed)
	default:
		if data, err = p.fetch(api.Picture{Path: frame.Path}); err == nil {
			data, err = p.model.Develop(data, flaws, seed)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("frame %s: %w", frame.Path, err)
	}
	p.lastPath, p.last = frame.Path, data
	return data, nil
}

// outlier is what the camera would see of the tile cache, far from here: over the tile with that path, if there is one.
func (p *pictures) outlier(s *session, path string, state flight.State, flaws flight.Flaws, seed uint64) (_ []byte, err error) {
	if p.tiles == nil {
		if p.tiles, err = api.Session.Tiles.Do(s.ctx, s.peer, 0); err != nil {
			return nil, err
		}
	}
	tile, found := flight.FarTile(p.tiles, state.Position, outlierM, rand.New(rand.NewPCG(seed, 1)))
	if i := slices.IndexFunc(p.tiles, func(t flight.Tile) bool { return t.Path == path }); i >= 0 {
		tile, found = p.tiles[i], true
	}
	if !found {
		return nil, fmt.Errorf("no tile is %d m from the aircraft, to show as an outlier: use a tile cache that covers more ground", outlierM)
	}
	if p.elsewhere == nil || tile.Zoom != p.elsewhereZoom {
		paths := map[flight.TileID]string{}
		for _, t := range p.tiles {
			paths[t.TileID] = t.Path
		}
		p.elsewhereZoom = tile.Zoom
		p.elsewhere = camera.New(p.model, camera.NewMap(tile.Zoom, p.groundAltM, func(_ context.Context, id flight.TileID) ([]byte, error) {
			if paths[id] == "" {
				return nil, nil
			}
			return p.fetch(api.Picture{Path: paths[id]})
		}))
	}
	state.Position, state.AltM = tile.Centre(), max(state.AltM, p.groundAltM+15)
	return p.elsewhere.Picture(s.ctx, state, flaws, seed)
}

func (s *session) ageTiles(ctx context.Context, months int) ([]flight.Tile, error) {
	tiles, err := api.Session.Tiles.Do(ctx, s.peer, months)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pictures.tiles, s.pictures.elsewhere = tiles, nil
	return tiles, err
}

// reach is how far from the point below the aircraft the ground in a picture can be.
func (p *pictures) reach(state flight.State) float64 {
	m := p.model
	tilt := math.Hypot(m.Mount.Roll, m.Mount.Pitch)
	if !m.Mount.Gimbal {
		tilt += math.Hypot(state.RollDeg, state.PitchDeg)
	}
	angle := tilt*math.Pi/180 + math.Atan(math.Hypot(float64(m.Width)/m.Fx, float64(m.Height)/m.Fy)/2)
	return max(state.AltM-p.groundAltM, 0) * math.Tan(min(angle, 80*math.Pi/180))
}

// stamped gives a JPEG its capture time, and takes away the comments and the
// EXIF and XMP at its start, which can hold its true position.
func stamped(picture []byte, sinceBoot time.Duration) []byte {
	const comment, exif = 0xfe, 0xe1
	if !bytes.HasPrefix(picture, []byte{0xff, 0xd8}) {
		return picture
	}
	stamp := fmt.Sprintf("time_boot_us=%d", sinceBoot.Microseconds())
	out := append(make([]byte, 0, len(picture)+len(stamp)+4), 0xff, 0xd8, 0xff, comment, 0, byte(2+len(stamp)))
	out, rest := append(out, stamp...), picture[2:]
	for len(rest) >= 4 && rest[0] == 0xff && rest[1] >= 0xc0 && rest[1] != 0xda && rest[1] != 0xff {
		size := min(2+int(binary.BigEndian.Uint16(rest[2:])), len(rest))
		if rest[1] != comment && rest[1] != exif {
			out = append(out, rest[:size]...)
		}
		rest = rest[size:]
	}
	return append(out, rest...)
}
