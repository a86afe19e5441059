package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/spf13/pflag"
)

var sameConfig = []gocmp.Option{cmpopts.IgnoreUnexported(Config{}), gocmp.Comparer(func(a, b Secret) bool { return a.Reveal() == b.Reveal() })}

// pinned takes the clock and chance out of the defaults.
const pinned = "run: {id: pinned, reference_date: 2020-01-01}\n"

func write(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func loadText(t testing.TB, text string, environ ...string) (*Config, error) {
	t.Helper()
	return Load(Source{File: write(t, t.TempDir(), FileName, text), Environ: environ})
}

func loadArgs(t testing.TB, environ []string, args ...string) (*Config, error) {
	t.Helper()
	set := pflag.NewFlagSet("run", pflag.ContinueOnError)
	flags := AddFlags(set)
	if err := set.Parse(args); err != nil {
		t.Fatal(err)
	}
	flags.source.Environ = environ
	return Load(flags.source)
}

func valueKeys() []*key {
	return slices.DeleteFunc(model().all(), func(k *key) bool { return !k.isValue() })
}

// sample returns a path to k and a value for it that is not its default.
func sample(t testing.TB, k *key) (path []string, text string) {
	at := model()
	for _, part := range k.path {
		if part == "*" {
			part = cmp.Or(map[string]string{"variable": "SOME_NAME", "parameter": "some_name", "cell": "inav/okvis2", "class": "passkey"}[at.tag.Get("keys")], "FT-P-01")
		}
		path, at = append(path, part), at.child(part)
	}
	if choices := k.choices(); len(choices) > 0 {
		return path, choices[len(choices)-1]
	}
	self, err := filepath.Abs("layers_test.go")
	if err != nil {
		t.Fatal(err)
	}
	return path, cmp.Or(
		when(k.tag.Get("max") != k.tag.Get("default"), k.tag.Get("max")),
		when(k.tag.Get("max") != "", k.tag.Get("min")),
		map[string]string{
			"file": self, "dir": filepath.Dir(self), "path": "/some where", "remote": "/opt/some where", "url": "http://satellite:1",
			"address": "listener:9", "command": "program --word 'two words'", "name": "run-7",
		}[k.tag.Get("is")],
		map[string]string{
			"bool": strconv.FormatBool(k.tag.Get("default") != "true"), "int": "7", "number": "2.5", "duration": "7min", "date": "2026-05-31", "size": "3GiB", "I/N": "2/3",
		}[kindOf(k.typ).name],
		"some-text")
}

func nested(path []string, text string) string {
	text = strconv.Quote(text)
	for _, part := range slices.Backward(path) {
		text = fmt.Sprintf("{%s: %s}", part, text)
	}
	return text
}

func TestEveryKeyIsTheSameThroughEveryLayer(t *testing.T) {
	dir := t.TempDir()
	base := "--config=" + write(t, dir, "base.yaml", pinned)
	untouched, _ := loadArgs(t, nil, base)
	for _, k := range valueKeys() {
		path, text := sample(t, k)
		variable := envPrefix + strings.ToUpper(strings.Join(path, "_")) + "=" + text
		if i := slices.Index(k.path, "*"); i >= 0 && i < len(path)-1 {
			variable = keyAt(strings.Join(path[:i], ".")).variable() + "=" + nested(path[i:], text)
		}
		type entry struct{ environ, args []string }
		file := write(t, dir, "key.yaml", "<<: ["+nested(path, text)+", {"+pinned+"}]")
		layers := map[string]entry{
			"variable": {[]string{variable}, []string{base}},
			"--set":    {nil, []string{base, "--set", strings.Join(path, ".") + "=" + text}},
		}
		if alias := k.tag.Get("alias"); alias != "" {
			layers["alias"] = entry{[]string{alias + "=" + text}, []string{base}}
		}
		if long, _, _ := strings.Cut(k.tag.Get("flag"), ","); long != "" {
			layers["flag"] = entry{nil, []string{base, "--" + long + "=" + text}}
		}

		// A key alone may lack its companions: then every layer must say so.
		want, wantErr := loadArgs(t, nil, "--config", file)
		if s := want.loaded.settings[strings.Join(path, ".")]; s == nil || s.value == nil {
			t.Errorf("%s: %q was not resolved: %v", k, text, wantErr)
		} else if reflect.TypeOf(s.value) != k.typ || k.name != "version" && gocmp.Equal(want, untouched, sameConfig...) {
			t.Errorf("%s: %q did not reach the Config", k, text)
		}
		for name, layer := range layers {
			got, err := loadArgs(t, layer.environ, layer.args...)
			if diff := gocmp.Diff(want, got, sameConfig...); diff != "" || (err == nil) != (wantErr == nil) {
				t.Errorf("%s by %s: error %v, by file %v\n%s", k, name, err, wantErr, diff)
			}
		}
	}
}

func TestALaterLayerWins(t *testing.T) {
	file := "--config=" + write(t, t.TempDir(), FileName, "run:\n  build_kind: research\n  id: file\nsut: {env: {A: file, B: file}}")
	for _, c := range []struct {
		environ, args []string
		id, origin    string
	}{
		{[]string{"RUN_ID="}, nil, "file", FileName + ":3"},
		{[]string{"RUN_ID=alias"}, nil, "alias", "$RUN_ID"},
		{[]string{"TIERLOOP_RUN_ID=own", "RUN_ID=alias"}, nil, "own", "$TIERLOOP_RUN_ID"},
		{[]string{"TIERLOOP_RUN_ID=own"}, []string{"--set", "run.id=set"}, "set", "--set"},
		{nil, []string{"--run-id", "flag", "--set", "run.id=set"}, "flag", "--run-id"},
	} {
		got, err := loadArgs(t, append(c.environ, "TIERLOOP_SUT_ENV_B=env"), append(c.args, file)...)
		if err != nil {
			t.Fatal(err)
		}
		entry := got.Explain()[1]
		if got.Run.ID != c.id || entry.Value != c.id || !strings.HasSuffix(entry.Origin, c.origin) || got.Run.BuildKind != "research" {
			t.Errorf("%v %v: got %+v", c.environ, c.args, entry)
		}
		if env := got.SUT.Env; env["A"] != "file" || env["B"] != "env" {
			t.Errorf("maps merge by entry: got %v", env)
		}
	}
}

func TestListsThroughFlags(t *testing.T) {
	dir := t.TempDir()
	a, b := write(t, dir, "a,1.yml", ""), write(t, dir, "b.yml", "")
	got, err := loadArgs(t, []string{"VIO_STRATEGY=okvis2, klt_ransac"}, "-f", a, "-f", b, "--fc-adapter", "inav,ardupilot", "--set", "compare.volatile=[x, 'y,z']")
	if err != nil {
		t.Fatal(err)
	}
	lists := fmt.Sprintf("%q", []any{got.Stack.ComposeFiles, got.Run.FCAdapter, got.Run.VIOStrategy, got.Compare.Volatile})
	if want := fmt.Sprintf(`[[%q %q] ["inav" "ardupilot"] ["okvis2" "klt_ransac"] ["x" "y,z"]]`, a, b); lists != want {
		t.Errorf("got %s, want %s", lists, want)
	}
}
