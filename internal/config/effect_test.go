package config

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tierloop/internal/test/testenv"
)

// onlyRecorded are the keys whose whole effect is to be checked, and stored in run.json.
var onlyRecorded = []string{"version", "chamber.ambient_c"}

// A key has an effect only if the program reads its field, other than to validate it.
func TestEveryKeyIsRead(t *testing.T) {
	testenv.NeedFull(t)
	read := tagsOfFieldsRead(t)
	for _, k := range model().all() {
		if k.name != "*" && read[string(k.tag)] == slices.Contains(onlyRecorded, k.String()) && k.isValue() {
			t.Errorf("%s: read is %v: give it an effect, remove it, or correct onlyRecorded", k, read[string(k.tag)])
		}
	}
}

// tagsOfFieldsRead type-checks the program. A field is known by its tag, which has its own line of the manual.
func tagsOfFieldsRead(t *testing.T) map[string]bool {
	list := exec.Command("go", "list", "-export", "-deps", "-json=ImportPath,Dir,GoFiles,Export", "tierloop/cmd/tierloop")
	list.Env = append(os.Environ(), "CGO_ENABLED=0")
	fset, exports, read := token.NewFileSet(), map[string]string{}, map[string]bool{}
	checker := types.Config{Importer: importer.ForCompiler(fset, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })}
	for packages := json.NewDecoder(bytes.NewReader(testenv.Must(list.Output()))); packages.More(); {
		var p struct {
			ImportPath, Dir, Export string
			GoFiles                 []string
		}
		testenv.Check(t, packages.Decode(&p))
		if exports[p.ImportPath] = p.Export; !strings.HasPrefix(p.ImportPath, "tierloop/") {
			continue
		}
		var files []*ast.File
		for _, name := range p.GoFiles {
			files = append(files, testenv.Must(parser.ParseFile(fset, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)))
		}
		info := &types.Info{Selections: map[*ast.SelectorExpr]*types.Selection{}, Types: map[ast.Expr]types.TypeAndValue{}}
		testenv.Must(checker.Check(p.ImportPath, fset, files, info))
		for i, file := range files {
			if p.ImportPath != "tierloop/internal/config" || p.GoFiles[i] != "validate.go" {
				noteReads(file, info, read)
			}
		}
	}
	return read
}

func noteReads(file *ast.File, info *types.Info, read map[string]bool) {
	structOf := func(typ types.Type) (*types.Struct, bool) {
		if pointer, ok := typ.Underlying().(*types.Pointer); ok {
			typ = pointer.Elem()
		}
		s, ok := typ.Underlying().(*types.Struct)
		return s, ok
	}
	written := map[ast.Expr]bool{}
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.AssignStmt:
			for _, target := range node.Lhs {
				written[target] = true
			}
		case *ast.SelectorExpr:
			if selection := info.Selections[node]; selection != nil && selection.Kind() == types.FieldVal && !written[node] {
				typ := selection.Recv()
				for _, index := range selection.Index() {
					s, _ := structOf(typ)
					read[s.Tag(index)], typ = true, s.Field(index).Type()
				}
			}
		case *ast.CallExpr: // a conversion reads every field
			if info.Types[node.Fun].IsType() {
				if s, ok := structOf(info.TypeOf(node.Args[0])); ok {
					for i := range s.NumFields() {
						read[s.Tag(i)] = true
					}
				}
			}
		}
	}
}
