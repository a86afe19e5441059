// Package canary proves that a run's outputs hold no secret. It makes the
// run's canaries, knows every other secret of the run, and decides what happens
// to a file in which one turns up.
package canary

import (
	"maps"
	"slices"
	"sync"

	"tierloop/e2e/mavlink"
	"tierloop/e2e/sat"
	"tierloop/internal/api/sut"
	"tierloop/internal/config"
	"tierloop/internal/evidence/scan"
)

// The classes of value, as canary.allow names them.
const (
	passkeyClass = "passkey"
	credential   = "credential"
	identifier   = "identifier"
	address      = "address"
)

// Set is the secrets of one run. It is safe for concurrent use.
type Set struct {
	matcher  func() *scan.Matcher
	allow    map[string][]string
	canaries map[string]string // by the SUT's variable

	mu        sync.Mutex
	given     map[string]bool // and whether it has been delivered
	inResults []string        // findings in text that was redacted
}

// New makes fresh canaries, and registers the passkey and the configured secrets.
func New(cfg *config.Config, passkey mavlink.Key) *Set {
	secrets := []scan.Secret{passkeySecret("the MAVLink passkey", passkey)}
	configured := cfg.Secrets()
	for _, key := range slices.Sorted(maps.Keys(configured)) {
		secrets = append(secrets, scan.Secret{Label: key, Class: credential, Value: []byte(configured[key].Reveal())})
	}

	wanted := map[string]string{}
	if cfg.Satellite.URL == "" && cfg.Satellite.Auth.Type == sat.None {
		wanted[sat.EnvAPIKey] = "token" // the mock ignores it, and the SUT handles it as a real key
	}
	maps.Copy(wanted, cfg.Canary.Env)
	s := &Set{allow: cfg.Canary.Allow, canaries: map[string]string{}, given: map[string]bool{}}
	for _, variable := range slices.Sorted(maps.Keys(wanted)) {
		form := forms[wanted[variable]]
		s.canaries[variable] = form.make()
		secrets = append(secrets, scan.Secret{Label: "the canary in " + variable, Class: form.class, Value: []byte(s.canaries[variable])})
	}
	s.matcher = sync.OnceValue(func() *scan.Matcher { return scan.New(secrets) })
	return s
}

// Give adds the canaries to a launch, except where it has a value of the user's.
func (s *Set) Give(launch *sut.Launch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for variable, value := range s.canaries {
		if old, taken := launch.Env[variable]; !taken || old == value {
			launch.Env[variable] = value
			if _, known := s.given[variable]; !known {
				s.given[variable] = false
			}
		}
	}
}

// Delivered records that a SUT has started with this environment. A canary that
// was given and never delivered proves nothing, and leaves the run without a verdict.
func (s *Set) Delivered(env map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for variable, value := range s.canaries {
		if env[variable] == value {
			s.given[variable] = true
		}
	}
}

func (s *Set) undelivered() []string {
	var variables []string
	for _, variable := range slices.Sorted(maps.Keys(s.given)) {
		if !s.given[variable] {
			variables = append(variables, variable)
		}
	}
	return variables
}
