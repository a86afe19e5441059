package link

import "time"

// Impairment is what goes wrong between the SUT and the firmware, in both
// directions. The zero value is a sound link.
type Impairment struct {
	Cut   bool          `json:"cut"`
	Delay time.Duration `json:"delay"` // each way; frames keep their order
	Loss  float64       `json:"loss"`  // the share of frames lost, 0 to 1
	Seed  uint64        `json:"seed"`  // the same seed loses the same frames of each direction
}
