package acceptance

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"tierloop/e2e/sat"
	"tierloop/internal/service/satmock"
	"tierloop/internal/test/testenv"
)

// wantKnownSinks puts a secret in the place of each file of a real run. A new
// kind of evidence then shows as a finding in no sink.
func wantKnownSinks(t *testing.T, f *finished) {
	i := secretive(prepare(t, testenv.Binary(t), "scan", "copy", "--secret-file", "secrets"))
	files := 0
	check(t, fs.WalkDir(os.DirFS(f.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			i.write("copy/"+name, canaryDB)
			files++
		}
		return err
	}))
	for line := range strings.Lines(i.wait().wantExit(1, fmt.Sprintf("findings: %d,", files)).Output) {
		if strings.Contains(line, "in sink other") {
			t.Errorf("a new kind of evidence needs a sink in package canary: %s", line)
		}
	}
}

// commands lists what users can run, as the shell's completion does.
func commands(t *testing.T, parents ...string) []string {
	var found []string
	for line := range strings.Lines(prepare(t, testenv.Binary(t), slices.Concat([]string{"__complete"}, parents, []string{""})...).wait().Output) {
		if name, _, described := strings.Cut(line, "\t"); described && name != "help" && name != "completion" && !strings.HasPrefix(name, "-") {
			found = append(found, commands(t, slices.Concat(parents, []string{name})...)...)
		}
	}
	if found == nil {
		return []string{strings.Join(parents, " ")}
	}
	return found
}

// exercise runs a command with every secret within its reach.
type exercise struct {
	args  string // after its name; $RUN is a finished run
	exit  int
	until string // it is stopped once it has printed this
}

var exercises = map[string]exercise{
	"run":                {"-k NOTHING-OF-THAT-NAME", 2, ""}, // $RUN is the whole of it
	"up":                 {"-k SMOKE-02", 0, ""},
	"down":               {"", 0, ""},
	"clean":              {"--dry-run no-such-run", 0, ""},
	"audit":              {"compose.yml", 1, ""},
	"list":               {"--json", 0, ""},
	"init":               {"project", 0, ""},
	"doctor":             {"-k SMOKE", 0, ""},
	"config explain":     {"--set sut.env.COPY=${CLIENT_SECRET}", 0, ""},
	"config template":    {"", 0, ""},
	"config schema":      {"", 0, ""},
	"scan":               {". --secret-file secrets --json", 1, ""},
	"verify":             {"$RUN", 0, ""},
	"merge":              {"$RUN --out merged", 0, ""},
	"compare":            {"$RUN $RUN", 3, ""},
	"regress":            {"$RUN $RUN", 2, ""},
	"import flight":      {"passkey secrets --out flight", 2, ""},
	"import map":         {"passkey --out map", 2, ""},
	"import stills":      {". --out stills", 2, ""},
	"fixture build":      {"cold-boot-fixture --out built", 0, ""},
	"convert tlog":       {"$RUN/evidence/FT-P-11/ardupilot-okvis2/fc.tlog", 0, ""},
	"convert fdr":        {"$RUN/evidence/FT-P-11/ardupilot-okvis2/fdr", 0, ""},
	"convert tegrastats": {"tierloop.yaml", 2, ""},
	"convert jtop":       {"tierloop.yaml", 2, ""},
	"probe":              {"ardupilot tcp://$SERVER --passkey-file passkey --timeout 200ms", 3, ""},
	"sitl add":           {"inav passkey --image tierloop-test-never-made", 2, ""},
	"sitl pull":          {"inav --url http://$SERVER/firmware --image tierloop-test-never-made", 3, ""},
	"bench enroll":       {"board --set bench.ssh_config=ssh_config", 3, ""},
	"serve sat":          {"--port 0 --audit-dir logs", 0, "127.0.0.1"},
	"serve gcs":          {"--port 0 --control-port 0 --passkey-file passkey --tlog-dir logs", 0, "127.0.0.1"},
	"serve ardupilot":    {"--port 0 --control-port 0 --observer-port 0 --passkey-file passkey", 0, "127.0.0.1"},
	"serve inav":         {"--port 0 --control-port 0 --observer-port 0", 0, "127.0.0.1"},
	"serve placeholder":  {"", 0, "placeholder"},
}

func exerciseCommands(t *testing.T, f *finished) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	places := strings.NewReplacer("$RUN", f.Dir, "$SERVER", server.Listener.Addr().String())
	dir, names := t.TempDir(), commands(t)
	slices.Reverse(names) // up before down
	var printed []string
	for _, name := range names {
		e, known := exercises[name]
		if !known {
			t.Errorf("tierloop %s is not exercised with secrets: add it to exercises", name)
			continue
		}
		args := strings.Fields(name + " " + e.args)
		for n := range args {
			args[n] = places.Replace(args[n])
		}
		i := prepare(t, testenv.Binary(t), args...)
		i.Dir = dir
		secretive(i).write("ssh_config", "Host *\n  ProxyCommand false\n")
		i.write("compose.yml", "services: {nav: {image: nav, environment: {PLACEHOLDER_DEFECTS: '${CLIENT_SECRET}', SATELLITE_PROVIDER_API_KEY: '${CLIENT_SECRET}'}}}")
		i.Env = append(i.Env, "MAVLINK_SIGNING_PASSKEY_FILE=passkey", "FDR_DIR="+i.Dir, sat.EnvAuth+"=api_key", sat.EnvAPIKey+"="+canarySecret)
		if e.until != "" {
			i.start()
			_ = eventually(time.Minute, func() error { // wantExit says what is missing
				if !strings.Contains(i.output(), e.until) {
					return io.EOF
				}
				return nil
			})
			check(t, i.Process.Signal(syscall.SIGTERM))
		}
		done := i.wait()
		if done.Exit != e.exit || !strings.Contains(done.Output, e.until) {
			t.Errorf("tierloop %s: exit code %d, want %d\n%s", name, done.Exit, e.exit, done.Output)
		}
		printed = append(printed, done.Output)
		i.write("passkey", "").write("secrets", "")
	}
	wantNoSecret(t, dir, printed...)
}

func TestNoRouteOfTheMockEchoesASecret(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var answers []string
	for _, auth := range []sat.Auth{{Type: sat.None}, {Type: sat.APIKey, Key: canarySecret}, {Type: sat.OAuth2, ClientID: "nav", ClientSecret: canarySecret}} {
		mock, err := satmock.New(satmock.Options{Auth: auth, AuditFile: filepath.Join(dir, string(auth.Type))})
		check(t, err)
		for _, route := range satmock.Routes() {
			method, path, _ := strings.Cut(route, " ")
			for _, secret := range []string{canarySecret, canaryDB} { // the right one, and a wrong one
				form := url.Values{"grant_type": {"client_credentials"}, "client_id": {"nav"}, "client_secret": {secret}, "scope": {"tiles"}}.Encode()
				for _, body := range []string{form, "grant_type=" + secret, secret, `{"items": "%s"}`, `{"items": [{"latitude": "%s", "capture_utc": "%s"}]}`, `{"status": "%s"}`} {
					request := httptest.NewRequest(method, path+"?key="+secret, strings.NewReader(strings.ReplaceAll(body, "%s", secret)))
					request.Header.Set("Authorization", "Bearer "+secret)
					request.Header.Set("Content-Type", map[bool]string{true: "application/json", false: "application/x-www-form-urlencoded"}[body[0] == '{'])
					answer := httptest.NewRecorder()
					mock.ServeHTTP(answer, request)
					dump, err := httputil.DumpResponse(answer.Result(), true)
					check(t, err)
					if answer.Header().Get("Content-Type") != "application/json" {
						t.Fatalf("%s was not reached: %s", route, dump)
					}
					answers = append(answers, string(dump))
				}
			}
		}
		check(t, mock.Close())
	}
	wantNoSecret(t, dir, strings.Join(answers, "\n"))
}
