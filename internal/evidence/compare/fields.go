package compare

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"tierloop/internal/base/text"
)

// Field is one that differs, with its two values as JSON. An absent one is empty.
type Field struct {
	Name string `json:"name"` // dotted, as in payload.lat
	A    string `json:"a"`
	B    string `json:"b"`
}

// differingFields descends into two canonical values as long as both are objects.
func differingFields(name string, a, b []byte) []Field {
	const longest = 200
	if bytes.Equal(a, b) {
		return nil
	}
	var inA, inB map[string]json.RawMessage
	if json.Unmarshal(a, &inA) != nil || json.Unmarshal(b, &inB) != nil || inA == nil || inB == nil {
		return []Field{{name, text.Cut(string(a), longest), text.Cut(string(b), longest)}}
	}
	if name != "" {
		name += "."
	}
	all := maps.Clone(inA)
	maps.Copy(all, inB)
	var fields []Field
	for _, member := range slices.Sorted(maps.Keys(all)) {
		fields = append(fields, differingFields(name+member, inA[member], inB[member])...)
	}
	return fields
}
