package camera

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"tierloop/internal/test/testenv"
)

// calibrations are one camera, as each tool saves it.
func calibrations() map[string]string {
	files := map[string]string{}
	for _, path := range testenv.Must(filepath.Glob("testdata/calibration/*")) {
		files[filepath.Base(path)] = string(testenv.Must(os.ReadFile(path)))
	}
	return files
}

func TestEveryToolsCalibrationReadsAlike(t *testing.T) {
	want := Model{
		Width: 880, Height: 720, Fx: 762.5, Fy: 763.75, Cx: 441.25, Cy: 358.5,
		Distortion: []float64{-0.25, 0.0625, 0.001, -0.0005, 0}, Channels: 1, RateHz: 3,
	}
	files := calibrations()
	files["CAMERA_FILE"] = string(testenv.Must(json.Marshal(want)))
	files["numpy"] = "// a comment\n" + `{"by": "\ud83d\ude00\/", "mtx": [[762.5, 0, 441.25], [0, 763.75, 358.5], [0, 0, 1]], "dist": [[-0.25, 0.0625, 1e-3, -5e-4, 0]], "image_size": [880, 720]}`
	for name, text := range files {
		for saved, text := range map[string]string{
			"as it is":   text,
			"on Windows": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
			"as UTF-16":  testenv.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
			"loosely":    "\n" + strings.ReplaceAll(text, "\n", " \n") + "\n\n",
		} {
			if got, err := ParseCalibration([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s, saved %s: %+v, %v", name, saved, got, err)
			}
		}
	}
	if len(files) != 8 {
		t.Errorf("%d files", len(files))
	}
}

func TestACalibrationThatCannotBeRenderedSaysWhy(t *testing.T) {
	files := calibrations()
	for _, c := range [][4]string{
		{"kalibr.yaml", "radtan", "equidistant", `the distortion model is "equidistant"`},
		{"kalibr.yaml", "pinhole", "omni", `the camera model is "omni"`},
		{"kalibr.yaml", "cam0:", "cam1:\n  intrinsics: [1, 1, 1, 1]\ncam0:", "several cameras"},
		{"kalibr.yaml", "762.5, 763.75", "0.87, 1.06", "want them in pixels"},
		{"kalibr.yaml", "[880, 720]", "[400, 300]", "not inside a picture of 400x300"},
		{"kalibr.yaml", "762.5", "762,5", "no intrinsics of 4"},
		{"kalibr.yaml", "0.0625", "0,0625", "decimal comma"},
		{"kalibr.yaml", "0.0625", "NaN", "not a finite number"},
		{"kalibr.yaml", "-0.0005]", "0, 0, 0, 0, 0, 0, 0, 0, 0, 0.1, 0]", "tilted sensor"},
		{"ros.yaml", "0.000000]", "0, 0, 0, 0]", "has 8 numbers, and its rows and cols say 1 by 5"},
		{"ros.yaml", "image_width: 880", "", "add image_width and image_height"},
		{"ros.yaml", "image_width: 880", "image_width: 880\nimage_width: 640", "image_width twice"},
		{"ros.yaml", "image_width: 880", "image_width: wide", `image_width has "wide"`},
		{"ros.yaml", "distortion_coefficients", "other", "no distortion_coefficients"},
		{"rostopic.yaml", "762.5, 0.0, 441.25, 0.0, 763.75, 358.5, 0.0, 0.0", "762.5, 0, 0, 0, 763.75, 0, 441.25, 358.5", "row by row"},
		{"opencv.yml", "flags: 0", "fisheye_model: 1", `the distortion model is "fisheye"`},
	} {
		_, err := ParseCalibration([]byte(strings.Replace(files[c[0]], c[1], c[2], 1)))
		if !strings.Contains(fmt.Sprint(err), c[3]) {
			t.Errorf("%s with %q: got %v, want %q", c[0], c[2], err, c[3])
		}
	}
}

func TestAnyCameraSurvivesItsFile(t *testing.T) {
	for n := range 200 {
		want := randomView(n%7).Camera.Resized(MinSide+37*n, MinSide+29*n)
		want.Channels, want.Mount = 1, Mount{}
		got, err := ParseCalibration(testenv.Must(json.Marshal(want)))
		if want.Distortion = append(want.Distortion, make([]float64, max(5-len(want.Distortion), 0))...); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, %v, want %+v", got, err, want)
		}
	}
}

func TestADamagedCalibrationIsRefusedOrUsable(t *testing.T) {
	for name, text := range calibrations() {
		random := rand.New(rand.NewPCG(uint64(len(text)), 0))
		for range 300 {
			from := random.IntN(len(text))
			to := min(from+random.IntN(12), len(text))
			insert := []string{"", "-", ",", "9e9", "]", "\n", "<", "\x00", "&a ", "*a", ": "}[random.IntN(11)]
			damaged := slices.Concat([]byte(text[:from]), []byte(insert), []byte(text[to:]))
			if m, err := ParseCalibration(damaged); err == nil && m.Check() != nil {
				t.Fatalf("%s gives %+v from\n%s", name, m, damaged)
			}
		}
	}
}
