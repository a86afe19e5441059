package tilecache

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	_ "image/png" // a format of tiles
	"slices"

	_ "golang.org/x/image/webp" // likewise

	"tierloop/e2e/flight"
	"tierloop/internal/base/disk"
	"tierloop/internal/base/exit"
)

// TileSize is the usual side of a tile, in pixels.
const TileSize = 256

// The limits on one tile.
const (
	maxSide      = 4096
	MaxTileBytes = 32 << 20
)

// noData is the colour of ground that the imagery does not cover. Black would have edges that a matcher locks on to.
var noData = image.NewUniform(color.Gray{Y: 110})

// Picture is a tile's image as a cache holds it.
type Picture struct {
	JPEG  []byte
	Side  int  // in pixels
	Blank bool // it was transparent all over
}

// ReadPicture reads a tile's file, and checks its hash if it has one. Errors are usage errors.
func ReadPicture(tile flight.Tile) (Picture, error) {
	data, err := disk.ReadStart(tile.Path, MaxTileBytes+1)
	if err != nil {
		return Picture{}, exit.With(exit.Usage, err)
	}
	if tile.SHA256 != "" {
		if sum := fmt.Sprintf("%x", sha256.Sum256(data)); sum != tile.SHA256 {
			return Picture{}, exit.Errorf(exit.Usage, "%s does not match its content_hash in %s: its SHA-256 is %s", tile.Path, ManifestFile, sum)
		}
	}
	picture, err := ParsePicture(data)
	if err != nil {
		return Picture{}, exit.Errorf(exit.Usage, "%s %w", tile.Path, err)
	}
	return picture, nil
}

// ParsePicture keeps a JPEG's bytes, and converts a PNG or a WebP. Its errors follow the tile's name.
func ParsePicture(data []byte) (Picture, error) {
	header, format, err := image.DecodeConfig(bytes.NewReader(data))
	switch {
	case len(data) > MaxTileBytes:
		return Picture{}, fmt.Errorf("is larger than %d MiB", MaxTileBytes>>20)
	case err != nil:
		return Picture{}, fmt.Errorf("is not a JPEG, PNG or WebP: %w", err)
	case header.Width != header.Height || header.Width < 1 || header.Width > maxSide:
		return Picture{}, fmt.Errorf("has %dx%d pixels, want a square of at most %d", header.Width, header.Height, maxSide)
	case format == "jpeg" && bytes.HasSuffix(data, []byte{0xFF, 0xD9}): // it is whole, and decoding it costs more than all else
		return Picture{JPEG: data, Side: header.Width}, nil
	}
	img, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return Picture{}, fmt.Errorf("is damaged: %w", err)
	} else if format == "jpeg" {
		return Picture{JPEG: data, Side: header.Width}, nil
	}
	if format == "webp" {
		expandRange(img)
	}
	return Encode(img), nil
}

// expandRange corrects a lossy WebP, whose levels run from 16 to 235 where package image expects JPEG's 0 to 255.
func expandRange(img image.Image) {
	planes, ok := img.(*image.YCbCr)
	if withAlpha, is := img.(*image.NYCbCrA); is {
		planes, ok = &withAlpha.YCbCr, true
	}
	if !ok {
		return
	}
	expand := func(plane []uint8, from, span, to int) {
		for i, level := range plane {
			plane[i] = uint8(min(max(((int(level)-from)*255+to*span+span/2)/span, 0), 255))
		}
	}
	expand(planes.Y, 16, 219, 0)
	expand(planes.Cb, 128, 224, 128)
	expand(planes.Cr, 128, 224, 128)
}

// Encode makes a tile of a square image. What is transparent becomes grey.
func Encode(img image.Image) Picture {
	side := img.Bounds().Dx()
	flat := image.NewRGBA(image.Rect(0, 0, side, side))
	draw.Draw(flat, flat.Rect, img, img.Bounds().Min, draw.Src)
	blank := !slices.ContainsFunc(flat.Pix, func(level uint8) bool { return level != 0 })
	if !flat.Opaque() {
		draw.Draw(flat, flat.Rect, noData, image.Point{}, draw.Src)
		draw.Draw(flat, flat.Rect, img, img.Bounds().Min, draw.Over)
	}
	var out bytes.Buffer
	_ = jpeg.Encode(&out, flat, &jpeg.Options{Quality: 92}) // a buffer takes everything
	return Picture{out.Bytes(), side, blank}
}
