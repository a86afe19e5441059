package placeholder

import (
	"encoding/json"
	"fmt"
	"image"
	"math"
	"math/cmplx"
	"os"
)

// camera is CAMERA_FILE.
type camera struct {
	Width, Height  int
	Fx, Fy, Cx, Cy float64
	Distortion     [8]float64 // k1, k2, p1, p2, k3, k4, k5, k6
	RateHz         float64    `json:"rate_hz"`
	Mount          struct {
		Roll, Pitch, Yaw float64 // degrees
		Gimbal           bool
	}
}

func readCamera(path string) (camera, error) {
	c := camera{RateHz: 3}
	if path == "" {
		return c, nil
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &c)
	}
	if err == nil && (min(c.Width, c.Height) < 16 || min(c.Fx, c.Fy, c.RateHz) <= 0) {
		err = fmt.Errorf("%s: want a width and height of at least 16, and fx, fy and rate_hz above 0", path)
	}
	return c, err
}

// axes returns the directions of the image's x and y and of the optical axis, as north, east and down.
func (c camera) axes(r reading) (axes rotation) {
	if c.Mount.Gimbal {
		r.roll, r.pitch = 0, 0
	}
	body, mount := euler(r.roll, r.pitch, r.yaw), euler(c.Mount.Roll*degree, c.Mount.Pitch*degree, c.Mount.Yaw*degree)
	for i, axis := range (rotation{{0, 1, 0}, {-1, 0, 0}, {0, 0, 1}}) {
		axes[i] = body.turn(mount.turn(axis))
	}
	return axes
}

// pixel projects a direction in the camera's axes.
func (c *camera) pixel(x, y, z float64) (u, v float64, inFrame bool) {
	x, y = x/z, y/z
	if k := &c.Distortion; k[0] != 0 || k[1] != 0 || k[2] != 0 || k[3] != 0 {
		r2 := x*x + y*y
		radial := (1 + r2*(k[0]+r2*(k[1]+r2*k[4]))) / (1 + r2*(k[5]+r2*(k[6]+r2*k[7])))
		if radial < 0.6 { // far outside the frame, the polynomial folds back into it
			return 0, 0, false
		}
		x, y = x*radial+2*k[2]*x*y+k[3]*(r2+2*x*x), y*radial+k[2]*(r2+2*y*y)+2*k[3]*x*y
	}
	u, v = c.Fx*x+c.Cx, c.Fy*y+c.Cy
	return u, v, z > 0 && u >= 0 && v >= 0 && u <= float64(c.Width-1) && v <= float64(c.Height-1)
}

// A shot is a picture with the pose that it was taken from.
type shot struct {
	camera     *camera
	picture    *image.Gray
	pose       reading
	correction complex128 // the filter's viewError, which rectify takes out
}

// rectify draws a square of the ground with north up. Its middle is given from
// the point under the aircraft, and cell is in metres.
func (s shot) rectify(middle vector, cell float64, side int) raster {
	pose := s.pose
	pose.yaw += cmplx.Phase(1 + s.correction)
	height, axes := pose.height*cmplx.Abs(1+s.correction), s.camera.axes(pose)
	k := max(1, int(cell*s.camera.Fx*axes[2][2]/height+0.3))
	small, scale := shrink(s.picture, k), 1/float64(k)
	out, half := newRaster(side, side), cell*float64(side-1)/2
	east := axes.turn([3]float64{0, cell, 0})
	for y := range side {
		ray := axes.turn([3]float64{real(middle) + half - cell*float64(y), imag(middle) - half, height})
		for x := range side {
			value, along := nothing, float64(x)
			if u, v, ok := s.camera.pixel(ray[0]+along*east[0], ray[1]+along*east[1], ray[2]+along*east[2]); ok {
				value = small.at(float32((u+0.5)*scale-0.5), float32((v+0.5)*scale-0.5))
			}
			out.pix[y*side+x] = value
		}
	}
	return out
}

// A view is a shot, rectified and ready to be matched.
type view struct {
	shot
	middle  vector  // from the point under the aircraft
	cell    float64 // metres
	slopes  slopes
	patches []patch
	state   int // the frame's first state in the filter
	frame   int // filter.frames, once it had this one
}

// cell is the size that makes the frame about as wide as a view. It changes in
// steps, so that most views have the size of the one before.
func (s shot) cell() float64 {
	wide := s.pose.height * min(float64(s.camera.Width)/s.camera.Fx, 2)
	return math.Exp2(math.Round(3*math.Log2(wide/viewSide)) / 3)
}

// look rectifies the ground in the middle of the frame, or as near to it as is not seen too obliquely.
func (v *view) look(cell float64) {
	axis := v.camera.axes(v.pose)[2]
	v.middle, v.cell = times(complex(axis[0], axis[1]), v.pose.height/max(axis[2], 0.7)), cell
	v.slopes = v.rectify(v.middle, cell, viewSide).slopes()
	v.patches = v.slopes.patches(patchSide)
}

// metres turns cells, as x and y, into a vector; cells is its inverse.
func (v *view) metres(cells complex128) vector { return cells * complex(0, v.cell) }
func (v *view) cells(metres vector) complex128 { return metres / complex(0, v.cell) }

// pixels turns a length in cells into the frame's pixels.
func (v *view) pixels(cells float64) float64 {
	return cells * v.cell * v.camera.Fx / math.Hypot(v.pose.height, cmplx.Abs(v.middle))
}

// ground is the place that a point of the view shows: a sum of the filter's states, and a constant to add to it.
func (v *view) ground(point complex128) (sum, vector) {
	arm := v.middle + v.metres(point)
	return sum{{v.state + 1, 1}, {viewError, arm}}, arm * (1 - v.correction)
}
