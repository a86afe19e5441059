package kite_test

import (
	"maps"
	"net"
	"os"
	"slices"
	"testing"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e"
	"tierloop/e2e/mavlink"
	"tierloop/internal/base/exit"
	"tierloop/internal/cli"
	"tierloop/internal/config"
	"tierloop/internal/docker/compose"
	"tierloop/internal/fc/drivers"
	"tierloop/internal/test/fctest"
	"tierloop/internal/test/kite"
	"tierloop/internal/test/testenv"
)

func TestMain(m *testing.M) {
	drivers.Add(kite.Record, kite.Driver{})
	os.Exit(m.Run())
}

func TestItCanBeConfigured(t *testing.T) {
	c := testenv.Must(config.Load(config.Source{Set: []string{"run.fc_adapter=kite", "fc.kite.params.string_m=30"}}))
	if got := c.FirmwareParams("kite"); !maps.Equal(got, map[string]string{"STRING_M": "30"}) {
		t.Errorf("its parameters are %v", got)
	}
	if got := c.Addresses("kite", e2e.FlightController).FC; got != "udp://kite-sitl:14560" {
		t.Errorf("the SUT is sent to %q", got)
	}
	_, err := config.Load(config.Source{Set: []string{"run.fc_adapter=px4"}})
	testenv.WantError(t, err, "want ardupilot, inav or kite")
}

func TestItHasItsCommands(t *testing.T) {
	for name, want := range map[string]exit.Code{"kite": exit.Verified, "px4": exit.Usage} {
		if got := cli.Main([]string{"internal", "boot", name}, nil); got != want {
			t.Errorf("booting %s exits %d, want %d", name, got, want)
		}
	}
}

func TestItHasAServiceInTheStack(t *testing.T) {
	project := testenv.Must(compose.Load(t.Context(), compose.Source{}))
	layout := testenv.Must(project.Layout("test", []string{"kite-sitl"}))
	if command := layout.Services["kite-sitl"].Config.Cmd; len(command) < 2 || !slices.Equal(command[:2], []string{"serve", "kite"}) {
		t.Errorf("its service runs %q", command)
	}
}

func TestTheSUTHearsItThroughATap(t *testing.T) {
	sut := testenv.Must(net.Dial("udp", fctest.Tap(t, "kite", "", nil).SUT.String()))
	defer sut.Close()
	conn := mavlink.NewConn(sut, mavlink.Encoder{Source: mavlink.Companion})
	testenv.Check(t, conn.Send(mavlink.Heartbeat(apm.MAV_TYPE_ONBOARD_CONTROLLER)))
	if heartbeat, ok := mavlink.As[*apm.MessageHeartbeat](testenv.Must(conn.Next())); !ok || heartbeat.Type != apm.MAV_TYPE_KITE {
		t.Errorf("the SUT got %+v", heartbeat)
	}
}
