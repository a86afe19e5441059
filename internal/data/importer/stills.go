package importer

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fvbommel/sortorder"
	xdraw "golang.org/x/image/draw"

	"tierloop/e2e/flight"
	"tierloop/internal/base/disk"
	"tierloop/internal/base/exit"
	"tierloop/internal/base/text"
	"tierloop/internal/data/input"
)

// The limits on stills.
const (
	maxStills      = 100_000
	maxStillBytes  = 256 << 20
	maxStillPixels = 200e6
)

// StillsOptions say what photographs do not say of themselves.
type StillsOptions struct {
	GroundAltM *float64 // above sea level, for photographs that have an altitude and no height
	Width      int      // in pixels. Default: that of most of them.
}

// Stills makes a data folder from the geotagged JPEG files at or below dir.
func Stills(ctx context.Context, dir string, out Output, o StillsOptions) error {
	return out.fill(func() error {
		stills, others, err := findPhotos(dir)
		if err != nil {
			return exit.With(exit.Usage, err)
		}
		out.leftOut("not JPEG files", others)
		photos := make([]photo, len(stills))
		if err := eachPhoto(ctx, out, "reading", stills, func(i int, data []byte) (err error) {
			photos[i], err = readPhoto(data, o)
			return err
		}); err != nil {
			return err
		}
		var kept []flight.Still
		var usual photo // one of the most common size
		var unplaced, noHeight, noTilt []string
		sizes := map[image.Point]int{}
		for i, p := range photos {
			still := stills[i]
			switch {
			case !p.placed:
				unplaced = append(unplaced, still.Name)
				continue
			case p.pose == nil:
				noHeight = append(noHeight, still.Name)
			case !p.tilted:
				noTilt = append(noTilt, still.Name)
			}
			if sizes[p.size]++; sizes[p.size] > sizes[usual.size] {
				usual = p
			}
			still.Position, still.Pose = p.position, p.pose
			kept = append(kept, still)
		}
		if kept == nil {
			return exit.Errorf(exit.Usage, "%s has no JPEG file with a position in its EXIF or XMP\n  list the positions in a %s beside the photographs, and set data.dir", dir, input.TruthFile)
		}
		out.leftOut("without a position", unplaced)
		if noHeight != nil {
			out.say("without a height above the ground (give --ground-alt): %s", text.Some(noHeight))
		}
		if noTilt != nil {
			out.say("without roll and pitch, so taken as level: %s", text.Some(noTilt))
		}
		size := usual.size
		if o.Width != 0 {
			size = image.Pt(o.Width, max((size.Y*o.Width+size.X/2)/size.X, 1))
		}
		if err := eachPhoto(ctx, out, "writing", kept, func(i int, data []byte) error {
			return writePhoto(filepath.Join(out.Dir, kept[i].Name), data, size)
		}); err != nil {
			return err
		}
		if err := disk.Create(filepath.Join(out.Dir, input.TruthFile), func(w io.Writer) error { return input.WriteTruth(w, kept) }); err != nil {
			return err
		}
		out.say("%d stills of %dx%d (%d scaled to that), the first at %v", len(kept), size.X, size.Y, len(kept)-sizes[size], kept[0].Position)
		if usual.fovDeg > 0 {
			out.say("use them with: --set data.dir=%s --set camera.fov=%.1f", out.Dir, usual.fovDeg)
		} else {
			out.say("use them with: --set data.dir=%s, and camera.fov or camera.calibration", out.Dir)
		}
		return nil
	}, dir)
}

// findPhotos names each still as its file is named or, where two folders use one name, by its path.
func findPhotos(dir string) (stills []flight.Still, others []string, err error) {
	uses := map[string]int{}
	err = disk.EachFile(dir, func(file, name string) error {
		switch extension := strings.ToLower(path.Ext(name)); {
		case name == "":
			return fmt.Errorf("%s is a file, want a folder of photographs", dir)
		case strings.Contains("/"+name, "/."):
		case extension != ".jpg" && extension != ".jpeg":
			others = append(others, name)
		case len(stills) == maxStills:
			return fmt.Errorf("%s has more than %d photographs", dir, maxStills)
		default:
			stills = append(stills, flight.Still{Name: name, Path: file})
			uses[strings.ToLower(path.Base(name))]++
		}
		return nil
	})
	named := map[string]string{}
	for i, still := range stills {
		name := path.Base(still.Name)
		if uses[strings.ToLower(name)] > 1 {
			name = strings.ReplaceAll(still.Name, "/", "-")
		}
		if named[name] != "" {
			return nil, nil, fmt.Errorf("%s and %s would both be called %s: rename one", named[name], still.Path, name)
		}
		named[name], stills[i].Name = still.Path, name
	}
	slices.SortFunc(stills, func(a, b flight.Still) int { return sortorder.NaturalCompare(a.Name, b.Name) })
	return stills, others, err
}

// eachPhoto calls work with the content of each still's file, which is to blame for its error.
func eachPhoto(ctx context.Context, out Output, what string, stills []flight.Still, work func(i int, data []byte) error) error {
	bar := out.progress(what, len(stills))
	defer bar.Close()
	return each(ctx, len(stills), func(_ context.Context, i int) error {
		data, err := disk.ReadStart(stills[i].Path, maxStillBytes+1)
		if err != nil {
			return exit.With(exit.Usage, err)
		} else if len(data) > maxStillBytes {
			return exit.Errorf(exit.Usage, "%s is larger than %d MiB", stills[i].Path, maxStillBytes>>20)
		} else if err := work(i, data); err != nil {
			return exit.Errorf(exit.Usage, "%s: %w", stills[i].Path, err)
		}
		_ = bar.Add(1)
		return nil
	})
}

// writePhoto writes a photograph at the camera's size.
func writePhoto(path string, data []byte, size image.Point) error {
	data, err := withoutMetadata(data)
	if err != nil {
		return err
	}
	header, err := jpeg.DecodeConfig(bytes.NewReader(data))
	switch {
	case err != nil:
		return err
	case image.Pt(header.Width, header.Height) == size:
		return os.WriteFile(path, data, 0o644)
	case math.Abs(float64(header.Height*size.X)/float64(header.Width)-float64(size.Y)) > 1+0.005*float64(size.Y):
		return fmt.Errorf("it has %dx%d pixels, and the others have the shape of %dx%d: want the photographs of one camera", header.Width, header.Height, size.X, size.Y)
	}
	img, err := jpeg.Decode(bytes.NewReader(data))
	if err != nil {
		return err
	}
	scaled := image.NewRGBA(image.Rectangle{Max: size})
	xdraw.BiLinear.Scale(scaled, scaled.Rect, img, img.Bounds(), xdraw.Src, nil)
	return disk.Create(path, func(w io.Writer) error { return jpeg.Encode(w, scaled, &jpeg.Options{Quality: 92}) })
}

// withoutMetadata keeps a JPEG's pixels as they are. The rest holds the true
// position, which the SUT must not see, and an orientation that some decoders obey.
func withoutMetadata(data []byte) ([]byte, error) {
	const jfif, adobe, scan = 0xE0, 0xEE, 0xDA // the first two say how colours are coded
	if !bytes.HasPrefix(data, []byte{0xFF, 0xD8}) {
		return nil, errors.New("it is not a JPEG")
	}
	bare := append(make([]byte, 0, len(data)), data[:2]...)
	for rest := data[2:]; len(rest) >= 4 && rest[0] == 0xFF; {
		marker, size := rest[1], 2+int(binary.BigEndian.Uint16(rest[2:]))
		if marker == 0xFF { // padding
			rest = rest[1:]
			continue
		} else if end := []byte{0xFF, 0xD9}; marker == scan && bytes.Contains(rest, end) {
			return append(bare, rest[:bytes.Index(rest, end)+2]...), nil // a preview with its own EXIF may follow
		} else if size > len(rest) {
			break
		}
		if marker <= jfif || marker == adobe {
			bare = append(bare, rest[:size]...)
		}
		rest = rest[size:]
	}
	return nil, errors.New("the JPEG is damaged or cut short")
}
