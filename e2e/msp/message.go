package msp

import (
	"encoding/binary"
	"fmt"
)

// Message is a payload with a fixed layout: its fields in order, little-endian.
type Message interface{ Command() Command }

// Marshal returns m's payload.
func Marshal(m Message) []byte {
	b, err := binary.Append(nil, binary.LittleEndian, m)
	if err != nil {
		panic(err) // only a type without a fixed layout fails
	}
	return b
}

// Encode returns m as a V2 frame.
func Encode(kind Kind, m Message) []byte {
	return Frame{Kind: kind, Command: m.Command(), Payload: Marshal(m)}.Bytes()
}

// Unmarshal decodes a payload. Extra bytes are allowed, since newer firmware
// appends fields.
func Unmarshal[M Message](payload []byte) (M, error) {
	var m M
	if _, err := binary.Decode(payload, binary.LittleEndian, &m); err != nil {
		return m, fmt.Errorf("%s has %d bytes, want %d", m.Command(), len(payload), binary.Size(m))
	}
	return m, nil
}

// Message returns the payload as one of this package's types, by value, or nil
// when f holds none of them in full.
func (f Frame) Message() Message {
	decode := decoders[f.Command]
	if decode == nil {
		return nil
	}
	return decode(f.Payload)
}

var decoders = map[Command]func([]byte) Message{
	CmdVersion:       decoder[Version],
	CmdFeatures:      decoder[Features],
	CmdRawIMU:        decoder[RawIMU],
	CmdRawGPS:        decoder[RawGPS],
	CmdAttitude:      decoder[Attitude],
	CmdAltitude:      decoder[Altitude],
	CmdSensorStatus:  decoder[SensorStatus],
	CmdGPSStatistics: decoder[GPSStatistics],
	CmdSensorGPS:     decoder[SensorGPS],
	CmdStatus:        decoder[Status],
	CmdAirSpeed:      decoder[AirSpeed],
}

func decoder[M Message](payload []byte) Message {
	m, err := Unmarshal[M](payload)
	if err != nil {
		return nil
	}
	return m
}

// SensorGPS is the position that a navigation computer gives the controller.
type SensorGPS struct {
	Instance   uint8
	Week       uint16
	TimeOfWeek uint32 // ms
	FixType    uint8  // 2 is 2D and 3 is 3D, unlike RawGPS.Fix
	Satellites uint8
	// iNav's header says cm, but the firmware divides by ten to get cm.
	HorizontalAccuracy, VerticalAccuracy uint16 // mm
	SpeedAccuracy                        uint16 // cm/s
	HDOP                                 uint16 // hundredths
	Lon, Lat                             int32  // 1e-7 degrees
	Alt                                  int32  // cm above sea level
	VelNorth, VelEast, VelDown           int32  // cm/s
	Course                               uint16 // centidegrees
	Yaw                                  uint16 // centidegrees, or NoYaw
	Year                                 uint16
	Month, Day, Hour, Minute, Second     uint8
}

// NoYaw is SensorGPS.Yaw when the heading is unknown.
const NoYaw = 65535

// RawGPS is what the controller's GPS driver holds. The position outlasts the fix.
type RawGPS struct {
	Fix        uint8 // NoFix, Fix2D or Fix3D
	Satellites uint8
	Lat, Lon   int32  // 1e-7 degrees
	Alt        int16  // m above sea level
	Speed      uint16 // cm/s
	Course     uint16 // decidegrees
	HDOP       uint16 // hundredths
}

// The values of RawGPS.Fix.
const (
	NoFix = iota
	Fix2D
	Fix3D
)

// GPSStatistics is the GPS driver's counters.
type GPSStatistics struct {
	LastInterval              uint16 // ms
	Errors, Timeouts, Packets uint32 // only Timeouts moves with the MSP provider
	HDOP                      uint16 // hundredths
	EPH, EPV                  uint16 // cm
}

// RawIMU is the inertial sensors, each as x, y, z.
type RawIMU struct {
	Acc  [3]int16 // 512 per g
	Gyro [3]int16 // degrees per second
	Mag  [3]int16 // raw
}

// Attitude is the controller's orientation.
type Attitude struct {
	Roll, Pitch int16 // decidegrees; positive is right wing down, and nose down
	Yaw         int16 // degrees
}

// Altitude is the height above the starting point.
type Altitude struct {
	Estimate int32 // cm
	Climb    int16 // cm/s
	Baro     int32 // cm
}

// AirSpeed is the pitot's reading in cm/s.
type AirSpeed uint32

// SensorStatus says which sensors work: SensorNone, SensorOK or SensorUnavailable.
type SensorStatus struct {
	Healthy                                             bool
	Gyro, Acc, Mag, Baro, GPS, Rangefinder, Pitot, Flow uint8
}

// The states of a sensor.
const (
	SensorNone = iota
	SensorOK
	SensorUnavailable
)

// Status is the leading fields of MSP2_INAV_STATUS.
type Status struct {
	CycleTime   uint16 // µs
	I2CErrors   uint16
	Sensors     uint16 // a bit for each
	Load        uint16 // percent
	Profiles    uint8
	ArmingFlags uint32
}

// Armed reports whether the motors may turn.
func (s Status) Armed() bool { return s.ArmingFlags&(1<<2) != 0 }

// Features is the mask of features that are switched on.
type Features uint32

// FeatureGPS starts the GPS driver at the next boot.
const FeatureGPS Features = 1 << 7

// Version is the firmware's release.
type Version struct{ Major, Minor, Patch uint8 }

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch) }

// Command implements Message.
func (SensorGPS) Command() Command { return CmdSensorGPS }

// Command implements Message.
func (RawGPS) Command() Command { return CmdRawGPS }

// Command implements Message.
func (GPSStatistics) Command() Command { return CmdGPSStatistics }

// Command implements Message.
func (RawIMU) Command() Command { return CmdRawIMU }

// Command implements Message.
func (Attitude) Command() Command { return CmdAttitude }

// Command implements Message.
func (Altitude) Command() Command { return CmdAltitude }

// Command implements Message.
func (SensorStatus) Command() Command { return CmdSensorStatus }

// Command implements Message.
func (Status) Command() Command { return CmdStatus }

// Command implements Message.
func (Features) Command() Command { return CmdFeatures }

// Command implements Message.
func (Version) Command() Command { return CmdVersion }

// Command implements Message.
func (AirSpeed) Command() Command { return CmdAirSpeed }
