// Package camera renders what an aircraft's camera sees of a flat, tiled map,
// and gives rendered and recorded pictures a camera's flaws. It opens no file,
// and the same input and seed give the same bytes.
package camera

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// The limits of a picture's width and height, in pixels.
const (
	MinSide = 16
	MaxSide = 8192
)

// Model is a pinhole camera with OpenCV's distortion. Its JSON is the SUT's
// CAMERA_FILE. Pixel centres are at whole numbers.
type Model struct {
	Width      int       `json:"width"`
	Height     int       `json:"height"`
	Fx         float64   `json:"fx"`
	Fy         float64   `json:"fy"`
	Cx         float64   `json:"cx"`
	Cy         float64   `json:"cy"`
	Distortion []float64 `json:"distortion"` // k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, or the first 4, 5 or 8
	Channels   int       `json:"channels"`   // 1 or 3
	RateHz     float64   `json:"rate_hz"`
	Mount      Mount     `json:"mount"`
}

// Mount turns the camera about the airframe's axes, in degrees, in the order
// yaw, pitch, roll. With none it looks straight down, the top of the picture
// towards the nose. Positive pitch tilts the view forward.
type Mount struct {
	Roll   float64 `json:"roll"`
	Pitch  float64 `json:"pitch"`
	Yaw    float64 `json:"yaw"`
	Gimbal bool    `json:"gimbal"` // the airframe's roll and pitch are left out, and its heading kept
}

// DefaultFOV is the degrees from left to right of a camera that has no calibration.
const DefaultFOV = 60

// Default is small and grey, so that frames cost little. From 100 m up it sees 115 by 87 m.
func Default() Model { return Pinhole(320, 240, DefaultFOV) }

// Pinhole returns a grey camera at 3 Hz with no distortion, which sees so many degrees from left to right.
func Pinhole(width, height int, fovDeg float64) Model {
	focal := math.Round(1000*float64(width)/2/math.Tan(fovDeg*degree/2)) / 1000
	return Model{
		Width: width, Height: height, Fx: focal, Fy: focal, Cx: float64(width-1) / 2, Cy: float64(height-1) / 2,
		Distortion: make([]float64, 5), Channels: 1, RateHz: 3,
	}
}

// Resized returns the same camera with its pictures scaled to another size.
func (m Model) Resized(width, height int) Model {
	if width == m.Width && height == m.Height {
		return m
	}
	x, y := float64(width)/float64(m.Width), float64(height)/float64(m.Height)
	m.Width, m.Height = width, height
	m.Fx, m.Fy, m.Cx, m.Cy = m.Fx*x, m.Fy*y, (m.Cx+0.5)*x-0.5, (m.Cy+0.5)*y-0.5
	return m
}

// Check reports why no camera can have this model.
func (m Model) Check() error {
	notFinite := func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }
	switch {
	case min(m.Width, m.Height) < MinSide || max(m.Width, m.Height) > MaxSide:
		return fmt.Errorf("the size is %dx%d: want %d to %d pixels a side", m.Width, m.Height, MinSide, MaxSide)
	case slices.ContainsFunc(append([]float64{m.Fx, m.Fy, m.Cx, m.Cy}, m.Distortion...), notFinite):
		return errors.New("a value is not a finite number")
	case min(m.Fx, m.Fy) < float64(m.Width)/20:
		return fmt.Errorf("the focal lengths are %g and %g for a width of %d: want them in pixels", m.Fx, m.Fy, m.Width)
	case m.Cx <= 1 || m.Cy <= 1 || m.Cx >= float64(m.Width) || m.Cy >= float64(m.Height):
		return fmt.Errorf("the principal point %g, %g is not inside a picture of %dx%d", m.Cx, m.Cy, m.Width, m.Height)
	case !slices.Contains([]int{0, 4, 5, 8, 12}, len(m.Distortion)):
		return fmt.Errorf("there are %d distortion coefficients: want 4, 5, 8 or 12, in OpenCV's order", len(m.Distortion))
	case m.Channels != 1 && m.Channels != 3:
		return fmt.Errorf("there are %d channels: want 1 or 3", m.Channels)
	}
	return nil
}

// CheckStream reports why RTP/JPEG cannot carry this camera's pictures.
func (m Model) CheckStream() error {
	const unit, largest = 8, 2040
	if m.Width%unit != 0 || m.Height%unit != 0 || max(m.Width, m.Height) > largest {
		return fmt.Errorf("the size is %dx%d: RTP/JPEG wants multiples of %d, up to %d", m.Width, m.Height, unit, largest)
	}
	return nil
}
