package config

import (
	"os"
	"reflect"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v4"
)

// assignment is one use of a key's own flag.
type assignment struct {
	key  *key
	flag string
	text string
}

// Flags collects the configuration's flags while a command line is parsed.
type Flags struct{ source Source }

// AddFlags adds the flags of tierloop run: one for each key that names one,
// --config, --set and --vary.
func AddFlags(set *pflag.FlagSet) *Flags {
	f := AddFileFlags(set)
	set.StringArrayVar(&f.source.Vary, "vary", nil, "Make any key an axis, as `KEY=A,B,C` or KEY=FROM..TO:STEP (repeatable)")
	for _, k := range model().all() {
		long, short, _ := strings.Cut(k.tag.Get("flag"), ",")
		if long == "" {
			continue
		}
		flag := set.VarPF(flagValue{f, k, long}, long, short, strings.TrimSuffix(k.tag.Get("doc"), "."))
		flag.DefValue = k.tag.Get("default")
		if k.typ.Kind() == reflect.Bool {
			flag.NoOptDefVal = "true"
		}
	}
	return f
}

// AddFileFlags adds only --config and --set, for commands that read few keys.
func AddFileFlags(set *pflag.FlagSet) *Flags {
	f := &Flags{}
	set.StringVar(&f.source.File, "config", "", "Configuration `file` (default "+FileName+", if it is there)")
	set.StringArrayVar(&f.source.Set, "set", nil, "Set any key, as `KEY=VALUE` (repeatable)")
	return f
}

// Load is the package's Load for these flags and the process's environment.
func (f *Flags) Load() (*Config, error) {
	f.source.Environ = os.Environ()
	return Load(f.source)
}

// flagValue only records, so that a bad flag is reported with every other problem.
type flagValue struct {
	flags *Flags
	key   *key
	name  string
}

func (v flagValue) String() string { return "" }

func (v flagValue) Set(text string) error {
	v.flags.source.flags = append(v.flags.source.flags, assignment{v.key, "--" + v.name, text})
	return nil
}

func (v flagValue) Type() string {
	if choices := v.key.choices(); len(choices) > 0 {
		return strings.Join(choices, "|")
	}
	return strings.TrimPrefix(v.key.typeName(), "list of ")
}

func (l *loader) readFlags(source Source) {
	for _, entry := range source.Set {
		at := origin{layer: byFlag, name: "--set"}
		if name, text, ok := strings.Cut(entry, "="); ok {
			l.assign(strings.Split(name, "."), text, at)
		} else {
			l.problems.add(at, "", "want KEY=VALUE, such as bench.host=jetson")
		}
	}
	lists := map[*key][]*yaml.Node{} // a list's flag can be repeated
	for _, a := range source.flags {
		node := scalar(a.text)
		if a.key.isList() {
			if len(a.key.choices()) == 0 && a.key.tag.Get("is") != "name" {
				lists[a.key] = append(lists[a.key], node) // a file's name may hold a comma
			} else {
				lists[a.key] = append(lists[a.key], commaSeparated(a.text)...)
			}
			node = &yaml.Node{Kind: yaml.SequenceNode, Content: lists[a.key]}
		}
		l.read(a.key, a.key.path, node, origin{layer: byFlag, name: a.flag})
	}
}
