package judge

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"slices"
	"testing"
	"testing/iotest"
)

// samples returns a JPEG of 32 by 24 pixels and a PNG of 16 by 8.
func samples(t *testing.T) (asJPEG, asPNG []byte) {
	t.Helper()
	var j, p bytes.Buffer
	if err := errors.Join(jpeg.Encode(&j, image.NewGray(image.Rect(0, 0, 32, 24)), nil), png.Encode(&p, image.NewGray(image.Rect(0, 0, 16, 8)))); err != nil {
		t.Fatal(err)
	}
	return j.Bytes(), p.Bytes()
}

func wantPictures(t *testing.T, want []Kept, parts ...[]byte) {
	t.Helper()
	var readers []io.Reader
	for _, part := range parts {
		readers = append(readers, bytes.NewReader(part))
	}
	if got, err := picturesIn("f", io.MultiReader(readers...)); err != nil || !slices.Equal(got, want) {
		t.Errorf("found %v, %v; want %v", got, err, want)
	}
}

func TestPicturesAreFoundAnywhereInAnyFile(t *testing.T) {
	asJPEG, asPNG := samples(t)
	var file []byte
	for _, picture := range [][]byte{asJPEG, asPNG} {
		file = fmt.Appendf(file, `%s {"path": "/9j/not/a/picture", "data": "%s"}`, picture, base64.StdEncoding.EncodeToString(picture))
	}
	file = append(file, "\xff\xd8\xff cut short"...)
	encoded := base64.StdEncoding.EncodedLen
	want := []Kept{{"f", 32, 24, len(asJPEG) - 2}, {"f", 16, 8, len(asPNG) - 8}, {"f", 32, 24, encoded(len(asJPEG))}, {"f", 16, 8, encoded(len(asPNG))}}
	wantPictures(t, want, file)

	filler := make([]byte, window)
	wantPictures(t, want, append(slices.Repeat([][]byte{filler}, 65), file)...)
	// The edge of a window cuts a start mark, a header, an end mark and the base64.
	for _, before := range []int{0, 1, 50, len(asJPEG) - 1, len(asJPEG) + 200} {
		wantPictures(t, want, filler[before:], file, filler)
		wantPictures(t, want, filler, filler[before:], file, filler)
	}
}

func TestAPictureCanBeLongerThanAWindow(t *testing.T) {
	asJPEG, _ := samples(t)
	end := len(asJPEG) - 2
	wantPictures(t, []Kept{{"f", 32, 24, end + 3*window}, {"f", 32, 24, end}}, asJPEG[:end], make([]byte, 3*window), asJPEG[end:], asJPEG)
}

func TestStrayMarksHideNoPicture(t *testing.T) {
	asJPEG, _ := samples(t)
	wantPictures(t, []Kept{{"f", 32, 24, len(asJPEG) - 2}}, []byte("\xff\xd8\xff\x01\x00\x02 is no picture"), asJPEG)

	// EXIF holds a thumbnail, whose end mark comes before the picture's own header.
	size := 2 + len(asJPEG)
	withThumbnail := slices.Concat([]byte{0xff, 0xd8, 0xff, 0xe1, byte(size >> 8), byte(size)}, asJPEG, asJPEG[2:])
	wantPictures(t, []Kept{{"f", 32, 24, len(withThumbnail) - 2}}, withThumbnail)
}

func TestAFileThatCannotBeReadIsNotFreeOfPictures(t *testing.T) {
	if _, err := picturesIn("f", iotest.ErrReader(io.ErrUnexpectedEOF)); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v, want the reader's error", err)
	}
}
