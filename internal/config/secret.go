package config

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"tierloop/internal/evidence/scan"
)

const redacted = "[redacted]"

// Secret is a value that prints, logs and serialises as "[redacted]".
type Secret struct {
	// fmt cannot call Format on an unexported field, but prints a pointer as an address.
	value *string
}

// Reveal returns the value, or "" when there is none.
func (s Secret) Reveal() string {
	if s.value == nil {
		return ""
	}
	return *s.value
}

// Format covers every verb of package fmt.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// MarshalText covers JSON, YAML, XML and log/slog.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }

// Secrets returns every configured secret by its key, and what looks like one in
// sut.env or in a variable that a value refers to, the latter as ${NAME}.
func (c *Config) Secrets() map[string]Secret {
	secrets := map[string]Secret{}
	known := map[string]bool{"": true}
	for name, s := range c.loaded.settings {
		if secret, ok := s.value.(Secret); ok {
			secrets[name], known[secret.Reveal()] = secret, true
		}
	}
	guess := func(label, name, value string) {
		if secret := scan.Guess(name, value); !known[secret] {
			secrets[label], known[secret] = Secret{&secret}, true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.loaded.used)) {
		guess("${"+name+"}", name, c.loaded.env[name].Reveal())
	}
	for _, name := range slices.Sorted(maps.Keys(c.loaded.settings)) {
		if s := c.loaded.settings[name]; s.isVariable() && s.value != nil {
			guess(name, s.path[len(s.path)-1], format(s.value))
		}
	}
	return secrets
}

// secretHider replaces each secret by the ${NAME} that it came from, or else by
// "[redacted]". A reference can copy a secret's variable into any value.
func (c *Config) secretHider() *strings.Replacer {
	secrets := c.Secrets()
	longestFirst := func(a, b string) int { // since one secret may start with another
		return cmp.Or(len(secrets[b].Reveal())-len(secrets[a].Reveal()), strings.Compare(a, b))
	}
	var pairs []string
	for _, label := range slices.SortedFunc(maps.Keys(secrets), longestFirst) {
		shown := redacted
		if strings.HasPrefix(label, "$") {
			shown = label
		}
		pairs = append(pairs, secrets[label].Reveal(), shown)
	}
	return strings.NewReplacer(pairs...)
}
