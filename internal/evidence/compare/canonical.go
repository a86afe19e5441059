package compare

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// keepIntegers departs from RFC 8785, which would round those above 2^53 and
// so call two different counters equal.
var keepIntegers = jsontext.CanonicalizeRawInts(false)

const maxDepth = 10000 // as package fdr has it

var errSyntax = errors.New("not JSON")

// canonicaliser strips volatile fields and puts the rest in the form of RFC 8785.
// It takes one pass, and leaves to jsontext, which is several times slower, the
// strings and numbers that are not plainly in that form already.
type canonicaliser struct {
	volatile []string
	// watch, if set, sees each member of the outer two levels, volatile or not.
	// parent is nil for the outermost, and value is in canonical form.
	watch func(parent, name, value []byte)

	in, out []byte
	members []member // of the objects that are open
	orders  [32][]int
	scratch jsontext.Value
	flaw    error // why sound JSON has no canonical form
}

// member is an object's, with its place in out.
type member struct {
	name       []byte
	start, end int
}

// of returns bytes that are valid until the next call. Any error but errSyntax
// comes after the whole value was read.
func (c *canonicaliser) of(value []byte) ([]byte, error) {
	c.in, c.out, c.members, c.flaw = value, c.out[:0], c.members[:0], nil
	if i := c.value(0, nil, 0); i < 0 || c.skipSpace(i) != len(value) {
		return nil, errSyntax
	}
	return c.out, c.flaw
}

func (c *canonicaliser) skipSpace(i int) int {
	for in := c.in; i < len(in) && in[i] <= ' ' && (in[i] == ' ' || in[i] == '\n' || in[i] == '\t' || in[i] == '\r'); {
		i++
	}
	return i
}

// next returns the first byte from i that is not space, and the index after it. It is 0 at the end.
func (c *canonicaliser) next(i int) (byte, int) {
	if i = c.skipSpace(i); i < len(c.in) {
		return c.in[i], i + 1
	}
	return 0, i
}

// value, like the methods that it calls, appends what starts at i, and returns
// the index after it, or -1 for a syntax error.
func (c *canonicaliser) value(i int, name []byte, depth int) int {
	switch first, after := c.next(i); {
	case first == '"':
		return c.text(after - 1)
	case first == 0, depth >= maxDepth && (first == '{' || first == '['):
		return -1
	case first == '{':
		return c.object(after, name, depth+1)
	case first == '[':
		return c.array(after, depth+1)
	default:
		return c.literal(after - 1)
	}
}

func (c *canonicaliser) array(i, depth int) int {
	c.out = append(c.out, '[')
	if end, after := c.next(i); end == ']' {
		c.out = append(c.out, ']')
		return after
	}
	for mark := byte(','); mark != ']'; c.out = append(c.out, mark) {
		if i = c.value(i, nil, depth); i < 0 {
			return -1
		}
		if mark, i = c.next(i); mark != ',' && mark != ']' {
			return -1
		}
	}
	return i
}

func (c *canonicaliser) object(i int, parent []byte, depth int) int {
	c.out = append(c.out, '{')
	mark, after := c.next(i)
	if mark == '}' {
		c.out = append(c.out, '}')
		return after
	}
	start, outer := len(c.out), len(c.members)
	for mark != '}' {
		if i = c.member(i, parent, depth); i < 0 {
			return -1
		}
		if mark, i = c.next(i); mark != ',' && mark != '}' {
			return -1
		}
	}
	c.sort(start, c.members[outer:])
	c.members = c.members[:outer]
	if len(c.out) > start {
		c.out = c.out[:len(c.out)-1] // the last comma
	}
	c.out = append(c.out, '}')
	return i
}

// member ends with a comma, and appends nothing if it is volatile.
func (c *canonicaliser) member(i int, parent []byte, depth int) int {
	quote, from := c.next(i)
	if quote != '"' {
		return -1
	}
	start, flaw := len(c.out), c.flaw
	if i = c.text(from - 1); i < 0 {
		return -1
	}
	name := c.in[from : i-1]
	if bytes.IndexByte(name, '\\') >= 0 {
		name, _ = jsontext.AppendUnquote(nil, c.in[from-1:i]) // text has noted any flaw
	}
	colon, i := c.next(i)
	c.out = append(c.out, ':')
	value := len(c.out)
	if i = c.value(i, name, depth); colon != ':' || i < 0 {
		return -1
	}
	if c.watch != nil && (depth == 1 || depth == 2 && parent != nil) {
		c.watch(parent, name, c.out[value:])
	}
	for _, volatile := range c.volatile {
		if volatile == string(name) {
			c.out, c.flaw = c.out[:start], flaw
			return i
		}
	}
	c.out = append(c.out, ',')
	c.members = append(c.members, member{name, start, len(c.out)})
	return i
}

// sort puts in order the members that out has from start on.
func (c *canonicaliser) sort(start int, members []member) {
	// Records are much alike, so the order of the last object of this size is a good start.
	last := &c.orders[len(members)%len(c.orders)]
	if len(*last) != len(members) {
		*last = (*last)[:0]
		for i := range members {
			*last = append(*last, i)
		}
	}
	slices.SortFunc(*last, func(a, b int) int {
		order := compareUTF16(members[a].name, members[b].name)
		if order == 0 && a != b { // a sort compares every two that end up side by side
			c.flaw = fmt.Errorf("duplicate object member name %q", members[a].name)
		}
		return order
	})
	c.scratch = append(c.scratch[:0], c.out[start:]...)
	c.out = c.out[:start]
	for _, i := range *last {
		c.out = append(c.out, c.scratch[members[i].start-start:members[i].end-start]...)
	}
}

// compareUTF16 orders UTF-8 as UTF-16 would be: U+E000 to U+FFFF come last.
func compareUTF16(a, b []byte) int {
	for i := range min(len(a), len(b)) {
		if x, y := int(a[i]), int(b[i]); x != y {
			if min(x, y) >= 0xee && min(x, y) < 0xf0 && max(x, y) >= 0xf0 {
				return y - x
			}
			return x - y
		}
	}
	return len(a) - len(b)
}

// plain are the bytes that stand for themselves in a string, whatever surrounds them.
var plain = func() (table [256]bool) {
	for b := ' '; b < utf8.RuneSelf; b++ {
		table[b] = b != '"' && b != '\\'
	}
	return table
}()

func (c *canonicaliser) text(start int) int {
	in, i := c.in, start+1
	for i < len(in) && plain[in[i]] {
		i++
	}
	if i < len(in) && in[i] == '"' {
		c.out = append(c.out, in[start:i+1]...)
		return i + 1
	}
	for ; i < len(in) && in[i] != '"'; i++ {
		if in[i] == '\\' {
			i++
		}
	}
	return c.other(start, min(i+1, len(in)))
}

// literal is a number, true, false or null.
func (c *canonicaliser) literal(start int) int {
	in, i := c.in, start
	digits := func() int {
		from := i
		for i < len(in) && in[i]-'0' <= 9 {
			i++
		}
		return i - from
	}
	if in[i] == '-' {
		i++
	}
	first := i
	whole, fraction := digits(), -1
	if i < len(in) && in[i] == '.' {
		i++
		fraction = digits()
	}
	end := i
	for i < len(in) && in[i] > ' ' && in[i] != ',' && in[i] != '}' && in[i] != ']' {
		i++
	}
	token := in[start:i]
	switch {
	case string(token) == "true" || string(token) == "false" || string(token) == "null" || string(token) == "0":
	case i != end || whole == 0 || whole > 20 || fraction == 0 || whole > 1 && in[first] == '0':
		return c.other(start, i)
	case in[first] == '0' && (fraction < 0 || len(bytes.TrimLeft(in[first+2:min(first+8, end)], "0")) == 0): // zero, or due an exponent
		return c.other(start, i)
	case fraction > 0 && whole+fraction > 15: // more than a float64 is sure to keep
		number, _ := strconv.ParseFloat(string(token), 64)
		c.out = strconv.AppendFloat(c.out, number, 'f', -1, 64)
		return i
	case fraction > 0:
		token = bytes.TrimSuffix(bytes.TrimRight(token, "0"), []byte("."))
	}
	c.out = append(c.out, token...)
	return i
}

// other has jsontext put a string or a number in form.
func (c *canonicaliser) other(start, end int) int {
	token := jsontext.Value(c.in[start:end])
	c.scratch = append(c.scratch[:0], token...)
	if err := c.scratch.Canonicalize(keepIntegers); err != nil {
		if !token.IsValid(jsontext.AllowInvalidUTF8(true)) {
			return -1
		}
		c.flaw = err
	}
	c.out = append(c.out, c.scratch...)
	return end
}
