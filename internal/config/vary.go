package config

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tierloop/internal/evidence/results"
)

const maxVariants = 10_000

var byVary = origin{layer: byFlag, name: "--vary"}

var (
	// rowKeys can differ between rows on one stack. Any other key needs a stack for each value.
	rowKeys = append([]string{
		"camera", "world", "tile_cache", "limits",
		"run.seed", "run.duration", "run.full", "run.clock", "run.log_level", "run.reference_date",
		"sut.command", "sut.env", "sut.defects", "sut.ready", "sut.stop_grace", "sut.fdr", "sut.texts", "sut.clock", "sut.evidence_paths", "report.pictures",
	}, firmwareParamKeys()...)
	// runKeys, other than those among rowKeys, say what the run as a whole does.
	runKeys = []string{"version", "run", "scenarios", "traceability", "canary", "passkey", "bench", "compare", "regress", "sut.strategies", "sut.research_strategies"}
)

func among(sections []string, name string) bool {
	return slices.ContainsFunc(sections, func(section string) bool { return within(name, section) })
}

// Variants has a configuration for each combination of the values of --vary. The first is c.
func (c *Config) Variants() []*Config { return append([]*Config{c}, c.others...) }

// Varied is the value that a variant has on each axis.
func (c *Config) Varied() []results.Setting { return c.varied }

// StackKey is the same for variants whose rows can run on one stack. Call it on
// the first variant, once the Compose files have been read through Substitute.
func (c *Config) StackKey(variant *Config) string {
	var key strings.Builder
	for _, name := range slices.Sorted(maps.Keys(variant.loaded.settings)) {
		if s := variant.loaded.settings[name]; s.value != nil && (!among(rowKeys, name) || c.inCompose[name]) {
			fmt.Fprintf(&key, "%s=%q ", name, format(s.value))
		}
	}
	return key.String()
}

// axis is one --vary.
type axis struct {
	key    string
	values []string
}

func (l *loader) readAxes(flags []string) (axes []axis) {
	combinations := 1
	for _, flag := range flags {
		name, list, ok := strings.Cut(flag, "=")
		if !ok {
			l.problems.add(byVary, "", "want KEY=A,B,C or KEY=FROM..TO:STEP, such as world.wind=0..12:4")
			continue
		}
		k, path := model(), strings.Split(name, ".")
		for i := 0; i < len(path) && k != nil && !k.isSecret(); i++ {
			k = l.child(k, path[:i+1], byVary)
		}
		values, err := axisValues(list)
		switch refuse := func(format string, args ...any) { l.problems.add(byVary, name, format, args...) }; {
		case k == nil:
		case k.isSecret():
			refuse("a secret cannot be varied, since the values appear in every report")
		case !k.isValue():
			refuse("is a section: name a key in it, such as %s.%s", name, example(k))
		case name == "run.fc_adapter" || name == "run.vio_strategy":
			refuse("is an axis already: list its values after --%s", k.tag.Get("flag"))
		case among(runKeys, name) && !among(rowKeys, name) && name != "run.fc" && name != "run.data":
			refuse("holds for a whole run: make a run for each value")
		case slices.ContainsFunc(axes, func(a axis) bool { return a.key == name }):
			refuse("is varied twice: give all its values at once")
		case err != nil:
			refuse("%v", err)
		case combinations*len(values) > maxVariants:
			refuse("makes more than %d combinations", maxVariants)
		default:
			axes, combinations = append(axes, axis{name, values}), combinations*len(values)
		}
	}
	return axes
}

// FROM..TO or FROM..TO:STEP, each number with the same unit or none.
var rangePattern = regexp.MustCompile(`^(-?\d+(?:\.\d+)?)([a-zA-Z]*)\.\.(-?\d+(?:\.\d+)?)([a-zA-Z]*)(?::(-?\d+(?:\.\d+)?)([a-zA-Z]*))?$`)

// axisValues splits at the commas that are not in a [list], and spells out ranges.
func axisValues(list string) (values []string, err error) {
	depth, start, seen := 0, 0, map[string]bool{}
	for i, r := range list + "," {
		switch r {
		case '[':
			depth++
		case ']':
			depth--
		}
		if r != ',' || depth > 0 && i < len(list) {
			continue
		}
		members := []string{strings.TrimSpace(list[start:i])}
		if m := rangePattern.FindStringSubmatch(members[0]); m != nil {
			if members, err = spellOut(m); err != nil {
				return nil, err
			}
		}
		for _, value := range members {
			if seen[value] {
				return nil, fmt.Errorf("has the value %.80q twice", value)
			}
			seen[value] = true
		}
		values, start = append(values, members...), i+1
	}
	return values, nil
}

func spellOut(m []string) (values []string, err error) {
	if m[5] == "" {
		m[5], m[6] = "1", m[4]
	}
	var numbers []float64
	decimals := 0
	for pair := range slices.Chunk(m[1:], 2) {
		n, _ := strconv.ParseFloat(pair[0], 64)
		if pair[1] != m[4] && n != 0 {
			return nil, fmt.Errorf("%.80s: write each number of a range in the same unit", m[0])
		}
		_, fraction, _ := strings.Cut(pair[0], ".")
		numbers, decimals = append(numbers, n), max(decimals, len(fraction))
	}
	from, steps := numbers[0], math.Floor((numbers[1]-numbers[0])/numbers[2]+1e-9)
	if !(steps >= 0 && steps < maxVariants) {
		return nil, fmt.Errorf("%.80s: want FROM..TO:STEP, where 1 to %d steps lead from the one to the other", m[0], maxVariants)
	}
	for i := range int(steps) + 1 {
		scale := math.Pow10(decimals) // so that 0.1 + 0.2 is 0.3
		value := math.Round((from+float64(i)*numbers[2])*scale) / scale
		if value == 0 {
			value = 0 // and not -0
		}
		values = append(values, strconv.FormatFloat(value, 'f', -1, 64)+m[4])
	}
	return values, nil
}

// combinations has the last axis changing fastest. Without axes there is one, which is empty.
func combinations(axes []axis) [][]results.Setting {
	all := [][]results.Setting{nil}
	for _, a := range axes {
		var longer [][]results.Setting
		for _, settings := range all {
			for _, value := range a.values {
				longer = append(longer, append(slices.Clip(settings), results.Setting{Key: a.key, Value: value}))
			}
		}
		all = longer
	}
	return all
}

// with copies a loader that has read its layers and resolved nothing yet, and adds settings.
// The copies share used, so that the secrets in any variant's variables are known to all.
func (l loader) with(settings []results.Setting) *loader {
	l.sections, l.settings = maps.Clone(l.sections), cloneSettings(l.settings)
	l.problems, l.warnings = slices.Clone(l.problems), slices.Clone(l.warnings)
	for _, s := range settings {
		l.assign(strings.Split(s.Key, "."), s.Value, byVary)
	}
	return &l
}

func cloneSettings(all map[string]*setting) map[string]*setting {
	clone := make(map[string]*setting, len(all))
	for name, s := range all {
		clone[name] = new(*s)
	}
	return clone
}
