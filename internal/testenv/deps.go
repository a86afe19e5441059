//go:build deps

package testenv

import (
	_ "github.com/agnivade/levenshtein"
	_ "github.com/bluenviron/gomavlib/v3"
	_ "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"
	_ "github.com/compose-spec/compose-go/v2/cli"
	_ "github.com/docker/docker/client"
	_ "github.com/docker/go-units"
	_ "github.com/gocarina/gocsv"
	_ "github.com/google/go-cmp/cmp"
	_ "github.com/schollz/progressbar/v3"
	_ "github.com/shirou/gopsutil/v3/cpu"
	_ "github.com/shirou/gopsutil/v3/mem"
	_ "github.com/shirou/gopsutil/v3/process"
	_ "golang.org/x/oauth2/clientcredentials"
	_ "golang.org/x/sync/errgroup"
	_ "golang.org/x/term"
	_ "golang.org/x/text/encoding/unicode"
)
