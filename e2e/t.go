package e2e

// T is a running scenario.
type T struct{}
