package placeholder

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"tierloop/e2e/mavlink"
	"tierloop/e2e/sat"
	"tierloop/internal/fc"
	"tierloop/internal/wire"
)

// Config is the SUT's environment. Whatever is unset there is done without.
type Config struct {
	// Log takes what the SUT says. The default is standard error.
	Log *log.Logger

	changes changes
	leak    leak
	debug   bool

	adapter, strategy, runID            string
	protocol                            fc.Protocol
	fcNetwork                           string
	fcAddress, gcsAddress, clockAddress string // without their schemes
	camera                              camera
	satellite                           *sat.Client
	key                                 *mavlink.Key

	fdrDir, tileDir, frameDir string
	fdrCap                    int64
}

func (c Config) debugf(format string, args ...any) {
	if c.debug {
		c.Log.Printf(format, args...)
	}
}

// FromEnv reads the variables that every SUT is given, PLACEHOLDER_DEFECTS,
// PLACEHOLDER_LEAK and PLACEHOLDER_FDR_CAP.
func FromEnv(getenv func(string) string) (Config, error) {
	c := Config{
		Log:      log.New(os.Stderr, "", log.LstdFlags|log.Lmicroseconds|log.LUTC),
		adapter:  cmp.Or(getenv("FC_ADAPTER"), "ardupilot"),
		strategy: cmp.Or(getenv("VIO_STRATEGY"), "okvis2"),
		debug:    getenv("LOG_LEVEL") == "debug",
		runID:    getenv("RUN_ID"),
		fdrDir:   getenv("FDR_DIR"),
		tileDir:  getenv("TILE_CACHE_DIR"),
		frameDir: getenv("FRAME_DIR"),
	}
	var problems []error
	note := func(variable string, err error) {
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", variable, err))
		}
	}
	address := func(variable, scheme string) string {
		value := getenv(variable)
		rest, ok := strings.CutPrefix(value, scheme+"://")
		if !ok && value != "" {
			note(variable, fmt.Errorf("got %q, want %s://HOST:PORT", value, scheme))
		}
		return rest
	}

	var err error
	c.changes, err = parseChanges(getenv("PLACEHOLDER_DEFECTS"))
	note("PLACEHOLDER_DEFECTS", err)
	c.fdrCap, err = units.RAMInBytes(cmp.Or(getenv("PLACEHOLDER_FDR_CAP"), "64GiB"))
	note("PLACEHOLDER_FDR_CAP", err)

	c.camera, err = readCamera(getenv("CAMERA_FILE"))
	note("CAMERA_FILE", err)

	controller, err := fc.Named(c.adapter)
	if note("FC_ADAPTER", err); err == nil {
		if c.fcNetwork, c.protocol = controller.Network, controller.Protocol; strings.HasPrefix(getenv("FC_ADDRESS"), "tcp://") {
			c.fcNetwork = "tcp"
		}
		c.fcAddress = address("FC_ADDRESS", c.fcNetwork)
	}
	c.clockAddress = address("CLOCK_ADDRESS", "tcp")
	c.gcsAddress = address("GCS_ADDRESS", "udp")

	if path := getenv("MAVLINK_SIGNING_PASSKEY_FILE"); path != "" {
		key, err := mavlink.ReadKey(path)
		c.key = &key
		note("MAVLINK_SIGNING_PASSKEY_FILE", err)
	}
	if slices.Contains(c.changes.names, "leak-passkey") {
		c.leak, err = parseLeak(getenv("PLACEHOLDER_LEAK"), c.key)
		note("PLACEHOLDER_LEAK", err)
	}
	if url := getenv(sat.EnvURL); url != "" {
		auth, err := sat.AuthFromEnv(getenv)
		if err == nil {
			c.satellite, err = sat.New(wire.Direct, url, auth)
		}
		note(sat.EnvURL, err)
	}
	return c, errors.Join(problems...)
}
