package scan

import (
	"net/url"
	"regexp"
	"strings"
)

var (
	secretName = regexp.MustCompile(`(?i)(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|KEY|CREDENTIALS?|(^|_)(PASS|PWD|PSK|AUTH|JWT))(_?\d+|_HEX|_B64|_BASE64|_VALUE)?$`)
	// Such a value would be found in every log: a path, a word or a small number.
	commonplace = regexp.MustCompile(`^((/[\w.@-]+)+/?|[A-Z]?[a-z]{1,11}|\d{1,8})$`)
	opaque      = regexp.MustCompile(`^[\w+/=.-]{20,}$`)
	caseChange  = regexp.MustCompile(`[a-z][A-Z0-9]|[0-9][A-Za-z]`)
)

// Guess returns the secret in a variable that nobody declared as one, or "". It
// goes by the name, by a URL's password, and by a value that looks random.
func Guess(name, value string) string {
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		value, _ = u.User.Password()
	} else if !secretName.MatchString(name) && !looksRandom(value) {
		return ""
	}
	if len(value) < MinLength || len(value) > MaxLength || commonplace.MatchString(value) {
		return ""
	}
	return value
}

// looksRandom wants both cases, which leaves out digests and UUIDs.
func looksRandom(value string) bool {
	return opaque.MatchString(value) && value != strings.ToLower(value) && value != strings.ToUpper(value) &&
		len(caseChange.FindAllString(value, -1)) >= len(value)/5
}
