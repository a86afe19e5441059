package config_test

import (
	"os"
	"strings"
	"testing"

	"tierloop/internal/config"
	"tierloop/internal/test/testenv"
)

// keys-v1.txt lists the keys of format version 1, which users' files hold. Never change it.
func TestEveryReleasedKeyIsStillKnown(t *testing.T) {
	for key := range strings.FieldsSeq(string(testenv.Must(os.ReadFile("testdata/keys-v1.txt"))) + " canary.nonsense") {
		_, err := config.Load(config.Source{Set: []string{key + "=1"}})
		if unknown := err != nil && strings.Contains(err.Error(), "unknown key"); unknown != (key == "canary.nonsense") {
			t.Errorf("%s: %v", key, err)
		}
	}
}
