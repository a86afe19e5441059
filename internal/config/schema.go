package config

import (
	"encoding/json"
	"strconv"
)

// schema is the part of JSON Schema that the model needs.
type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []any              `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Default     any                `json:"default,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Patterned   map[string]*schema `json:"patternProperties,omitempty"`
	Additional  any                `json:"additionalProperties,omitempty"` // false or a schema
}

// Schema returns a JSON Schema of the configuration file, for editors.
func Schema() []byte {
	root := model().schema()
	root.Dialect, root.Description = "http://json-schema.org/draft-07/schema#", "The configuration of tierloop."
	root.Patterned = map[string]*schema{"^x-": {Description: "Ignored: a place for YAML anchors."}}
	text, _ := json.MarshalIndent(root, "", "  ") // holds only strings and numbers
	return append(text, '\n')
}

func (k *key) schema() *schema {
	s := &schema{Type: []string{"object", "null"}, Additional: false}
	switch {
	case k.elem != nil:
		s.Additional = k.elem.schema()
	case k.fields != nil:
		s.Properties = map[string]*schema{}
		for _, field := range k.fields {
			s.Properties[field.name] = field.schema()
		}
	case k.isSecret():
		text := &schema{Type: []string{"string"}}
		s.Type, s.Properties = append(s.Type, "string"), map[string]*schema{"file": text, "env": text}
	default:
		s = &schema{AnyOf: append(k.valueSchemas(), &schema{Type: []string{"null"}})}
		if k.isList() {
			s.AnyOf = append(s.AnyOf, &schema{Type: []string{"array"}, Items: &schema{AnyOf: k.valueSchemas()}}, &schema{Type: []string{"string"}, Pattern: ","})
		}
		if text := k.tag.Get("default"); text != "" {
			s.Default = natural(text)
		}
	}
	s.Description = k.description()
	return s
}

// valueSchemas allow what Load does: a value may be quoted, or be a reference.
func (k *key) valueSchemas() []*schema {
	text := func(pattern string) *schema { return &schema{Type: []string{"string"}, Pattern: pattern} }
	if choices := k.choices(); len(choices) > 0 {
		s := &schema{}
		for _, choice := range choices {
			if s.Enum = append(s.Enum, natural(choice)); natural(choice) != any(choice) {
				s.Enum = append(s.Enum, choice)
			}
		}
		return []*schema{s, text(`\$`)}
	}
	switch kindOf(k.typ).name {
	case "bool":
		return []*schema{{Type: []string{"boolean"}}, text(`\$|^(true|false|yes|no|on|off)$`)}
	case "int":
		return []*schema{{Type: []string{"integer"}}, text(`\$|^[0-9]+$`)}
	case "number", "size":
		return []*schema{{Type: []string{"number"}}, text(`\$|^[-+.0-9]`)}
	case "duration":
		return []*schema{text(`\$|^[.0-9]+ *[a-zA-Z]`)}
	}
	return []*schema{{Type: []string{"string", "number", "boolean"}}}
}

func natural(text string) any {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return text
}
