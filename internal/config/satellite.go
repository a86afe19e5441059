package config

// Satellite binds the satellite service.
type Satellite struct {
	URL  string `yaml:"url" is:"url" doc:"A real service that a Compose file of yours runs in e2e-net. Default: the mock."`
	Auth Auth   `yaml:"auth" doc:"How the SUT authenticates. The mock demands the same."`
}

// The values of Auth.Type.
const (
	AuthNone   = "none"
	AuthAPIKey = "api_key"
	AuthOAuth2 = "oauth2_client_credentials"
)

// Auth is a union: Type says which of the other fields are set.
type Auth struct {
	Type         string   `yaml:"type" default:"none" oneof:"none api_key oauth2_client_credentials" doc:"Kind of authentication. Required with any other satellite key."`
	APIKey       Secret   `yaml:"api_key" for:"api_key" required:"true" doc:"The key."`
	ClientID     string   `yaml:"client_id" for:"oauth2_client_credentials" required:"true" doc:"The client's id."`
	ClientSecret Secret   `yaml:"client_secret" for:"oauth2_client_credentials" required:"true" doc:"The client's secret."`
	TokenURL     string   `yaml:"token_url" for:"oauth2_client_credentials" is:"url" doc:"The token endpoint. Default: the mock's."`
	Scopes       []string `yaml:"scopes" for:"oauth2_client_credentials" doc:"Scopes to ask for."`
}
