package config

import "tierloop/e2e/sat"

// Satellite binds the satellite service.
type Satellite struct {
	URL  string `yaml:"url" is:"url" doc:"A real service that a Compose file of yours runs in e2e-net. Default: the mock."`
	Auth Auth   `yaml:"auth" doc:"How the SUT authenticates. The mock demands the same."`
}

// Auth is a union: Type says which of the other fields are set.
type Auth struct {
	Type         sat.AuthType `yaml:"type" default:"none" oneof:"none api_key oauth2_client_credentials" doc:"Kind of authentication. Required with any other satellite key."`
	APIKey       Secret       `yaml:"api_key" for:"api_key" required:"true" doc:"The key."`
	Header       string       `yaml:"header" for:"api_key" doc:"Header that carries the key. Default: Authorization, as a bearer token."`
	ClientID     string       `yaml:"client_id" for:"oauth2_client_credentials" required:"true" doc:"The client's id."`
	ClientSecret Secret       `yaml:"client_secret" for:"oauth2_client_credentials" required:"true" doc:"The client's secret."`
	TokenURL     string       `yaml:"token_url" for:"oauth2_client_credentials" is:"url" doc:"The token endpoint. Default: the mock's."`
	Scopes       []string     `yaml:"scopes" for:"oauth2_client_credentials" doc:"Scopes to ask for."`
}

// Credentials returns a in the form that the client and the mock take.
func (a Auth) Credentials() sat.Auth {
	switch a.Type {
	case sat.APIKey:
		return sat.Auth{Type: a.Type, Key: a.APIKey.Reveal(), Header: a.Header}
	case sat.OAuth2:
		return sat.Auth{Type: a.Type, ClientID: a.ClientID, ClientSecret: a.ClientSecret.Reveal(), TokenURL: a.TokenURL, Scopes: a.Scopes}
	}
	return sat.Auth{Type: a.Type}
}
