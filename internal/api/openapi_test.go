package api

import (
	"encoding"
	"encoding/json"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"tierloop/internal/evidence/results"
	"tierloop/internal/test/testenv"
)

var update = flag.Bool("update", false, "rewrite docs/openapi.json")

type object = map[string]any

// described is any Route.
type described interface {
	describe(*schemas) (path string, operation object)
}

func (r Route[Request, Answer]) describe(s *schemas) (string, object) {
	operation := object{
		"operationId": strings.ReplaceAll(strings.TrimPrefix(r.Path, "/v1/"), "/", "_"),
		"summary":     r.Doc,
		"requestBody": object{"required": true, "content": s.body(reflect.TypeFor[Request]())},
		"responses":   responses(s.body(reflect.TypeFor[Answer]())),
	}
	if r.Need != "" {
		operation["description"] = "Needs " + r.Need + "."
	}
	return r.Path, operation
}

func responses(content object) object {
	return object{"200": object{"description": "Done.", "content": content}, "default": object{"$ref": "#/components/responses/Refusal"}}
}

var routes = []described{
	Begin, End, Report, Measure, Attach, Now, Sleep, Control, Health, Samples, Egress, ListFDR, Flight, Stills, Tiles,
	Fly, Watch, Play, Wait, Land, Frames, Track, Fixes, AwaitFixes, Labels, Records, Impair, Inject, Positions, Texts, GCSRecords, Say,
}

const about = `What a scenario calls, at $` + URLVariable + ` with the bearer token $` + TokenVariable + `. ` +
	`Call begin first and end last; a scenario that does not call end cannot pass. Unknown members are refused, and missing ones are zero.`

// The schemas come from the types that the server's handlers are compiled with.
func TestOpenAPIDescribesEveryRoute(t *testing.T) {
	s := &schemas{t: t, named: object{
		"Number":  object{"oneOf": []object{{"type": "number"}, {"enum": []string{"NaN", "+Inf", "-Inf"}}}},
		"Seconds": object{"type": "number", "description": "A duration."},
		"Time":    object{"type": []string{"number", "null"}, "description": "Unix seconds on the run's clock."},
	}, packages: map[string]source{}}
	paths := object{FDRPath + "{name}": object{"get": object{
		"operationId": "fdr_read", "summary": "Reads one of the FDR's files.", "description": "Needs " + NeedSUT + ".",
		"parameters": []object{{"name": "name", "in": "path", "required": true, "schema": object{"type": "string"}}},
		"responses":  responses(object{"application/octet-stream": object{}}),
	}}}
	for _, route := range routes {
		at, operation := route.describe(s)
		paths[at] = object{"post": operation}
	}
	if declared := strings.Count(string(testenv.Must(os.ReadFile("routes.go"))), "= Route["); declared != len(paths)-1 {
		t.Errorf("routes.go has %d routes, and this test lists %d", declared, len(paths)-1)
	}
	refusal := object{"description": "The call was refused.", "content": s.body(reflect.TypeFor[Error]())}
	want := append(testenv.Must(json.MarshalIndent(object{
		"openapi": "3.1.0", "info": object{"title": "tierloop scenario server", "version": "1", "description": about},
		"paths": paths, "security": []object{{"token": []string{}}},
		"components": object{
			"schemas": s.named, "responses": object{"Refusal": refusal},
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}},
		},
	}, "", " ")), '\n')

	file := filepath.Join(testenv.Root(t), "docs", "openapi.json")
	if *update {
		testenv.Check(t, os.WriteFile(file, want, 0o644))
	}
	if got, _ := os.ReadFile(file); string(got) != string(want) {
		t.Error("docs/openapi.json is out of date: go test ./internal/api -update")
	}
}

// schemas describes Go types as Encode writes them.
type schemas struct {
	t        *testing.T
	named    object
	packages map[string]source
}

func (s *schemas) body(t reflect.Type) object {
	return object{"application/json": object{"schema": s.of(t)}}
}

func ref(name string) object { return object{"$ref": "#/components/schemas/" + name} }

func (s *schemas) of(t reflect.Type) object {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return ref("Time")
	case t == reflect.TypeFor[time.Duration]():
		return ref("Seconds")
	case t == reflect.TypeFor[float64]() || t == reflect.TypeFor[results.Number]():
		return ref("Number")
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return object{"type": "string"}
	case t.Implements(reflect.TypeFor[json.Marshaler]()) && t.Kind() != reflect.Pointer:
		s.t.Errorf("%v has JSON of its own, which this test must be taught", t)
	}
	switch t.Kind() {
	case reflect.Pointer:
		return s.of(t.Elem())
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.String:
		if values := s.source(t).values[t.Name()]; values != nil {
			return object{"type": "string", "examples": values}
		}
		return object{"type": "string"}
	case reflect.Slice, reflect.Array:
		if t.Elem().Kind() == reflect.Uint8 {
			return object{"type": "string", "contentEncoding": "base64"}
		}
		if t.Kind() == reflect.Array {
			return object{"type": "array", "items": s.of(t.Elem()), "minItems": t.Len(), "maxItems": t.Len()}
		}
		return object{"type": "array", "items": s.of(t.Elem())}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": s.of(t.Elem())}
	case reflect.Struct:
		name := path.Base(t.PkgPath()) + "." + t.Name()
		if s.named[name] == nil {
			schema := object{"type": "object", "additionalProperties": false}
			s.named[name] = schema
			schema["properties"] = s.members(t)
			s.explain(schema, t, t.Name())
		}
		return ref(name)
	}
	if zero := reflect.Zero(t); !zero.CanInt() && !zero.CanUint() {
		s.t.Errorf("%v has no schema", t)
	}
	return object{"type": "integer"}
}

func (s *schemas) members(t reflect.Type) object {
	members := object{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "":
			maps.Copy(members, s.members(field.Type))
		case name == "-" || !field.IsExported():
		default:
			if name == "" {
				s.t.Errorf("%v.%s has no name in JSON", t, field.Name)
			}
			schema := s.of(field.Type)
			s.explain(schema, t, t.Name()+"."+field.Name)
			members[name] = schema
		}
	}
	return members
}

func (s *schemas) explain(schema object, t reflect.Type, name string) {
	if comment := strings.Fields(s.source(t).comments[name]); len(comment) > 0 {
		schema["description"] = strings.Join(comment, " ")
	}
}

// source is what reflection does not know of a package.
type source struct {
	comments map[string]string   // by "Type" and "Type.Field"
	values   map[string][]string // the constants of each string type
}

func (s *schemas) source(t reflect.Type) source {
	dir, ours := strings.CutPrefix(t.PkgPath(), "tierloop/")
	if known, ok := s.packages[dir]; ok || !ours {
		return known
	}
	found := source{map[string]string{}, map[string][]string{}}
	for _, name := range testenv.Must(filepath.Glob(filepath.Join(testenv.Root(s.t), dir, "*.go"))) {
		if !strings.HasSuffix(name, "_test.go") {
			ast.Inspect(testenv.Must(parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)), found.visit)
		}
	}
	s.packages[dir] = found
	return found
}

func (s source) visit(node ast.Node) bool {
	decl, ok := node.(*ast.GenDecl)
	if !ok {
		_, isFile := node.(*ast.File)
		return isFile
	}
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			s.comments[spec.Name.Name] = decl.Doc.Text()
			if fields, ok := spec.Type.(*ast.StructType); ok {
				for _, field := range fields.Fields.List {
					for _, name := range field.Names {
						s.comments[spec.Name.Name+"."+name.Name] = field.Doc.Text() + field.Comment.Text()
					}
				}
			}
		case *ast.ValueSpec:
			if kind, ok := spec.Type.(*ast.Ident); ok && len(spec.Values) == 1 {
				if literal, ok := spec.Values[0].(*ast.BasicLit); ok && literal.Kind == token.STRING {
					s.values[kind.Name] = append(s.values[kind.Name], testenv.Must(strconv.Unquote(literal.Value)))
				}
			}
		}
	}
	return false
}
