package e2e

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"tierloop/internal/api"
	"tierloop/internal/test/testenv"
)

// execute runs a scenario against a server that accepts everything, and returns the errors and attachments that it sent.
func execute(t *testing.T, s Scenario) (errors []string, parts []api.Attachment) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var event api.Event
		var part api.Attachment
		if r.URL.Path == api.Report.Path && api.Decode(r.Body, &event) == nil && event.Error != "" {
			errors = append(errors, event.Error)
		} else if r.URL.Path == api.Attach.Path && api.Decode(r.Body, &part) == nil {
			parts = append(parts, part)
		}
		_, _ = io.WriteString(w, "{}")
	}))
	err := s.Execute(t.Context(), server.URL, "token")
	server.Close() // which waits for the handlers
	testenv.Check(t, err)
	return errors, parts
}

func TestAClosedLoopHasAllThatFlyingHas(t *testing.T) {
	for need, refused := range map[Need]bool{Flying: false, Satellite: true} {
		errors, _ := execute(t, Scenario{Needs: ClosedLoop, Run: func(t *T) { t.need(need) }})
		if (errors != nil) != refused {
			t.Errorf("using %v: the errors are %q", need.Names(), errors)
		}
	}
}

func TestAnAttachmentIsSentInParts(t *testing.T) {
	content := append(make([]byte, 1<<20), "end"...)
	errors, parts := execute(t, Scenario{Run: func(t *T) { t.Attach("long", content) }})
	if errors != nil || len(parts) != 2 || !parts[0].More || parts[1].More || !bytes.Equal(slices.Concat(parts[0].Content, parts[1].Content), content) {
		t.Errorf("%d parts, and the errors %q", len(parts), errors)
	}
}

func TestAnAttachmentThatBreaksOffIsAnError(t *testing.T) {
	download := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if errors, _ := execute(t, Scenario{Run: func(t *T) { t.AttachFrom("fdr.jsonl", download) }}); len(errors) != 1 {
		t.Errorf("the errors are %q, want one", errors)
	}
}
