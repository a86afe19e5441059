package command

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"tierloop/internal/evidence/results"
)

// Measurement is a line of the measurements file or, without a value, a
// declaration in the manifest.
type Measurement struct {
	Name  string          `json:"name"  yaml:"name"`
	Unit  string          `json:"unit"  yaml:"unit"`
	Min   *results.Number `json:"min"   yaml:"min"`
	Max   *results.Number `json:"max"   yaml:"max"`
	Value *results.Number `json:"value" yaml:"-"`
	Case  string          `json:"case"  yaml:"-"` // the JUnit case that it belongs to, if any
}

func (m Measurement) check() error {
	switch {
	case m.Name == "":
		return errors.New("a measurement has no name")
	case m.Min != nil && m.Max != nil && *m.Min > *m.Max:
		return fmt.Errorf("measurement %q has min %s above max %s", m.Name, m.Min, m.Max)
	}
	return nil
}

// Python's json module writes these bare, which is not JSON.
var notFinite = regexp.MustCompile(`("(?:value|min|max)"\s*:\s*)(NaN|-?Infinity)\b`)

func parseMeasurements(r io.Reader) ([]Measurement, error) {
	var all []Measurement
	lines := bufio.NewScanner(r)
	number := 1
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		if !json.Valid(line) {
			line = notFinite.ReplaceAll(line, []byte(`$1"$2"`))
		}
		var m Measurement
		decoder := json.NewDecoder(bytes.NewReader(line))
		decoder.DisallowUnknownFields() // a mistyped "max" would leave the value unjudged
		err := decoder.Decode(&m)
		if err == nil {
			err = m.check()
		}
		if err == nil && decoder.InputOffset() < int64(len(line)) {
			err = errors.New("there is more after the first object")
		}
		if err != nil {
			return nil, fmt.Errorf(`line %d: %w; want one object a line, such as {"name": "rate", "value": 5, "unit": "Hz", "min": 4.5}`, number, err)
		}
		all = append(all, m)
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("line %d: %w", number, err)
	}
	return all, nil
}

// resolve gives each value the unit and limits that were declared for it, in the
// manifest or by a line without a value. A declaration that names a case is for
// that case alone. It stays in the list only if it was never set.
func resolve(all []Measurement) []Measurement {
	type key struct{ name, ofCase string }
	declared, set := map[key]Measurement{}, map[key]bool{}
	for _, m := range all {
		if own := (key{m.Name, m.Case}); m.Value == nil {
			declared[own] = m.under(declared[own])
		} else {
			set[own], set[key{name: m.Name}] = true, true
		}
	}
	var resolved []Measurement
	for _, m := range all {
		if own := (key{m.Name, m.Case}); m.Value != nil || !set[own] {
			resolved, set[own] = append(resolved, m.under(declared[own]).under(declared[key{name: m.Name}])), true
		}
	}
	return resolved
}

// under returns m with each of the unit and limits that a declaration gives in place of its own.
func (m Measurement) under(d Measurement) Measurement {
	m.Unit, m.Min, m.Max = cmp.Or(d.Unit, m.Unit), cmp.Or(d.Min, m.Min), cmp.Or(d.Max, m.Max)
	return m
}
