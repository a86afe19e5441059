package acceptance

import (
	"crypto/rand"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tierloop/internal/test/testenv"
)

// TestPlainCompose is AC-1, word for word, under the real Docker Compose.
func TestPlainCompose(t *testing.T) {
	testenv.NeedFull(t)
	testenv.Docker(t)
	const settings = "run: {pattern: 'SMOKE or FT-P-09 or NFT-SEC-02 or NFT-RES or NFT-PERF-01'}\n"
	base, project := goImage(t), "ac1-"+strings.ToLower(rand.Text()[:10])

	compose := func(args ...string) *invocation {
		return prepare(t, testenv.Compose(t), append([]string{"-f", "docker-compose.test.yml"}, args...)...)
	}
	checkout := compose().write("tierloop.yaml", settings).Dir
	shell(t, testenv.Root(t), `git ls-files -z --cached --others --exclude-standard | tar -c --null -T - | tar -x -C "$1"`, checkout)
	owner := os.Getuid()
	if owner == 0 {
		owner = 12345
		shell(t, checkout, "chown -R 12345 .")
	}
	inCheckout := func(i *invocation, env ...string) *finished {
		i.Dir, i.RunDir = filepath.Join(checkout, "e2e/docker"), filepath.Join(checkout, "e2e-results", "run-"+i.ID)
		i.Env = slices.Concat(i.Env, env, []string{"GO_IMAGE=" + base, "COMPOSE_PROJECT_NAME=" + project})
		return i.wait()
	}
	t.Cleanup(func() { inCheckout(compose("down", "--volumes")).wantExit(0) })

	got := inCheckout(compose("up", "--build", "--abort-on-container-exit", "e2e-runner")).wantExit(0)
	got.wantRows("SMOKE-01", "PASS")
	got.wantRows("FT-P-09-AP", "PASS")
	want := prepare(t, testenv.Binary(t), "run", "--fc-adapter", "ardupilot", "--vio-strategy", "okvis2").write("tierloop.yaml", settings).finish().wantExit(0)
	if diff := cmp.Diff(verdicts(want), verdicts(got)); diff != "" {
		t.Errorf("rows (-tierloop run +Compose):\n%s", diff)
	}
	wantText(t, "the log of a service", got.file("evidence/stack/ardupilot-plane-sitl.log"), "14550")
	check(t, filepath.WalkDir(checkout, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && int(info.Sys().(*syscall.Stat_t).Uid) != owner {
			t.Errorf("%s does not belong to the owner of the checkout", path)
		}
		return err
	}))
	if left := docker(t, "ps", "-aq", "--filter=label=tierloop.borrows="+project); left != "" {
		t.Errorf("copies of the SUT are left: %s", left)
	}

	// The same stack again, in another cell, with a SUT that must fail it.
	check(t, os.WriteFile(filepath.Join(checkout, "tierloop.yaml"), []byte("run: {pattern: FT-P-09}\nsut: {defects: [silent]}\n"), 0o644))
	inCheckout(compose("up", "--abort-on-container-exit", "e2e-runner"), "FC_ADAPTER=inav").wantExit(1).wantRows("FT-P-09-iNav", "FAIL")

	// Our own driver would close this hole again, so only here can the scenario fail.
	check(t, os.WriteFile(filepath.Join(checkout, "tierloop.yaml"), []byte("run: {pattern: NFT-SEC-05}\n"), 0o644))
	override := filepath.Join(checkout, "e2e/docker/opened.yml")
	check(t, os.WriteFile(override, []byte("services: {gps-denied-onboard: {dns: !reset null}}"), 0o644))
	inCheckout(compose("-f", "opened.yml", "up", "--abort-on-container-exit", "e2e-runner")).wantExit(1).wantRows("NFT-SEC-05", "FAIL", "the host's resolvers")

	check(t, os.WriteFile(override, []byte("services: {gps-denied-onboard: {secrets: [licence]}}\nsecrets: {licence: {environment: LICENCE}}"), 0o644))
	inCheckout(compose("-f", "opened.yml", "up", "--abort-on-container-exit", "e2e-runner"), "LICENCE=for-the-test").wantExit(2, "/run/secrets/licence", "would lack it")

	opened := compose("-f", "opened.yml", "up", "--abort-on-container-exit", "e2e-runner")
	check(t, os.WriteFile(override, []byte("services: {gps-denied-onboard: {networks: [default]}}"), 0o644))
	t.Cleanup(func() { inCheckout(compose("-f", "opened.yml", "down", "--volumes")).wantExit(0) })
	inCheckout(opened).wantExit(2, "the SUT could get out", "second network")
}

func verdicts(f *finished) (rows []string) {
	for _, r := range f.rows() {
		rows = append(rows, strings.Join([]string{r.TestID, r.Name, r.TracesTo, r.Adapter, r.Strategy, r.Tier, r.Result}, " | "))
	}
	return slices.Sorted(slices.Values(rows))
}

// goImage stands in for golang:1.26, which would need a registry. It has this
// machine's toolchain, the modules and their compiled packages, at the same paths.
func goImage(t *testing.T) string {
	name := "tierloop-test:go-" + strings.ToLower(rand.Text()[:10])
	shell(t, testenv.Root(t), `
		eval "$(go env | grep -E '^(GOROOT|GOMODCACHE|GOCACHE)=')"
		export CGO_ENABLED=0
		mkdir -p "$2/bin" "$2/tmp"
		cp "$3" "$2/bin/sh"
		cp "$3" "$2/bin/mkdir"
		go list -deps -export -f '{{.Export}}' ./cmd/tierloop | grep . > "$2/compiled"
		sed 's|.*/||; s|-d$||' "$2/compiled" > "$2/ids"
		{
			for part in bin pkg src go.env VERSION; do echo "$GOROOT/$part"; done
			go list -deps -f '{{with .Module}}{{if not .Main}}{{.Dir}}{{end}}{{end}}' ./cmd/tierloop | grep . | sort -u
			find "$GOMODCACHE/cache/download" -type f ! -name '*.zip'
			cat "$2/compiled"
			find "$GOCACHE" -name '*-a' -exec grep -lFf "$2/ids" {} + || true
		} | sort -u | tar -chf - --exclude=testdata --exclude='*_test.go' -T - -C "$2" bin tmp |
			docker import -c "LABEL tierloop.test=$1" -c "ENV PATH=$GOROOT/bin:/bin GOMODCACHE=$GOMODCACHE GOCACHE=$GOCACHE GOPROXY=off GOTOOLCHAIN=local" - "$1"`,
		name, t.TempDir(), testenv.Tool(t, "busybox"))
	t.Cleanup(func() {
		// The builder's own layers are children of this image, and go with it.
		stages := docker(t, "images", "-q", "--filter=dangling=true", "--filter=label=tierloop.test="+name)
		docker(t, slices.Concat([]string{"rmi", "--force"}, strings.Fields(stages), []string{name})...)
	})
	return name
}

func shell(t *testing.T, dir, script string, args ...string) {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
