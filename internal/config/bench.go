package config

// Bench binds the Tier-2 board.
type Bench struct {
	Host    []string `yaml:"host" alias:"TIER2_HOST" doc:"The board as ssh names it, or localhost. Given several, a run takes a free one."`
	StandIn bool     `yaml:"stand_in" doc:"Accept a host that is not a Jetson. Results are labelled."`
}
