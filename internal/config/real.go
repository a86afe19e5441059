package config

import "tierloop/e2e"

// OwnSUT reports whether the run tests a SUT of the user's, not the placeholder.
func (c *Config) OwnSUT() bool {
	return !c.SUT.Placeholder && (c.Run.Tier == 2 || c.sutInCompose || c.SUT.hasImage())
}

// BindSUT records that a Compose file of the user's gives the SUT its image.
// Call it before Check.
func (c *Config) BindSUT() {
	for _, variant := range c.Variants() {
		variant.sutInCompose = true
	}
}

func (s SUT) hasImage() bool {
	for _, override := range s.Cells {
		if override.Image != "" {
			return true
		}
	}
	return s.Image != "" || s.Build.Context != ""
}

// Firmware returns the binding of an adapter's flight controller.
func (c *Config) Firmware(adapter e2e.Adapter) Firmware { return c.FC[string(adapter)] }

// RealFC reports whether an adapter runs real firmware, not the stand-in.
func (c *Config) RealFC(adapter e2e.Adapter) bool {
	return c.real(c.Run.FC, c.Firmware(adapter).Image != "")
}

// RealData reports whether scenarios get the user's recording or map, not the synthetic world.
func (c *Config) RealData() bool { return c.real(c.Run.Data, c.Data.Dir != "" || c.World.Map != "") }

// RealTileCache reports whether the SUT gets the user's tile cache, not a synthetic one.
// Synthetic tiles would not match a map of the user's.
func (c *Config) RealTileCache() bool {
	return c.real(c.Run.Data, c.TileCache.Dir != "" || c.World.Map != "")
}

// real never falls back: with a SUT of the user's, only an explicit choice gets less.
func (c *Config) real(choice string, bound bool) bool {
	if choice != "" {
		return choice == "real"
	}
	return bound || c.OwnSUT() || c.Run.RequireReal
}

// SteppedSUT reports whether the SUT can take its time from the harness. A stream cannot be stepped.
func (c *Config) SteppedSUT() bool {
	return !c.Camera.RTSP && (c.SUT.Clock == "stepped" || c.SUT.Clock == "" && !c.OwnSUT())
}
