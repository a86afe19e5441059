// Package canary proves that a run's outputs hold no secret. It makes the
// run's canaries, knows every other secret of the run, and decides what happens
// to a file in which one turns up.
package canary

import (
	"encoding/json"
	"io"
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
	allow    map[string][]string
	canaries map[string]string // by the SUT's variable

	mu        sync.Mutex
	secrets   []scan.Secret
	prepared  *scan.Matcher   // for those; made when first needed
	reaper    io.Writer       // see Share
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
	s.secrets = secrets
	return s
}

func (s *Set) matcher() *scan.Matcher {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.prepared == nil {
		s.prepared = scan.New(s.secrets)
	}
	return s.prepared
}

// Add registers credentials, by label, that the run has learnt of on its way.
func (s *Set) Add(credentials map[string]string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, label := range slices.Sorted(maps.Keys(credentials)) {
		s.secrets, s.prepared = append(s.secrets, scan.Secret{Label: label, Class: credential, Value: []byte(credentials[label])}), nil
	}
	return s.sendToReaper()
}

// shared is what another process needs to scan the run's folder.
type shared struct {
	Secrets []scan.Secret
	Allow   map[string][]string
}

// Share writes the secrets to a pipe, for Receive, now and whenever one is added.
func (s *Set) Share(pipe io.Writer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reaper = pipe
	return s.sendToReaper()
}

func (s *Set) sendToReaper() error {
	if s.reaper == nil {
		return nil
	}
	return json.NewEncoder(s.reaper).Encode(shared{s.secrets, s.allow})
}

// Receive makes a Set from one line that Share wrote.
func Receive(line []byte) (*Set, error) {
	var got shared
	err := json.Unmarshal(line, &got)
	return &Set{secrets: got.Secrets, allow: got.Allow}, err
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
