package config

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"tierloop/internal/base/exit"
)

const cleanFile = `run:
  id: seven
  reference_date: 2026-05-31
  duration: 5m
  repeat: 10
  hermetic: true
  fc_adapter: [inav]
sut:
  image: nav:1.10
  command: [nav, --mode, live flight]
  env:
    VERSION: "1.10"
data:
  dir: my flights/día 1
limits:
  FT-P-12:
    position_rate: {min: 0.5}
`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a project")
	write(t, dir, "my flights/día 1/data_imu.csv", "")
	want, err := Load(Source{File: write(t, dir, FileName, cleanFile)})
	if err != nil {
		t.Fatal(err)
	}
	if want.Run.Duration != 5*time.Minute || want.Data.Dir != filepath.Join(dir, "my flights", "día 1") || *want.Limits["FT-P-12"]["position_rate"].Min != 0.5 {
		t.Fatalf("the clean file gives %+v", want)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanFile)
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanFile) }
	for name, text := range map[string]string{
		"BOM":              "\ufeff" + cleanFile,
		"BOM and comment":  "\ufeff# mine\r\n" + edit("\n", "\r\n"),
		"CR":               edit("\n", "\r"),
		"UTF-16":           utf16,
		"comments":         edit("\n", "  # why\n\n"),
		"document markers": "---\n" + cleanFile + "---\n",
		"no last newline":  strings.TrimSpace(cleanFile),
		"quoted":           edit("repeat: 10", `repeat: "10"`, "true", "'true'", "0.5", `" 0.5"`, "2026-05-31", `"2026-05-31"`),
		"leading zero":     edit("repeat: 10", "repeat: 010"),
		"unquoted version": edit(`"1.10"`, "1.10"),
		"5min":             edit("5m", "5min"),
		"5 minutes":        edit("5m", "5 Minutes"),
		"4m60s":            edit("5m", "4 min 60 s"),
		"yes":              edit("true", "Yes"),
		"one for a list":   edit("[inav]", "inav"),
		"command as text":  edit("[nav, --mode, live flight]", `nav --mode "live flight"`),
		"dot and slash":    edit("dir: my flights/día 1", `dir: "./my flights/día 1/"`),
		"empty sections":   cleanFile + "bench:\nstack:\n  profiles:\n",
		"anchors":          "x-common: &c {id: seven, repeat: 3}\n" + edit("  id: seven\n", "  <<: *c\n"),
	} {
		got, err := Load(Source{File: write(t, dir, FileName, text)})
		if diff := cmp.Diff(want, got, sameConfig...); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestEachMistakeGetsOneMessage(t *testing.T) {
	bomb := "x-0: &a0 {repeat: 1}\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("x-%d: &a%d {<<: [*a%d, *a%d]}\n", i, i, i-1, i-1)
	}
	for _, c := range []struct{ file, environ, want string }{
		{"sut:\n  imag: x", "", ":2: sut.imag: unknown key: did you mean sut.image?"},
		{"image: x", "", ":1: image: unknown key: did you mean sut.image?"},
		{"bench.host: x", "", "did you mean bench.host? In YAML, each part"},
		{"run:\n  repeat: many", "", `:2: run.repeat: want a whole number, got "many"`},
		{"run: {repeat: 0}", "", "0 is out of range: the minimum is 1"},
		{"run: {workers: 65}", "", "the maximum is 64"},
		{"run: {duration: 300}", "", "want a duration with its unit"},
		{"run: {duration: 1 30s}", "", "want a duration with its unit"},
		{"run: {duration: -5s}", "", "out of range"},
		{"run: {tier: 3}", "", `want 1 or 2, got "3"`},
		{"run: {shard: 4/3}", "", "want I/N"},
		{"run: {id: ../up}", "", "not usable as a folder name"},
		{"run: {reference_date: 01/02/2026}", "", "want a date such as 2026-05-31"},
		{"run: {full: true, duration: 1s}", "", "give one"},
		{"run: {require_real: true, fc: stand-in}", "", "--require-real refuses"},
		{"run: {repeat: [1]}", "", "want a whole number, got a list"},
		{"run: {results_dir: ''}", "", "is empty"},
		{"limits: {A: {b: {min: '1,5'}}}", "", `limits.A.b.min: want a number such as 2.5, got "1,5"`},
		{"limits: {A: {b: {min: .nan}}}", "", "want a number"},
		{"limits: {A: {b: {min: 2, max: 1}}}", "", "min 2 is above max 1"},
		{"sut: nav", "", `sut: want keys such as "image:" below it`},
		{"- sut", "", `want keys such as "version:"`},
		{"sut:\n  image: a\n  image: b", "", ":3: sut.image: given twice, first on line 2"},
		{"sut:\n\timage: a", "", "line 2 is indented with a tab"},
		{"sut:\n  image:\u00a0a\n  unit: b", "", "line 2 has a no-break space"},
		{"sut:\n  env: {A: ${B}}", "", "line 2 has ${...} inside brackets"},
		{"sut:\n  image: a # Jos\xe9\n", "", "UTF-8"},
		{"sut:\n  image: !vault a", "", "leading !"},
		{"limits: {A: {b: {min: }}}", "", "has no value"},
		{"run: {}\n---\nsut: {}", "", ":3: a second YAML document"},
		{"sut: {image: a, build: {context: .}}", "", "give one"},
		{"sut: {image: a, defects: [slow]}", "", "only the placeholder"},
		{"sut: {command: a && b}", "", "write it as a list"},
		{"sut: {paths: {fdr: fdr}}", "", "want an absolute path"},
		{"sut: {env: {A: }}", "", "has no value"},
		{"sut: {env: {A-B: x}}", "", "not a variable's name"},
		{"sut: {env: {VIO_STRATEGY: x}}", "", "sets this variable itself"},
		{"sut: {env: {A: x}, secrets: {A: longenough}}", "", "sets the same variable"},
		{"sut: {cells: {okvis: {image: a}}}", "", "did you mean okvis2?"},
		{"sut: {cells: {inav/ardupilot: {image: a}}}", "", "matches no cell"},
		{"sut:\n  ready:\n    type: log", "", ":3: sut.ready.pattern: missing: type log needs it"},
		{"sut: {ready: {type: log, patern: up}}", "", "did you mean sut.ready.pattern?"},
		{"sut: {ready: {type: log, pattern: (}}", "", "missing closing )"},
		{"sut: {ready: {type: fdr, port: 1}}", "", "belongs to type tcp"},
		{"satellite: {auth: {api_key: longenough}}", "", "satellite.auth.type: missing: it is never inferred"},
		{"satellite: {url: 'http://sat'}", "", "satellite.auth.type: missing"},
		{"satellite: {url: 'http://sat', auth: {api_key: longenough}}", "", "satellite.auth.type: missing"},
		{"satellite: {url: 'http://me:pw@sat', auth: {type: none}}", "", "holds credentials"},
		{"satellite: {auth: {type: basic, api_key: longenough}}", "", "want none, api_key or oauth2_client_credentials"},
		{"satellite: {auth: {type: api_key, api_key: {env: KEY}}}", "", "variable KEY is not set"},
		{"satellite: {auth: {type: api_key, api_key: {file: gone}}}", "", "no such file"},
		{"satellite: {auth: {type: api_key, api_key: abc}}", "", "cannot be scanned"},
		{"fc: {inav: {image: mine}}", "", "fc.inav.binary: missing"},
		{"data: {dir: gone}", "", "gone: no such file"},
		{"data: {dir: tierloop.yaml}", "", "is a file, want a folder"},
		{"egress: {targets: [listener]}", "", "want HOST:PORT"},
		{"canary: {allow: {password: [fdr]}}", "", "unknown class"},
		{"sut:\n  image: ${IMAGE}", "IMAGES=a", ":2: sut.image: ${IMAGE} is not set (nearest: IMAGES"},
		{"sut:\n  image: nav:${run.buildkind}", "", "${run.buildkind} is not set (nearest: run.build_kind"},
		{"sut:\n  image: ${sut.unit}\n  unit: ${sut.image}", "", "leads back to itself"},
		{"sut:\n  image: ${sut.secrets.A}\n  secrets: {A: longenough}", "", "is a secret"},
		{"sut:\n  image: ${run.repeat}\nrun: {repeat: x}", "", "run.repeat: want a whole number"},
		{"", "FC_ADAPTER=px4", `$FC_ADAPTER: run.fc_adapter: want ardupilot or inav, got "px4"`},
		{"", "TIERLOOP_BENCH_HOTS=a", "did you mean TIERLOOP_BENCH_HOST?"},
		{"", "TIERLOOP_LIMITS={", "want YAML"},
		{"\"\\e[2J\": 1", "", `"\x1b[2J": unknown key`},
		{"run: &a {<<: *a}", "", "aliases expand"},
		{bomb + "run: *a39", "", "aliases expand"},
		{strings.Repeat("#", maxFileSize+1), "", "larger than 1 MiB"},
	} {
		_, err := loadText(t, c.file, c.environ)
		if exit.Of(err) != exit.Usage || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.80q %s:\n got %.500v\nwant %s", c.file, c.environ, err, c.want)
		}
	}
}

func TestForeignVariablesAreNoError(t *testing.T) {
	c, err := loadText(t, "sut:\n  image: ${TIERLOOP_SUT_TAG}", "TIERLOOP_SAMPLES=/s", "TIERLOOP_INAV_BIN=/b", "TIERLOOP_SUT_TAG=a", "TIERLOOP_VERSION=v1.2", "TIERLOOP_SRC=1")
	if err != nil {
		t.Fatal(err)
	}
	if warnings, _ := c.Check([]Demand{{Needs: 1}}); len(warnings) != 1 || !strings.Contains(warnings[0], "TIERLOOP_SRC") {
		t.Errorf("warnings: %q", warnings)
	}
}

func TestALaterLayerCanChangeAUnionsType(t *testing.T) {
	c, err := loadText(t, "satellite: {auth: {type: api_key, api_key: longenough}}", "TIERLOOP_SATELLITE_AUTH_TYPE=none")
	if err != nil || c.Satellite.Auth.Credentials().Key != "" {
		t.Errorf("got %v, %v", c.Satellite.Auth, err)
	}
}

func TestALaterLayerWinsBetweenKeysThatExcludeEachOther(t *testing.T) {
	c, err := loadText(t, "run: {duration: 1s}\nsut: {build: {context: ., dockerfile: F}}", "TIERLOOP_SUT_IMAGE=built", "TIERLOOP_RUN_FULL=1")
	if err != nil || c.SUT.Image != "built" || c.SUT.Build != (Build{}) || !c.Run.Full || c.Run.Duration != 0 || c.Settings()["run.duration"] != "" {
		t.Errorf("got %+v, %+v, %v", c.SUT.Build, c.Run, err)
	}
}

func TestReferences(t *testing.T) {
	c, _ := loadText(t, pinned)
	variables := map[string]string{"A": "a", "EMPTY": "", "DOLLAR": "${A}"}
	lookup := func(name string) (string, bool) { value, set := variables[name]; return value, set }
	for text, want := range map[string]string{
		"${A}/$A.x": "a/a.x", "$$A $ 5$ $1": "$A $ 5$ $1", "${DOLLAR}": "${A}", "x-${run.id}": "x-pinned",
		"${B:-${A}}": "a", "${EMPTY:-d}": "d", "${EMPTY-d}": "", "${B:-}": "", "${A:-${B}}": "a", "${A:+y}${B:+${B}}": "y", "${A:?why}": "a",
	} {
		if got, err := c.Substitute(text, lookup); got != want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"${B}", "$B", "${B:?why}", "${EMPTY:?}", "${B:-${C}}", "${A", "${}", "${A:}", "${A b}", "${sut.image}"} {
		if got, err := c.Substitute(text, lookup); err == nil {
			t.Errorf("%s became %q", text, got)
		}
	}
}

func checkLoads(t *testing.T, dir, text string) {
	c, err := Load(Source{File: write(t, dir, FileName, text)})
	if err != nil && exit.Of(err) != exit.Usage {
		t.Fatalf("%q: %v has no usage code", text, err)
	}
	if _, checked := c.Check([]Demand{{Needs: 0x3ff}}); err != nil && checked == nil || len(c.Explain()) == 0 {
		t.Fatalf("%q: Check lost %v", text, err)
	}
}

func TestDamagedFilesNeverCrash(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	for range 300 {
		text := []byte(cleanFile)
		for range 1 + random.IntN(3) {
			const marks = " \n:-[]{}$&*<!?#\"0\xff"
			text[random.IntN(len(text))] = marks[random.IntN(len(marks))]
		}
		checkLoads(t, dir, string(text))
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(cleanFile)
	f.Add("x-a: &a {image: '${A:-${run.id}}'}\nsut: {<<: *a, ready: {type: tcp}}")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) { checkLoads(t, dir, text) })
}
