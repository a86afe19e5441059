package plan_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"tierloop/e2e"
	"tierloop/internal/plan"
)

// example writes to a file the YAML block of a manual page that has the given top-level key.
func example(t *testing.T, page, key string) []string {
	t.Helper()
	manual, err := os.ReadFile(filepath.Join("../../docs", page))
	if err != nil {
		t.Fatal(err)
	}
	block := regexp.MustCompile("(?s)```yaml\n(?:#[^\n]*\n)?(" + key + ":\n.*?)```").FindSubmatch(manual)
	if block == nil {
		t.Fatalf("%s has no example of %s", page, key)
	}
	path := filepath.Join(t.TempDir(), "example.yaml")
	if err := os.WriteFile(path, block[1], 0o644); err != nil {
		t.Fatal(err)
	}
	return []string{path}
}

func TestTheManualsExamples(t *testing.T) {
	suite, err := plan.LoadSuite([]e2e.Scenario{scenario("FT-P-08"), scenario("FT-P-19-scene-change")},
		example(t, "commands.md", "scenarios"), example(t, "reports.md", "requirements"))
	if err != nil {
		t.Fatal(err)
	}
	p, err := plan.Make(suite, plan.Selection{Adapters: []string{"inav"}, Pattern: "^FT-,^LINK,^OURS"})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, it := range p.Items {
		got = append(got, it.TestID+":"+it.Mitigation)
	}
	const want = "FT-P-08: FT-P-08:DRIFT FT-P-19-scene-change: FT-P-19-scene-change: LINK: LINK: OURS-2:NO-RAIN OURS-2:NO-RAIN"
	if strings.Join(got, " ") != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
