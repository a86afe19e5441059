package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tierloop/internal/config"
	"tierloop/internal/docker/compose"
	"tierloop/internal/test/testenv"
)

// page is a Markdown file of the manual.
type page struct {
	name string // from the checkout's root
	text string
}

func readPage(t *testing.T, name string) page {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testenv.Root(t), name))
	check(t, err)
	return page{name, string(text)}
}

func manual(t *testing.T) []page {
	paths, err := filepath.Glob(filepath.Join(testenv.Root(t), "docs", "*.md"))
	check(t, err)
	pages := []page{readPage(t, "README.md")}
	for _, path := range paths {
		pages = append(pages, readPage(t, "docs/"+filepath.Base(path)))
	}
	return pages
}

// captures returns what the pattern's one group holds in each match.
func captures(pattern, text string) []string {
	var all []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	return all
}

var fenced = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func (p page) blocks(language string) []string {
	var all []string
	for _, match := range fenced.FindAllStringSubmatch(p.text, -1) {
		if match[1] == language {
			all = append(all, match[2])
		}
	}
	return all
}

// prose is the page without its blocks.
func (p page) prose() string { return fenced.ReplaceAllString(p.text, "") }

// anchors are those that GitHub gives the headings.
func (p page) anchors() []string {
	punctuation := regexp.MustCompile(`[^\pL\pN_ -]`)
	anchors := captures(`(?m)^#+ (.*)`, strings.ToLower(p.prose()))
	for n, heading := range anchors {
		anchors[n] = strings.ReplaceAll(punctuation.ReplaceAllString(heading, ""), " ", "-")
	}
	return anchors
}

func TestManualLinksResolve(t *testing.T) {
	pages := manual(t)
	for _, p := range pages {
		if p.name != "README.md" && !strings.Contains(pages[0].text, "("+p.name+")") {
			t.Errorf("README.md does not link to %s", p.name)
		}
		for _, link := range captures(`\]\(([^):]+)\)`, p.prose()) {
			path, anchor, _ := strings.Cut(link, "#")
			target := p.name
			if path != "" {
				target = filepath.Join(filepath.Dir(p.name), path)
			}
			if _, err := os.Stat(filepath.Join(testenv.Root(t), target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", p.name, link)
			} else if anchor != "" && !slices.Contains(readPage(t, target).anchors(), anchor) {
				t.Errorf("%s links to %s, which is not a heading", p.name, link)
			}
		}
	}
}

func TestManualYAMLLoads(t *testing.T) {
	dir, loaded := t.TempDir(), 0
	for _, name := range []string{
		"secrets/licence", "checks/scenarios.yaml", "data/a", "map/a", "maps/2027-spring/a", "maps/2026-autumn/a", "survey.plan", "camchain.yaml",
	} {
		check(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte("named by an example"), 0o644))
	}
	check(t, os.WriteFile(filepath.Join(dir, "plane.param"), []byte("GPS1_DELAY_MS,100\n"), 0o644))
	check(t, os.WriteFile(filepath.Join(dir, "diff.txt"), []byte("set gps_min_sats = 7\n"), 0o644))
	for _, p := range manual(t) {
		for _, example := range p.blocks("yaml") {
			file := filepath.Join(dir, "example.yaml")
			check(t, os.WriteFile(file, []byte(example), 0o644))
			var err error
			switch first, _, _ := strings.Cut(example, "\n"); first {
			case "# checks/scenarios.yaml", "requirements:":
				continue // internal/plan makes a plan of these
			case "# compose.test.yml":
				_, err = compose.Load(t.Context(), compose.Source{Files: []string{file}})
			default:
				_, err = config.Load(config.Source{File: file, Environ: []string{"SUT_VERSION=1.0"}})
			}
			if loaded++; err != nil {
				t.Errorf("%s: %v\n%s", p.name, err, example)
			}
		}
	}
	if loaded == 0 {
		t.Error("found no example")
	}
}

func TestManualNamesATestForEachCriterion(t *testing.T) {
	text := readPage(t, "docs/testing.md").text
	for n := 1; n <= 9; n++ {
		rows := captures(fmt.Sprintf(`(?m)^\| AC-%d \|(.*)`, n), text)
		named := captures("`([a-z0-9/]+\\.Test\\w+)`", strings.Join(rows, ""))
		if len(named) == 0 {
			t.Errorf("docs/testing.md names no test for AC-%d", n)
		}
		for _, name := range named {
			pkg, test, _ := strings.Cut(name, ".")
			files, err := filepath.Glob(filepath.Join(testenv.Root(t), "internal", pkg, "*_test.go"))
			check(t, err)
			nested, err := filepath.Glob(filepath.Join(testenv.Root(t), "internal", "*", pkg, "*_test.go"))
			check(t, err)
			if !slices.ContainsFunc(append(files, nested...), func(file string) bool {
				source, err := os.ReadFile(file)
				check(t, err)
				return strings.Contains(string(source), "\nfunc "+test+"(")
			}) {
				t.Errorf("AC-%d: internal/%s has no %s", n, pkg, test)
			}
		}
	}
}
