package acceptance

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"tierloop/e2e"
	"tierloop/internal/base/linuxbuild"
	"tierloop/internal/docker/engine"
	"tierloop/internal/docker/image"
	"tierloop/internal/evidence/results"
	"tierloop/internal/fc/sitl"
	"tierloop/internal/test/testenv"
)

type simulator struct {
	adapter, variable, scenario string
	version                     *regexp.Regexp
	fatalFrame                  string
}

var simulators = []simulator{
	{"ardupilot", testenv.ArduPilotBin, "FT-P-09-AP", regexp.MustCompile(`^ArduPlane \d+\.\d+\.\d+.* \([0-9a-f]{8}\)$`), "Hdop:NaN"},
	{"inav", testenv.INavBin, "FT-P-09-iNav", regexp.MustCompile(`^INAV \d+\.\d+\.\d+ \([0-9a-f]{8}\)$`), "MSP2_COMMON_SET_SETTING"},
}

func (s simulator) cell(args ...string) []string {
	return append([]string{"--fc-adapter", s.adapter, "--vio-strategy", "okvis2"}, args...)
}

// wantPass checks the row, and that run.json names the real firmware.
func (s simulator) wantPass(f *finished) {
	f.t.Helper()
	row := f.wantExit(0).wantRows(s.scenario, "PASS")[0]
	var facts results.Run
	check(f.t, json.Unmarshal([]byte(f.file("run.json")), &facts))
	if !facts.Real[s.adapter] || !s.version.MatchString(facts.Versions[s.adapter]) || strings.Contains(strings.ToLower(row.Message), s.adapter) {
		f.t.Errorf("run.json has real %v and versions %v, and the row says %q", facts.Real, facts.Versions, row.Message)
	}
	f.t.Log(facts.Versions[s.adapter])
}

// wantCrash runs a scenario that kills the firmware twice: the second needs a live one.
func (s simulator) wantCrash(t *testing.T, args ...string) {
	t.Helper()
	f := prepare(t, drill(t), append([]string{"run", "-k", "FC-CRASH", "--repeat", "2", "--workers", "1"}, s.cell(args...)...)...).finish()
	if rows := f.wantExit(3).wantRows("FC-CRASH", "ERROR", "the firmware (", "died: ", "last frame sent to it", s.fatalFrame); len(rows) != 2 {
		t.Errorf("got %d rows", len(rows))
	}
}

// scratchImage returns a name that is removed after the test.
func scratchImage(t *testing.T) string {
	ref := "tierloop-test-sitl:" + strings.ToLower(rand.Text())
	t.Cleanup(func() { _ = exec.Command("docker", "rmi", ref).Run() })
	return ref
}

// add runs "sitl add" on the real binary, until the test ends.
func (s simulator) add(t *testing.T) {
	binary := testenv.Optional(t, s.variable)
	// The developer may have added a firmware of their own.
	added, theirs := sitl.AddedImage(e2e.Adapter(s.adapter)), scratchImage(t)
	restore := []string{"rmi", added}
	if exec.Command("docker", "tag", added, theirs).Run() == nil {
		restore = []string{"tag", theirs, added}
	}
	t.Cleanup(func() { _ = exec.Command("docker", restore...).Run() })

	prepare(t, testenv.Binary(t), "sitl", "add", s.adapter, binary).finish().wantExit(0, "as "+added)
}

func TestRealFirmware(t *testing.T) {
	t.Parallel()
	for _, s := range simulators {
		t.Run(s.adapter, func(t *testing.T) {
			binary := testenv.Optional(t, s.variable)
			testenv.Docker(t)
			t.Run("added", func(t *testing.T) {
				s.add(t)
				s.wantPass(run(t, s.cell("--fc", "real", "-k", s.scenario)...))
				s.wantCrash(t, "--fc", "real")
			})
			t.Run("own image", func(t *testing.T) {
				eng, err := engine.Connect(t.Context())
				check(t, err)
				defer eng.Close()
				build, err := linuxbuild.Of(t.Context(), binary)
				check(t, err)
				own, err := image.Around(t.Context(), eng, scratchImage(t), build, "/home/pilot/my simulator", nil)
				check(t, err)
				key := "fc." + s.adapter
				s.wantPass(run(t, s.cell("-k", s.scenario, "--set", key+".image="+own.Ref, "--set", key+".binary=/home/pilot/my simulator")...))
			})
		})
	}
}

func TestADeadStandInIsQuoted(t *testing.T) {
	t.Parallel()
	simulators[0].wantCrash(t)
}

func TestFirmwareImageThatIsMissing(t *testing.T) {
	t.Parallel()
	run(t, simulators[1].cell("-k", "FT-P-09", "--set", "fc.inav.image="+scratchImage(t), "--set", "fc.inav.binary=/sim")...).wantExit(2, "fc.inav.image", "docker pull")
}

// TestSitlPull uses a loopback server, and the stand-in dressed as a simulator.
func TestSitlPull(t *testing.T) {
	t.Parallel()
	program, err := os.ReadFile(testenv.Program(t, "./internal/test/acceptance/testdata/inavsim"))
	check(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(program) }))
	defer server.Close()
	ref, sum, cache := scratchImage(t), fmt.Sprintf("%x", sha256.Sum256(program)), t.TempDir()
	pull := func(args ...string) *finished {
		i := prepare(t, testenv.Binary(t), append([]string{"sitl", "pull", "inav", "--url", server.URL, "--image", ref}, args...)...)
		i.Env = append(i.Env, "XDG_CACHE_HOME="+cache)
		return i.finish()
	}
	pull().wantExit(1, "has SHA-256 "+sum+", want ", "nothing was kept")
	pull("--sha256", strings.ToUpper(sum)).wantExit(0, "added INAV 9.0.0 (stand-in) as "+ref, "SHA-256 "+sum)
	id := docker(t, "inspect", "--format={{.Id}}", ref)
	wantText(t, "the image's labels", docker(t, "inspect", "--format={{.Config.Labels}}", ref), sitl.ChecksumLabel+":"+sum)

	// A program that only looks like the simulator leaves the image alone.
	impostor, err := os.ReadFile(testenv.Tool(t, "false"))
	check(t, err)
	prepare(t, testenv.Binary(t), "sitl", "add", "inav", "impostor", "--image", ref).write("impostor", string(impostor)+"--tcpbaseport").
		finish().wantExit(2, "does not work in a container", "exit status 1")
	if now := docker(t, "inspect", "--format={{.Id}}", ref); now != id {
		t.Errorf("the image changed from %s to %s", id, now)
	}

	// As on a machine that is not Linux: the libraries come from a base image.
	saved, _ := filepath.Glob(filepath.Join(cache, "tierloop/firmware/*/inav_SITL"))
	onBase := scratchImage(t)
	added := prepare(t, testenv.Binary(t), append([]string{"sitl", "add", "inav", "--base", ref, "--image", onBase}, saved...)...).finish().wantExit(0, "added INAV")
	_, advised, _ := strings.Cut(added.Output, "use it: tierloop run ")
	wantText(t, "the advice", advised, onBase)
	simulators[1].wantCrash(t, strings.Fields(advised)...)
}
