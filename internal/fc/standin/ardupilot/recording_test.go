package ardupilot

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
	"tierloop/internal/test/recording"
)

// replay sends the stand-in all that the firmware was sent, at the same times.
// It returns what the stand-in said on SERIAL0.
func replay(t *testing.T, r recording.Recording) []recording.Event {
	var said []recording.Event
	var wall time.Time
	a := New(r.SITL.Params, geo.FromE7(500800000, 361099996), func() time.Time { return wall })
	const observer, sut = 0, 1
	a.AddPort(func(b []byte) {
		for f := range mavlink.Split(b) {
			said = append(said, recording.Event{At: a.now, Frame: f})
		}
	})
	a.AddPort(func([]byte) {})
	for _, e := range r.Events {
		if err := a.Advance(e.At); err != nil {
			t.Fatal(err)
		}
		wall = e.Time
		from := sut
		if e.Frame.Source().System == 250 {
			from = observer
		}
		if err := a.Receive(from, e.Frame); err != nil {
			t.Fatal(err)
		}
	}
	return said
}

type change struct {
	at    time.Duration
	value string
}

func (c change) String() string { return fmt.Sprintf("\n%.2f s: %s", c.at.Seconds(), c.value) }

// changes lists each new value of an aspect of the autopilot's own messages.
func changes(events []recording.Event, aspect func(mavlink.Message) string) (list []change) {
	for _, e := range events {
		if e.Frame.Source() != mavlink.Autopilot {
			continue
		}
		if value := aspect(e.Frame.Message()); value != "" && (len(list) == 0 || list[len(list)-1].value != value) {
			list = append(list, change{e.At, value})
		}
	}
	return list
}

func of[M mavlink.Message](show func(M) any) func(mavlink.Message) string {
	return func(m mavlink.Message) string {
		if m, ok := m.(M); ok {
			return fmt.Sprintf("%+v", show(m))
		}
		return ""
	}
}

var aspects = map[string]func(mavlink.Message) string{
	"heartbeat": of(func(m *apm.MessageHeartbeat) any { return m }),
	"EKF flags": of(func(m *apm.MessageEkfStatusReport) any { return int(m.Flags) }),
	"GPS health": of(func(m *apm.MessageSysStatus) any {
		return m.OnboardControlSensorsHealth & apm.MAV_SYS_STATUS_SENSOR_GPS
	}),
	"GPS": of(func(m *apm.MessageGpsRawInt) any {
		if m.TimeUsec = 0; m.FixType == apm.GPS_FIX_TYPE_RTK_FIXED && m.SatellitesVisible == 10 {
			return fmt.Sprint("the simulated receiver at ", m.Lat, m.Lon, m.Eph, m.Epv, m.HAcc)
		}
		return m
	}),
	"results": of(func(m *apm.MessageCommandAck) any { return m }),
	"texts": of(func(m *apm.MessageStatustext) any {
		for _, part := range []string{"ArduPilot Ready", " MAV", "IMU0 is using", "IMU0 stopped", "IMU0 init"} {
			if strings.Contains(m.Text, part) && !strings.Contains(m.Text, "EKF2") {
				return m.Text
			}
		}
		return ""
	}),
}

func TestTheStandInDoesWhatTheFirmwareDid(t *testing.T) {
	// Most reports come once a second, so a change may show one report apart.
	const tolerance = 1200 * time.Millisecond
	for _, name := range []string{
		"ekf_source_set", "gps_input_1hz", "gps_input_5hz_ekf_loss_recovery", "gps_input_field_mapping",
		"gps_input_poor_accuracy", "gps_input_position_steps", "gps_input_single", "gps_input_sparse",
		"gps_type_old_name_sim_gps_answers", "params_no_injection", "streams_and_version",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := recording.Load(t, name)
			said := replay(t, r)
			tooLate := func(c change) bool { return c.at > r.Events[len(r.Events)-1].At-tolerance }
			for what, aspect := range aspects {
				want, got := slices.DeleteFunc(changes(r.Events, aspect), tooLate), slices.DeleteFunc(changes(said, aspect), tooLate)
				if !slices.EqualFunc(want, got, func(a, b change) bool { return a.value == b.value && (a.at-b.at).Abs() <= tolerance }) {
					t.Errorf("%s of the firmware: %v\nof the stand-in: %v", what, want, got)
				}
			}
		})
	}
}

func TestTheStandInAcceptsTheSignaturesThatTheFirmwareAccepted(t *testing.T) {
	r := recording.Load(t, "signing_sut_link")
	var want, got []int32
	for _, trial := range r.Trials {
		if trial.Accepted && !strings.Contains(trial.Step, "SERIAL0") { // those are not on this link
			want = append(want, trial.Lat)
		}
	}
	r.Events = slices.DeleteFunc(r.Events, func(e recording.Event) bool {
		input, ok := mavlink.As[*apm.MessageGpsInput](e.Frame)
		return ok && input.Lat >= 500812359 || e.Frame.Source().System == 250
	})
	// Nothing is forwarded to SERIAL0 until it has sent something.
	hello := (&mavlink.Encoder{Source: mavlink.Address{System: 250}}).Encode(&apm.MessageHeartbeat{})
	r.Events = slices.Insert(r.Events, 0, recording.Event{Frame: hello})
	for _, e := range replay(t, r) {
		if input, ok := mavlink.As[*apm.MessageGpsInput](e.Frame); ok {
			got = append(got, input.Lat)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("accepted %v, want %v", got, want)
	}
}
