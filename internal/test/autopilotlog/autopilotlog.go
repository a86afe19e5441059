// Package autopilotlog writes a simulated flight as ArduPilot logs one, for the tests and benchmarks of what reads such logs.
package autopilotlog

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/flight"
	"tierloop/e2e/mavlink"
	"tierloop/e2e/tlog"
	"tierloop/internal/sim/airframe"
	"tierloop/internal/sim/ground"
)

// Conditions are those of the default lap in gusts.
func Conditions(seed uint64) flight.Conditions {
	return flight.Conditions{Route: ground.Lap(ground.Home, 100, 20), Wind: flight.Wind{Speed: 3, FromDeg: 250, Gusts: 1.5}, GroundAltM: 140, Seed: seed}
}

// Rows are a flight at 25 Hz, whose gyros do not lag.
func Rows(c flight.Conditions, length time.Duration) []flight.Row {
	return Part(airframe.NewFlight(c), 0, length)
}

// Part is Rows for a flight that is too long to hold at once.
func Part(f *airframe.Flight, from, to time.Duration) (rows []flight.Row) {
	for at := from; at < to; at += 40 * time.Millisecond {
		state, row := f.At(at)
		row.BootMS = float64(60_000 + at.Milliseconds())
		for i, rate := range state.Rates {
			row.Gyro[i] = math.Round(1000 * rate)
		}
		rows = append(rows, row)
	}
	return rows
}

const degree = math.Pi / 180

// Tlog writes four messages for each row, and so many others that no row needs.
func Tlog(w io.Writer, from mavlink.Address, rows []flight.Row, others int) error {
	out := bufio.NewWriter(w)
	log, encoder := tlog.NewWriter(out), mavlink.Encoder{Source: from}
	short := func(value float64) int16 { return int16(math.Round(value)) }
	for _, r := range rows {
		lat, lon := r.Position.E7()
		messages := []mavlink.Message{
			&ardupilotmega.MessageRawImu{
				TimeUsec: uint64(r.BootMS * 1000), Xacc: short(r.Acc[0]), Yacc: short(r.Acc[1]), Zacc: short(r.Acc[2]),
				Xgyro: short(r.Gyro[0]), Ygyro: short(r.Gyro[1]), Zgyro: short(r.Gyro[2]), Xmag: short(r.Mag[0]), Ymag: short(r.Mag[1]), Zmag: short(r.Mag[2]),
			},
			&ardupilotmega.MessageGlobalPositionInt{
				TimeBootMs: uint32(r.BootMS), Lat: lat, Lon: lon, Alt: int32(math.Round(1000 * r.AltM)), RelativeAlt: int32(math.Round(1000 * r.RelativeAltM)),
				Vx: short(100 * r.Velocity[0]), Vy: short(100 * r.Velocity[1]), Vz: short(100 * r.Velocity[2]), Hdg: uint16(100 * r.HeadingDeg),
			},
			&ardupilotmega.MessageAttitude{
				TimeBootMs: uint32(r.BootMS), Roll: float32(r.RollDeg * degree), Pitch: float32(r.PitchDeg * degree), Yaw: float32(math.Remainder(r.HeadingDeg, 360) * degree),
			},
			&ardupilotmega.MessageVfrHud{Airspeed: float32(r.Airspeed)},
		}
		for range others {
			messages = append(messages, &ardupilotmega.MessageVibration{TimeUsec: uint64(r.BootMS * 1000), VibrationZ: 0.1})
		}
		for _, m := range messages {
			if err := log.Write(tlog.Record{Time: time.UnixMilli(1.7e12 + int64(r.BootMS)), Frame: encoder.Encode(m)}); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

// DataFlash writes seven records for each row, one of them from a second IMU, and so many others that no row needs.
func DataFlash(w io.Writer, rows []flight.Row, others int) error {
	out := bufio.NewWriter(w)
	described := map[string]byte{}

	write := func(name, letters, columns string, values ...float64) {
		var body []byte
		for i, value := range values {
			switch le := binary.LittleEndian; letters[i] {
			case 'Q':
				body = le.AppendUint64(body, uint64(value))
			case 'B':
				body = append(body, byte(value))
			case 'h':
				body = le.AppendUint16(body, uint16(int16(math.Round(value))))
			case 'L':
				body = le.AppendUint32(body, uint32(int32(math.Round(value*1e7))))
			default:
				body = le.AppendUint32(body, math.Float32bits(float32(value)))
			}
		}
		if described[name] == 0 {
			described[name] = byte(len(described) + 1)
			_, _ = out.Write(format(described[name], len(body)+3, name, letters, columns)) // Flush reports the first failure
		}
		_, _ = out.Write(append([]byte{0xA3, 0x95, described[name]}, body...))
	}
	_, _ = out.Write(format(128, 89, "FMT", "BBnNZ", "Type,Length,Name,Format,Columns"))
	for _, r := range rows {
		const g = 9.80665 / 1000
		us := r.BootMS * 1000
		for _, instance := range []float64{1, 0} {
			write("IMU", "QBffffff", "TimeUS,I,GyrX,GyrY,GyrZ,AccX,AccY,AccZ", us, instance,
				r.Gyro[0]/1000+instance, r.Gyro[1]/1000, r.Gyro[2]/1000, r.Acc[0]*g, r.Acc[1]*g, r.Acc[2]*g)
		}
		write("MAG", "QBhhh", "TimeUS,I,MagX,MagY,MagZ", us, 0, r.Mag[0], r.Mag[1], r.Mag[2])
		write("POS", "QLLff", "TimeUS,Lat,Lng,Alt,RelHomeAlt", us, r.Position.Lat, r.Position.Lon, r.AltM, r.RelativeAltM)
		write("XKF1", "QBfff", "TimeUS,C,VN,VE,VD", us, 0, r.Velocity[0], r.Velocity[1], r.Velocity[2])
		write("ATT", "Qfff", "TimeUS,Roll,Pitch,Yaw", us, r.RollDeg, r.PitchDeg, r.HeadingDeg)
		write("ARSP", "QBf", "TimeUS,I,Airspeed", us, 0, r.Airspeed)
		for range others {
			write("VIBE", "QBfff", "TimeUS,IMU,VibeX,VibeY,VibeZ", us, 0, 0.1, 0.1, 0.1)
		}
	}
	return out.Flush()
}

func format(id byte, size int, name, letters, columns string) []byte {
	record := append([]byte{0xA3, 0x95, 128, id, byte(size)}, make([]byte, 84)...)
	copy(record[5:], name)
	copy(record[9:], letters)
	copy(record[25:], columns)
	return record
}
