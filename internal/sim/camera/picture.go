package camera

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	_ "image/png" // recorded frames and tiles may be PNG
)

// picture is Y alone, or Y, Cb and Cr, as in a JPEG. Cb and Cr may be smaller than Y.
type picture []plane

// black is its Y, Cb and Cr.
var black = [3]uint8{0, 128, 128}

// newPicture returns a picture whose Cb and Cr have half its size.
func (m Model) newPicture() picture {
	p := picture{newPlane(m.Width, m.Height)}
	for len(p) < m.Channels {
		p = append(p, newPlane((m.Width+1)/2, (m.Height+1)/2))
	}
	return p
}

func (p picture) image() image.Image {
	bounds := image.Rect(0, 0, p[0].width, p[0].height)
	if len(p) == 1 {
		return &image.Gray{Pix: p[0].pix, Stride: p[0].stride, Rect: bounds}
	}
	return &image.YCbCr{
		Y: p[0].pix, Cb: p[1].pix, Cr: p[2].pix, YStride: p[0].stride, CStride: p[1].stride,
		SubsampleRatio: image.YCbCrSubsampleRatio420, Rect: bounds,
	}
}

func (p picture) encode() []byte {
	out := bytes.NewBuffer(make([]byte, 0, len(p[0].pix)/4))
	_ = jpeg.Encode(out, p.image(), &jpeg.Options{Quality: 85}) // it fails only beyond MaxSide
	return out.Bytes()
}

// Header is what the start of a JPEG or PNG says of it.
type Header struct {
	Width, Height, Channels int
	JPEG                    bool
}

// ReadHeader refuses what is no JPEG or PNG, or is too large to decode.
func ReadHeader(data []byte) (Header, error) {
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return Header{}, fmt.Errorf("not a JPEG or PNG: %w", err)
	}
	if min(config.Width, config.Height) < 1 || config.Width*config.Height > MaxSide*MaxSide {
		return Header{}, fmt.Errorf("a picture of %dx%d: want at most %d megapixels", config.Width, config.Height, MaxSide*MaxSide/1_000_000)
	}
	h := Header{config.Width, config.Height, 3, format == "jpeg"}
	if config.ColorModel == color.GrayModel || config.ColorModel == color.Gray16Model {
		h.Channels = 1
	}
	return h, nil
}

func decode(data []byte) (picture, error) {
	if _, err := ReadHeader(data); err != nil {
		return nil, err
	}
	img, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("a damaged picture: %w", err)
	}
	width, height := img.Bounds().Dx(), img.Bounds().Dy()
	switch img := img.(type) {
	case *image.Gray:
		return picture{{img.Pix, width, height, img.Stride}}, nil
	case *image.YCbCr:
		last := img.COffset(width-1, height-1)
		columns, rows := last%img.CStride+1, last/img.CStride+1
		return picture{{img.Y, width, height, img.YStride}, {img.Cb, columns, rows, img.CStride}, {img.Cr, columns, rows, img.CStride}}, nil
	}
	rgba := image.NewRGBA(img.Bounds())
	draw.Draw(rgba, rgba.Rect, image.NewUniform(color.Gray{offMap[0]}), image.Point{}, draw.Src)
	draw.Draw(rgba, rgba.Rect, img, image.Point{}, draw.Over)
	p := picture{newPlane(width, height), newPlane(width, height), newPlane(width, height)}
	for i := range p[0].pix {
		p[0].pix[i], p[1].pix[i], p[2].pix[i] = color.RGBToYCbCr(rgba.Pix[4*i], rgba.Pix[4*i+1], rgba.Pix[4*i+2])
	}
	return p, nil
}
