package mark_test

import (
	"bytes"
	"errors"
	"image"
	"image/draw"
	"image/jpeg"
	"math/rand/v2"
	"testing"

	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/internal/data/mark"
)

func TestAMarkSurvivesHeavyCompression(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		want := geo.FromE7(r.Int32N(18e8)-9e8, int32(r.Int64N(36e8)-18e8))
		img := image.NewRGBA(image.Rect(0, 0, mark.Width, mark.Height))
		mark.Write(img, want)
		var file bytes.Buffer
		if err := jpeg.Encode(&file, img, &jpeg.Options{Quality: 5}); err != nil {
			t.Fatal(err)
		}
		if got, err := mark.ReadJPEG(file.Bytes()); got != want || err != nil {
			t.Fatalf("got %v, %v, want %v", got, err, want)
		}
	}
}

func TestNoPositionIsMadeUp(t *testing.T) {
	black := image.NewGray(image.Rect(0, 0, 256, 256))
	white, damaged := image.NewGray(black.Rect), image.NewGray(black.Rect)
	draw.Draw(white, white.Rect, image.White, image.Point{}, draw.Src)
	mark.Write(damaged, geo.Point{Lat: 50, Lon: 36})
	damaged.Pix[4*256+100] ^= 0xff
	for name, img := range map[string]image.Image{"black": black, "white": white, "one bit off": damaged, "small": image.NewGray(image.Rect(0, 0, 8, 8))} {
		if p, err := mark.Read(img); !errors.Is(err, mark.ErrNone) {
			t.Errorf("%s: %v, %v", name, p, err)
		}
	}
	for _, bad := range flight.BadImages(0) {
		if _, err := mark.ReadJPEG(bad.Data); err == nil || errors.Is(err, mark.ErrNone) {
			t.Errorf("%s: %v, want a decoding error", bad.Name, err)
		}
	}
}
