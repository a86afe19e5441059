package config

// Report adjusts the report.
type Report struct {
	Pictures bool `yaml:"pictures" default:"true" doc:"Keep some of each flight's frames, in its evidence and in report.html. Turn it off for sensitive imagery."`
}

// Regress adjusts tierloop regress.
type Regress struct {
	Tolerance    map[string]Tolerance `yaml:"tolerance" doc:"How far a measurement may move towards its limit, by its name or by ID/name. It replaces the estimate of noise."`
	AllowMissing bool                 `yaml:"allow_missing" doc:"Do not count a baseline's row as worse when the run lacks it."`
}

// Tolerance is the larger of the two that it gives.
type Tolerance struct {
	Absolute float64 `yaml:"absolute" min:"0" doc:"In the measurement's unit."`
	Percent  float64 `yaml:"percent" min:"0" doc:"Of the baselines' mean."`
}
