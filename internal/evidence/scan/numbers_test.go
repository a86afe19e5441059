package scan

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"tierloop/internal/test/testenv"
)

// listed prints each byte in a format, so many to a line.
func listed(data []byte, format string, perLine int, lineStart string) (text string) {
	for line := range slices.Chunk(data, perLine) {
		text += lineStart
		for _, c := range line {
			text += fmt.Sprintf(format, c)
		}
		text += "\n"
	}
	return text
}

func xxd(data []byte) (text string) {
	for i, line := range slices.Collect(slices.Chunk(data, 16)) {
		text += fmt.Sprintf("%08x: %-40s %q\n", 16*i, strings.ReplaceAll(listed(line, "%02x", 2, ""), "\n", " "), line)
	}
	return text
}

func TestDumps(t *testing.T) {
	for secret, printed := range map[string][]string{keyHex: {string(key), keyHex}, token: {token}} {
		for _, data := range printed {
			for before := range 16 {
				data := []byte(strings.Repeat("\x01", before) + data)
				dump := hex.Dump(data) // as hexdump -C
				expect(t, secret, true, dump, xxd(data), string(testenv.Must(json.Marshal(dump))))
			}
		}
	}
	expect(t, keyHex, true,
		strings.ReplaceAll("\n"+hex.Dump([]byte(keyHex)), "\n", "\n2025-01-04 12:00:01 DEBUG "),
		"0000000 3b9f c0e1 547a 68d2 fb8e 410d c6a7 9ef3\n0000010 852b 1cd0 4a7f e366 d2b9 1c08 5efa fe73\n")
	expect(t, keyHex, false, hex.Dump(key[:15]), xxd([]byte(token)))
}

func TestListsOfNumbers(t *testing.T) {
	var signed []int8
	for _, c := range key {
		signed = append(signed, int8(c))
	}
	expect(t, keyHex, true,
		string(testenv.Must(json.MarshalIndent(map[string]any{"link": map[string]any{"key": [32]byte(key)}}, "", "    "))),
		listed(key, "- %d", 1, "  "), listed(key, "%4d", 12, ""), listed(key, " %3d,", 13, "      "), fmt.Sprint(signed),
		listed(key, "%x ", 32, ""), listed(key, "%X:", 32, ""), listed(key, "'%#x', ", 8, ""), listed(key, `\x%02x`, 32, ""),
		"ids "+listed(make([]byte, 99), "%d,", 99, "")[:198]+" key "+listed(key, "%d, ", 32, ""))

	const lowBytes = "9f0b01c07a04d2680e0b0d41a706f39e2b05d01c0f4a66e309d2081cfa0e73fe"
	expect(t, lowBytes, true, listed(testenv.Must(hex.DecodeString(lowBytes)), "%x", 32, ""))

	got, _ := matcherOf(keyHex).Redact("key [" + listed(key, "%4d", 12, "") + "] set")
	if got != "key [ [redacted]\n] set" {
		t.Errorf("redacted to %q", got)
	}
}
