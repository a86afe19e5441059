package camera

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"time"

	"tierloop/e2e/flight"
)

// Why Picture may have none. Its errors wrap these.
var (
	ErrOffMap   = errors.New("the ground below the aircraft is not on the map")
	ErrGrounded = errors.New("the aircraft is not above the ground")
)

// maxExposures is the most pictures that are averaged for motion blur.
const maxExposures = 16

// Camera takes pictures of a map. It is safe for concurrent use.
type Camera struct {
	model  Model
	ground *Map
	rays   rays
}

// New returns a camera for a model that passes Check.
func New(model Model, ground *Map) *Camera { return &Camera{model, ground, newRays(model)} }

// Picture returns the JPEG that is taken from a state. Give each frame its own seed.
// Of the flaws, Dropped, Frozen and Late are for the caller to apply.
func (c *Camera) Picture(ctx context.Context, s flight.State, flaws flight.Flaws, seed uint64) ([]byte, error) {
	p, err := c.expose(ctx, s, flaws.MotionBlur)
	if err != nil {
		return nil, err
	}
	p.spoil(flaws, seed)
	return p.encode(), nil
}

// Image is Picture with no flaws, and not compressed.
func (c *Camera) Image(ctx context.Context, s flight.State) (image.Image, error) {
	p, err := c.expose(ctx, s, 0)
	if err != nil {
		return nil, err
	}
	return p.image(), nil
}

// expose averages the pictures along the aircraft's motion, about a pixel apart.
func (c *Camera) expose(ctx context.Context, s flight.State, exposure time.Duration) (picture, error) {
	height := s.AltM - c.ground.groundAltM
	if !s.Position.Valid() || math.IsNaN(s.RollDeg+s.PitchDeg+s.HeadingDeg) || math.IsInf(height, 0) {
		return nil, fmt.Errorf("no picture can be taken from the state %+v", s)
	}
	if !(height > 0) {
		return nil, fmt.Errorf("%w: its height is %.1f m", ErrGrounded, height)
	}
	id := flight.TileAt(s.Position, c.ground.zoom)
	below, err := c.ground.get(ctx, tileKey{x: id.X, y: id.Y})
	if err != nil {
		return nil, err
	} else if below == nil {
		return nil, fmt.Errorf("%w: it is at %v", ErrOffMap, s.Position)
	}

	w := &warp{ctx: ctx, rays: c.rays, ground: c.ground, finest: below[0].width, picture: c.model.newPicture()}
	norm := func(v [3]float64) float64 { return math.Sqrt(v[0]*v[0] + v[1]*v[1] + v[2]*v[2]) }
	smear := (norm(s.Velocity)/height + norm(s.Rates)) * exposure.Seconds() * c.model.Fx
	if !(smear > 0.5) {
		w.view = newView(c.model.Mount, s, c.ground)
		return w.picture, w.draw()
	}
	count := int(min(smear+2, maxExposures))
	var sums [3][]uint16
	for channel, p := range w.picture {
		sums[channel] = make([]uint16, len(p.pix))
	}
	for i := range count {
		w.view = newView(c.model.Mount, Advanced(s, exposure*time.Duration(2*i+1-count)/time.Duration(2*count)), c.ground)
		if err := w.draw(); err != nil {
			return nil, err
		}
		for channel, p := range w.picture {
			for j, value := range p.pix {
				sums[channel][j] += uint16(value)
			}
		}
	}
	for channel, p := range w.picture {
		for j, sum := range sums[channel] {
			p.pix[j] = uint8((sum + uint16(count/2)) / uint16(count))
		}
	}
	return w.picture, nil
}

// Develop turns any JPEG or PNG into a JPEG of the camera's size and channels,
// with the flaws that need no pose. A picture of another shape is cropped, not
// stretched. A JPEG that fits and gets no flaw is returned as it is.
func (m Model) Develop(data []byte, flaws flight.Flaws, seed uint64) ([]byte, error) {
	header, err := ReadHeader(data)
	if err != nil {
		return nil, err
	}
	if header == (Header{m.Width, m.Height, m.Channels, true}) && !spoils(flaws) {
		return data, nil
	}
	return m.develop(data, flaws, seed)
}

// Encode is Develop with no flaws, whose result always has the header of Black's.
func (m Model) Encode(data []byte) ([]byte, error) { return m.develop(data, flight.Flaws{}, 0) }

func (m Model) develop(data []byte, flaws flight.Flaws, seed uint64) ([]byte, error) {
	source, err := decode(data)
	if err != nil {
		return nil, err
	}
	wider := float64(source[0].width*m.Height) / float64(source[0].height*m.Width)
	p := m.newPicture()
	for channel, out := range p {
		if channel >= len(source) {
			out.fill(black[channel])
			continue
		}
		in := source[channel]
		width, height := int(math.Ceil(float64(in.width)/max(wider, 1))), int(math.Ceil(float64(in.height)*min(wider, 1)))
		in = in.crop((in.width-width)/2, (in.height-height)/2, width, height).resized(out.width, out.height)
		for y := range out.height {
			copy(out.row(y), in.row(y))
		}
	}
	p.spoil(flaws, seed)
	return p.encode(), nil
}

// Black returns a black JPEG of the camera's size and channels.
func (m Model) Black() []byte {
	p := m.newPicture()
	for channel := range p {
		p[channel].fill(black[channel])
	}
	return p.encode()
}
