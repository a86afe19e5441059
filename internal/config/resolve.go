package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/mattn/go-shellwords"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tierloop/internal/evidence/scan"
)

// resolve gives a setting its typed value, or records why it has none.
func (l *loader) resolve(s *setting) {
	if s.visited {
		return
	}
	s.visited, s.resolving = true, true
	defer func() { s.resolving = false }()

	var value reflect.Value
	var err error
	switch {
	case s.key.isSecret():
		value, err = l.secret(s)
	case s.key.isList():
		value, err = l.list(s)
	default:
		value, err = l.single(s, s.key.typ, s.node)
	}
	if err == nil {
		s.value = value.Interface()
	} else if !errors.Is(err, errReported) {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			l.problems.add(s.origin, s.name(), "%s", line)
		}
	}
}

// text returns a single value with its references resolved.
func (l *loader) text(s *setting, node *yaml.Node) (string, error) {
	if node = dealias(node); node.Kind != yaml.ScalarNode || isNull(node) {
		return "", fmt.Errorf("want %s, got %s", s.key.wanted(), shape(node))
	}
	if s.origin.layer == byDefault {
		return node.Value, nil
	}
	r := l.resolver(l.variable)
	if s.path[0] == "sut" && (s.key.tag.Get("is") == "command" || s.key.tag.Get("keys") == "variable" && !s.key.isSecret()) {
		r = keepLinkReferences(r)
	}
	return r.expand(node.Value)
}

func (l *loader) single(s *setting, typ reflect.Type, node *yaml.Node) (reflect.Value, error) {
	text, err := l.text(s, node)
	if err != nil {
		return reflect.Value{}, err
	}
	if s.key.isPath() && text != "" {
		if text, err = l.absolute(text, s.origin); err == nil && !l.switchedOff(s) {
			err = checkExists(s.key.tag.Get("is"), text)
			if command := s.key.tag.Get("import"); command != "" && errors.Is(err, errFile) {
				err = fmt.Errorf("%w; make one with: tierloop import %s --out DIR", err, command)
			}
		}
		if err != nil {
			return reflect.Value{}, err
		}
	}
	return s.key.parse(typ, text)
}

// switchedOff lets a machine without the user's data run with --data synthetic.
func (l *loader) switchedOff(s *setting) bool {
	choice := l.settings["run.data"]
	if choice == nil || s.path[0] != "data" && s.path[0] != "tile_cache" {
		return false
	}
	l.resolve(choice)
	return choice.value == "synthetic"
}

var errFile = errors.New("is a file, want a folder")

func checkExists(form, path string) error {
	switch info, err := os.Stat(path); {
	case form == "path":
	case err != nil:
		return fmt.Errorf("%s: %w", printable(path), errors.Unwrap(err))
	case info.IsDir() && form == "file":
		return fmt.Errorf("%s is a folder, want a file", printable(path))
	case !info.IsDir() && form == "dir":
		return fmt.Errorf("%s %w", printable(path), errFile)
	}
	return nil
}

func (l *loader) list(s *setting) (reflect.Value, error) {
	members := items(s.node)
	switch {
	case s.node.Kind != yaml.ScalarNode:
	case s.key.tag.Get("is") == "command":
		return l.command(s)
	default:
		text, err := l.text(s, s.node)
		if err != nil {
			return reflect.Value{}, err
		}
		members = commaSeparated(strings.ReplaceAll(text, "$", "$$")) // resolved once is enough
	}
	list := reflect.Zero(s.key.typ)
	var errs []error
	for _, member := range members {
		if value, err := l.single(s, s.key.typ.Elem(), member); err == nil {
			list = reflect.Append(list, value)
		} else {
			errs = append(errs, err)
		}
	}
	return list, errors.Join(errs...)
}

func (l *loader) command(s *setting) (reflect.Value, error) {
	text, err := l.text(s, s.node)
	if err != nil {
		return reflect.Value{}, err
	}
	parser := shellwords.NewParser()
	words, err := parser.Parse(text)
	if err != nil || parser.Position >= 0 {
		return reflect.Value{}, errors.New(`has an open quote or a shell operator: write it as a list, such as [sh, -c, "a && b"]`)
	}
	return reflect.ValueOf(words), nil
}

func commaSeparated(text string) []*yaml.Node {
	var nodes []*yaml.Node
	for part := range strings.SplitSeq(text, ",") {
		if part = strings.TrimSpace(part); part != "" {
			nodes = append(nodes, scalar(part))
		}
	}
	return nodes
}

// absolute takes a path in the file as relative to the file, and any other as
// relative to the working folder.
func (l *loader) absolute(path string, at origin) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok && l.env["HOME"].Reveal() != "" {
		path = filepath.Join(l.env["HOME"].Reveal(), rest)
	}
	if at.layer == byFile && !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(l.file), path)
	}
	return filepath.Abs(path)
}

// secret reads the value itself, {file: PATH} or {env: NAME}. No error quotes
// the value. It may well hold a $, so only a whole ${...} in the file is resolved.
func (l *loader) secret(s *setting) (reflect.Value, error) {
	value, from := s.node.Value, "the value"
	var err error
	switch content := s.node.Content; {
	case s.node.Kind == yaml.ScalarNode:
		if s.origin.layer == byFile && strings.HasPrefix(value, "${") && strings.HasSuffix(value, "}") {
			value, err = l.text(s, s.node)
		} else if s.origin.layer == byFile && strings.Contains(value, "${") {
			err = errors.New("a reference must be the whole secret: if the text is meant as it is, use {file: PATH} or {env: NAME}")
		}
	case s.node.Kind == yaml.MappingNode && len(content) == 2 && content[0].Value == "env":
		if from, err = l.text(s, content[1]); err == nil {
			value, _ = l.variable(from)
			from = "variable " + printable(from)
		}
	case s.node.Kind == yaml.MappingNode && len(content) == 2 && content[0].Value == "file":
		if from, err = l.text(s, content[1]); err == nil {
			value, err = l.secretFile(from, s.origin)
		}
	default:
		err = fmt.Errorf("want %s", s.key.wanted())
	}
	switch {
	case err != nil:
	case value == "":
		err = fmt.Errorf("%s is not set, or empty", from)
	case len(value) < scan.MinLength || len(value) > scan.MaxLength:
		err = fmt.Errorf("%s must have %d to %d bytes, or the evidence cannot be scanned for it", from, scan.MinLength, scan.MaxLength)
	}
	return reflect.ValueOf(Secret{&value}), err
}

func (l *loader) secretFile(name string, at origin) (string, error) {
	name, err := l.absolute(name, at)
	if err != nil {
		return "", err
	}
	data, err := readSmall(name)
	if err != nil {
		return "", &os.PathError{Op: "read", Path: name, Err: err}
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return strings.TrimRight(string(data), "\r\n"), err
}
