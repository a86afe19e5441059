package agent

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"tierloop/internal/evidence/scan"
)

func environmentText(env map[string]string) ([]byte, error) {
	// Single quotes: systemd 245 keeps the backslashes between double ones.
	escape := strings.NewReplacer(`'`, `'"'"'`)
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if !utf8.ValidString(env[name]) || strings.ContainsRune(env[name], 0) {
			return nil, fmt.Errorf("the value of %s is not text, which systemd requires", name)
		}
		text = fmt.Appendf(text, "%s='%s'\n", name, escape.Replace(env[name]))
	}
	return text, nil
}

// boardSecrets returns what looks like a secret among a process's variables.
func boardSecrets(pid int, unit string) (map[string]string, error) {
	environ, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	secrets := map[string]string{}
	for entry := range strings.SplitSeq(string(environ), "\x00") {
		name, value, _ := strings.Cut(entry, "=")
		if secret := scan.Guess(name, value); secret != "" {
			secrets[name+" of "+unit] = secret
		}
	}
	return secrets, err
}
