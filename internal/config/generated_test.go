package config

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
)

var update = flag.Bool("update", false, "rewrite the generated parts of docs/")

const marker = "<!-- Generated from the model: go test ./internal/config -run Generated -update -->\n"

func TestGeneratedDocsAreCurrent(t *testing.T) {
	const page = "../../docs/configuration.md"
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	written, _, _ := strings.Cut(string(text), marker)
	for name, want := range map[string][]byte{page: []byte(written + marker + reference()), "../../docs/tierloop.schema.json": Schema()} {
		if *update {
			if err := os.WriteFile(name, want, 0o644); err != nil {
				t.Fatal(err)
			}
		} else if got, _ := os.ReadFile(name); !bytes.Equal(got, want) {
			t.Errorf("%s is out of date: go test ./internal/config -run Generated -update", name)
		}
	}
}

func reference() string {
	code := func(prefix, text string) string { return when(text != "", "`"+prefix+text+"`") }
	var out strings.Builder
	for _, section := range model().fields {
		fmt.Fprintf(&out, "\n### %s\n\n", section.name)
		if !section.isValue() {
			fmt.Fprintf(&out, "%s\n\n", section.description())
		}
		out.WriteString("| Key | Type | Default | Flag, alias | Meaning |\n|---|---|---|---|---|\n")
		for _, k := range append([]*key{section}, section.all()...) {
			if !k.isValue() && (k.name != "*" || k.tag.Get("keys") == "") {
				continue
			}
			kind := "section"
			if choices := k.choices(); len(choices) > 0 {
				kind = when(k.isList(), "list of ") + "`" + strings.Join(choices, "`, `") + "`"
			} else if k.isValue() {
				kind = k.typeName()
			}
			long, short, _ := strings.Cut(k.tag.Get("flag"), ",")
			also := strings.Join(strings.Fields(code("-", short)+" "+code("--", long)+" "+code("", k.tag.Get("alias"))), ", ")
			fmt.Fprintf(&out, "| `%s` | %s | %s | %s | %s |\n", k, kind, code("", k.tag.Get("default")), also, k.description())
		}
	}
	return out.String()
}

func TestEveryKeyIsDocumentedAndHasItsOwnVariable(t *testing.T) {
	owners := map[string]*key{}
	for _, k := range model().all() {
		if k.name == "" || !strings.HasSuffix(k.tag.Get("doc"), ".") {
			t.Errorf("%s needs a yaml name and a doc sentence", k)
		}
		if other := owners[k.variable()]; other != nil {
			t.Errorf("%s and %s share %s", k, other, k.variable())
		}
		owners[k.variable()] = k
	}
}

func TestSchemaAgreesWithLoad(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", document); err != nil {
		t.Fatal(err)
	}
	compiled := compiler.MustCompile("schema.json")
	check := func(text string) error {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(value)
	}
	for _, k := range valueKeys() {
		path, text := sample(t, k)
		if err := check(nested(path, text)); err != nil {
			t.Errorf("%s: %v", k, err)
		}
	}
	for _, bad := range []string{"sut: {imag: x}", "run: {tier: 3}", "run: {workers: many}", "run: {duration: 5}", "run: {fc_adapter: [px4]}", "limits: {A: {b: {mx: 1}}}"} {
		if check(bad) == nil {
			t.Errorf("the schema accepts %s", bad)
		}
	}
}
