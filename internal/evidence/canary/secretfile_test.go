package canary

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"tierloop/internal/base/exit"
)

func TestSecretFiles(t *testing.T) {
	private := forms["private_key"].make()
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("first one\r\nsecond\r\n")
	for text, want := range map[string][]string{
		"first one\nsecond":                      {":1 first one", ":2 second"},
		utf16:                                    {":1 first one", ":2 second"},
		"\ufeff# ours\r\n\r\n #Pa55word \r\n":    {":3 #Pa55word"},
		"export KEY=\"the value\"\nc2VjcmV0cw==": {":1 the value", ":2 c2VjcmV0cw=="},
		"# TEST ONLY\n" + passkeyHex + "\n":      {" " + passkeyHex},
		string(passkey[:]):                       {" " + passkeyHex},
		"\x00\x01\x02\n\x04\x05\x06":             {" \x00\x01\x02\n\x04\x05\x06"},
		"a password of exactly 32 letters":       {":1 a password of exactly 32 letters"},
		"before\n" + private + "afterwards":      {":1 before", ":2 " + private, ":5 afterwards"},

		"A=value-1 # ours\nB=\"value #2\" # it's \"ours\"\nC='value-3'\t#x\nD=value#4": {":1 value-1", ":2 value #2", ":3 value-3", ":4 value#4"},
		"-----BEGIN CUT-----\nbetween\n" + private:                                     {":1 -----BEGIN CUT-----", ":2 between", ":3 " + private},
	} {
		name := filepath.Join(newRun(t, map[string]string{"f": text}), "f")
		secrets, err := ReadSecrets(name)
		var got []string
		for _, secret := range secrets {
			got = append(got, fmt.Sprintf("%s %s", strings.TrimPrefix(secret.Label, name), secret.Value))
		}
		if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "# only a comment\n", "long enough\nxyz", "P\xe4ssword\nxyz second\n", strings.Repeat("xyz", maxSecretFile)} {
		_, err := ReadSecrets(filepath.Join(newRun(t, map[string]string{"f": text}), "f"))
		if exit.Of(err) != exit.Usage || strings.Contains(err.Error(), "xyz") {
			t.Errorf("%.30q: got %v", text, err)
		}
	}
}
