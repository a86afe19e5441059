package run

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/internal/test/testenv"
)

func TestTheCamerasFlawsReachTheSUTForTheirTime(t *testing.T) {
	temporary := filepath.Dir(t.TempDir()) // the site's folders will be beside that one
	var dropped, frozen, dark int
	rows, _ := runLocally(t, []e2e.Scenario{flying("FLY", func(e *e2e.T) {
		window := flight.Fault{Kind: flight.CameraFlaws, At: 4 * time.Second, For: time.Second, Flaws: flight.Flaws{Exposure: -16}}
		frames := e.Fly(flight.Plan{Length: 15 * time.Second, Faults: []flight.Fault{window}, Unaided: true}).Pictures()
		live := testenv.Must(filepath.Glob(filepath.Join(temporary, "*/frames/live")))[0]
		var before []byte
		for i, frame := range frames {
			data, err := os.ReadFile(filepath.Join(live, fmt.Sprintf("%08d.jpg", frame.Number)))
			if missing := frame.Kind == flight.Missing; missing != (err != nil) {
				t.Errorf("%+v: %v", frame, err)
			}
			if err != nil {
				dropped++
				continue
			}
			pixels, late := testenv.Must(jpeg.Decode(bytes.NewReader(data))).(*image.Gray).Pix, frame.Appeared.Sub(frame.Captured)
			switch {
			case slices.Max(pixels) < 10:
				if dark++; i < 12 || i > 18 {
					t.Errorf("frame %d of the flight is dark", i)
				}
			case late != 200*time.Millisecond:
				t.Errorf("frame %d of the flight is %v late", i, late)
			case bytes.Equal(pixels, before):
				frozen++
			}
			before = pixels
		}
		e.Measure("frames", float64(len(frames)), "", e2e.Between(44, 46))
	})}, "run.pattern=FLY", "camera.dropped=0.2", "camera.frozen=0.2", "camera.late=200ms")
	if dropped < 3 || dropped > 16 || frozen < 2 || frozen > 14 || dark < 3 {
		t.Errorf("of 45 frames, %d are dropped, %d frozen and %d dark: %s", dropped, frozen, dark, rows[0].Message)
	}
}
