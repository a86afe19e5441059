package results

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Number is a float64 that survives JSON when it is not finite: an estimate that
// never came has an infinite error. Those are the strings "NaN", "+Inf" and "-Inf".
type Number float64

// Finite reports whether n is neither infinite nor NaN.
func (n Number) Finite() bool { return !math.IsInf(float64(n), 0) && !math.IsNaN(float64(n)) }

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) {
	if !n.Finite() {
		return strconv.AppendQuote(nil, n.Exact()), nil
	}
	return []byte(n.Exact()), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseFloat(strings.Trim(string(text), `"`), 64)
	if err != nil {
		return fmt.Errorf("%.40s is not a number", text)
	}
	*n = Number(value)
	return nil
}

// Exact is the shortest text that reads back as n.
func (n Number) Exact() string {
	if size := math.Abs(float64(n)); size >= 1e21 || size < 1e-6 && size > 0 {
		return strconv.FormatFloat(float64(n), 'e', -1, 64)
	}
	return strconv.FormatFloat(float64(n), 'f', -1, 64)
}

// String rounds n for people: four digits, and never fewer than its whole part has.
func (n Number) String() string {
	if size := math.Abs(float64(n)); size >= 1000 && size < 1e15 {
		return strconv.FormatFloat(float64(n), 'f', 0, 64)
	}
	return strconv.FormatFloat(float64(n), 'g', 4, 64)
}

// Limit bounds a measurement, both ends included. A nil end is open.
type Limit struct {
	Min *Number `json:"min,omitempty"`
	Max *Number `json:"max,omitempty"`
}

// Allows reports whether value is inside the limit. NaN never is.
func (l Limit) Allows(value Number) bool {
	return !math.IsNaN(float64(value)) && (l.Min == nil || value >= *l.Min) && (l.Max == nil || value <= *l.Max)
}

// String is "1 to 2", "at least 1", "at most 2", "exactly 3" or, with no bounds, "".
func (l Limit) String() string {
	switch {
	case l.Min == nil && l.Max == nil:
		return ""
	case l.Max == nil:
		return "at least " + l.Min.Exact()
	case l.Min == nil:
		return "at most " + l.Max.Exact()
	case *l.Min == *l.Max:
		return "exactly " + l.Min.Exact()
	}
	return l.Min.Exact() + " to " + l.Max.Exact()
}

// Measurement is a number that a scenario is judged by.
type Measurement struct {
	Name  string  `json:"name"`
	Unit  string  `json:"unit,omitempty"`
	Value *Number `json:"value"` // nil: declared and never set, which fails
	Limit
	// Default is the scenario's own limit, when the configuration replaced it.
	Default *Limit `json:"default_limit,omitempty"`
	// Doc defines the measurement in one sentence.
	Doc string `json:"doc,omitempty"`
	// Harness marks what is measured in every flight, whatever the scenario is about.
	Harness bool `json:"harness,omitempty"`
}

// OK reports whether the measurement was set, and is inside its limit.
func (m Measurement) OK() bool { return m.Value != nil && m.Allows(*m.Value) }

// Shown is the value with its unit. It is rounded, unless rounding would carry
// it across its limit.
func (m Measurement) Shown() string {
	if m.Value == nil {
		return "never set"
	}
	text := m.Value.String()
	if rounded, err := strconv.ParseFloat(text, 64); err != nil || m.Allows(Number(rounded)) != m.OK() {
		text = m.Value.Exact()
	}
	return strings.TrimSpace(text + " " + m.Unit)
}

// String is "position_rate is 0.4 Hz, want 1 to 2".
func (m Measurement) String() string {
	if m.Value == nil {
		return m.Name + " was declared and never set"
	}
	text := m.Name + " is " + m.Shown()
	if limit := m.Limit.String(); limit != "" {
		text += ", want " + limit
	}
	return text
}

// LimitNote says, if so, that the configuration replaced the limit.
func (m Measurement) LimitNote() string {
	if m.Default == nil {
		return ""
	}
	return "limit set by the configuration; the scenario's own is " + cmp.Or(m.Default.String(), "none")
}

// Failures describes each measurement that is not OK.
func Failures(measurements []Measurement) []string {
	var failures []string
	for _, m := range measurements {
		if !m.OK() {
			failures = append(failures, m.String())
		}
	}
	return failures
}

// Overridden returns m with each end that the user set in place of its own.
func (m Measurement) Overridden(user Limit) Measurement {
	if user != (Limit{}) {
		own := m.Limit
		m.Default, m.Limit = &own, Limit{Min: cmp.Or(user.Min, own.Min), Max: cmp.Or(user.Max, own.Max)}
	}
	return m
}
