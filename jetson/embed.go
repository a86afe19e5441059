// Package jetson holds the Tier-2 files that "tierloop init" copies into a
// user's project.
package jetson

import "embed"

// Files holds run-tier2.sh and tier2.service.
//
//go:embed run-tier2.sh tier2.service
var Files embed.FS
