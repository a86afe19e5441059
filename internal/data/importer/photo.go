package importer

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"math"
	"strconv"
	"strings"

	"github.com/bep/imagemeta"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
)

const degree = math.Pi / 180

// photo is what a photograph says of itself.
type photo struct {
	size     image.Point
	placed   bool
	position geo.Point
	pose     *flight.Row // nil without a height
	tilted   bool        // the pose has a roll and a pitch
	fovDeg   float64     // from left to right; 0 when it does not say
}

// tags are EXIF's and XMP's, by name. XMP's win, as an autopilot or a survey's processing wrote them.
type tags map[string]any

// number returns the first of the named tags that is a number.
func (t tags) number(names ...string) (float64, bool) {
	for _, name := range names {
		over, under, fraction := strings.Cut(strings.TrimSpace(fmt.Sprint(t[name])), "/")
		value, err := strconv.ParseFloat(over, 64)
		if divisor, _ := strconv.ParseFloat(under, 64); fraction {
			value /= divisor
		}
		if err == nil && !math.IsNaN(value) && !math.IsInf(value, 0) {
			return value, true
		}
	}
	return 0, false
}

func readPhoto(data []byte, o StillsOptions) (p photo, err error) {
	header, err := jpeg.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return p, err
	}
	if p.size = image.Pt(header.Width, header.Height); p.size.X*p.size.Y == 0 || p.size.X*p.size.Y > maxStillPixels {
		return p, fmt.Errorf("it has %dx%d pixels, want at most %g million", p.size.X, p.size.Y, maxStillPixels/1e6)
	}
	var found imagemeta.Tags
	if _, err := imagemeta.Decode(imagemeta.Options{
		R: bytes.NewReader(data), ImageFormat: imagemeta.JPEG, Sources: imagemeta.EXIF | imagemeta.XMP,
		HandleTag: func(tag imagemeta.TagInfo) error { found.Add(tag); return nil },
	}); err != nil {
		return p, fmt.Errorf("its EXIF or XMP: %w", err)
	}
	t := tags{}
	for name, tag := range found.EXIF() {
		t[name] = tag.Value
	}
	// EXIF keeps signs apart from their numbers.
	for name, negative := range map[string]string{"GPSLatitude": "S", "GPSLongitude": "W", "GPSAltitude": "1"} {
		if value, ok := t.number(name); ok && fmt.Sprint(t[name+"Ref"]) == negative {
			t[name] = -value
		}
	}
	for name, tag := range found.XMP() {
		t[name] = tag.Value
	}

	lat, hasLat := t.number("GPSLatitude", "GpsLatitude", "Latitude")
	lon, hasLon := t.number("GPSLongitude", "GpsLongitude", "GpsLongtitude", "Longitude") // the third is DJI's spelling
	p.position = geo.Point{Lat: lat, Lon: lon}
	if p.placed = hasLat && hasLon && p.position != (geo.Point{}); !p.placed {
		return p, nil
	} else if math.Abs(lat) > 90 || math.Abs(lon) > 180 {
		return p, fmt.Errorf("its position is %g, %g, which is not on Earth", lat, lon)
	}
	p.fovDeg = t.fieldOfView(p.size)

	alt, hasAlt := t.number("AltitudeAMSL", "AbsoluteAltitude", "GPSAltitude")
	height, hasHeight := t.number("Height", "RelativeAltitude", "AboveGroundAltitude")
	if o.GroundAltM != nil && hasAlt {
		height, hasHeight = alt-*o.GroundAltM, true
	}
	if !hasHeight {
		return p, nil
	} else if !hasAlt {
		alt = height
	}
	if height < 0 || height > 2e4 || alt < -1e3 || alt > 1e5 {
		return p, fmt.Errorf("it was taken %g m above the ground, at an altitude of %g m: remove it, or give the right --ground-alt", height, alt)
	}
	p.pose = &flight.Row{Position: p.position, AltM: alt, RelativeAltM: height}
	p.pose.RollDeg, p.pose.PitchDeg, p.pose.HeadingDeg, p.tilted = t.attitude()
	return p, nil
}

// attitude is that of an airframe whose camera looks straight down, with the top of the picture towards the nose.
func (t tags) attitude() (roll, pitch, heading float64, tilted bool) {
	roll, _ = t.number("GimbalRollDegree", "RollAngle", "Roll")
	pitch, tilted = t.number("GimbalPitchDegree", "PitchAngle", "Pitch")
	heading, _ = t.number("GimbalYawDegree", "Heading", "Yaw", "FlightYawDegree", "GPSImgDirection", "GPSTrack")
	sr, cr := math.Sincos(roll * degree)
	sp, cp := math.Sincos(pitch * degree)
	// The axes forward, right and down, in a level frame along the heading.
	x, y, z := [3]float64{cp, 0, -sp}, [3]float64{sp * sr, cr, cp * sr}, [3]float64{sp * cr, -sr, cp * cr}
	if _, gimbal := t.number("GimbalPitchDegree"); gimbal { // at zero, DJI's camera looks ahead
		x, z = [3]float64{-z[0], -z[1], -z[2]}, x
	}
	heading = math.Mod(math.Mod(heading+math.Atan2(x[1], x[0])/degree, 360)+360, 360)
	return math.Atan2(y[2], z[2]) / degree, math.Asin(-x[2]) / degree, heading, tilted
}

func (t tags) fieldOfView(size image.Point) float64 {
	focal, _ := t.number("FocalLength")
	perUnit, _ := t.number("FocalPlaneXResolution")
	unit, _ := t.number("FocalPlaneResolutionUnit")
	width, ok := t.number("ExifImageWidth") // the sensor's, when the picture was scaled down since
	if !ok {
		width = float64(size.X)
	}
	ratio := width / perUnit * map[float64]float64{0: 25.4, 2: 25.4, 3: 10, 4: 1}[unit] / focal
	if equivalent, _ := t.number("FocalLengthIn35mmFormat"); !(ratio > 0 && ratio < 10) {
		ratio = math.Hypot(36, 24) * float64(size.X) / math.Hypot(float64(size.X), float64(size.Y)) / equivalent
	}
	if !(ratio > 0 && ratio < 10) {
		return 0
	}
	return 2 * math.Atan(ratio/2) / degree
}
