package tlog

import (
	"errors"
	"io"

	"tierloop/e2e/mavlink"
)

// Counts reads the rest of the log and returns how many records of each message
// it holds, by name. If keep is not nil, only the frames that it accepts count.
func (r *Reader) Counts(keep func(mavlink.Frame) bool) (map[string]int64, error) {
	var common [512]int64 // nearly all traffic, spared a map lookup
	rare := map[uint32]int64{}
	for {
		record, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if keep != nil && !keep(record.Frame) {
			continue
		}
		if id := record.Frame.ID(); id < uint32(len(common)) {
			common[id]++
		} else {
			rare[id]++
		}
	}
	counts := map[string]int64{}
	for id, n := range common {
		if n > 0 {
			counts[mavlink.Name(uint32(id))] = n
		}
	}
	for id, n := range rare {
		counts[mavlink.Name(id)] = n
	}
	return counts, nil
}
