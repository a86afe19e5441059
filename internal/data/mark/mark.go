// Package mark owns the strip of black and white squares that tells where a
// synthetic image was "taken". The placeholder reads it instead of navigating.
//
// The strip fills the image's top left corner with 24 by 4 squares of 8 pixels,
// one JPEG block each, so compression leaves it intact. Row by row, they are
// the bits of the latitude and the longitude in 1e-7 degrees and a CRC-32.
package mark

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"

	"tierloop/e2e/geo"
)

// The strip's size in pixels, and so the smallest image that can carry it.
const (
	Width  = columns * square
	Height = bits / columns * square
)

const (
	square    = 8
	columns   = 24
	bits      = 96
	maxPixels = 1 << 26
)

// ErrNone is a sound image that has no mark, such as a black frame or a photograph.
var ErrNone = errors.New("the image has no position mark")

// Write draws the mark.
func Write(img draw.Image, p geo.Point) {
	lat, lon := p.E7()
	data := binary.BigEndian.AppendUint32(nil, uint32(lat))
	data = binary.BigEndian.AppendUint32(data, uint32(lon))
	data = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
	for bit := range bits {
		shade := image.Black
		if data[bit/8]&(0x80>>(bit%8)) != 0 {
			shade = image.White
		}
		corner := cornerOf(img, bit)
		draw.Draw(img, image.Rectangle{corner, corner.Add(image.Pt(square, square))}, shade, image.Point{}, draw.Src)
	}
}

// Read returns the position in an image's mark, or ErrNone.
func Read(img image.Image) (geo.Point, error) {
	if size := img.Bounds().Size(); size.X < Width || size.Y < Height {
		return geo.Point{}, ErrNone
	}
	var data [bits / 8]byte
	for bit := range bits {
		corner := cornerOf(img, bit)
		if color.GrayModel.Convert(img.At(corner.X+square/2, corner.Y+square/2)).(color.Gray).Y >= 128 {
			data[bit/8] |= 0x80 >> (bit % 8)
		}
	}
	p := geo.FromE7(int32(binary.BigEndian.Uint32(data[:])), int32(binary.BigEndian.Uint32(data[4:])))
	if binary.BigEndian.Uint32(data[8:]) != crc32.ChecksumIEEE(data[:8]) || !p.Valid() {
		return geo.Point{}, ErrNone
	}
	return p, nil
}

// ReadJPEG is Read for a file's bytes. An error other than ErrNone means that
// they are not a sound JPEG.
func ReadJPEG(data []byte) (geo.Point, error) {
	size, err := jpeg.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return geo.Point{}, err
	}
	if size.Width*size.Height > maxPixels {
		return geo.Point{}, fmt.Errorf("a JPEG of %dx%d is too large to decode", size.Width, size.Height)
	}
	img, err := jpeg.Decode(bytes.NewReader(data))
	if err != nil {
		return geo.Point{}, err
	}
	return Read(img)
}

func cornerOf(img image.Image, bit int) image.Point {
	return img.Bounds().Min.Add(image.Pt(bit%columns*square, bit/columns*square))
}
