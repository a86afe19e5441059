package hnsw

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
)

// WriteFAISS writes what faiss.read_index opens as an IndexHNSWFlat.
func (x *Index) WriteFAISS(w io.Writer) error {
	out := bufio.NewWriterSize(w, 64<<10)
	put := func(values ...any) {
		for _, value := range values {
			_ = binary.Write(out, binary.LittleEndian, value) // Flush reports the first error
		}
	}
	count := uint64(len(x.vectors))
	header := func(magic string) {
		const unused, trained, metricL2 = int64(1 << 20), true, int32(1)
		put([]byte(magic), int32(len(x.vectors[0])), count, unused, unused, trained, metricL2)
	}

	header("IHNf")
	put(uint64(levelLimit))
	slots := []int32{0} // of a node with so many levels
	for level := range levelLimit {
		put((1 - 1.0/m) / math.Pow(m, float64(level)))
		slots = append(slots, slots[level]+int32(capacity(level)))
	}
	put(uint64(len(slots)), slots)

	levels, offsets := make([]int32, count), make([]uint64, count+1)
	for i, links := range x.links {
		levels[i] = int32(len(links))
		offsets[i+1] = offsets[i] + uint64(slots[len(links)])
	}
	put(count, levels, count+1, offsets, offsets[count])
	for _, node := range x.links {
		for level, links := range node {
			ids := make([]int32, capacity(level))
			for i := range ids {
				ids[i] = -1
				if i < len(links) {
					ids[i] = links[i].to
				}
			}
			put(ids)
		}
	}
	put([]int32{x.entry, levels[x.entry] - 1, efConstruction, efSearch, 1})

	header("IxF2")
	put(count * uint64(len(x.vectors[0])))
	for _, vector := range x.vectors {
		put(vector)
	}
	return out.Flush()
}
