package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

const key1 = "pa$word${1"

func TestSecretsComeFromFilesAndVariables(t *testing.T) {
	dir := t.TempDir()
	file := write(t, dir, "key file", "\ufeff"+key1+"\r\n")
	for _, c := range []struct{ value, environ string }{
		{"{file: key file}", ""}, {"{env: KEY}", "KEY=" + key1}, {"${KEY}", "KEY=" + key1},
		{"", "TIERLOOP_SATELLITE_AUTH_API_KEY=" + key1}, {"", "TIERLOOP_SATELLITE_AUTH_API_KEY_FILE=" + file},
	} {
		got, err := Load(Source{File: write(t, dir, FileName, "satellite:\n auth:\n  type: api_key\n  api_key: "+c.value), Environ: []string{c.environ}})
		if err != nil || got.Secrets()["satellite.auth.api_key"].Reveal() != key1 || got.Satellite.Auth.Credentials().Key != key1 {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestASecretIsNeverShown(t *testing.T) {
	c, err := loadText(t, "sut:\n  secrets: {A: {env: KEY}}\n  env:\n    COPY: x${KEY}", "KEY="+key1)
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	fmt.Fprint(&out, c.Explain(), c.Settings())
	c.SUT.Env = nil
	hidden := struct{ secret Secret }{c.SUT.Secrets["A"]}
	for _, value := range []any{c, *c, c.Secrets(), hidden, &hidden, hidden.secret} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
			fmt.Fprintf(&out, verb, value)
		}
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "value", value)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "value", value)
		asJSON, _ := json.Marshal(value)
		asYAML, _ := yaml.Marshal(value)
		out.Write(append(asJSON, asYAML...))
	}
	for _, bad := range []string{"satellite: {auth: '%s'}", "sut: {secrets: {A: ['%s']}}", "sut: {secrets: {A: '%s'}}", "sut: {secrets: {A: {fil: '%s'}}}"} {
		_, err := loadText(t, fmt.Sprintf(bad, key1))
		out.WriteString(err.Error())
	}
	if text := out.String(); strings.Contains(text, key1) || !strings.Contains(text, redacted) {
		at := strings.Index(text, key1)
		t.Errorf("shown after %q", text[max(at-200, 0):max(at, 0)])
	}
}

func TestReportsGetTheReferenceAndTheScanTheValue(t *testing.T) {
	c, err := loadText(t, `
sut:
  image: nav
  command: nav --token ${NAV_API_TOKEN} --pin ${PIN}
  env: {DB: "${DB_PASSWORD}", MQTT_PASSWORD: typed-in-1, RATE: 5}
satellite: {url: "http://sat/${DB_PASSWORD}", auth: {type: none}}`, "NAV_API_TOKEN=token-1234", "DB_PASSWORD=password-1234", "PIN=9876")
	if err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]string{
		"sut.command": "nav --token ${NAV_API_TOKEN} --pin ${PIN}", "sut.env.DB": "${DB_PASSWORD}", "sut.env.MQTT_PASSWORD": redacted,
		"sut.env.RATE": "5", "satellite.url": "http://sat/${DB_PASSWORD}",
	} {
		if got := c.Settings()[key]; got != want {
			t.Errorf("%s is recorded as %q, want %q", key, got, want)
		}
	}
	if secrets := c.Secrets(); len(secrets) != 3 || secrets["${NAV_API_TOKEN}"].Reveal() != "token-1234" || c.SUT.Env["DB"] != "password-1234" {
		t.Errorf("the secrets are %v", secrets)
	}
}

func TestTheScanGetsTheSecretsOfEveryVariant(t *testing.T) {
	c, err := Load(Source{Vary: []string{"sut.env.LOGIN=${A_TOKEN},${B_TOKEN}"}, Environ: []string{"A_TOKEN=token-1234", "B_TOKEN=token-5678"}})
	if secrets := c.Secrets(); err != nil || secrets["${B_TOKEN}"].Reveal() != "token-5678" {
		t.Errorf("the secrets are %v, %v", secrets, err)
	}
}

func TestASecretThatStartsWithAnotherIsHiddenWhole(t *testing.T) {
	c, err := loadText(t, "sut: {env: {A_TOKEN: token-12, B_TOKEN: token-12-and-more}}")
	for range 100 { // the order of a map must not matter
		if got := c.Settings()["sut.env.B_TOKEN"]; err != nil || got != redacted {
			t.Fatalf("it is recorded as %q, %v", got, err)
		}
	}
}

func TestRowFlagsHoldNoSecretThatWasGuessed(t *testing.T) {
	c, err := Load(Source{Environ: []string{"TIERLOOP_SUT_ENV_API_TOKEN=token-1234", "DB_PASSWORD=password-1234"}, Set: []string{"sut.env.DB=${DB_PASSWORD}"}})
	if flags := strings.Join(c.RowFlags(), " "); err != nil || flags != "--seed 0 --set sut.env.DB=${DB_PASSWORD}" {
		t.Errorf("the flags are %s, %v", flags, err)
	}
}
