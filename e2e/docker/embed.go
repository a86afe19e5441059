// Package docker carries the stack's description, so that tierloop works
// outside its checkout.
package docker

import "embed"

// The names in Files.
const (
	ComposeFile = "docker-compose.test.yml"
	Tier2File   = "docker-compose.tier2-bridge.yml" // laid over ComposeFile
	PasskeyFile = "secrets/mavlink_passkey"
)

// Files holds the Compose files and the TEST ONLY passkey.
//
//go:embed *.yml secrets/mavlink_passkey
var Files embed.FS
