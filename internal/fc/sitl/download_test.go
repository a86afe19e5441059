package sitl_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"tierloop/e2e"
	"tierloop/internal/base/exit"
	"tierloop/internal/fc"
	"tierloop/internal/fc/sitl"
)

// simulator is an x86-64 ELF header, and the text that marks iNav's simulator.
var simulator = "\x7fELF\x02\x01\x01" + strings.Repeat("\x00", 9) + "\x02\x00\x3e\x00\x01" + strings.Repeat("\x00", 43) + "--tcpbaseport"

var checksum = fmt.Sprintf("%x", sha256.Sum256([]byte(simulator)))

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestDownloadRecordsAndReuses(t *testing.T) {
	var requests atomic.Int32
	release := fc.Release{URL: serve(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, simulator)
	})}
	dir := t.TempDir()
	var bar strings.Builder
	download := func(wantRequests int32) sitl.Program {
		t.Helper()
		p, err := sitl.Download(t.Context(), e2e.INav, release, dir, &bar)
		if content, _ := os.ReadFile(p.Path); err != nil || string(content) != simulator || p.SHA256 != checksum || requests.Load() != wantRequests {
			t.Fatalf("got %+v, %v, after %d requests", p, err, requests.Load())
		}
		return p
	}
	p := download(1)
	if record, _ := os.ReadFile(p.Path + ".sha256"); string(record) != checksum+"  inav_SITL\n" || !strings.Contains(bar.String(), "%") {
		t.Errorf("the record is %q, and the bar %q", record, bar.String())
	}
	download(1)
	if err := os.WriteFile(p.Path, []byte(simulator+"changed"), 0o600); err != nil {
		t.Fatal(err)
	}
	download(2)
}

func TestAFailedDownloadLeavesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		status        int
		length        int
		body, sum, in string
		code          exit.Code
	}{
		"wrong checksum": {200, 0, simulator + "x", checksum, "want " + checksum, exit.Failed},
		"cut short":      {200, 1000, simulator, "", "unexpected EOF", exit.NoVerdict},
		"not found":      {404, 0, "", "", "404 Not Found", exit.NoVerdict},
		"too large":      {200, 1 << 30, simulator, "", "over the limit of 256MiB", exit.NoVerdict},
		"login page":     {200, 0, "<html>Please sign in to use this network</html>", "", "is not a whole Linux program", exit.Usage},
	} {
		t.Run(name, func(t *testing.T) {
			url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Length", fmt.Sprint(max(c.length, len(c.body))))
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			})
			dir := t.TempDir()
			_, err := sitl.Download(t.Context(), e2e.INav, fc.Release{URL: url, SHA256: c.sum}, dir, nil)
			if exit.Of(err) != c.code || !strings.Contains(err.Error(), c.in) || !strings.Contains(err.Error(), url) {
				t.Errorf("got exit code %d and %v", exit.Of(err), err)
			}
			_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
				if !entry.IsDir() {
					t.Errorf("%s was left", path)
				}
				return nil
			})
		})
	}
}
