package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"tierloop/e2e/sat"
	"tierloop/internal/base/text"
)

// validate adds the problems that no value has by itself.
func (c *Config) validate() {
	l := c.loaded
	for _, k := range model().all() {
		if k.fields != nil && k.child("type") != nil {
			l.validateUnion(k)
		}
	}
	c.validateSUT()
	c.validateFC()
	c.validateStrategies()
	for _, capability := range capabilities() {
		for _, name := range capability.required {
			if name = capability.section + "." + name; c.IsSet(capability.section) && !capability.partial {
				c.require(name, "missing: the other keys of %s need it", capability.section)
			}
		}
	}
	if c.Satellite.URL != "" {
		c.require("satellite.auth.type", "missing: with satellite.url, say which of %s", keyAt("satellite.auth.type").wanted())
		if c.Satellite.Auth.Type == sat.OAuth2 {
			c.require("satellite.auth.token_url", "missing: only the mock's is known")
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c.Limits)) {
		for _, name := range slices.Sorted(maps.Keys(c.Limits[id])) {
			if limit := c.Limits[id][name]; limit.Min != nil && limit.Max != nil && *limit.Min > *limit.Max {
				c.refuse("limits."+id+"."+name, "min %g is above max %g", *limit.Min, *limit.Max)
			}
		}
	}
	if c.Run.LastFailed && c.Run.Shard.Count > 1 {
		c.refuse("run.last_failed", "cannot go with --shard, since each machine has another last run")
	}
	if c.Run.Full && c.Run.Duration != 0 {
		c.choose("run.duration", "run.full")
	}
	if c.Run.RequireReal && c.Run.FC == "stand-in" {
		c.refuse("run.fc", "--require-real refuses stand-in flight controllers")
	}
	if c.Run.RequireReal && c.Run.Data == "synthetic" {
		c.refuse("run.data", "--require-real refuses synthetic data")
	}
}

// KnowScenarios makes a limit for any other scenario one of the problems that
// Check reports: a mistyped id would leave the scenario's own limit in force.
func (c *Config) KnowScenarios(ids []string) {
	for _, id := range slices.Sorted(maps.Keys(c.Limits)) {
		if id != AllScenarios && !slices.Contains(ids, id) {
			c.refuse("limits."+id, "no such scenario (nearest: %s)", strings.Join(text.Nearest(id, ids, 3), ", "))
		}
	}
}

func (c *Config) refuse(name, format string, args ...any) {
	c.loaded.problems.add(c.loaded.where(name), name, format, args...)
}

// choose settles two keys that exclude each other: the later layer wins.
func (c *Config) choose(a, b string) {
	l := c.loaded
	loser := a
	if layerA, layerB := l.given(a).origin.layer, l.given(b).origin.layer; layerA == layerB {
		c.refuse(a, "%s is set too: give one", b)
		return
	} else if layerA > layerB {
		loser = b
	}
	maps.DeleteFunc(l.settings, func(name string, _ *setting) bool { return within(name, loser) })
	k := keyAt(loser)
	model().store(reflect.ValueOf(c).Elem(), k.path, reflect.Zero(k.typ))
}

// require refuses a missing key, unless a mistyped neighbour may be that very key.
func (c *Config) require(name, format string, args ...any) {
	if !c.IsSet(name) && !c.loaded.accountedFor(name) {
		c.refuse(name, format, args...)
	}
}

// accountedFor reports whether a listed problem is about this key, or suggests it.
func (l *loader) accountedFor(name string) bool {
	return slices.ContainsFunc(l.problems, func(p problem) bool {
		return p.key == "" && p.origin.layer == byFile || within(p.key, name) || within(name, p.key) || p.meant != "" && within(name, p.meant)
	})
}

// validateUnion checks a section whose type key says which of the others apply.
func (l *loader) validateUnion(section *key) {
	typeKey := section.child("type").String()
	chosen := l.settings[typeKey]
	if chosen.value == nil || l.accountedFor(typeKey) {
		return
	}
	for _, field := range section.fields {
		name, owner := field.String(), field.tag.Get("for")
		switch given := l.given(name); {
		case owner == "":
		case owner == format(chosen.value):
			if given == nil && field.tag.Get("required") != "" && !l.accountedFor(name) {
				l.problems.add(chosen.origin, name, "missing: type %s needs it", owner)
			}
		case given == nil:
		case chosen.origin.layer == byDefault:
			l.problems.add(l.where(typeKey), typeKey, "missing: it is never inferred, so write type: %s", owner)
		case given.origin.layer < chosen.origin.layer:
			// A flag or a variable chose another type than the file's, whose keys go with it.
			given.value = nil
		default:
			l.problems.add(given.origin, name, "belongs to type %s, but the type is %s", owner, chosen.value)
		}
	}
}

func (c *Config) validateSUT() {
	s := c.SUT
	if s.Image != "" && s.Build.Context != "" {
		c.choose("sut.image", "sut.build")
	}
	if c.SUT.Build.Dockerfile != "" {
		c.require("sut.build.context", "missing: sut.build.dockerfile needs it")
	}
	if len(s.Defects) > 0 && c.OwnSUT() {
		c.refuse("sut.defects", "only the placeholder has defects to switch on")
	}
	// A second value for one of these would make the report name a cell that did not run.
	ours, owners := c.contractEnv(Cell{}, Addresses{}), map[string]string{}
	maps.Copy(ours, c.Satellite.Auth.Credentials().Env())
	for _, name := range slices.Sorted(maps.Keys(c.loaded.settings)) {
		path := c.loaded.settings[name].path
		variable := path[len(path)-1]
		if c.loaded.settings[name].key.tag.Get("keys") != "variable" {
			continue
		}
		overridable := within(owners[variable], "sut.cells") && !within(name, "sut.secrets")
		if _, reserved := ours[variable]; reserved {
			c.refuse(name, "tierloop sets this variable itself, from other keys")
		} else if first := owners[variable]; first != "" && !overridable {
			c.refuse(name, "%s sets the same variable", first)
		}
		owners[variable] = name
	}
}
