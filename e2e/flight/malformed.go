package flight

import (
	"bytes"
	"encoding/binary"
	"image"
	"math/rand/v2"
	"slices"
	"time"
)

// BadImage is a harmless file that no decoder should accept as it stands. It
// exercises error paths and exploits nothing.
type BadImage struct {
	Name  string // a file name, ending in .jpg or .jp2
	Fault string // what is wrong with it
	Data  []byte
}

// Frame makes the image due at a time.
func (b BadImage) Frame(at time.Duration) Frame { return Frame{At: at, Data: b.Data, Kind: Malformed} }

// BadImages returns malformed JPEG and JPEG 2000 files.
func BadImages(seed uint64) []BadImage {
	random := rand.New(rand.NewPCG(seed, 3))
	noise := image.NewGray(image.Rect(0, 0, 64, 64))
	for i := range noise.Pix {
		noise.Pix[i] = byte(random.Uint32())
	}
	good := encodeJPEG(noise)
	segment := func(marker byte) int { // walks the headers, which all carry their length
		at := 2
		for good[at+1] != marker {
			at += 2 + int(binary.BigEndian.Uint16(good[at+2:]))
		}
		return at
	}
	patched := func(at int, with ...byte) []byte {
		data := slices.Clone(good)
		copy(data[at:], with)
		return data
	}
	tables, size, huffman, scan := segment(0xdb), segment(0xc0), segment(0xc4), segment(0xda)
	return []BadImage{
		{"cve-2025-53644.jpg", "ends at the start-of-scan marker", slices.Clip(good[:scan+2])},
		{"cut-in-scan.jpg", "ends halfway through its pixels", slices.Clip(good[:(scan+len(good))/2])},
		{"start-only.jpg", "holds nothing but the start-of-image marker", slices.Clip(good[:2])},
		{"zero-components.jpg", "declares no colour components", patched(size+9, 0)},
		{"zero-sampling.jpg", "declares a sampling factor of zero", patched(size+11, 0)},
		{"long-segment.jpg", "has a segment that runs past the end of the file", patched(tables+2, 0xff, 0xff)},
		{"bad-huffman.jpg", "has a Huffman table with more codes than can exist", patched(huffman+5, bytes.Repeat([]byte{0xff}, 16)...)},
		{"no-codestream.jp2", "is a JPEG 2000 container with no codestream", jp2(nil)},
		{"cut-header.jp2", "is JPEG 2000 whose codestream ends inside its size segment", jp2([]byte{0xff, 0x4f, 0xff, 0x51, 0, 41, 0, 0, 0, 0, 0, 64})},
	}
}

// jp2 wraps a codestream in the boxes of a 64 by 64 greyscale image.
func jp2(codestream []byte) []byte {
	box := func(kind, body string) string {
		return string(binary.BigEndian.AppendUint32(nil, uint32(8+len(body)))) + kind + body
	}
	file := box("jP  ", "\r\n\x87\n") + box("ftyp", "jp2 \x00\x00\x00\x00jp2 ") + box("jp2h",
		box("ihdr", "\x00\x00\x00\x40\x00\x00\x00\x40\x00\x01\x07\x07\x00\x00")+box("colr", "\x01\x00\x00\x00\x00\x00\x11"))
	if codestream != nil {
		file += box("jp2c", string(codestream))
	}
	return []byte(file)
}
