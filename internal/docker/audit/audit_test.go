package audit_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"tierloop/e2e/docker"
	"tierloop/internal/base/exit"
	"tierloop/internal/docker/audit"
	"tierloop/internal/docker/compose"
	"tierloop/internal/test/testenv"
)

// The rest of the audit is tested through the command line, in audit.txtar.
func TestIndirectRoutesAreAudited(t *testing.T) {
	passkey := testenv.Must(docker.Files.ReadFile(docker.PasskeyFile))
	words := strings.Fields(string(passkey))
	dir := t.TempDir()
	testenv.Check(t, os.CopyFS(dir, fstest.MapFS{
		"keys/signing":   {Data: passkey},
		"key.Dockerfile": {Data: []byte("FROM scratch\nENV SIGNING=" + words[len(words)-1])},
		"fc.Dockerfile":  {Data: []byte("from --platform=linux/amd64 tierloop-sitl-inav:latest AS fc")},
		"Dockerfile":     {Data: []byte("# FROM tierloop-sitl-inav\nFROM registry.example.com/tierloop/base")},
	}))
	volume := func(device string) string {
		return "{image: a, volumes: [vol:/v]}\nvolumes: {vol: {driver_opts: {o: bind, type: none, device: '" + device + "'}}}"
	}
	for _, c := range []struct {
		service, line string
		code          exit.Code
	}{
		{volume(filepath.Join(dir, "keys")), "signing holds the TEST ONLY passkey", exit.Failed},
		{volume("/dev"), "not read: services.onboard.volumes: /dev", exit.Verified},
		{"{build: {dockerfile: key.Dockerfile}}", "services.onboard.build holds the TEST ONLY passkey", exit.Failed},
		{"{build: {dockerfile: fc.Dockerfile}}", "services.onboard.build starts from an image of the harness, tierloop-sitl-inav:latest", exit.Failed},
		{"{image: a, links: ['db:mock-suite-sat-service']}\n  db: {image: a}", "services.onboard.links has the harness's name mock-suite-sat-service", exit.Failed},
		{"{image: a, external_links: [inav-sitl]}", "services.onboard.external_links has the harness's name inav-sitl", exit.Failed},
		{"{image: a, extra_hosts: ['Mock-Suite-Sat-Service:127.0.0.1']}", "services.onboard.extra_hosts has the harness's name Mock-Suite-Sat-Service", exit.Failed},
		{"{image: a, links: ['db:tiles'], extra_hosts: ['maps:127.0.0.1']}\n  db: {image: a}", "holds nothing of the harness", exit.Verified},
		{"{build: .}", "holds nothing of the harness", exit.Verified},
	} {
		file := filepath.Join(dir, "compose.yaml")
		testenv.Check(t, os.WriteFile(file, []byte("services:\n  onboard: "+c.service), 0o644))
		report := testenv.Must(audit.Stack(t.Context(), compose.Source{Files: []string{file}}))
		var out strings.Builder
		if report.Print(&out); report.Code() != c.code || !strings.Contains(out.String(), c.line) {
			t.Errorf("%s\nexit %d, want %d and %q:\n%s", c.service, report.Code(), c.code, c.line, &out)
		}
	}
}
