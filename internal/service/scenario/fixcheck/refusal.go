// Package fixcheck judges the whole of each fix that a SUT sends in flight:
// whether the firmware would use it, and how it stands to the truth.
package fixcheck

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/link"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/msp"
	"tierloop/e2e/output"
)

// Inspector reads the SUT's link as the firmware does, and remembers why what
// the SUT sent gave the firmware no position.
type Inspector struct {
	MAVLink  bool              // the firmware's protocol; else it is MSP
	Verifier *mavlink.Verifier // nil when signing is off
	GPSID    uint8             // the receiver that the SUT is

	frames int
	causes map[string]cause // by kind
}

type cause struct {
	first string // the first case, with its values
	count int
}

const mspSetRawGPS msp.Command = 201

// Inspect returns the fix in a record, if it holds one.
func (in *Inspector) Inspect(r link.Record) (output.Fix, bool) {
	if r.Noise && r.Direction == link.FromSUT && r.Origin != link.Injected {
		in.note("noise", "bytes that are no frame of the controller's protocol, or have a bad checksum: % .12x", r.Bytes)
	}
	if !r.SentBySUT() {
		return output.Fix{}, false
	}
	in.frames++
	fix, isFix := output.FixIn(r)
	var refusal string
	if in.MAVLink {
		refusal = in.inspectMAVLink(mavlink.Frame(r.Bytes))
	} else {
		in.inspectMSP(r.Bytes)
	}
	if !isFix {
		return fix, false
	}
	if fix.Refusal = refusal; refusal == "" && fix.HasPosition() && !fix.Valid() {
		fix.Refusal = in.note("range", "a position of %v, which is not on Earth: want units of 1e-7 degrees", fix.Point)
	}
	switch {
	case fix.Refusal != "":
	case fix.Type < 3:
		in.note("type", "fix_type %d, want 3 (3D)", fix.Type)
	case fix.Satellites < output.MinSatellites:
		in.note("satellites", "%d satellites, want at least %d", fix.Satellites, output.MinSatellites)
	}
	return fix, true
}

// inspectMAVLink returns why the autopilot drops a GPS_INPUT, if it does.
func (in *Inspector) inspectMAVLink(frame mavlink.Frame) string {
	var unsigned error
	if in.Verifier != nil {
		unsigned = in.Verifier.Accept(frame) // every frame moves its sender's clock
	}
	switch name := frame.Name(); name {
	case "GPS_INPUT":
	case "HIL_GPS", "GPS_RAW_INT", "VISION_POSITION_ESTIMATE", "GLOBAL_VISION_POSITION_ESTIMATE", "ODOMETRY":
		in.note("message", "%s, which the GPS driver does not read: want GPS_INPUT", name)
		return ""
	default:
		return ""
	}
	gps, _ := mavlink.As[*apm.MessageGpsInput](frame)
	switch {
	case frame.Source() == mavlink.Autopilot:
		return in.note("ids", "GPS_INPUT from ids %v, the autopilot's own, which it drops: use %v", frame.Source(), mavlink.Companion)
	case errors.Is(unsigned, mavlink.ErrTooOld):
		_, timestamp := frame.Signature()
		behind := time.Duration(in.Verifier.Clock-timestamp) * 10 * time.Microsecond
		return in.note("clock", "a signing clock %v behind the autopilot's, which allows 1m", behind.Round(time.Minute/6))
	case errors.Is(unsigned, mavlink.ErrUnsigned):
		return in.note("unsigned", "GPS_INPUT without a signature: sign it, or declare signing off in the configuration")
	case unsigned != nil:
		return in.note("signature", "GPS_INPUT with a signature that the autopilot refuses: %v", unsigned)
	case gps != nil && gps.GpsId != in.GPSID:
		return in.note("gps_id", "gps_id %d, want %d", gps.GpsId, in.GPSID)
	case gps != nil && notANumber(gps) != "":
		return in.note("nan", "NaN in %s, which is not marked as ignored", notANumber(gps))
	}
	return ""
}

// notANumber names the first field that is NaN and not marked as ignored.
func notANumber(gps *apm.MessageGpsInput) string {
	for _, field := range []struct {
		name   string
		ignore apm.GPS_INPUT_IGNORE_FLAGS
		value  float32
	}{
		{"alt", apm.GPS_INPUT_IGNORE_FLAG_ALT, gps.Alt},
		{"hdop", apm.GPS_INPUT_IGNORE_FLAG_HDOP, gps.Hdop},
		{"vdop", apm.GPS_INPUT_IGNORE_FLAG_VDOP, gps.Vdop},
		{"vn or ve", apm.GPS_INPUT_IGNORE_FLAG_VEL_HORIZ, gps.Vn + gps.Ve},
		{"vd", apm.GPS_INPUT_IGNORE_FLAG_VEL_VERT, gps.Vd},
		{"speed_accuracy", apm.GPS_INPUT_IGNORE_FLAG_SPEED_ACCURACY, gps.SpeedAccuracy},
		{"horiz_accuracy", apm.GPS_INPUT_IGNORE_FLAG_HORIZONTAL_ACCURACY, gps.HorizAccuracy},
		{"vert_accuracy", apm.GPS_INPUT_IGNORE_FLAG_VERTICAL_ACCURACY, gps.VertAccuracy},
	} {
		if gps.IgnoreFlags&field.ignore == 0 && math.IsNaN(float64(field.value)) {
			return field.name
		}
	}
	return ""
}

func (in *Inspector) inspectMSP(bytes []byte) {
	const sensorGPSSize = 52
	switch frame, _ := msp.Parse(bytes); {
	case frame.Command == mspSetRawGPS:
		in.note("message", "MSP_SET_RAW_GPS, which the GPS driver does not read: want MSP2_SENSOR_GPS")
	case frame.Command == msp.CmdSensorGPS && len(frame.Payload) != sensorGPSSize:
		in.note("length", "MSP2_SENSOR_GPS of %d bytes, want %d: is its struct packed?", len(frame.Payload), sensorGPSSize)
	}
}

// note counts a cause, and returns the description of its first case.
func (in *Inspector) note(kind, format string, args ...any) string {
	if in.causes == nil {
		in.causes = map[string]cause{}
	}
	c := in.causes[kind]
	if c.count++; c.count == 1 {
		c.first = fmt.Sprintf(format, args...)
	}
	in.causes[kind] = c
	return c.first
}

// Explain says why the SUT's frames gave no usable fix, the commonest cause
// first. It has no counts, so that one fault reads the same in every row.
func (in *Inspector) Explain() string {
	causes := slices.SortedFunc(maps.Values(in.causes), func(a, b cause) int {
		if a.count != b.count {
			return b.count - a.count
		}
		return strings.Compare(a.first, b.first)
	})
	switch {
	case len(causes) > 1:
		return "the SUT sent " + causes[0].first + ", and also " + causes[1].first
	case len(causes) == 1:
		return "the SUT sent " + causes[0].first
	case in.frames == 0:
		return "the SUT sent nothing to the flight controller"
	}
	return "the SUT's link was up, and it sent no fix for a time"
}
