package engine

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"tierloop/internal/test/relay"

	"tierloop/internal/test/testenv"
)

// privateRegistry serves one image on loopback, to pilot with the password "secret".
func privateRegistry(t *testing.T) string {
	var layer, packed bytes.Buffer
	archive := tar.NewWriter(&layer)
	check(t, archive.WriteHeader(&tar.Header{Name: rand.Text(), Mode: 0o644}))
	check(t, archive.Close())
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write(layer.Bytes())
	check(t, zip.Close())
	config := fmt.Appendf(nil, `{"os":"linux","architecture":%q,"config":{},"rootfs":{"type":"layers","diff_ids":[%q]}}`, runtime.GOARCH, digest.FromBytes(layer.Bytes()))
	const kind = "application/vnd.docker.distribution.manifest.v2+json"
	manifest := fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,
		"config":{"mediaType":"application/vnd.docker.container.image.v1+json","size":%d,"digest":%q},
		"layers":[{"mediaType":"application/vnd.docker.image.rootfs.diff.tar.gzip","size":%d,"digest":%q}]}`,
		kind, len(config), digest.FromBytes(config), packed.Len(), digest.FromBytes(packed.Bytes()))
	content := map[string][]byte{"v2": {}, "1": manifest}
	for _, blob := range [][]byte{manifest, config, packed.Bytes()} {
		content[digest.FromBytes(blob).String()] = blob
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "pilot" || password != "secret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", kind)
		_, _ = w.Write(content[path.Base(r.URL.Path)])
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestPullUsesTheUsersCredentials(t *testing.T) {
	if runtime.GOOS != "linux" {
		testenv.Missing(t, "the engine's loopback is not ours")
	}
	host, registry := "unix://"+relay.Socket(t), privateRegistry(t)
	dir, ref := isolate(t), registry+"/onboard:1"
	t.Setenv("DOCKER_HOST", host)
	eng := wantEngine(t, host)
	var progress strings.Builder
	wantError(t, eng.Pull(t.Context(), ref, "", &progress), "cannot pull "+ref, "docker login")

	login := fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, registry, base64.StdEncoding.EncodeToString([]byte("pilot:secret")))
	check(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(login), 0o600))
	progress.Reset()
	check(t, eng.Pull(t.Context(), ref, "", &progress))
	_, err := eng.Image(t.Context(), ref)
	check(t, errors.Join(err, eng.RemoveImage(t.Context(), ref)))
	if progress.String() != "pulling "+ref+"\n" {
		t.Errorf("outside a terminal, progress is %q", &progress)
	}
}
