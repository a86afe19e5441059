package mavlink

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tierloop/internal/base/disk"
)

const maxKeyFile = 64 << 10

// Key is a signing key, as on the wire.
type Key [32]byte

// Format hides the key from every fmt verb.
func (Key) Format(w fmt.State, _ rune) { fmt.Fprint(w, "[passkey]") }

// ReadKey reads a passkey file. See ParseKey.
func ReadKey(path string) (Key, error) {
	data, err := disk.ReadStart(path, maxKeyFile+1)
	if err != nil {
		return Key{}, fmt.Errorf("passkey: %w", err)
	}
	key, err := ParseKey(data)
	if err != nil {
		return Key{}, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// ParseKey takes 64 hex digits, among blank lines and lines that start with #,
// or exactly 32 raw bytes. Its errors never quote the input.
func ParseKey(data []byte) (Key, error) {
	const want = "want 64 hex digits or 32 raw bytes (make one with: openssl rand -hex 32)"
	if len(data) > maxKeyFile {
		return Key{}, errors.New("the passkey is over 64 KiB, " + want)
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // raw bytes need not be text
	var digits string
	for _, line := range strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, "#") {
			digits += strings.Join(strings.Fields(line), "")
		}
	}
	isHex := strings.Trim(digits, "0123456789abcdefABCDEF") == ""

	var key Key
	switch {
	case isHex && len(digits) == hex.EncodedLen(len(key)):
		_, _ = hex.Decode(key[:], []byte(digits)) // checked above
	case len(data) == len(key) && (!isHex || !printable(data)):
		key = Key(data)
	case isHex:
		return Key{}, fmt.Errorf("the passkey has %d hex digits, %s", len(digits), want)
	default:
		return Key{}, fmt.Errorf("the passkey is %d bytes and not hex, %s", len(data), want)
	}
	if key == (Key{}) {
		return Key{}, errors.New("the passkey is all zeros, which switches signing off")
	}
	return key, nil
}

// printable tells half a hex key from raw bytes that happen to start with #.
func printable(data []byte) bool {
	return !strings.ContainsFunc(string(data), func(r rune) bool { return r > '~' || r < '\t' })
}
