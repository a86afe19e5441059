package api

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// Error is the body of every answer but a 200.
type Error struct {
	Kind    ErrorKind `json:"kind"`
	Message string    `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// ErrorKind says whose fault an Error is.
type ErrorKind string

// The kinds of error. A scenario should end on any: with FAIL on SUTFailed, and else with ERROR.
const (
	BadToken   ErrorKind = "bad_token"
	BadRequest ErrorKind = "bad_request"
	Undeclared ErrorKind = "undeclared" // the scenario did not declare the route's need
	SUTFailed  ErrorKind = "sut_failed" // the SUT's fault, which has been reported already
	Broken     ErrorKind = "broken"     // the harness or its environment failed
)

// Errorf returns an Error.
func Errorf(kind ErrorKind, format string, args ...any) error {
	return &Error{kind, fmt.Sprintf(format, args...)}
}

// Status is the HTTP status that goes with the kind.
func (k ErrorKind) Status() int {
	switch k {
	case BadToken:
		return http.StatusUnauthorized
	case BadRequest:
		return http.StatusBadRequest
	case Undeclared:
		return http.StatusForbidden
	case SUTFailed:
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}

// Client calls the scenario server. It is safe for concurrent use.
type Client struct{ URL, Token string }

// The server is always on our own network, whatever proxy the environment names.
var direct = &http.Client{Transport: &http.Transport{}}

// Call makes the call and waits for its answer. The server's refusal is an *Error.
func (r Route[Request, Answer]) Call(ctx context.Context, c Client, request Request) (answer Answer, err error) {
	var body bytes.Buffer
	if err := Encode(&body, request); err != nil {
		return answer, err
	}
	content, err := c.do(ctx, http.MethodPost, r.Path, &body)
	if err != nil {
		return answer, err
	}
	defer content.Close()
	err = Decode(content, &answer)
	return answer, err
}

// OpenFDR reads one of the FDR's files.
func (c Client) OpenFDR(ctx context.Context, name string) (io.ReadCloser, error) {
	return c.do(ctx, http.MethodGet, FDRPath+url.PathEscape(name), nil)
}

func (c Client) do(ctx context.Context, method, path string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	response, err := direct.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	refusal := new(Error)
	if err := Decode(response.Body, refusal); err != nil {
		return nil, fmt.Errorf("%s: %s", path, response.Status)
	}
	return nil, refusal
}
