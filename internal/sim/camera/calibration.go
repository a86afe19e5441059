package camera

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ParseCalibration reads a calibration as OpenCV (YAML, XML or JSON), ROS or
// Kalibr save it, or a CAMERA_FILE. It gives the size, the intrinsics and the
// distortion; the channels, the rate and the mount are those of Default.
func ParseCalibration(data []byte) (Model, error) {
	f, err := parseFields(data)
	if err != nil {
		return Model{}, err
	}
	if f.has("cam1.intrinsics") && f.has("cam0.intrinsics") {
		return Model{}, errors.New("it has several cameras: keep only the navigation camera, as cam0")
	}
	if kind := f.text("cameramodel", "cam0.cameramodel", "modeltype"); kind != "" && kind != "pinhole" {
		return Model{}, fmt.Errorf("the camera model is %.40q: only pinhole is supported", kind)
	}
	lens := f.text("distortionmodel", "cam0.distortionmodel")
	if slices.Contains([]string{"1", "true"}, f.text("fisheyemodel", "fisheye")) {
		lens = "fisheye"
	}
	if !slices.Contains([]string{"", "none", "plumb_bob", "rational_polynomial", "radtan", "radial-tangential"}, lens) {
		return Model{}, fmt.Errorf("the distortion model is %.40q: only OpenCV's standard one (plumb_bob, rational_polynomial, radtan) is supported", lens)
	}

	r := numberReader{fields: f}
	size := r.first("imagewidth imageheight", "width height", "resolution", "cam0.resolution", "imagesize", "cameraresolution")
	matrix := r.first("cameramatrix", "k", "mtx")
	intrinsics := r.first("cam0.intrinsics", "intrinsics", "fx fy cx cy")
	distortion := r.first("distortioncoefficients", "cam0.distortioncoeffs", "distortioncoeffs", "distcoeffs", "distcoeff", "distortion", "dist", "d")
	if len(matrix) == 9 {
		if matrix[1] != 0 || matrix[3] != 0 || matrix[6] != 0 || matrix[7] != 0 || matrix[8] != 1 {
			return Model{}, fmt.Errorf("the camera matrix is %v: want fx 0 cx, 0 fy cy, 0 0 1, row by row and with no skew", matrix)
		}
		intrinsics = []float64{matrix[0], matrix[4], matrix[2], matrix[5]}
	}
	switch {
	case r.err != nil:
		return Model{}, r.err
	case len(intrinsics) != 4:
		return Model{}, errors.New("it has no camera_matrix of 9 numbers (OpenCV, ROS) and no intrinsics of 4 (Kalibr)")
	case len(size) != 2 || math.Mod(size[0], 1) != 0 || math.Mod(size[1], 1) != 0:
		return Model{}, errors.New("it does not give the pictures' size: add image_width and image_height, as whole numbers")
	case distortion == nil && lens != "none":
		return Model{}, errors.New("it has no distortion_coefficients: add them, or distortion_model: none")
	case len(distortion) == 14 && (distortion[12] != 0 || distortion[13] != 0):
		return Model{}, errors.New("it has a tilted sensor (14 coefficients), which is not supported: calibrate without CALIB_TILTED_MODEL")
	case len(distortion) == 14:
		distortion = distortion[:12]
	case len(distortion) == 0 || len(distortion) == 4:
		distortion = append(distortion, make([]float64, 5-len(distortion))...)
	}
	m := Default()
	m.Width, m.Height, m.Distortion = int(size[0]), int(size[1]), distortion
	m.Fx, m.Fy, m.Cx, m.Cy = intrinsics[0], intrinsics[1], intrinsics[2], intrinsics[3]
	return m, m.Check()
}

// numberReader keeps the first error, so that its caller checks once.
type numberReader struct {
	fields
	err error
}

func (r *numberReader) failf(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// In a list, "0,0625" is two numbers, and a lens can have four coefficients or five.
var leadingZero = regexp.MustCompile(`^0\d+$`)

// first returns the numbers of the first choice that the file has, or nil. A choice is one or more keys.
func (r *numberReader) first(choices ...string) []float64 {
	for _, choice := range choices {
		keys := strings.Fields(choice)
		if r.has(keys[0] + ".data") { // a matrix
			keys[0] += ".data"
		} else if !r.has(keys[0]) {
			continue
		}
		numbers := []float64{}
		for _, key := range keys {
			for _, word := range r.fields[key].words {
				n, err := strconv.ParseFloat(word, 64)
				if err != nil {
					r.failf("%s has %.40q, which is not a number", r.fields[key].name, word)
				} else if leadingZero.MatchString(word) {
					r.failf("%s has %.40q, which looks like what follows a decimal comma: use points", r.fields[key].name, word)
				}
				numbers = append(numbers, n)
			}
		}
		name := strings.TrimSuffix(keys[0], ".data")
		rows, _ := strconv.Atoi(r.text(name + ".rows"))
		if cols, _ := strconv.Atoi(r.text(name + ".cols")); rows*cols != 0 && rows*cols != len(numbers) {
			r.failf("%s has %d numbers, and its rows and cols say %d by %d", r.fields[keys[0]].name, len(numbers), rows, cols)
		}
		return numbers
	}
	return nil
}
