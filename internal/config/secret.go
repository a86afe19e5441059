package config

import (
	"fmt"
	"io"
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

// Secrets returns every configured secret by its key.
func (c *Config) Secrets() map[string]Secret {
	secrets := map[string]Secret{}
	for name, s := range c.loaded.settings {
		if secret, ok := s.value.(Secret); ok {
			secrets[name] = secret
		}
	}
	return secrets
}
