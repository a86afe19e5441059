package sat

import (
	"errors"
	"fmt"
	"strings"
)

// AuthType chooses a kind of authentication. It is never inferred.
type AuthType string

// The kinds of authentication.
const (
	None   AuthType = "none"
	APIKey AuthType = "api_key"
	OAuth2 AuthType = "oauth2_client_credentials"
)

// TokenPath is where the mock issues OAuth 2.0 tokens.
const TokenPath = "/oauth/token"

// The variables that tell the SUT how to reach the service, and the mock what
// to demand.
const (
	EnvURL          = "SATELLITE_PROVIDER_URL"
	EnvAuth         = "SATELLITE_PROVIDER_AUTH"
	EnvAPIKey       = "SATELLITE_PROVIDER_API_KEY"
	EnvAPIKeyHeader = "SATELLITE_PROVIDER_API_KEY_HEADER"
	EnvTokenURL     = "SATELLITE_PROVIDER_TOKEN_URL"
	EnvClientID     = "SATELLITE_PROVIDER_CLIENT_ID"
	EnvClientSecret = "SATELLITE_PROVIDER_CLIENT_SECRET"
	EnvScopes       = "SATELLITE_PROVIDER_SCOPES"
)

// Auth is how a client proves itself. Printing it shows only its type.
type Auth struct {
	Type AuthType `json:"type"`

	Key    string `json:"key"`    // APIKey
	Header string `json:"header"` // APIKey; default: "Authorization", as a bearer token

	TokenURL     string   `json:"token_url"` // OAuth2; default: TokenPath on the service
	ClientID     string   `json:"client_id"`
	ClientSecret string   `json:"client_secret"`
	Scopes       []string `json:"scopes"`
}

// Format keeps credentials out of logs, whatever the verb.
func (a Auth) Format(f fmt.State, _ rune) { fmt.Fprint(f, string(a.Type)) }

// AuthFromEnv reads the variables that Env writes.
func AuthFromEnv(getenv func(string) string) (Auth, error) {
	a := Auth{
		Type:         AuthType(getenv(EnvAuth)),
		Key:          getenv(EnvAPIKey),
		Header:       getenv(EnvAPIKeyHeader),
		TokenURL:     getenv(EnvTokenURL),
		ClientID:     getenv(EnvClientID),
		ClientSecret: getenv(EnvClientSecret),
		Scopes:       strings.Fields(getenv(EnvScopes)),
	}
	return a, a.check()
}

// Env returns a as variables, leaving out the empty ones.
func (a Auth) Env() map[string]string {
	env := map[string]string{}
	for name, value := range map[string]string{
		EnvAuth:         string(a.Type),
		EnvAPIKey:       a.Key,
		EnvAPIKeyHeader: a.Header,
		EnvTokenURL:     a.TokenURL,
		EnvClientID:     a.ClientID,
		EnvClientSecret: a.ClientSecret,
		EnvScopes:       strings.Join(a.Scopes, " "),
	} {
		if value != "" {
			env[name] = value
		}
	}
	return env
}

// KeyHeader returns the header that carries an API key.
func (a Auth) KeyHeader() (name, value string) {
	if a.Header == "" || strings.EqualFold(a.Header, "Authorization") {
		return "Authorization", "Bearer " + a.Key
	}
	return a.Header, a.Key
}

func (a Auth) check() error {
	need := func(variable, value string) error {
		if value == "" {
			return fmt.Errorf("%s authentication needs %s", a.Type, variable)
		}
		return nil
	}
	switch a.Type {
	case None:
		return nil
	case APIKey:
		return need(EnvAPIKey, a.Key)
	case OAuth2:
		return errors.Join(need(EnvClientID, a.ClientID), need(EnvClientSecret, a.ClientSecret))
	}
	return fmt.Errorf("%s is %q, want %s, %s or %s", EnvAuth, string(a.Type), None, APIKey, OAuth2)
}
