// Package command owns scenarios that are programs in any language: their
// manifest, and how what a program leaves behind becomes rows.
package command

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"tierloop/e2e"
	"tierloop/e2e/flight"
	"tierloop/internal/api"
	"tierloop/internal/base/exit"
	"tierloop/internal/config/yamlfile"
	"tierloop/internal/evidence/results"
)

// Scenario is one entry of a manifest.
type Scenario struct {
	e2e.Scenario // with no Run

	Command []string
	Image   string // empty: e2e-runner's, which can run only static programs
	Env     map[string]string
	// Dir is the absolute path, on the host, of the folder whose files the
	// command finds in its working directory.
	Dir string
	// JUnit says that the command must write a JUnit file. One that is written
	// is read either way.
	JUnit bool
	// StatusOnly says that its exit status may be all that it reports: "junit: false".
	StatusOnly bool
	// Skips and ExpectedFailures are the only cases that may end that way.
	Skips, ExpectedFailures []Declared
	// Measurements must each be set by the command, and have these limits.
	Measurements []Measurement

	// Pytest says that the command is pytest, to which we add our plugin. Such an
	// entry is not planned itself: its Cases are, each with the entry's id and its node id.
	Pytest      bool
	Entry, Node string
}

// Declared names JUnit cases, with * for any text, and says why they are special.
type Declared struct {
	Case   string `yaml:"case"`
	Reason string `yaml:"reason"`
}

type manifest struct {
	Version   int     `yaml:"version"`
	Scenarios []entry `yaml:"scenarios"`
}

// planned has the keys that the plan depends on, which a pytest case's markers can also give.
type planned struct {
	ID       string         `yaml:"id"`
	Name     string         `yaml:"name"`
	TracesTo []string       `yaml:"traces_to"`
	Needs    []string       `yaml:"needs"`
	Adapter  e2e.Adapter    `yaml:"fc_adapter"`
	Budget   time.Duration  `yaml:"budget"`
	Length   e2e.Length     `yaml:"length"`
	Clock    string         `yaml:"clock"`
	World    map[string]any `yaml:"world"` // a flight.World
}

// over lays the keys that are given over a scenario. Requirements and needs add up.
func (p planned) over(s e2e.Scenario) (e2e.Scenario, error) {
	s.ID, s.Name = p.ID, cmp.Or(p.Name, p.ID)
	s.Adapter, s.Budget, s.Length = cmp.Or(p.Adapter, s.Adapter), cmp.Or(p.Budget, s.Budget), cmp.Or(p.Length, s.Length)
	s.TracesTo = slices.Concat(s.TracesTo, slices.DeleteFunc(p.TracesTo, func(id string) bool { return slices.Contains(s.TracesTo, id) }))
	if p.Clock != "" {
		if s.Stepped = p.Clock == results.Stepped; !s.Stepped && p.Clock != results.Wall {
			return s, fmt.Errorf("clock is %q, want %s or %s", p.Clock, results.Wall, results.Stepped)
		}
	}
	if p.World != nil {
		text, err := json.Marshal(p.World)
		if s.World = (flight.World{}); err == nil {
			err = api.Decode(bytes.NewReader(text), &s.World)
		}
		if err != nil {
			return s, fmt.Errorf("world: %w; want any of route, route_name, wind and second_receiver", err)
		}
	}
	for _, name := range p.Needs {
		need, ok := e2e.NeedNamed(name)
		if !ok {
			return s, fmt.Errorf("needs has %q, want any of %s", name, strings.Join((^e2e.Need(0)).Names(), ", "))
		}
		s.Needs |= need
	}
	return s, nil
}

type entry struct {
	planned          `yaml:",inline"`
	Command          argv              `yaml:"command"`
	Plugin           string            `yaml:"plugin"`
	Image            string            `yaml:"image"`
	Env              map[string]string `yaml:"env"`
	Dir              string            `yaml:"dir"`
	JUnit            *bool             `yaml:"junit"`
	Skips            []Declared        `yaml:"skips"`
	ExpectedFailures []Declared        `yaml:"expected_failures"`
	Measurements     []Measurement     `yaml:"measurements"`
}

const shell = "/bin/sh"

// argv is a list of arguments, or one string for the shell.
type argv []string

func (a *argv) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return node.Decode((*[]string)(a))
	}
	if strings.TrimSpace(node.Value) != "" {
		*a = argv{shell, "-c", node.Value}
	}
	return nil
}

// Load reads manifests. What all scenarios must satisfy is checked by the plan.
func Load(paths ...string) ([]Scenario, error) {
	var scenarios []Scenario
	for _, path := range paths {
		var m manifest
		if err := yamlfile.Read(path, &m); err != nil {
			return nil, err
		}
		switch {
		case m.Version > 1:
			return nil, exit.Errorf(exit.Usage, "%s: version is %d, and this tierloop reads version 1", path, m.Version)
		case len(m.Scenarios) == 0:
			return nil, exit.Errorf(exit.Usage, "%s lists no scenarios", path)
		}
		for i, e := range m.Scenarios {
			scenario, err := e.scenario(filepath.Dir(path))
			if err != nil {
				return nil, exit.Errorf(exit.Usage, "%s: scenario %d (%q): %w", path, i+1, e.ID, err)
			}
			scenarios = append(scenarios, scenario)
		}
	}
	return scenarios, nil
}

func (e entry) scenario(base string) (Scenario, error) {
	s := Scenario{
		Command: e.Command, Image: e.Image, Env: e.Env, Dir: e.Dir, Pytest: e.Plugin == "pytest", Entry: e.ID,
		Skips: e.Skips, ExpectedFailures: e.ExpectedFailures, Measurements: e.Measurements,
	}
	declared := slices.Concat(e.Skips, e.ExpectedFailures)
	s.JUnit = len(declared) > 0
	if e.JUnit != nil {
		s.JUnit, s.StatusOnly = *e.JUnit, !*e.JUnit
	}
	if len(s.Command) == 0 {
		return s, errors.New("command is missing")
	}
	if s.Image == "" && s.Command[0] == shell {
		return s, errors.New("the default image has no shell: name an image that has one, or give a static program and its arguments as a list")
	}
	var err error
	if s.Scenario, err = e.over(e2e.Scenario{}); err != nil {
		return s, err
	}
	switch {
	case e.Plugin != "" && !s.Pytest:
		return s, fmt.Errorf("plugin is %q, want pytest", e.Plugin)
	case s.Pytest && s.Image == "":
		return s, errors.New("the default image has no pytest: name an image that has it")
	case s.Pytest && (e.JUnit != nil || len(declared) > 0 || len(s.Measurements) > 0):
		return s, errors.New("with the plugin each case is a scenario, so junit, skips, expected_failures and measurements do not apply: " +
			"use the traceability matrix's exceptions, and the configuration's limits")
	}
	for _, d := range declared {
		if d.Case == "" || d.Reason == "" {
			return s, errors.New("each of skips and expected_failures needs a case and a reason")
		}
	}
	for _, m := range s.Measurements {
		if err := m.check(); err != nil {
			return s, err
		}
	}
	if !filepath.IsAbs(s.Dir) {
		s.Dir = filepath.Join(base, s.Dir)
	}
	if info, err := os.Stat(s.Dir); err != nil || !info.IsDir() {
		return s, fmt.Errorf("dir %s is not a folder; it is relative to the manifest", s.Dir)
	}
	s.Dir, err = filepath.Abs(s.Dir)
	return s, err
}
