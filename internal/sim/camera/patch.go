package camera

import (
	"encoding/binary"
	"math"
)

// patchSide holds the texels under the largest cell, at any angle.
const patchSide = 128

// patch is a copy of the texels under a cell, so that sampling needs no bounds checks and meets no tile's edge.
type patch [patchSide*patchSide + patchSide + 2]uint8

// pack puts a position on a patch into one word, as two numbers of 16.16 bits, so that a step is one addition.
func pack(u, v float64) uint64 { return uint64(int64(u*65536) + int64(v*65536)<<32) }

// fractions is how many places between two texels have their own weights, as in OpenCV.
const fractions = 32

// weights has, for each such place, the weights of its four texels. They sum to 256.
var weights = func() (table [fractions * fractions]uint64) {
	for i := range table {
		right, down := uint64(i%fractions*256/fractions), uint64(i/fractions*256/fractions)
		both := uint64(math.Round(float64(right*down) / 256))
		table[i] = (256+both-right-down)<<48 | (down-both)<<32 | (right-both)<<16 | both
	}
	return table
}()

// gather is a variable so that the compiler keeps it in registers, and does not turn its multiplications into more instructions.
var gather = struct{ texel, fraction uint64 }{1<<34 | 1<<9, 1<<43 | 1<<16}

// sample interpolates along a line. Most of the time of drawing is spent here.
//
//go:norace
func (p *patch) sample(out []uint8, at, step uint64) {
	toTexel, toFraction := gather.texel, gather.fraction
	_ = p[0]
	for i := range out {
		// Each multiplication brings some bits of u and of v together at the top of the word.
		texel := at & (0x7f<<48 | 0x7f<<16) * toTexel >> 50
		fraction := at & (0x1f<<43 | 0x1f<<11) * toFraction >> 54
		four := uint64(binary.LittleEndian.Uint16(p[texel:])) | uint64(binary.LittleEndian.Uint16(p[texel+patchSide:]))<<16
		// With 16 bits for each texel, the top of the product is the weighted sum.
		four = (four | four<<24) & 0x00ff00ff00ff00ff
		out[i] = uint8((four*weights[fraction] + 1<<55) >> 56)
		at += step
	}
}
