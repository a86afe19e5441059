package placeholder

import (
	"bytes"
	"fmt"
	"image"
	"image/draw"
	"image/jpeg"
	"math"
)

// A raster is a grey picture. NaN marks a cell that shows nothing.
type raster struct {
	w, h int
	pix  []float32
}

var nothing = float32(math.NaN())

func isNothing(v float32) bool { return math.IsNaN(float64(v)) }

func newRaster(w, h int) raster { return raster{w, h, make([]float32, w*h)} }

// decodeGrey returns a JPEG's brightness. It refuses one of more than so many pixels before decoding it.
func decodeGrey(data []byte, maxPixels int) (*image.Gray, error) {
	header, err := jpeg.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if header.Width*header.Height > maxPixels {
		return nil, fmt.Errorf("%dx%d pixels are too many", header.Width, header.Height)
	}
	decoded, err := jpeg.Decode(bytes.NewReader(data))
	switch picture := decoded.(type) {
	case nil:
		return nil, err
	case *image.Gray:
		return picture, nil
	case *image.YCbCr:
		return &image.Gray{Pix: picture.Y, Stride: picture.YStride, Rect: picture.Rect}, nil
	}
	grey := image.NewGray(decoded.Bounds())
	draw.Draw(grey, grey.Rect, decoded, image.Point{}, draw.Src)
	return grey, nil
}

// shrink averages squares of k by k pixels.
//
//go:norace
func shrink(picture *image.Gray, k int) raster {
	k = max(1, min(k, picture.Rect.Dx()/2, picture.Rect.Dy()/2))
	r := newRaster(picture.Rect.Dx()/k, picture.Rect.Dy()/k)
	columns, scale := make([]int32, r.w*k), 1/float32(k*k)
	for y := range r.h {
		clear(columns)
		for row := y * k; row < (y+1)*k; row++ {
			for x, v := range picture.Pix[row*picture.Stride:][:len(columns)] {
				columns[x] += int32(v)
			}
		}
		for x := range r.w {
			var total int32
			for _, v := range columns[x*k:][:k] {
				total += v
			}
			r.pix[y*r.w+x] = float32(total) * scale
		}
	}
	return r
}

// at interpolates between cells, whose centres are at whole numbers. Past the edge it repeats the edge.
//
//go:norace
func (r raster) at(x, y float32) float32 {
	column, fx := split(x, r.w)
	row, fy := split(y, r.h)
	above, below := r.pix[row*r.w+column:][:2], r.pix[(row+1)*r.w+column:][:2]
	top := above[0] + fx*(above[1]-above[0])
	return top + fy*(below[0]+fx*(below[1]-below[0])-top)
}

func split(x float32, size int) (cell int, fraction float32) {
	switch cell = int(x); {
	case x < 0:
		return 0, 0
	case cell >= size-1:
		return size - 2, 1
	}
	return cell, x - float32(cell)
}

// slopes are a square raster's gradients, each cut down to a length under 1. A
// faint edge then counts as a strong one does, whatever the light and the crop.
type slopes struct {
	side     int
	cells    []slope
	contrast float32 // the mean gradient, in grey levels for each cell
}

type slope struct{ x, y float32 }

//go:norace
func (r raster) slopes() slopes {
	s := slopes{side: r.w, cells: make([]slope, len(r.pix))}
	lengths, seen := make([]float32, len(r.pix)), float32(0)
	for y := 1; y < r.h-1; y++ {
		a, b, c := r.pix[(y-1)*r.w:][:r.w], r.pix[y*r.w:][:r.w], r.pix[(y+1)*r.w:][:r.w]
		for x := 1; x < len(b)-1; x++ {
			gx := (a[x+1] - a[x-1] + 2*(b[x+1]-b[x-1]) + c[x+1] - c[x-1]) / 8
			gy := (c[x-1] - a[x-1] + 2*(c[x]-a[x]) + c[x+1] - a[x+1]) / 8
			if length := float32(math.Sqrt(float64(gx*gx + gy*gy))); length >= 0 { // and so not NaN
				s.cells[y*r.w+x], lengths[y*r.w+x] = slope{gx, gy}, length
				s.contrast += length
				seen++
			}
		}
	}
	s.contrast /= max(seen, 1)
	knee := s.contrast/2 + 0.01
	for i, length := range lengths {
		k := 1 / (length + knee)
		s.cells[i] = slope{s.cells[i].x * k, s.cells[i].y * k}
	}
	return s
}

// halved averages squares of four cells.
func (s slopes) halved() slopes {
	half := slopes{side: s.side / 2, cells: make([]slope, s.side*s.side/4)}
	for y := range s.side {
		row := half.cells[y/2*half.side:]
		for x, c := range s.cells[y*s.side:][:s.side] {
			row[x/2].x += c.x / 4
			row[x/2].y += c.y / 4
		}
	}
	return half
}
