package satmock

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"tierloop/e2e/sat"
)

// accessToken derives the token from the credentials, so that the same input
// gets the same answer here too.
func accessToken(a sat.Auth) string {
	mac := hmac.New(sha256.New, []byte(a.ClientSecret))
	mac.Write([]byte(a.ClientID))
	return hex.EncodeToString(mac.Sum(nil))
}

func (m *Mock) authenticate(r *http.Request) *sat.Error {
	var header, want string
	switch m.auth.Type {
	case sat.None:
		return nil
	case sat.APIKey:
		header, want = m.auth.KeyHeader()
	default:
		header, want = "Authorization", "Bearer "+m.token
	}
	got := r.Header.Get(header)
	if scheme, token, _ := strings.Cut(got, " "); strings.EqualFold(scheme, "Bearer") {
		got = "Bearer " + token
	}
	if hmac.Equal([]byte(got), []byte(want)) {
		return nil
	}
	problem := "wrong"
	if got == "" {
		problem = "missing"
	}
	return &sat.Error{
		Status:  http.StatusUnauthorized,
		Message: "the " + header + " header is " + problem + ": this service demands " + string(m.auth.Type),
	}
}

// issueToken is the client credentials grant of RFC 6749, with its error codes.
func (m *Mock) issueToken(r *http.Request) (any, *sat.Error) {
	if m.auth.Type != sat.OAuth2 {
		return nil, &sat.Error{Status: http.StatusNotFound, Message: "no tokens here: this service demands " + string(m.auth.Type)}
	}
	id, secret := r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	if user, password, ok := r.BasicAuth(); ok {
		id, secret = user, password
		if id != m.auth.ClientID || secret != m.auth.ClientSecret { // the RFC form-encodes both; curl -u does not
			id, _ = url.QueryUnescape(user)
			secret, _ = url.QueryUnescape(password)
		}
	}
	scopes := strings.Fields(r.PostFormValue("scope"))
	switch {
	case id != m.auth.ClientID || !hmac.Equal([]byte(secret), []byte(m.auth.ClientSecret)):
		return nil, &sat.Error{Status: http.StatusUnauthorized, Message: "invalid_client"}
	case r.PostFormValue("grant_type") != "client_credentials":
		return nil, &sat.Error{Status: http.StatusBadRequest, Message: "unsupported_grant_type"}
	case slices.ContainsFunc(m.auth.Scopes, func(s string) bool { return !slices.Contains(scopes, s) }):
		return nil, &sat.Error{Status: http.StatusBadRequest, Message: "invalid_scope"}
	}
	return struct {
		AccessToken string `json:"access_token"`
		TokenType   string `json:"token_type"`
		ExpiresIn   int    `json:"expires_in"`
	}{m.token, "Bearer", 3600}, nil
}
