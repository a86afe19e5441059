package command

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"tierloop/e2e"
	"tierloop/internal/config/yamlfile"
)

// Collected is a case as the pytest plugin describes it.
type Collected struct {
	Node  string          `json:"node"`  // pytest's node id
	Needs []string        `json:"needs"` // those of its fixtures
	Keys  json.RawMessage `json:"keys"`  // its markers, as keys of a manifest's entry
}

// defaultFlight is the length of a case that flies and names none.
const defaultFlight = time.Minute

// Cases returns a scenario for each case of an entry that has the plugin.
func (s Scenario) Cases(collected []Collected) ([]Scenario, error) {
	var cases []Scenario
	var problems []error
	uses := map[string]int{}
	for _, c := range collected {
		scenario, err := s.forCase(c)
		if err != nil {
			problems = append(problems, fmt.Errorf("the markers of %s: %w", c.Node, err))
		}
		cases = append(cases, scenario)
		uses[strings.ToLower(scenario.ID)]++
	}
	const longestID, hashLength = 100, len("-123456")
	for i, c := range cases {
		// Two cases that were given the same id are left for the plan to refuse.
		madeUp := strings.HasPrefix(c.ID, s.ID+".") || strings.HasSuffix(c.Node, "]")
		if len(c.ID) > longestID || madeUp && uses[strings.ToLower(c.ID)] > 1 {
			cases[i].ID = fmt.Sprintf("%.*s-%.3x", longestID-hashLength, c.ID, sha256.Sum256([]byte(c.Node)))
		}
	}
	return cases, errors.Join(problems...)
}

var notInID = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

func (s Scenario) forCase(c Collected) (Scenario, error) {
	var marked planned
	if err := yamlfile.Decode(c.Keys, &marked); err != nil {
		return s, errors.New(strings.ReplaceAll(err.Error(), "line 1: ", ""))
	}
	_, name, _ := strings.Cut(c.Node, "::")
	name, parameters, _ := strings.Cut(strings.TrimSuffix(name, "]"), "[")
	marked.ID = cmp.Or(marked.ID, s.ID+"."+notInID.ReplaceAllString(name, "."))
	if parameters != "" {
		marked.ID += "-" + notInID.ReplaceAllString(parameters, "_")
	}
	marked.Name = cmp.Or(marked.Name, c.Node)
	marked.Needs = slices.Concat(marked.Needs, c.Needs)

	var err error
	s.Node = c.Node
	s.Scenario, err = marked.over(s.Scenario)
	if s.Needs.Has(e2e.FlightData) && s.Length == (e2e.Length{}) {
		s.Length.Quick = defaultFlight
	}
	return s, err
}
