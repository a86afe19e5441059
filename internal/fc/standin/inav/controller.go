package inav

import (
	"bytes"
	"errors"
	"time"

	"tierloop/e2e/fc/inav"
	"tierloop/e2e/msp"
)

// Settings is what the EEPROM holds.
type Settings struct {
	Provider      inav.Provider
	Features      msp.Features
	MinSatellites uint8
}

// Factory is the settings of a first boot, under which GPS is off.
func Factory() Settings {
	return Settings{Provider: inav.ProviderUblox, Features: 0x20400806, MinSatellites: 6}
}

// Configured is the factory settings with GPS over MSP switched on.
func Configured() Settings {
	s := Factory()
	s.Provider, s.Features = inav.ProviderMSP, s.Features|msp.FeatureGPS
	return s
}

var (
	errReboot = errors.New("reboot")
	errCrash  = errors.New("segmentation fault: gps_provider went from MSP to UBLOX while GPS was running")
)

// controller is one boot of the firmware, without its sockets.
type controller struct {
	settings Settings
	saved    *Settings
	gps      *gps
	flight   *navigator // nil while it stands still
}

func boot(saved *Settings) *controller {
	s := *saved
	if s.Provider == inav.ProviderUblox {
		s.Features &^= msp.FeatureGPS // no serial port has a receiver
	}
	return &controller{settings: s, saved: saved, gps: newGPS(s)}
}

// port is a serial port's receive buffer. It outlasts frames and connections.
type port struct{ buffer [msp.MaxRequest]byte }

// handle returns the bytes that answer a frame, if any, and an error when this
// boot ends with it.
func (c *controller) handle(p *port, f msp.Frame, uptime time.Duration) ([]byte, error) {
	if f.Kind != msp.Request {
		return nil, nil
	}
	c.gps.runUntil(uptime)
	copy(p.buffer[:], f.Payload)
	if f.Command == msp.CmdSensorGPS {
		// The size is not checked: a short payload ends in the buffer's old bytes.
		m, _ := msp.Unmarshal[msp.SensorGPS](p.buffer[:])
		if c.gps.store(m); c.flight != nil && c.gps.raw.Fix == msp.Fix3D && m.Satellites >= c.settings.MinSatellites {
			c.flight.take(m)
		}
	}
	payload, known := c.query(f)
	var err error
	if !known {
		known, err = c.change(f)
	}
	switch {
	case f.Command.IsSensor() || f.Flags&msp.NoReply != 0:
		return nil, err
	case !known:
		return f.Answer(msp.Refusal, nil).Bytes(), err
	}
	return f.Answer(msp.Reply, payload).Bytes(), err
}

func (c *controller) query(f msp.Frame) ([]byte, bool) {
	if c.flight != nil {
		if m := c.flight.answer(f.Command); m != nil {
			return msp.Marshal(m), true
		}
	}
	var m msp.Message
	switch f.Command {
	case msp.CmdAPIVersion:
		return []byte{0, 2, 5}, true
	case msp.CmdVariant:
		return []byte("INAV"), true
	case msp.CmdBoardInfo:
		return []byte("SITL\x00\x00\x02\x00\x04SITL"), true
	case msp.CmdBuildInfo:
		return []byte("Jan  1 202600:00:00stand-in"), true
	case msp.CmdHomeVector:
		return make([]byte, 5), true
	case msp.CmdLegacyStatus:
		return append(msp.Marshal(c.status())[:6], 0, 0, 0, 0, 0), true
	case msp.CmdStatus:
		return append(msp.Marshal(c.status()), make([]byte, 9)...), true // no flight mode is on
	case msp.CmdSetting:
		if value, _, _ := c.setting(f.Payload); value != nil {
			return []byte{*value}, true
		}
		return nil, false
	case msp.CmdVersion:
		m = msp.Version{Major: 9}
	case msp.CmdFeatures:
		m = c.settings.Features
	case msp.CmdRawIMU:
		m = msp.RawIMU{Mag: [3]int16{0, -1024, 0}}
	case msp.CmdAttitude:
		m = msp.Attitude{}
	case msp.CmdAltitude:
		m = msp.Altitude{}
	case msp.CmdRawGPS:
		m = c.gps.raw
	case msp.CmdGPSStatistics:
		m = c.gps.stats
	case msp.CmdSensorStatus:
		gps, ok := c.gps.sensor(), uint8(msp.SensorOK)
		m = msp.SensorStatus{Healthy: gps != msp.SensorUnavailable, Gyro: ok, Acc: ok, Mag: ok, Baro: ok, GPS: gps}
	default:
		return nil, false
	}
	return msp.Marshal(m), true
}

func (c *controller) status() msp.Status {
	sensors := [...]uint16{msp.SensorNone: 0x0087, msp.SensorOK: 0x008F, msp.SensorUnavailable: 0x8087}
	status := msp.Status{CycleTime: 501, Sensors: sensors[c.gps.sensor()], ArmingFlags: 0x42200}
	if c.flight != nil {
		status.ArmingFlags = 0xC // armed, and has been
	}
	return status
}

func (c *controller) change(f msp.Frame) (accepted bool, err error) {
	switch f.Command {
	case msp.CmdSetFeatures:
		features, err := msp.Unmarshal[msp.Features](f.Payload)
		if err == nil {
			c.settings.Features = features
		}
		return err == nil, nil
	case msp.CmdSetSetting:
		value, limits, rest := c.setting(f.Payload)
		if value == nil || len(rest) == 0 || rest[0] < limits[0] || rest[0] > limits[1] {
			return false, nil
		}
		*value = rest[0]
		if c.gps.enabled && c.gps.provider == inav.ProviderMSP && c.settings.Provider == inav.ProviderUblox {
			return true, errCrash
		}
		return true, nil
	case msp.CmdSave:
		*c.saved = c.settings
		return true, nil
	case msp.CmdReboot:
		return true, errReboot
	}
	return false, nil
}

// setting looks up the zero-terminated name at the start of a payload.
func (c *controller) setting(payload []byte) (value *uint8, limits [2]uint8, rest []byte) {
	name, rest, terminated := bytes.Cut(payload, []byte{0})
	switch {
	case terminated && string(name) == inav.SettingProvider:
		return (*uint8)(&c.settings.Provider), [2]uint8{0, uint8(inav.ProviderFake)}, rest
	case terminated && string(name) == inav.SettingMinSatellites:
		return &c.settings.MinSatellites, [2]uint8{5, 10}, rest
	}
	return nil, limits, nil
}
