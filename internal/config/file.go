package config

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"tierloop/internal/base/disk"
	"tierloop/internal/base/text"
	"tierloop/internal/config/yamlfile"
)

// FileName is the configuration file that is read when none is named.
const FileName = "tierloop.yaml"

const (
	maxFileSize = 1 << 20
	maxNodes    = 100_000
)

func (l *loader) readFile(name string) {
	name = cmp.Or(name, l.env[fileVariable].Reveal())
	for _, candidate := range []string{FileName, "tierloop.yml"} {
		if _, err := os.Lstat(candidate); name == "" && err == nil {
			name = candidate
		}
	}
	if name == "" {
		return
	}
	l.file = name
	at := origin{layer: byFile, name: name}
	data, err := readSmall(name)
	if err != nil {
		l.problems.add(at, "", "%v", err)
		return
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for seen := false; ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			if !errors.Is(err, io.EOF) {
				l.problems.add(at, "", "%v%s", err, yamlfile.LikelyCause(data))
			}
			return
		}
		switch root := document.Content[0]; {
		case isNull(root):
		case seen:
			at.line = root.Line
			l.problems.add(at, "", "a second YAML document starts here: remove the --- above it")
		default:
			seen = true
			l.read(model(), nil, root, at)
		}
	}
}

func readSmall(name string) ([]byte, error) {
	data, err := disk.ReadStart(name, maxFileSize+1)
	if len(data) > maxFileSize {
		return nil, errors.New("the file is larger than 1 MiB")
	}
	return data, errors.Unwrap(err)
}

// read records the values in node, which was given for k at path.
func (l *loader) read(k *key, path []string, node *yaml.Node, at origin) {
	node = dealias(node)
	name := strings.Join(path, ".")
	if l.nodes++; l.nodes > maxNodes {
		l.problems.add(origin{layer: at.layer, name: at.name}, "", "its aliases expand to more than %d values", maxNodes)
		return
	}
	switch {
	case strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!"):
		l.problems.add(at, name, "YAML reads a leading ! as a tag, and none is known: put the value in quotes")
	case isNull(node):
		if k.inMap() && k.isValue() {
			l.problems.add(at, name, "has no value: give one or leave it out")
		}
	case k.isValue():
		l.settings[name] = &setting{key: k, path: path, node: node, origin: at}
	case node.Kind != yaml.MappingNode:
		l.problems.add(at, name, "want keys such as %q below it, got %s", example(k)+":", shape(node))
	default:
		l.sections[name] = at
		l.readMapping(k, path, node, at)
	}
}

func (l *loader) readMapping(k *key, path []string, node *yaml.Node, at origin) {
	// Merged mappings go first, and the first of them last, so that the right one wins.
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Tag == "!!merge" {
			for _, merged := range slices.Backward(items(dealias(pair[1]))) {
				l.read(k, path, merged, at)
			}
		}
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		name := pair[0].Value
		if pair[0].Tag == "!!merge" || len(path) == 0 && strings.HasPrefix(name, "x-") {
			continue
		}
		if at.layer == byFile {
			at.line = pair[0].Line
		}
		below := slices.Concat(path, []string{name})
		if first, twice := lines[name]; twice {
			l.problems.add(at, strings.Join(below, "."), "given twice, first on line %d", first)
		} else if child := l.child(k, below, at); child != nil {
			l.read(child, below, pair[1], at)
		}
		lines[name] = pair[0].Line
	}
}

// child returns the key for the last part of path, or says why there is none.
func (l *loader) child(parent *key, path []string, at origin) *key {
	last, name := path[len(path)-1], strings.Join(path, ".")
	child := parent.child(last)
	if child == nil {
		meant := suggest(parent, path)
		text := "unknown key: did you mean " + meant + "?"
		if strings.Contains(last, ".") {
			text += " In YAML, each part of a key goes on a line of its own."
		}
		l.problems = append(l.problems, problem{at, name, text, meant})
	} else if parent.elem != nil {
		if err := checkMapKey(parent.tag.Get("keys"), last); err != nil {
			l.problems.add(at, name, "%v", err)
			return nil
		}
	}
	return child
}

// suggest names the nearest sibling, or the key itself if it belongs elsewhere.
func suggest(parent *key, path []string) string {
	last := path[len(path)-1]
	var siblings []string
	for _, field := range parent.fields {
		siblings = append(siblings, field.name)
	}
	best := text.Nearest(last, siblings, 1)
	if len(best) == 0 {
		return parent.String()
	}
	if text.Distance(last, best[0]) > 2 {
		for _, k := range slices.Concat(parent.all(), model().all()) {
			if !k.inMap() && (k.name == last || k.String() == last) {
				return k.String()
			}
		}
	}
	return strings.Join(slices.Concat(path[:len(path)-1], best), ".")
}

func example(k *key) string {
	if k.elem != nil {
		return "NAME"
	}
	return k.fields[0].name
}

func dealias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// items returns the members of a list, or the node as the only one.
func items(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

// shape describes a node without its text, which could be a misplaced secret.
func shape(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.MappingNode:
		return "keys"
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case isNull(node):
		return "nothing"
	}
	return "a single value"
}
