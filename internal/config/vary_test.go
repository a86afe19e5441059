package config

import (
	"fmt"
	"strings"
	"testing"

	"tierloop/internal/test/testenv"
)

func TestAxisValues(t *testing.T) {
	for list, want := range map[string]string{
		"a, b":             "a b",
		",a,[b,c]":         " a [b,c]",
		"1..3,10":          "1 2 3 10",
		"0..0.3:0.1":       "0 0.1 0.2 0.3",
		"0.3..-0.1:-0.1":   "0.3 0.2 0.1 0 -0.1",
		"0..120ms:50ms":    "0ms 50ms 100ms",
		"../maps,a..b,[":   "../maps a..b [",
		"1s..2min":         "same unit",
		"3..1":             "want FROM..TO:STEP",
		"1..2:0":           "want FROM..TO:STEP",
		"1..1000000000000": "want FROM..TO:STEP",
		"1..3,2":           `"2" twice`,
	} {
		values, err := axisValues(list)
		if got := strings.Join(values, " "); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v; want %q", list, got, err, want)
		}
	}
}

func TestVariants(t *testing.T) {
	c, err := Load(Source{
		Set:  []string{"world.wind=1", "camera.blur=2", "sut.env.GAIN=${world.wind}"},
		Vary: []string{"sut.image=a,b", "world.wind=0..8:8"},
	})
	testenv.Check(t, err)
	stacks := func() int {
		keys := map[string]bool{}
		for _, v := range c.Variants() {
			keys[c.StackKey(v)] = true
		}
		return len(keys)
	}
	var got []string
	for _, v := range c.Variants() {
		got = append(got, fmt.Sprint(v.SUT.Image, v.World.Wind, v.SUT.Env, v.Camera.Blur, v.Run.ID == c.Run.ID))
	}
	if want := "[a0 map[GAIN:0] 2 true a8 map[GAIN:8] 2 true b0 map[GAIN:0] 2 true b8 map[GAIN:8] 2 true]"; fmt.Sprint(got) != want || stacks() != 2 || c.Settings()["world.wind"] != "0,8" {
		t.Errorf("%v on %d stacks, recorded as %s", got, stacks(), c.Settings()["world.wind"])
	}
	if _, err := c.Substitute("${world.wind}", nil); err != nil || stacks() != 4 {
		t.Errorf("%d stacks once a Compose file refers to the wind: %v", stacks(), err)
	}
}

func TestWhatCannotBeVaried(t *testing.T) {
	for flags, want := range map[string]string{
		"world.wind":                       "want KEY=A,B,C",
		"world.wnd=1":                      "did you mean world.wind?",
		"world=1":                          "is a section",
		"world.wind=1,99":                  "--vary: world.wind: 99 is out of range",
		"world.wind=1 world.wind=2":        "varied twice",
		"run.workers=1,2":                  "holds for a whole run",
		"run.fc_adapter=inav":              "after --fc-adapter",
		"sut.secrets.KEY=hunter22hunter22": "a secret cannot be varied",
		"sut.secrets.KEY.file=hunter22":    "a secret cannot be varied",
		"run.seed=1..900 world.wind=0..40": "more than 10000 combinations",
	} {
		_, err := Load(Source{Vary: strings.Fields(flags)})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: got %v, want %q", flags, err, want)
		}
	}
}

func TestRowFlagsGiveTheSameRow(t *testing.T) {
	file := write(t, t.TempDir(), "ours.yaml", pinned)
	c, err := loadArgs(t, []string{"BUILD_KIND=research", "TIERLOOP_SUT_SECRETS_KEY=hunter22hunter22"}, "--config", file, "-x", "-k", "A", "--full", "--repeat=3", "--hermetic=false",
		"-f", file, "--set", "sut.command=[nav, 'a, b']", "--vary", "world.wind=0,8", "--vary", "camera.blur=1")
	testenv.Check(t, err)
	row := c.Variants()[1]
	flags := row.RowFlags()
	again, err := loadArgs(t, nil, flags...)
	testenv.Check(t, err)
	view := func(c *Config) string {
		return fmt.Sprintf("%q", []any{c.Run.BuildKind, fmt.Sprint(c.Run.Full, c.World.Wind, c.Varied()), c.SUT.Command, c.Stack.ComposeFiles})
	}
	if text := strings.Join(flags, " "); view(again) != view(row) || again.Run.Repeat != 1 || again.Run.ExitFirst || !strings.Contains(text, "--seed 0") || strings.Contains(text, "hunter") {
		t.Errorf("%s\ngives %s\n want %s", text, view(again), view(row))
	}
}

func TestOwnStrategies(t *testing.T) {
	c, err := Load(Source{Set: []string{"sut.strategies=sift,orb", "run.vio_strategy=sift", "sut.cells.orb.image=a"}})
	testenv.Check(t, err)
	if production, research := c.Strategies(); fmt.Sprint(production, research) != "[sift orb] []" {
		t.Error(production, research)
	}
	_, err = Load(Source{Set: []string{"sut.strategies=sift,inav", "run.vio_strategy=okvis2"}})
	testenv.WantError(t, err, `want sift or inav, got "okvis2": sut.strategies names your own`, "inav is the name of")
}
