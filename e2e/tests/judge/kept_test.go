package judge

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"slices"
	"testing"
)

func TestPicturesAreFoundInAnyFile(t *testing.T) {
	var asJPEG, asPNG bytes.Buffer
	if err := errors.Join(jpeg.Encode(&asJPEG, image.NewGray(image.Rect(0, 0, 32, 24)), nil), png.Encode(&asPNG, image.NewGray(image.Rect(0, 0, 16, 8)))); err != nil {
		t.Fatal(err)
	}
	var file []byte
	for _, picture := range [][]byte{asJPEG.Bytes(), asPNG.Bytes()} {
		file = fmt.Appendf(file, `%s {"path": "/9j/not/a/picture", "data": "%s"}`, picture, base64.StdEncoding.EncodeToString(picture))
	}
	var widths []int
	for _, kept := range picturesIn("f", append(file, "\xff\xd8\xff cut short"...)) {
		widths = append(widths, kept.Width)
	}
	if want := []int{32, 16, 32, 16}; !slices.Equal(widths, want) {
		t.Errorf("found widths %v, want %v", widths, want)
	}
}
