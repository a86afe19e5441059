package scan

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// expansion collects the patterns of one secret.
type expansion struct {
	patterns []*pattern
	seen     map[string]bool
}

// expand lists the ways to write a secret.
func expand(value []byte) []*pattern {
	e := &expansion{seen: map[string]bool{}}
	if !IsText(value) {
		e.key("", value)
	} else if text := string(value); !e.privateKeys(value) && !e.jws(text) && !e.address(text) && !e.uuid(text) && !e.hexKey(text) {
		e.text("", text)
		e.base64Key(text)
	}
	return e.patterns
}

// IsText tells a secret that is typed from one that is random bytes.
func IsText(value []byte) bool {
	return utf8.Valid(value) && !bytes.ContainsFunc(value, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
}

// form says how a pattern matches.
type form struct {
	anyCase bool
	stands  int // how many bytes of the secret it stands for, when part of it counts
	notNext string
}

func (e *expansion) add(encoding, text string, f form) {
	p := &pattern{Hit: Hit{Encoding: encoding}, text: []byte(text), anyCase: f.anyCase, need: len(text), notNext: f.notNext}
	if f.anyCase {
		for i, c := range p.text {
			if 'A' <= c && c <= 'Z' {
				p.text[i] += 'a' - 'A'
			}
		}
	}
	// Half survives one line break, or the cut between two frames. Less than
	// fewest bytes could be chance, and more than most would not fit on a line.
	const fewest, most = 12, 24
	if f.stands > fewest {
		p.need = len(text) * min(max(f.stands/2, fewest), most) / f.stands
	}
	if !e.seen[string(p.text)] && p.need >= MinLength {
		e.seen[string(p.text)] = true
		e.patterns = append(e.patterns, p)
	}
}

// text adds a secret that people can read. Only all of it counts as plain text,
// since its other parts, such as a URL's host, may be no secret.
func (e *expansion) text(part, text string) {
	quoted, _ := json.Marshal(text)
	for _, spelling := range [][2]string{
		{"plain text", text},
		{"plain text", strings.ToUpper(text)}, // the matcher folds only ASCII
		{"plain text", strings.ToLower(text)},
		{"UTF-16", wide(text)},
		{"escaped text", unquoted(string(quoted))},
		{"escaped text", unquoted(strconv.QuoteToASCII(text))},
		{"escaped text", html.EscapeString(text)},
		{"escaped text", strings.ReplaceAll(text, `"`, `""`)},
		{"percent-encoded text", url.QueryEscape(text)},
		{"percent-encoded text", strings.ReplaceAll(url.QueryEscape(text), "+", "%20")},
	} {
		e.add(part+spelling[0], spelling[1], form{anyCase: true})
	}
	e.encoded(part, []byte(text), len(text))
}

// wide is text in UTF-16. Without its last zero, it is found in both byte orders if it is Latin.
func wide(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = binary.LittleEndian.AppendUint16(out, unit)
	}
	return strings.TrimSuffix(string(out), "\x00")
}

func unquoted(text string) string { return text[1 : len(text)-1] }

// key adds random bytes, as they are and as languages print them.
func (e *expansion) key(part string, key []byte) {
	e.add(part+"raw bytes", string(key), form{stands: len(key)})
	e.encoded(part, key, len(key))
	e.add(part+"hex in UTF-16", wide(hex.EncodeToString(key)), form{anyCase: true, stands: len(key)})
	var unpadded []byte // as a loop over %x prints it
	for _, c := range key {
		unpadded = strconv.AppendUint(unpadded, uint64(c), 16)
	}
	e.add(part+"hex", string(unpadded), form{anyCase: true, stands: len(key)})
	for _, escaped := range []string{pythonBytes(key, '\''), pythonBytes(key, '"'), unquoted(strconv.Quote(string(key)))} {
		e.add(part+"escaped bytes", escaped, form{stands: len(key)})
	}
	// JSON loses the bytes that are not UTF-8, and gives away the rest.
	if len(bytes.ToValidUTF8(key, nil)) >= 8 {
		for _, text := range []string{string(key), string(bytes.Runes(key))} { // the second was decoded on its way
			quoted, _ := json.Marshal(text)
			e.add(part+"escaped bytes", unquoted(string(quoted)), form{})
		}
	}
}

// pythonBytes is what Python prints between the quotes of a bytes object.
func pythonBytes(data []byte, quote byte) string {
	var out []byte
	for _, c := range data {
		switch named := strings.IndexByte("\t\n\r", c); {
		case named >= 0:
			out = append(out, '\\', "tnr"[named])
		case c == quote || c == '\\':
			out = append(out, '\\', c)
		case c < ' ' || c > '~':
			out = fmt.Appendf(out, `\x%02x`, c)
		default:
			out = append(out, c)
		}
	}
	return string(out)
}

// encoded adds hex and base64. Base64 is added in hex too, as the MSP log stores it.
func (e *expansion) encoded(part string, data []byte, stands int) {
	e.add(part+"hex", hex.EncodeToString(data), form{anyCase: true, stands: stands})
	for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for before := range 3 {
			// Keep the digits that owe nothing to the bytes around the secret.
			text := alphabet.EncodeToString(append(make([]byte, before), data...))
			text = text[(before*8+5)/6 : (before+len(data))*8/6]
			e.add(part+"base64", text, form{stands: stands})
			e.add(part+"percent-encoded base64", url.QueryEscape(text), form{stands: stands})
			e.add(part+"base64 in hex", hex.EncodeToString([]byte(text)), form{anyCase: true, stands: stands})
		}
	}
}
