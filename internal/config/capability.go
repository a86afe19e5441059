package config

import (
	"slices"

	"tierloop/e2e"
	"tierloop/internal/fc"
)

// Demand is what one planned row that will run depends on.
type Demand struct {
	ID    string
	Cell  Cell
	Needs e2e.Need
}

// capability is a role that a section of the configuration binds.
type capability struct {
	section  string
	role     string
	required []string // below section
	optional []string
	partial  bool // its optional keys make sense without the required ones

	needs func(*Config, Demand) bool
	// lacks returns what to do when a row that needs the role cannot have it.
	lacks func(*Config, Demand) string
}

func needing(need e2e.Need) func(*Config, Demand) bool {
	return func(_ *Config, d Demand) bool { return d.Needs.Has(need) }
}

// capabilities is the closed registry. Whether a firmware image exists is for
// the engine to say, so the flight controllers lack nothing here.
func capabilities() []capability {
	var controllers []capability
	for _, name := range fc.Names() {
		controllers = append(controllers, capability{
			section: "fc." + name, role: "the " + name + " firmware", required: []string{"image", "binary"}, optional: []string{"params", "params_file"}, partial: true,
			needs: func(c *Config, d Demand) bool {
				return d.Needs.Has(e2e.FlightController) && string(d.Cell.Adapter) == name && (c.RealFC(d.Cell.Adapter) || c.FC[name].Image == "")
			},
		})
	}
	return slices.Concat(otherCapabilities[:1], controllers, otherCapabilities[1:])
}

func when(lacking bool, fix string) string {
	if lacking {
		return fix
	}
	return ""
}

var otherCapabilities = []capability{
	{
		section: "sut", role: "a SUT", required: []string{"image"}, partial: true,
		optional: []string{"build", "command", "env", "unit", "paths", "ready", "stop_grace", "fdr", "evidence_paths"},
		needs:    needing(e2e.SUT),
		lacks: func(c *Config, d Demand) string {
			if c.Run.RequireReal && !c.OwnSUT() {
				return "--require-real refuses the placeholder: set sut.image or sut.build.context"
			}
			s := c.SUT.For(d.Cell)
			return when(c.Run.Tier == 1 && !c.sutInCompose && c.SUT.hasImage() && !s.hasImage(), "sut.cells gives no image for "+string(d.Cell.Adapter)+"/"+d.Cell.Strategy+": add one, or set sut.image")
		},
	},
	{section: "satellite", role: "the satellite service", optional: []string{"url", "auth"}, needs: needing(e2e.Satellite)},
	{
		section: "data", role: "flight data", required: []string{"dir"}, optional: []string{"expected_results"},
		needs: func(c *Config, d Demand) bool { return d.Needs.Has(e2e.FlightData) && c.RealData() },
		lacks: func(c *Config, _ Demand) string {
			return when(c.Data.Dir == "" && c.World.Map == "", "set it to your recording, or world.map to a map"+c.orSynthetic())
		},
	},
	{
		section: "tile_cache", role: "a tile cache", required: []string{"dir"},
		needs: func(c *Config, d Demand) bool { return d.Needs.Has(e2e.TileCache) && c.RealTileCache() },
		lacks: func(c *Config, _ Demand) string {
			return when(c.TileCache.Dir == "", "set it to a prebuilt cache (tierloop import map makes one)"+c.orSynthetic())
		},
	},
	{
		section: "bench", role: "a bench", required: []string{"host"}, optional: []string{"stand_in"}, partial: true,
		needs: func(c *Config, _ Demand) bool { return c.Run.Tier == 2 },
		lacks: func(c *Config, _ Demand) string {
			if c.Run.RequireReal && c.Bench.StandIn {
				return "--require-real refuses bench.stand_in"
			}
			return when(len(c.Bench.Host) == 0, "set it or TIER2_HOST to the board's ssh name, or to localhost on the board itself")
		},
	},
	{
		section: "chamber", role: "a thermal chamber", required: []string{"name"}, optional: []string{"ambient_c"},
		needs: func(c *Config, _ Demand) bool { return c.Run.EnableChamber },
		lacks: func(c *Config, _ Demand) string {
			return when(c.Chamber.Name == "", "name the chamber that the bench stands in, or leave out --enable-chamber")
		},
	},
}

func (c *Config) orSynthetic() string {
	return when(!c.Run.RequireReal, ", or run with --data synthetic")
}

// Check compares the rows that will run with the bindings. The error lists what
// they lack together with every problem that Load found. The warnings name
// bindings that no row uses.
func (c *Config) Check(demands []Demand) (warnings []string, err error) {
	l := c.loaded
	missing, unused := slices.Clone(l.problems), slices.Clone(l.warnings)
	if len(demands) == 0 {
		demands = []Demand{{ID: "the run"}} // the bench and the chamber are asked for by flags
	}
	for _, role := range capabilities() {
		var users []string
		fix := ""
		for _, d := range demands {
			if !role.needs(c, d) {
				continue
			}
			if !slices.Contains(users[:min(len(users), 2)], d.ID) {
				users = append(users, d.ID)
			}
			if fix == "" && role.lacks != nil {
				fix = role.lacks(c, d)
			}
		}
		if given := l.given(role.section); len(users) == 0 && given != nil {
			unused.add(l.where(role.section), role.section, "not used: nothing in this run needs %s from it", role.role)
		}
		if fix == "" {
			continue
		}
		if name := role.section + "." + role.required[0]; !l.accountedFor(name) {
			missing.add(l.where(name), name, "%s %s: %s", who(users), role.role, fix)
		}
	}
	return unused.lines(), missing.err()
}

func who(users []string) string {
	if len(users) == 1 {
		return users[0] + " needs"
	}
	return users[0] + " and others need"
}
