// Package scaffold owns the project that "tierloop init" writes into a user's repository.
package scaffold

import (
	"embed"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tierloop/e2e/pytest"
	"tierloop/internal/config"
	"tierloop/jetson"
)

// A go.mod among these would make its folder another module, so it ends in .in.
//
//go:embed all:files
var embedded embed.FS

// MakeInclude is the line that gives a Makefile the project's targets.
const MakeInclude = "include tierloop.mk"

// File is one file of the project, and what became of it.
type File struct {
	Path    string
	Created bool // false: the user's own was left as it was
}

// Write adds the project and a CI pipeline, given by path, to dir. It overwrites nothing.
func Write(dir string, pipeline map[string]string) ([]File, error) {
	contents := map[string]string{
		"Makefile":                             MakeInclude + "\n",
		"e2e/tierloop.schema.json":             string(config.Schema()),
		"e2e/flights/" + pytest.Module + ".py": pytest.Source,
		".dockerignore":                        "e2e-results\n", // or each build would be sent all earlier runs
		"e2e-results/.gitignore":               "*\n!.gitignore\n",
	}
	maps.Copy(contents, pipeline)
	if err := errors.Join(collect(contents, embedded, "files", "."), collect(contents, jetson.Files, ".", "jetson")); err != nil {
		return nil, err
	}
	var files []File
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		if own := otherSpelling(dir, name); own != "" {
			files = append(files, File{Path: own})
			continue
		}
		err := create(filepath.Join(dir, name), contents[name])
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return files, err
		}
		files = append(files, File{name, err == nil})
	}
	return files, nil
}

// otherSpelling returns a file of the user's that name would hide, or be hidden by.
func otherSpelling(dir, name string) string {
	for _, other := range map[string][]string{"Makefile": {"GNUmakefile", "makefile"}, config.FileName: {"tierloop.yml"}}[name] {
		if entries, _ := os.ReadDir(dir); slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == other }) {
			return other
		}
	}
	return ""
}

func collect(contents map[string]string, from fs.FS, root, to string) error {
	return fs.WalkDir(from, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(from, name)
		contents[path.Join(to, strings.TrimSuffix(strings.TrimPrefix(name, root+"/"), ".in"))] = string(data)
		return err
	})
}

// create leaves no half-written file, which the next init would keep.
func create(name, content string) error {
	mode := os.FileMode(0o666)
	if strings.HasPrefix(content, "#!") {
		mode = 0o777
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(name)
	}
	return err
}
