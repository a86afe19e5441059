// Package paramfile reads the parameter files of Mission Planner, MAVProxy and
// QGroundControl, and the diff or dump of iNav's command line.
package paramfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	// QGroundControl puts the vehicle and the component before the name, and the type after the value.
	qgcLine = regexp.MustCompile(`^\d+[\s,;]+(\d+)[\s,;]+([A-Za-z]\w*)[\s,;]+(.*?)[\s,;]+\d+$`)
	setting = regexp.MustCompile(`^(?i:set\s+)?([A-Za-z]\w*)(?:\s*[=,;\s]\s*(.*?))?(?:\s+@READONLY)?$`)
	grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2},\d{3}$`) // any other comma in a number is a decimal one
	number  = regexp.MustCompile(`^[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?$`)
	word    = regexp.MustCompile(`^[A-Za-z]\w*$`)
)

// Parse returns the values of the parameters that are wanted. It passes over the
// others, so that what it cannot read in them does no harm. Names are as spell gives them.
func Parse(data []byte, spell func(string) string, wanted *regexp.Regexp) (map[string]string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	params, lines, anySetting := map[string]string{}, map[string]int{}, false
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", `"`, "", "\u00a0", " ").Replace(string(data)), "\n") {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.Trim(line, " \t,;\x1a"); strings.HasPrefix(line, "@include") {
			return nil, fmt.Errorf("line %d includes another file: save the parameters from a ground station instead", i+1)
		}
		name, value := split(line)
		anySetting = anySetting || strings.Contains(name, "_") && (number.MatchString(value) || word.MatchString(value))
		if name = spell(name); !wanted.MatchString(name) {
			continue
		}
		if grouped.MatchString(value) {
			return nil, fmt.Errorf("line %d gives %s the value %s, which can be read in two ways: write it with a decimal point, or without the comma", i+1, name, value)
		} else if number.MatchString(value) {
			value = strings.Replace(value, ",", ".", 1)
		} else if !word.MatchString(value) {
			return nil, fmt.Errorf("line %d gives %s the value %.40q, want one number or word", i+1, name, value)
		}
		if first, twice := params[name]; twice && first != value {
			return nil, fmt.Errorf("line %d sets %s to %s, and line %d to %s: keep one", i+1, name, value, lines[name], first)
		}
		params[name], lines[name] = value, i+1
	}
	if !anySetting {
		return nil, errors.New("it has no parameters: want a file saved by Mission Planner, MAVProxy or QGroundControl, or the output of iNav's diff")
	}
	return params, nil
}

func split(line string) (name, value string) {
	const autopilot = "1" // a camera or a gimbal has parameters too
	if m := qgcLine.FindStringSubmatch(line); m != nil && m[1] == autopilot {
		return m[2], m[3]
	}
	if m := setting.FindStringSubmatch(line); m != nil {
		return m[1], m[2]
	}
	return "", ""
}
