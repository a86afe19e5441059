package config

import (
	"fmt"
	"slices"
	"strings"
)

// Template returns a configuration file with only the sections that these rows
// need: required keys waiting for a value, and optional ones commented out.
func (c *Config) Template(demands []Demand) string {
	bound := *c
	bound.Run.RequireReal = true // whatever the user has not opted out of is to be bound
	var out strings.Builder
	out.WriteString("version: 1\n")
	opened := ""
	for _, role := range capabilities() {
		if !slices.ContainsFunc(demands, func(d Demand) bool { return role.needs(&bound, d) }) {
			continue
		}
		section := keyAt(role.section)
		if top := keyAt(section.path[0]); top.name != opened {
			fmt.Fprintf(&out, "\n# %s\n%s:\n", top.tag.Get("doc"), top.name)
			opened = top.name
		}
		if len(section.path) > 1 {
			fmt.Fprintf(&out, "  %s:\n", section.name)
		}
		indent := strings.Repeat("  ", len(section.path))
		for _, name := range role.required {
			writeKey(&out, section.child(name), indent)
		}
		for _, name := range role.optional {
			writeKey(&out, section.child(name), indent+"# ")
		}
	}
	return out.String()
}

func writeKey(out *strings.Builder, k *key, prefix string) {
	line := strings.TrimSpace(k.name + ": " + k.tag.Get("default"))
	fmt.Fprintf(out, "%-44s # %s\n", prefix+line, k.description())
	for _, field := range k.fields {
		writeKey(out, field, prefix+"  ")
	}
}

// description is the key's doc, with the member of its union that it belongs to.
func (k *key) description() string {
	doc, owner := k.tag.Get("doc"), k.tag.Get("for")
	switch {
	case owner == "":
		return doc
	case k.tag.Get("required") != "":
		return "Required for type " + owner + ". " + doc
	}
	return "For type " + owner + ". " + doc
}
