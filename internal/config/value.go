package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"

	"tierloop/internal/evidence/results"
)

// Size is a number of bytes. Its units are powers of 1024, as Docker's are.
type Size int64

func (s Size) String() string { return units.BytesSize(float64(s)) }

// kind is a type as users know it.
type kind struct {
	name, wanted string
	parse        func(string) (any, error)
}

// namedKinds are single values, whatever they are made of.
var namedKinds = map[reflect.Type]kind{
	reflect.TypeFor[time.Duration](): {"duration", "a duration with its unit, such as 90s or 5min", parseDuration},
	reflect.TypeFor[time.Time]():     {"date", "a date such as 2026-05-31", func(s string) (any, error) { return time.Parse(time.DateOnly, s) }},
	reflect.TypeFor[Size]():          {"size", "a size such as 64GiB", func(s string) (any, error) { return units.RAMInBytes(s) }},
	reflect.TypeFor[Secret]():        {"secret", "the secret, {file: PATH} or {env: NAME}", nil},
	reflect.TypeFor[results.Shard](): {"I/N", "I/N with I from 1 to N, such as 2/3", parseShard},
}

func kindOf(typ reflect.Type) kind {
	if named, ok := namedKinds[typ]; ok {
		return named
	}
	switch typ.Kind() {
	case reflect.Pointer, reflect.Slice:
		return kindOf(typ.Elem())
	case reflect.Bool:
		return kind{"bool", "true or false", parseBool}
	case reflect.Int, reflect.Int64:
		return kind{"int", "a whole number", func(s string) (any, error) { return strconv.ParseInt(s, 10, 64) }}
	case reflect.Float64:
		return kind{"number", "a number such as 2.5", parseNumber}
	case reflect.String:
		return kind{"text", "text", func(s string) (any, error) { return s, nil }}
	}
	panic("config: no kind for " + typ.String())
}

func (k *key) isPath() bool { return slices.Contains([]string{"file", "dir", "path"}, k.tag.Get("is")) }

func (k *key) typeName() string {
	name := kindOf(k.typ).name
	if k.isPath() {
		name = "path"
	}
	if k.isList() {
		return "list of " + name
	}
	return name
}

func (k *key) wanted() string {
	if choices := k.choices(); len(choices) > 0 {
		return alternatives(choices)
	}
	return kindOf(k.typ).wanted
}

func alternatives(words []string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " or " + words[last]
	}
	return words[0]
}

// parse is the one way from text to a value, whichever layer the text came through.
func (k *key) parse(typ reflect.Type, text string) (reflect.Value, error) {
	if typ.Kind() == reflect.Pointer {
		value, err := k.parse(typ.Elem(), text)
		pointer := reflect.New(typ.Elem())
		if err == nil {
			pointer.Elem().Set(value)
		}
		return pointer, err
	}
	kind, choices := kindOf(typ), k.choices()
	if kind.name != "text" || len(choices) > 0 {
		text = strings.TrimSpace(text)
	}
	parsed, err := kind.parse(text)
	if err != nil || len(choices) > 0 && !slices.Contains(choices, text) {
		return reflect.Value{}, fmt.Errorf("want %s, got %.80q", k.wanted(), text)
	}
	value := reflect.ValueOf(parsed).Convert(typ)
	for bound, beyond := range map[string]int{"min": -1, "max": 1} {
		if limit, err := kind.parse(k.tag.Get(bound)); err == nil && kind.name != "text" && compare(value, reflect.ValueOf(limit)) == beyond {
			return value, fmt.Errorf("%s is out of range: the %simum is %s", text, bound, k.tag.Get(bound))
		}
	}
	if text == "" && k.tag.Get("is") != "command" && (k.tag.Get("default") != "" || k.isList() || k.isPath()) {
		return value, errors.New("is empty: give a value or leave it out")
	}
	return value, checkForm(k.tag.Get("is"), text)
}

func compare(a, b reflect.Value) int {
	if a.CanFloat() {
		return cmp.Compare(a.Float(), b.Float())
	}
	return cmp.Compare(a.Int(), b.Int())
}

func parseBool(text string) (any, error) {
	switch strings.ToLower(text) {
	case "yes", "on":
		return true, nil
	case "no", "off":
		return false, nil
	}
	return strconv.ParseBool(text)
}

func parseNumber(text string) (any, error) {
	number, err := strconv.ParseFloat(text, 64)
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return nil, strconv.ErrRange
	}
	return number, err
}

func parseShard(text string) (any, error) {
	index, count, _ := strings.Cut(text, "/")
	i, errI := strconv.Atoi(index)
	n, errN := strconv.Atoi(count)
	if errI != nil || errN != nil || i < 1 || i > n {
		return nil, strconv.ErrSyntax
	}
	return results.Shard{Index: i, Count: n}, nil
}

// unitWords lists each longer word before its prefixes.
var unitWords = strings.NewReplacer(
	"hours", "h", "hour", "h", "hrs", "h", "hr", "h",
	"minutes", "m", "minute", "m", "mins", "m", "min", "m",
	"seconds", "s", "second", "s", "secs", "s", "sec", "s",
)

func parseDuration(text string) (any, error) {
	var compact strings.Builder
	afterDigit := false
	for _, word := range strings.Fields(strings.ToLower(text)) {
		if afterDigit && isDigit(word[0]) {
			return nil, strconv.ErrSyntax // "1 30s" is not 130 seconds
		}
		afterDigit = isDigit(word[len(word)-1])
		compact.WriteString(word)
	}
	return time.ParseDuration(unitWords.Replace(compact.String()))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// madeOf reports whether text has only ASCII letters, digits and the extra characters.
func madeOf(text, extra string) bool {
	return text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"+extra) == ""
}

func checkForm(form, text string) error {
	switch form {
	case "name":
		return results.CheckName("the name", text)
	case "remote":
		if !path.IsAbs(text) {
			return fmt.Errorf("want an absolute path, got %.80q", text)
		}
	case "url":
		// The text is not quoted back: it may hold a password.
		if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return errors.New("want a URL such as http://satellite:8080")
		} else if u.User != nil {
			return errors.New("holds credentials: put them under satellite.auth, which keeps them out of reports")
		}
	case "address":
		host, port, _ := net.SplitHostPort(text)
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || host == "" {
			return fmt.Errorf("want HOST:PORT, got %.80q", text)
		}
	case "regexp":
		_, err := regexp.Compile(text)
		return err
	}
	return nil
}

// classes are the classes of value that canary.allow can name.
var classes = []string{"passkey", "credential", "identifier", "address"}

func checkMapKey(form, name string) error {
	switch form {
	case "variable":
		if !madeOf(name, "_") || isDigit(name[0]) {
			return errors.New("not a variable's name: want letters, digits and _")
		}
	case "parameter":
		if !madeOf(name, "_") {
			return errors.New("not a parameter's name: want letters, digits and _")
		}
	case "class":
		if !slices.Contains(classes, name) {
			return fmt.Errorf("unknown class: want %s", alternatives(classes))
		}
	}
	return nil
}
