// Package pytest holds the pytest plugin, which is to Python what package e2e is to Go.
package pytest

import _ "embed"

// Module is the name by which Python imports the plugin.
const Module = "tierloop"

// Source is the plugin.
//
//go:embed tierloop.py
var Source string
