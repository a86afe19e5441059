package compare

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"tierloop/internal/base/text"
)

// keepIntegers departs from RFC 8785, which would round those above 2^53 and
// so call two different counters equal.
var keepIntegers = jsontext.CanonicalizeRawInts(false)

// canonicaliser strips volatile fields and puts the rest in the form of RFC 8785.
type canonicaliser struct {
	volatile map[string]bool
	decoder  jsontext.Decoder
	out      jsontext.Value
}

func newCanonicaliser(volatile []string) *canonicaliser {
	c := &canonicaliser{volatile: map[string]bool{}}
	for _, name := range volatile {
		c.volatile[name] = true
	}
	return c
}

// of returns bytes that are valid until the next call.
func (c *canonicaliser) of(value []byte) ([]byte, error) {
	c.decoder.Reset(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true)) // Canonicalize refuses them
	c.out = c.out[:0]
	if err := c.strip(); err != nil {
		return nil, err
	}
	err := c.out.Canonicalize(keepIntegers)
	return c.out, err
}

// strip copies the next value.
func (c *canonicaliser) strip() error {
	d := &c.decoder
	open := d.PeekKind()
	if open != '{' && open != '[' {
		value, err := d.ReadValue()
		c.out = append(c.out, value...)
		return err
	}
	_, _ = d.ReadToken() // PeekKind has seen it
	c.out = append(c.out, byte(open))
	for start := len(c.out); d.PeekKind() != '}' && d.PeekKind() != ']'; {
		before := len(c.out)
		if before > start {
			c.out = append(c.out, ',')
		}
		volatile := false
		if open == '{' {
			name, err := d.ReadValue()
			if err != nil {
				return err
			}
			volatile = c.volatile[string(unquoted(name))]
			c.out = append(append(c.out, name...), ':')
		}
		if err := c.strip(); err != nil {
			return err
		}
		if volatile {
			c.out = c.out[:before]
		}
	}
	end, err := d.ReadToken()
	c.out = append(c.out, byte(end.Kind()))
	return err
}

// unquoted is the content of a sound JSON string.
func unquoted(name []byte) []byte {
	if bytes.IndexByte(name, '\\') < 0 {
		return name[1 : len(name)-1]
	}
	content, _ := jsontext.AppendUnquote(nil, name)
	return content
}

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
