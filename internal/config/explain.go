package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Entry is one key with its value as text. A secret's value is redacted.
type Entry struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Type   string `json:"type"`
	Origin string `json:"origin"` // "default", "unset", FILE:LINE, $VARIABLE or a flag
}

// Explain lists every key, in the model's order.
func (c *Config) Explain() []Entry {
	return c.entries(func(s *setting) string { return format(s.value) })
}

func (c *Config) entries(text func(*setting) string) []Entry {
	names := slices.Sorted(maps.Keys(c.loaded.settings))
	hide := c.secretHider()
	var entries []Entry
	for _, k := range model().all() {
		if k.inMap() || k.fields != nil {
			continue
		}
		before, section := len(entries), k.String()
		for _, name := range names {
			if !within(name, section) {
				continue
			}
			if s := c.loaded.settings[name]; s.value != nil {
				entries = append(entries, Entry{name, hide.Replace(text(s)), s.key.typeName(), s.origin.String()})
			}
		}
		switch {
		case len(entries) > before:
		case k.elem != nil:
			entries = append(entries, Entry{k.String(), "", "map", "unset"})
		case k.typ.Kind() == reflect.Bool:
			entries = append(entries, Entry{k.String(), "false", k.typeName(), origin{}.String()})
		default:
			entries = append(entries, Entry{k.String(), "", k.typeName(), "unset"})
		}
	}
	return entries
}

// Settings returns the keys that have a value, for a run's record. Secrets are
// redacted. Commands and variables keep their references, since any may be to a secret.
func (c *Config) Settings() map[string]string {
	settings := map[string]string{}
	for _, entry := range c.entries(recorded) {
		if entry.Origin != "unset" {
			settings[entry.Key] = entry.Value
		}
	}
	for _, a := range c.axes {
		settings[a.key] = strings.Join(a.values, ",")
	}
	return settings
}

func recorded(s *setting) string {
	var written []string
	for _, node := range items(s.node) {
		written = append(written, dealias(node).Value)
	}
	if text := strings.Join(written, ","); strings.Contains(text, "$") && (s.isVariable() || s.key.tag.Get("is") == "command") && !s.key.isSecret() {
		return text
	}
	return format(s.value)
}

func format(value any) string {
	if date, ok := value.(time.Time); ok {
		return date.Format(time.DateOnly)
	}
	v := reflect.Indirect(reflect.ValueOf(value))
	if v.Kind() != reflect.Slice {
		return fmt.Sprint(v.Interface())
	}
	var members []string
	for _, member := range v.Seq2() {
		members = append(members, format(member.Interface()))
	}
	return strings.Join(members, ",")
}
