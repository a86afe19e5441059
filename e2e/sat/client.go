package sat

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"tierloop/internal/wire"
)

// Client talks to the service or its mock. It is safe for concurrent use.
type Client struct {
	base string
	auth Auth
	http *http.Client

	mu    sync.Mutex
	token *oauth2.Token
}

// Error is an answer other than the one that the contract promises.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
	Field   string `json:"field,omitempty"` // such as "items[2].latitude"
}

func (e *Error) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%d %s: %s", e.Status, http.StatusText(e.Status), e.Message), ": ")
}

// New returns a client of the service at base, such as "http://host:8080".
func New(dial wire.DialFunc, base string, auth Auth) (*Client, error) {
	if u, err := url.Parse(base); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("the satellite service's address is %q, want http://HOST:PORT or https://HOST:PORT", base)
	}
	if err := auth.check(); err != nil {
		return nil, err
	}
	return &Client{base: strings.TrimRight(base, "/"), auth: auth, http: &http.Client{
		Transport: &http.Transport{DialContext: dial},
		// A redirect would carry an API key's own header to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Close drops the connections that the client keeps.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Publish sends tiles as one batch. A refusal is an *Error.
func (c *Client) Publish(ctx context.Context, tiles ...Tile) (Receipt, error) {
	var receipt Receipt
	err := c.do(ctx, http.MethodPost, "/tiles", Batch{tiles}, http.StatusAccepted, &receipt)
	return receipt, err
}

// Audit returns the accepted tiles, through GET /tiles/audit.
func (c *Client) Audit(ctx context.Context) ([]Entry, error) { return c.audit(ctx, "/tiles/audit") }

// MockAudit is Audit through the mock's own route, GET /mock/audit.
func (c *Client) MockAudit(ctx context.Context) ([]Entry, error) { return c.audit(ctx, "/mock/audit") }

// Configure sets how the mock answers from now on.
func (c *Client) Configure(ctx context.Context, b Behaviour) error {
	return c.do(ctx, http.MethodPost, "/mock/config", b, http.StatusNoContent, nil)
}

// Reset empties the mock's audit log and makes it healthy again.
func (c *Client) Reset(ctx context.Context) error {
	return c.do(ctx, http.MethodPost, "/mock/reset", nil, http.StatusNoContent, nil)
}

func (c *Client) audit(ctx context.Context, path string) ([]Entry, error) {
	var audit Audit
	err := c.do(ctx, http.MethodGet, path, nil, http.StatusOK, &audit)
	return audit.Entries, err
}

func (c *Client) do(ctx context.Context, method, path string, body any, want int, answer any) error {
	var encoded bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, &encoded)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if !strings.HasPrefix(path, "/mock/") {
		if err := c.authorize(request); err != nil {
			return err
		}
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != want {
		refusal := &Error{Status: response.StatusCode}
		_ = json.NewDecoder(io.LimitReader(response.Body, 4096)).Decode(refusal) // the status alone will do
		return fmt.Errorf("%s %s: %w", method, path, refusal)
	}
	if answer == nil {
		return nil
	}
	if err := json.NewDecoder(response.Body).Decode(answer); err != nil {
		return fmt.Errorf("%s %s: reading the answer: %w", method, path, err)
	}
	return nil
}

func (c *Client) authorize(request *http.Request) error {
	switch c.auth.Type {
	case APIKey:
		request.Header.Set(c.auth.KeyHeader())
	case OAuth2:
		c.mu.Lock()
		defer c.mu.Unlock()
		if !c.token.Valid() {
			config := clientcredentials.Config{
				TokenURL:     cmp.Or(c.auth.TokenURL, c.base+TokenPath),
				ClientID:     c.auth.ClientID,
				ClientSecret: c.auth.ClientSecret,
				Scopes:       c.auth.Scopes,
			}
			token, err := config.Token(context.WithValue(request.Context(), oauth2.HTTPClient, c.http))
			if err != nil {
				return fmt.Errorf("getting a token from %s: %w", config.TokenURL, err)
			}
			c.token = token
		}
		c.token.SetAuthHeader(request)
	}
	return nil
}
