package config

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// runOnlyKeys are the keys that select rows or say what becomes of them, and change nothing in one.
var runOnlyKeys = []string{
	"run.id", "run.results_dir", "run.cache_dir", "run.pattern", "run.fc_adapter", "run.vio_strategy", "run.repeat", "run.shard",
	"run.workers", "run.exit_first", "run.last_failed", "run.baseline", "run.require_verified", "regress", "compare",
}

// RowFlags returns the flags that run a row again with this configuration: the
// seed, and whatever came from flags and variables, except secrets.
func (c *Config) RowFlags() (flags []string) {
	l, hide := c.loaded, c.secretHider()
	if l.file != "" && l.file != FileName {
		flags = append(flags, "--config", l.file)
	}
	for _, name := range slices.Sorted(maps.Keys(l.settings)) {
		s := l.settings[name]
		flag, _, _ := strings.Cut(s.key.tag.Get("flag"), ",")
		switch {
		case s.origin == byVary: // below, in their order
		case name == "run.seed":
			flags = append(flags, "--seed", strconv.FormatInt(c.Run.Seed, 10))
		case s.origin.layer < byEnv || s.key.isSecret() || among(runOnlyKeys, name):
		case hide.Replace(asWritten(s.node)) != asWritten(s.node): // a secret was typed into it
		case flag != "" && s.value == true:
			flags = append(flags, "--"+flag)
		case flag != "" && !s.key.isList() && s.key.typ.Kind() != reflect.Bool:
			flags = append(flags, "--"+flag, s.node.Value)
		default:
			flags = append(flags, "--set", name+"="+asWritten(s.node))
		}
	}
	for _, s := range c.varied {
		flags = append(flags, "--vary", s.Key+"="+s.Value)
	}
	return flags
}

func asWritten(node *yaml.Node) string {
	if node.Kind == yaml.ScalarNode {
		return node.Value
	}
	members := []string{}
	for _, member := range node.Content {
		members = append(members, dealias(member).Value)
	}
	list, _ := json.Marshal(members) // which is YAML too
	return string(list)
}
