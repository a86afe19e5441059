package config

// Report adjusts the report.
type Report struct{}

// Regress adjusts tierloop regress.
type Regress struct{}
