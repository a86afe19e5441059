package canary

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tierloop/e2e/mavlink"
	"tierloop/internal/base/disk"
	"tierloop/internal/base/exit"
	"tierloop/internal/evidence/scan"
)

const maxSecretFile = 1 << 20

// ReadSecrets reads a passkey file, a binary key, or text with a PEM block or a
// secret on each line. Its errors are usage errors, and quote nothing.
func ReadSecrets(name string) ([]scan.Secret, error) {
	data, err := disk.ReadStart(name, maxSecretFile+1)
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	} else if len(data) > maxSecretFile {
		return nil, exit.Errorf(exit.Usage, "%s is larger than 1 MiB: is it the file of secrets?", name)
	}

	var secrets []scan.Secret
	if text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data); scan.IsText(text) {
		secrets = lines(name, text)
	} else if mostlyLetters(data) {
		return nil, exit.Errorf(exit.Usage, "%s looks like text, but is not UTF-8: save it as that", name)
	} else {
		secrets = []scan.Secret{{Label: name, Class: credential, Value: data}}
	}
	if key, err := mavlink.ParseKey(data); err == nil && len(secrets) == 1 && (len(data) != len(key) || !scan.IsText(data)) {
		secrets[0] = passkeySecret(name, key)
	}
	if len(secrets) == 0 {
		return nil, exit.Errorf(exit.Usage, "%s holds no secret", name)
	}
	for _, secret := range secrets {
		if n := len(secret.Value); n < scan.MinLength || n > scan.MaxLength {
			return nil, exit.Errorf(exit.Usage, "%s has %d bytes, and a secret can be searched for only with %d to %d", secret.Label, n, scan.MinLength, scan.MaxLength)
		}
	}
	return secrets, nil
}

// mostlyLetters keeps a list of secrets from being searched for as one binary key.
func mostlyLetters(data []byte) bool {
	plain := 0
	for _, c := range data {
		if ' ' <= c && c <= '~' || c == '\n' || c == '\r' {
			plain++
		}
	}
	return plain*5 >= len(data)*4
}

// assignment is NAME=VALUE as in a .env file, where a comment may follow. One of
// its groups holds the value. The = that pads base64 does not make an assignment.
var assignment = regexp.MustCompile(`^(?:export +)?[A-Za-z_]\w* *= *(?:"(.{6,}?)"|'(.{6,}?)'|["']?([^=].{5,}?))(?:\s+#.*)?$`)

func lines(name string, text []byte) []scan.Secret {
	pemBegin := []byte("-----BEGIN ")
	text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))
	var secrets []scan.Secret
	for number := 1; len(text) > 0; {
		line, rest, _ := bytes.Cut(text, []byte("\n"))
		value := bytes.TrimSpace(line)
		if bytes.HasPrefix(value, pemBegin) {
			// Decode passes over a damaged block, and over every line up to the next sound one.
			if block, after := pem.Decode(text); block != nil && bytes.Count(text[:len(text)-len(after)], pemBegin) == 1 {
				value, rest = nil, after
				if !strings.Contains(block.Type, "CERTIFICATE") && !strings.Contains(block.Type, "PUBLIC") {
					value = pem.EncodeToMemory(block)
				}
			}
		} else if match := assignment.FindSubmatch(value); match != nil {
			value = bytes.Join(match[1:], nil)
		} else if bytes.HasPrefix(value, []byte("#")) && (bytes.ContainsAny(value, " \t") || len(bytes.Trim(value, "#")) == 0) {
			value = nil // a comment; one word after # may be a password
		}
		if len(value) > 0 {
			secrets = append(secrets, scan.Secret{Label: fmt.Sprintf("%s:%d", name, number), Class: credential, Value: value})
		}
		number += bytes.Count(text[:len(text)-len(rest)], []byte("\n"))
		text = rest
	}
	return secrets
}
