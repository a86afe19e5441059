package scan

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// filter rules out nearly all of the input without reading most of it. Any run
// of width+stride-1 bytes holds one of the grams that start at a multiple of
// stride, so looking those up among the patterns' grams misses nothing. The cost
// does not grow with the number of patterns.
type filter struct {
	width, stride int
	mask          uint64   // keeps width bytes, without their case bits
	words         []uint64 // a Bloom filter: two bits of one word for each gram
	candidates    map[uint64][]candidate
}

type candidate struct {
	pattern *pattern
	offset  int // of the gram in it
}

// newFilters gives short patterns, which need a short stride, a filter of their own.
func newFilters(patterns []*pattern) []*filter {
	const long = 12
	isLong := func(p *pattern) bool { return p.need >= long }
	var filters []*filter
	for width, group := range map[int][]*pattern{
		4: slices.DeleteFunc(slices.Clone(patterns), isLong),
		8: slices.DeleteFunc(slices.Clone(patterns), func(p *pattern) bool { return !isLong(p) }),
	} {
		if len(group) > 0 {
			filters = append(filters, newFilter(width, group))
		}
	}
	return filters
}

func newFilter(width int, patterns []*pattern) *filter {
	const longestStride = 32 // beyond this, reading the input is all of the cost
	f := &filter{width: width, stride: longestStride, mask: 0xdfdfdfdfdfdfdfdf >> (64 - 8*width), candidates: map[uint64][]candidate{}}
	for _, p := range patterns {
		f.stride = min(f.stride, p.need-width+1)
	}
	for _, p := range patterns {
		// Every run of p.need bytes covers one of these groups of stride grams.
		step := p.need - (width + f.stride - 1) + 1
		indexed := 0
		for from := step - 1; from+f.stride+width-1 <= len(p.text); from += step {
			for offset := max(from, indexed); offset < from+f.stride; offset++ {
				gram := f.gram(p.text[offset:])
				f.candidates[gram] = append(f.candidates[gram], candidate{p, offset})
			}
			indexed = from + f.stride
		}
	}
	f.words = make([]uint64, max(1024, 1<<bits.Len(uint(len(f.candidates)/2))))
	for gram := range f.candidates {
		word, set := probe(gram, len(f.words))
		f.words[word] |= set
	}
	return f
}

// gram reads the start of data, which may be shorter than a word.
func (f *filter) gram(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:]) & f.mask
}

// probe returns a gram's word among a power of two of them, and its bits there.
func probe(gram uint64, words int) (int, uint64) {
	hash := gram * 0x9e3779b97f4a7c15
	return int(hash>>32) & (words - 1), 1<<(hash>>58) | 1<<(hash>>52&63)
}

// next returns the first of at, at+stride, ... where a pattern may be, or -1.
func (f *filter) next(data []byte, at int) int {
	words, mask, stride := f.words, f.mask, f.stride
	for ; at <= len(data)-8; at += stride {
		word, set := probe(binary.LittleEndian.Uint64(data[at:at+8])&mask, len(words))
		if words[word]&set == set {
			return at
		}
	}
	if at+f.width <= len(data) {
		return at
	}
	return -1
}
