package config

import (
	"crypto/rand"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// Source is what Load reads.
type Source struct {
	// File is the configuration file. Default: $TIERLOOP_CONFIG, else
	// tierloop.yaml in the working folder if it is there.
	File    string
	Environ []string // as from os.Environ
	Set     []string // KEY=VALUE, as after --set
	Vary    []string // KEY=A,B,C, as after --vary

	flags []assignment
}

// setting is a value as a layer gave it, and then as it was resolved.
type setting struct {
	key    *key
	path   []string
	node   *yaml.Node
	origin origin

	value     any // nil until resolved, and when that failed
	visited   bool
	resolving bool
}

func (s *setting) name() string { return strings.Join(s.path, ".") }

// isVariable reports whether it is a variable of the SUT's.
func (s *setting) isVariable() bool {
	return len(s.path) > 2 && s.path[0] == "sut" && s.path[len(s.path)-2] == "env"
}

type loader struct {
	file     string
	env      map[string]Secret // any variable may hold one
	used     map[string]bool   // variables that a value refers to
	settings map[string]*setting
	sections map[string]origin // where each was opened, for keys that are missing from it
	nodes    int               // read so far, since aliases can multiply them
	problems problems
	warnings problems
}

// Load makes the run environment. The error lists every problem and has the
// exit code for bad usage. Even then the Config is not nil: it holds the values
// that were sound, so that Check can add what the scenarios miss to the same list.
func Load(source Source) (*Config, error) {
	l := &loader{env: map[string]Secret{}, used: map[string]bool{}, settings: map[string]*setting{}, sections: map[string]origin{}}
	for _, entry := range source.Environ {
		name, value, _ := strings.Cut(entry, "=")
		l.env[name] = Secret{&value}
	}
	l.readDefaults()
	defaults := maps.Clone(l.settings)
	l.readFile(source.File)
	unknown := l.readEnv()
	l.readFlags(source)

	axes := l.readAxes(source.Vary)
	var first *Config
	for _, settings := range combinations(axes) {
		c := l.with(settings).build(cloneSettings(defaults), unknown)
		if c.varied = settings; first == nil {
			first, c.axes = c, axes
			continue
		}
		first.others = append(first.others, c)
		for _, p := range c.loaded.problems {
			if !slices.Contains(first.loaded.problems, p) {
				first.loaded.problems = append(first.loaded.problems, p)
			}
		}
	}
	return first, first.loaded.problems.err()
}

// build resolves the settings. A key whose value is wrong keeps its default.
func (l *loader) build(defaults map[string]*setting, unknown []string) *Config {
	c := &Config{loaded: l, inCompose: map[string]bool{}}
	for _, name := range slices.Sorted(maps.Keys(l.settings)) {
		s := l.settings[name]
		if l.resolve(s); s.value == nil && defaults[name] != nil {
			s = defaults[name]
			l.resolve(s)
		}
		if s.value != nil {
			model().store(reflect.ValueOf(c).Elem(), s.path, reflect.ValueOf(s.value))
		}
	}
	l.reportVariables(unknown)
	c.validate()
	return c
}

func (l *loader) readDefaults() {
	now := time.Now().UTC()
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir() // a container without a home
	}
	computed := map[string]string{
		"run.id":             now.Format("20060102-150405-") + strings.ToLower(rand.Text()[:4]),
		"run.reference_date": now.Format(time.DateOnly),
		"run.cache_dir":      filepath.Join(cache, "tierloop"),
	}
	for _, k := range model().all() {
		if text := k.tag.Get("default") + computed[k.String()]; text != "" && !k.inMap() {
			l.read(k, k.path, scalar(text), origin{})
		}
	}
}

// given returns the user's first setting at or below a key, or nil.
func (l *loader) given(section string) *setting {
	var first *setting
	for name, s := range l.settings {
		if s.origin.layer != byDefault && within(name, section) && (first == nil || name < first.name()) {
			first = s
		}
	}
	return first
}

// where returns the best place to point at for a key, which may be missing.
func (l *loader) where(name string) origin {
	for name != "" {
		if s := l.settings[name]; s != nil && s.origin.layer != byDefault {
			return s.origin
		}
		if at, ok := l.sections[name]; ok {
			return at
		}
		if s := l.given(name); s != nil {
			return s.origin
		}
		name = name[:max(strings.LastIndex(name, "."), 0)]
		if name == "run" {
			break // its keys have nothing to do with each other
		}
	}
	return origin{}
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}
