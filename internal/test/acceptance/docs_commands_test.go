package acceptance

import (
	"bytes"
	"errors"
	"image"
	"image/jpeg"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-shellwords"

	"tierloop/internal/test/testenv"
)

// notRun has the commands that TestManualCommandsRun leaves out, by how they start.
var notRun = map[string]string{
	"tierloop sitl pull":                   "downloads firmware; TestSitlPull has a local server",
	"tierloop run --fc real":               "needs that firmware; see TestRealFirmware",
	"tierloop run -f compose":              "needs a GPU and a download; TestManualYAMLLoads loads the file",
	"tierloop probe":                       "needs a flight controller",
	"tierloop import":                      "needs a team's files; see package importer",
	"tierloop run --set data.dir=stills":   "needs that download",
	"tierloop run --tier 2":                "needs a bench",
	"tierloop bench":                       "needs a bench",
	"export TIER2_HOST":                    "needs a bench",
	"tierloop doctor --tier 2":             "needs a bench",
	"./jetson/run-tier2.sh":                "needs a bench; see TestTier2OverSSH",
	"ssh jetson":                           "needs a bench",
	"tierloop clean":                       "would remove what other tests left dead on purpose",
	"tierloop serve sat":                   "does not end; see TestManualPublishesATile",
	"curl":                                 "see TestManualPublishesATile",
	"jq":                                   "needs jq",
	"cd e2e/docker":                        "see TestPlainCompose",
	"docker compose":                       "see TestPlainCompose",
	"make run-":                            "see TestTheScaffoldsMakeTargetsRun",
	"make test":                            "is this test",
	"make bench":                           "takes minutes",
	"go test":                              "is this suite",
	"TIERLOOP_ARDUPILOT_BIN=":              "is this suite",
	"TEST_FULL=":                           "is this suite",
	"tierloop run -k FT-N-04 --full":       "takes minutes",
	"tierloop run -k '^FT-N-04$' --repeat": "takes minutes",
}

// runnable keeps a new example from running some other program unnoticed.
var runnable = regexp.MustCompile(`^(tierloop|go mod|go work|CGO_ENABLED=0 go build|\./scenarios) `)

// slowRuns are run by "make test-full", and otherwise only planned.
var slowRuns = regexp.MustCompile(`^tierloop run .*(FT-N-04|FT-P-09|AC-3)`)

// seeds make the files that a page's commands name.
var seeds = map[string]string{
	"docs/reports.md": "tierloop run -k SMOKE-01 --run-id 41; tierloop run -k SMOKE-01 --run-id 42",
	"docs/tier2.md":   "echo 'RAM 2257/7620MB (lfb 4x4MB) SWAP 0/3810MB (cached 0MB) CPU [2%@729,off] cpu@47.5C' > tegrastats.log",
	"docs/isolation.md": `mkdir deploy
		echo 'services: {nav: {image: nav}}' > deploy/compose.yaml
		echo 'services: {nav: {restart: always}}' > deploy/compose.prod.yaml`,
	"docs/data.md": `tierloop run -k FT-P-09-iNav --run-id 42
		tierloop fixture build synthetic-flight --out input_data
		mkdir -p my-tiles/18/157388 && mv tile.jpg my-tiles/18/157388/88818.jpg
		printf 'zoom_level,tile_x,tile_y,d0,d1\n18,157388,88818,1,0\n' > descriptors.csv`,
}

// commands returns the lines of the page's sh blocks without their comments.
// A block with a here-document is one command.
func (p page) commands() []string {
	var all []string
	for _, block := range p.blocks("sh") {
		if strings.Contains(block, "<<") {
			all = append(all, block)
		} else {
			all = append(all, captures(`(?m)^([^#\n].*?)(?: +#.*)?$`, block)...)
		}
	}
	return all
}

func whyNotRun(command string) string {
	for start, reason := range notRun {
		if strings.HasPrefix(command, start) && !strings.HasSuffix(command, "--dry-run") {
			return reason
		}
	}
	return ""
}

// desk is a reader's folder, with tierloop installed and a tile at hand.
type desk struct {
	t   *testing.T
	dir string
}

func newDesk(t *testing.T) desk {
	d := desk{t, t.TempDir()}
	var tile bytes.Buffer
	check(t, jpeg.Encode(&tile, image.NewGray(image.Rect(0, 0, 256, 256)), nil))
	check(t, os.WriteFile(filepath.Join(d.dir, "tile.jpg"), tile.Bytes(), 0o644))
	return d
}

// typed prepares a command. Where it does not choose, a run is one quick cell.
func (d desk) typed(command string) *invocation {
	// Under another name, the checkout would miss Go's build cache.
	i := prepare(d.t, "sh", "-ec", strings.ReplaceAll(command, "../tierloop", `"$CHECKOUT"`))
	i.Dir = d.dir
	i.Env = append(i.Env, "PATH="+filepath.Dir(testenv.Binary(d.t))+":"+os.Getenv("PATH"), "CHECKOUT="+testenv.Root(d.t),
		"VIO_STRATEGY=okvis2", "TIERLOOP_RUN_PATTERN=SMOKE", checkoutsModulesOnly(d.t), "GOFLAGS=", "no_proxy=127.0.0.1")
	if !strings.Contains(command, "not inav") {
		i.Env = append(i.Env, "FC_ADAPTER=inav")
	}
	return i
}

// TestManualCommandsRun types each page's commands, in order, in one folder.
func TestManualCommandsRun(t *testing.T) {
	t.Parallel()
	for _, p := range manual(t) {
		if len(p.commands()) == 0 {
			continue
		}
		t.Run(filepath.Base(p.name), func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.typed(seeds[p.name]).wait().wantExit(0)
			for _, program := range p.blocks("go") {
				if strings.Contains(program, "\npackage main\n") {
					check(t, os.WriteFile(filepath.Join(d.dir, "main.go"), []byte(program), 0o644))
				}
			}
			for _, command := range p.commands() {
				d.follow(command)
			}
		})
	}
}

func (d desk) follow(command string) {
	reason, want := whyNotRun(command), 0
	switch {
	case slowRuns.MatchString(command) && (reason != "" || !testenv.Full()):
		command = strings.Replace(command, "tierloop run", "tierloop list", 1)
	case reason != "":
		d.t.Logf("not run (%s): %s", reason, command)
		return
	case !runnable.MatchString(command):
		d.t.Fatalf("add to runnable or to notRun: %s", command)
	case strings.Contains(command, "sut.defects="):
		want = 1
	case command == "tierloop up":
		d.t.Cleanup(func() { d.typed("tierloop down").wait() })
	}
	d.t.Log(command)
	d.typed(command).wait().wantExit(want)
}

// TestManualNamesRealCommandsAndFlags covers the commands that are not run, and
// those in running text. With --help, tierloop parses a command line and does nothing.
func TestManualNamesRealCommandsAndFlags(t *testing.T) {
	t.Parallel()
	synopsis := strings.NewReplacer("[", "", "]", "", " ...", "", "run-tier2.sh", " tierloop run")
	alternatives := regexp.MustCompile(`\\?\|\w+`)
	for _, p := range manual(t) {
		lines := slices.Concat(p.commands(), captures("`(tierloop [^`]+)`", p.prose()), captures(`(?m)^(?:\$ )?(tierloop [a-z].*)`, strings.Join(p.blocks(""), "")))
		for _, line := range lines {
			for _, arguments := range captures(`(?:^| )tierloop (.*)`, alternatives.ReplaceAllString(synopsis.Replace(line), "")) {
				words, err := shellwords.Parse(arguments)
				check(t, err)
				flags := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") })
				if flags < 0 {
					flags = len(words)
				}
				help, err := exec.Command(testenv.Binary(t), slices.Insert(slices.Clone(words), flags, "--help")...).CombinedOutput()
				if err != nil || !namesCommand(words[:flags], string(help)) {
					t.Errorf("%s: %s\n%s", p.name, line, help)
				}
			}
		}
	}
}

// namesCommand is needed because an unknown command gets the help of its group.
func namesCommand(words []string, help string) bool {
	groups := captures(`(?m)^  (tierloop.*) \[command\]$`, help)
	return len(groups) == 0 || groups[0] == strings.Join(append([]string{"tierloop"}, words...), " ")
}

func TestManualPublishesATile(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "curl")
	d, commands := newDesk(t), readPage(t, "docs/satellite.md").commands()
	serve, publish := commands[0], commands[1]
	wantText(t, "the first command", serve, "--port 8080")
	server := d.typed("exec " + strings.Replace(serve, "8080", "0", 1)).start()
	defer func() {
		check(t, server.Process.Signal(os.Interrupt))
		server.wait()
	}()
	var addresses []string
	check(t, eventually(time.Minute, func() error {
		if addresses = captures(`(127\.0\.0\.1:\d+),`, server.output()); len(addresses) == 0 {
			return errors.New("the mock names no address: " + server.output())
		}
		return nil
	}))
	wantText(t, "the second command", publish, "http://127.0.0.1:8080/")
	d.typed(strings.Replace(publish, "127.0.0.1:8080", addresses[0], 1)).wait().wantExit(0, "tile_ids")
}
