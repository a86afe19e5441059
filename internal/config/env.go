package config

import (
	"maps"
	"slices"
	"strings"

	"tierloop/internal/base/text"

	"go.yaml.in/yaml/v4"
)

const (
	envPrefix    = "TIERLOOP_"
	fileVariable = envPrefix + "CONFIG"
)

// notKeys have our prefix and set no key. Pipelines pin a tool's release with
// its _VERSION, and the last three belong to our own tests.
var notKeys = []string{fileVariable, envPrefix + "VERSION", envPrefix + "SAMPLES", envPrefix + "ARDUPILOT_BIN", envPrefix + "INAV_BIN"}

// readEnv returns the variables with our prefix that set nothing. An empty
// variable counts as unset, since make and CI systems pass those on freely.
func (l *loader) readEnv() (unknown []string) {
	keys := slices.DeleteFunc(model().all(), (*key).inMap)
	for _, k := range keys {
		if alias := k.tag.Get("alias"); alias != "" && l.env[alias].Reveal() != "" {
			l.assign(k.path, l.env[alias].Reveal(), origin{layer: byEnv, name: alias})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.env)) {
		if !strings.HasPrefix(name, envPrefix) || l.env[name].Reveal() == "" || slices.Contains(notKeys, name) {
			continue
		}
		if path := variablePath(keys, name); path != nil {
			l.assign(path, l.env[name].Reveal(), origin{layer: byEnv, name: name})
		} else {
			unknown = append(unknown, name)
		}
	}
	return unknown
}

func variablePath(keys []*key, name string) []string {
	for _, k := range keys {
		if name == k.variable() {
			return k.path
		}
	}
	for _, k := range keys {
		rest, below := strings.CutPrefix(name, k.variable()+"_")
		switch {
		case !below:
		case k.isSecret() && (rest == "FILE" || rest == "ENV"):
			return slices.Concat(k.path, []string{strings.ToLower(rest)})
		case k.elem != nil && k.elem.isValue():
			if k.tag.Get("keys") != "variable" {
				rest = strings.ToLower(rest)
			}
			return slices.Concat(k.path, []string{rest})
		}
	}
	return nil
}

// reportVariables refuses what looks like a mistyped key, and warns of the rest.
func (l *loader) reportVariables(unknown []string) {
	var known []string
	for _, k := range slices.DeleteFunc(model().all(), (*key).inMap) {
		known = append(known, k.variable())
	}
	for _, name := range unknown {
		if l.used[name] {
			continue
		}
		best := text.Nearest(name, known, 1)[0]
		inSection := slices.ContainsFunc(model().fields, func(k *key) bool { return strings.HasPrefix(name, k.variable()+"_") })
		if at := (origin{layer: byEnv, name: name}); inSection || text.Distance(name, best) <= min(2, (len(name)-len(envPrefix))/4) {
			l.problems.add(at, "", "unknown variable: did you mean %s?", best)
		} else {
			l.warnings.add(at, "", "sets no key; the nearest is %s", best)
		}
	}
}

// assign records text from a variable or a flag. For a section, a map or a
// list it may be YAML in braces or brackets.
func (l *loader) assign(path []string, text string, at origin) {
	k, node := model(), scalar(text)
	for i, part := range path {
		if k.isSecret() && i == len(path)-1 {
			l.read(k, path[:i], &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar(part), node}}, at)
			return
		}
		if k = l.child(k, path[:i+1], at); k == nil {
			return
		}
	}
	if !k.isValue() || k.isList() && strings.HasPrefix(text, "[") {
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 {
			l.problems.add(at, strings.Join(path, "."), "want YAML such as [a, b] or {key: value}")
			return
		}
		node = document.Content[0]
	}
	l.read(k, path, node, at)
}
