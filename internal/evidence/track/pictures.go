package track

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"slices"

	"golang.org/x/image/draw"
)

// What a flight keeps of its frames, however long it is: under MaxPictureBytes.
const (
	MaxPictureBytes = 8 << 20

	breachBytes = 4 << 20 // of whole frames around breaches
	faultBytes  = 2 << 20 // and around the edges of faults
	breaches    = 4       // the first ones have their frames kept
	faultEdges  = 6
	before      = 3 // frames up to such a moment
	after       = 2

	// Thumbnails are spread evenly. Their frames wait undecoded until the flight
	// ends, and every second one is dropped when there are too many.
	maxThumbnails  = 48
	maxWaiting     = 32 << 20 // bytes
	thumbnailSide  = 192      // pixels
	maxFramePixels = 100e6
)

type frame struct {
	number int
	jpeg   []byte
}

// allowance is what is left for one kind of moment.
type allowance struct{ moments, bytes int }

// pictures chooses the frames to keep.
type pictures struct {
	save func(name string, data []byte)
	kept map[int]bool

	recent        []frame
	breach, fault allowance
	following     int // frames still to keep after the last moment
	paidBy        *allowance

	waiting      []frame
	waitingBytes int
	seen, stride int
}

func newPictures(save func(name string, data []byte)) *pictures {
	return &pictures{
		save: save, kept: map[int]bool{}, stride: 1,
		breach: allowance{breaches, breachBytes}, fault: allowance{faultEdges, faultBytes},
	}
}

func (p *pictures) add(number int, data []byte) {
	f := frame{number, bytes.Clone(data)}
	if p.recent = append(p.recent, f); len(p.recent) > before {
		p.recent = slices.Delete(p.recent, 0, 1)
	}
	if p.following > 0 {
		p.following--
		p.keepWhole(f)
	}
	if p.seen%p.stride == 0 {
		p.waiting, p.waitingBytes = append(p.waiting, f), p.waitingBytes+len(data)
	}
	p.seen++
	for len(p.waiting) > maxThumbnails || p.waitingBytes > maxWaiting && len(p.waiting) > 2 {
		var half []frame
		p.waitingBytes = 0
		for i := 0; i < len(p.waiting); i += 2 {
			half, p.waitingBytes = append(half, p.waiting[i]), p.waitingBytes+len(p.waiting[i].jpeg)
		}
		p.waiting, p.stride = half, 2*p.stride
	}
}

// mark keeps the frames around the present, if the event is worth it.
func (p *pictures) mark(kind EventKind) {
	var from *allowance
	switch kind {
	case Breach:
		from = &p.breach
	case FaultBegins, FaultEnds:
		from = &p.fault
	}
	if from == nil || from.moments == 0 {
		return
	}
	from.moments--
	p.paidBy, p.following = from, after
	for _, f := range slices.Backward(p.recent) {
		p.keepWhole(f)
	}
}

// keepWhole settles for a thumbnail when the allowance is spent.
func (p *pictures) keepWhole(f frame) {
	if p.kept[f.number] || len(f.jpeg) > p.paidBy.bytes {
		p.keepThumbnail(f)
		return
	}
	p.kept[f.number] = true
	p.paidBy.bytes -= len(f.jpeg)
	p.save(pictureName(f.number, true), f.jpeg)
}

func (p *pictures) keepThumbnail(f frame) {
	if p.kept[f.number] {
		return
	}
	p.kept[f.number] = true
	if small, err := shrink(f.jpeg, thumbnailSide); err == nil { // a frame that cannot be decoded has no picture
		p.save(pictureName(f.number, false), small)
	}
}

func (p *pictures) finish() {
	for _, f := range append(p.waiting, p.recent[max(len(p.recent)-1, 0):]...) {
		p.keepThumbnail(f)
	}
}

// pictureName is the file of a frame, or of its thumbnail, within a flight's folder.
func pictureName(number int, whole bool) string {
	if whole {
		return fmt.Sprintf("%s/%08d.jpg", PicturesDir, number)
	}
	return fmt.Sprintf("%s/%08d-small.jpg", PicturesDir, number)
}

// shrink returns a JPEG of the picture with no side longer than side.
func shrink(data []byte, side int) ([]byte, error) {
	size, err := jpeg.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if size.Width*size.Height > maxFramePixels {
		return nil, fmt.Errorf("picture of %dx%d is too large", size.Width, size.Height)
	}
	picture, err := jpeg.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	longest := max(size.Width, size.Height, side)
	small := image.NewRGBA(image.Rect(0, 0, max(size.Width*side/longest, 1), max(size.Height*side/longest, 1)))
	draw.ApproxBiLinear.Scale(small, small.Bounds(), picture, picture.Bounds(), draw.Src, nil)
	var out bytes.Buffer
	err = jpeg.Encode(&out, small, &jpeg.Options{Quality: 60})
	return out.Bytes(), err
}
