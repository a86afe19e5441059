package satmock

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"tierloop/e2e/sat"
	"tierloop/internal/wire"
)

func connect(t *testing.T, m *Mock, auth sat.Auth) *sat.Client {
	t.Helper()
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	client, err := sat.New(wire.Direct, server.URL, auth)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func publish(t *testing.T, c *sat.Client) error {
	t.Helper()
	_, err := c.Publish(t.Context(), decode[sat.Batch](t, example(t)).Items...)
	return err
}

func TestAuthentication(t *testing.T) {
	none := sat.Auth{Type: sat.None}
	key := sat.Auth{Type: sat.APIKey, Key: "right-key"}
	header := sat.Auth{Type: sat.APIKey, Key: "right-key", Header: "X-Api-Key"}
	oauth := sat.Auth{Type: sat.OAuth2, ClientID: "drone 1", ClientSecret: "right+secret/=", Scopes: []string{"GPS"}}
	for _, c := range []struct {
		name         string
		demand, have sat.Auth
		refusal      string
	}{
		{"none", none, none, ""},
		{"key", key, key, ""},
		{"key in its own header", header, header, ""},
		{"oauth", oauth, oauth, ""},
		{"no key", key, none, "401 Unauthorized: the Authorization header is missing"},
		{"wrong key", key, sat.Auth{Type: sat.APIKey, Key: "wrong-key"}, "header is wrong"},
		{"key in another header", header, key, "X-Api-Key header is missing"},
		{"no token", oauth, none, "401"},
		{"secret as a token", oauth, sat.Auth{Type: sat.APIKey, Key: oauth.ClientSecret}, "401"},
		{"wrong secret", oauth, sat.Auth{Type: sat.OAuth2, ClientID: "drone 1", ClientSecret: "wrong-key"}, "invalid_client"},
		{"no scope", oauth, sat.Auth{Type: sat.OAuth2, ClientID: "drone 1", ClientSecret: oauth.ClientSecret}, "invalid_scope"},
		{"token from a service that wants a key", key, oauth, "demands api_key"},
	} {
		t.Run(c.name, func(t *testing.T) {
			client := connect(t, open(t, Options{Auth: c.demand}), c.have)
			_, auditErr := client.Audit(t.Context())
			for _, err := range []error{publish(t, client), auditErr} {
				if text := fmt.Sprint(err); (err == nil) != (c.refusal == "") || !strings.Contains(text, c.refusal) ||
					strings.Contains(text, "right") || strings.Contains(text, "wrong-key") {
					t.Errorf("got %v, want %q and no credential", err, c.refusal)
				}
			}
			if entries, err := client.MockAudit(t.Context()); err != nil || (len(entries) == 1) != (c.refusal == "") {
				t.Errorf("%d entries, %v", len(entries), err)
			}
		})
	}
}

// RFC 6749 form-encodes the id and the secret in HTTP Basic, and curl -u does not.
func TestBasicCredentialsMayBeFormEncoded(t *testing.T) {
	for _, client := range [][2]string{{"nav@fleet", "plain"}, {"nav+1", "plain"}, {"nav", "a+b/="}, {"nav 1", "100%"}} {
		id, secret := client[0], client[1]
		m := open(t, Options{Auth: sat.Auth{Type: sat.OAuth2, ClientID: id, ClientSecret: secret}})
		for sent, want := range map[[2]string]int{
			{id, secret}: http.StatusOK, {url.QueryEscape(id), url.QueryEscape(secret)}: http.StatusOK,
			{id + "x", secret}: http.StatusUnauthorized, {id, "%"}: http.StatusUnauthorized,
		} {
			r, w := httptest.NewRequest(http.MethodPost, sat.TokenPath, strings.NewReader("grant_type=client_credentials")), httptest.NewRecorder()
			r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
			r.SetBasicAuth(sent[0], sent[1])
			if m.ServeHTTP(w, r); w.Code != want {
				t.Errorf("client %q sent as %q: status %d, want %d", client, sent, w.Code, want)
			}
		}
	}
}

func TestAuthTravelsByEnvironment(t *testing.T) {
	want := sat.Auth{Type: sat.OAuth2, TokenURL: "http://idp/token", ClientID: "id", ClientSecret: "hush", Scopes: []string{"a", "b"}}
	got, err := sat.AuthFromEnv(func(name string) string { return want.Env()[name] })
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	if text := fmt.Sprintf("%v %+v %#v", want, want, &want); strings.Contains(text, "hush") {
		t.Errorf("printing shows the secret: %s", text)
	}
	for _, incomplete := range []sat.Auth{{Key: "k"}, {Type: "basic"}, {Type: sat.APIKey}, {Type: sat.OAuth2, ClientID: "id"}} {
		if _, err := sat.AuthFromEnv(func(name string) string { return incomplete.Env()[name] }); err == nil {
			t.Errorf("%v was accepted", incomplete.Env())
		}
	}
}

func TestBehaviourAndReset(t *testing.T) {
	file := filepath.Join(t.TempDir(), "audit", "run.jsonl")
	client := connect(t, open(t, Options{Auth: noAuth.Auth, AuditFile: file}), noAuth.Auth)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	logged := func(want int) {
		t.Helper()
		text, err := os.ReadFile(file)
		must(err)
		entries, err := client.Audit(t.Context())
		must(err)
		if lines := strings.Count(string(text), "\n"); lines != want || len(entries) != want {
			t.Fatalf("%d lines and %d entries, want %d", lines, len(entries), want)
		}
		if want == 1 && !cmp.Equal(decode[sat.Entry](t, string(text)), entries[0]) {
			t.Fatalf("the file has %s, the route %v", text, entries[0])
		}
	}

	must(client.Configure(t.Context(), sat.Behaviour{Status: 503, Count: 2}))
	for range 2 {
		if refusal, _ := errors.AsType[*sat.Error](publish(t, client)); refusal == nil || refusal.Status != 503 {
			t.Fatalf("got %v, want 503", refusal)
		}
	}
	must(publish(t, client))
	logged(1)

	must(client.Configure(t.Context(), sat.Behaviour{Down: true}))
	err := publish(t, client)
	if _, answered := errors.AsType[*sat.Error](err); err == nil || answered {
		t.Fatalf("while down: %v", err)
	}
	logged(1)

	must(client.Reset(t.Context()))
	logged(0)
	must(publish(t, client))
	logged(1)

	if refusal, _ := errors.AsType[*sat.Error](client.Configure(t.Context(), sat.Behaviour{Status: 202})); refusal == nil || refusal.Field != "status" {
		t.Errorf("a forced 202 would claim tiles that were never recorded: %v", refusal)
	}
}

func TestDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := open(t, noAuth)
		ask(m, "POST /mock/config", `{"delay_ms": 2500}`)
		start := time.Now()
		if status, _ := ask(m, "POST /tiles", example(t)); status != http.StatusAccepted || time.Since(start) != 2500*time.Millisecond {
			t.Errorf("%d after %v", status, time.Since(start))
		}
	})
}

func TestClientKeepsItsKeyFromRedirects(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	server := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	client, err := sat.New(wire.Direct, server.URL, sat.Auth{Type: sat.APIKey, Key: "k", Header: "X-Api-Key"})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if _, err := client.Audit(context.Background()); err == nil {
		t.Error("a redirect counted as an answer")
	}
}
