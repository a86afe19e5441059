package ardupilot

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"syscall"
	"time"

	"tierloop/e2e/geo"
	"tierloop/internal/fc/aircraft"
	"tierloop/internal/fc/firmware"
	"tierloop/internal/sim/airframe"
)

// home is where the aircraft stands outside a closed loop. No flight passes
// through it, so a position from the simulator could not be taken for the SUT's.
var home = geo.Point{Lat: 49.9876543, Lon: 36.0123456}

const (
	homeAltM     = 150
	defaultsFile = "tierloop.parm"
	// drainPeriod is how often, on the firmware's clock, its serial ports are read.
	drainPeriod = 10 * time.Millisecond

	servoMagic = 18458
	servoSize  = 8 + 2*16 // magic, rate, frame count and 16 channels
)

// sitl is the makers' simulator on its JSON physics link. It sends its servo
// outputs and then waits for the sensors' next readings, so it runs only inside
// advance. All else passes in between, which makes a flight repeat bit for bit.
type sitl struct {
	machine *machine
	crash   func(error)
	process firmware.Process
	physics socket
	serial  [firmware.ObserverPort + 1]socket
	buffer  []byte

	now      time.Duration
	asking   bool // the firmware waits for an answer
	frame    uint32
	controls airframe.Controls
}

func startSITL(i *firmware.Instance, params map[string]float32, m *machine) (engine, error) {
	s := &sitl{machine: m, crash: i.Crash, buffer: make([]byte, 64<<10)}
	if err := s.physics.listen(i.Context()); err != nil {
		return nil, err
	}
	at, altM := home, float64(homeAltM)
	if c := i.Spec.Loop; c != nil {
		m.aircraft = &aircraft.Aircraft{Model: airframe.New(*c), Conditions: *c, KeepsGPS: i.Spec.SecondReceiver}
		m.aircraft.Hoist.HeightM = c.Route.Waypoints[0].HeightM
		at, altM = c.Route.Waypoints[0].Point, c.GroundAltM
	}
	args := []string{
		"--model", "JSON", "--speedup", "1000", "--home", fmt.Sprintf("%.7f,%.7f,%.2f,0", at.Lat, at.Lon, altM),
		"--defaults", defaultsFile, "--rc-in-port", "0", "--sim-port-out", strconv.Itoa(s.physics.port()),
	}
	for n := range s.serial {
		if err := s.serial[n].listen(i.Context()); err != nil {
			return nil, err
		}
		args = append(args, fmt.Sprint("--serial", n), fmt.Sprint("udpclient:127.0.0.1:", s.serial[n].port()))
	}
	var defaults []byte
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if defaults = fmt.Appendf(defaults, "%s %g", name, params[name]); name == "AHRS_EKF_TYPE" {
			defaults = append(defaults, " @READONLY"...) // or the SUT could ask for the truth
		}
		defaults = append(defaults, '\n')
	}
	var err error
	s.process, err = i.Start(firmware.Launch{Args: args, Files: map[string][]byte{defaultsFile: defaults}, Chatter: []string{"No JSON sensor message"}})
	return s, err
}

func (s *sitl) resume() { s.process.Resume() }

func (s *sitl) send(port firmware.Port, b []byte) { s.serial[port].send(b) }

func (s *sitl) advance(ctx context.Context, to time.Duration) error {
	if s.asking && s.now+airframe.Period > to {
		return nil
	}
	if s.asking && s.fedByAnother() {
		s.crash(errForeignReadings)
		return errForeignReadings
	}
	_ = s.physics.conn.SetReadDeadline(time.Time{}) // a closed socket shows when reading
	defer context.AfterFunc(ctx, func() { _ = s.physics.conn.SetReadDeadline(time.Now()) })()
	for {
		if err := s.awaitServos(); err != nil {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return err
		}
		last := s.now+airframe.Period > to
		if last || s.now%drainPeriod == 0 {
			for n := range s.serial {
				s.serial[n].drain(s.buffer, func(b []byte) { s.machine.output(firmware.Port(n), b, s.now) })
			}
		}
		if last {
			return nil
		}
		s.now, s.asking = s.now+airframe.Period, false
		s.physics.send(s.sensors(s.buffer[:0]))
	}
}

var errForeignReadings = errors.New("it took sensor readings that were not the harness's")

// fedByAnother reports whether the firmware, which should be waiting for us, has
// gone on. Its end of the physics link takes datagrams from anyone.
func (s *sitl) fedByAnother() (fed bool) {
	s.physics.drain(s.buffer, func(b []byte) { fed = fed || len(b) >= servoSize && binary.LittleEndian.Uint32(b[4:]) != s.frame })
	return fed
}

// awaitServos passes over repeats: a firmware that waits asks again every second.
func (s *sitl) awaitServos() error {
	for !s.asking {
		n, from, err := s.physics.conn.ReadFromUDPAddrPort(s.buffer)
		if err != nil {
			return err
		}
		word := func(i int) float64 { return float64(binary.LittleEndian.Uint16(s.buffer[2*i:])) }
		frame := binary.LittleEndian.Uint32(s.buffer[4:])
		if n < servoSize || word(0) != servoMagic || frame == s.frame && from == s.physics.peer {
			continue
		}
		surface := func(channel int) float64 { return (word(3+channel) - 1500) / 400 }
		s.asking, s.frame, s.physics.peer = true, frame, from
		s.controls = airframe.Controls{Aileron: surface(1), Elevator: surface(2), Throttle: (word(3+3) - 1000) / 1000, Rudder: surface(4)}
	}
	return nil
}

// sensors flies the aircraft up to now, and appends its readings.
func (s *sitl) sensors(b []byte) []byte {
	readings, attitude := airframe.Sensors{Acc: [3]float64{0, 0, -9.80665}}, [4]float64{1}
	var position, velocity [3]float64
	if a := s.machine.aircraft; a != nil {
		a.Fly(s.now, s.controls)
		readings, attitude, position, velocity = a.Sensors(), a.Quaternion(), a.Position(), a.Velocity()
		below, climb, acceleration := a.Hoist.At(s.now)
		readings.Acc[2], velocity[2] = readings.Acc[2]-acceleration, velocity[2]-climb
		position[2] = a.GroundAltM - readings.AltM + below // from which the firmware makes its barometer
	}
	list := func(name string, values []float64) {
		b = append(b, name...)
		for _, v := range values {
			b = append(strconv.AppendFloat(b, v, 'g', -1, 32), ',')
		}
		b = b[:len(b)-1]
	}
	// The firmware cuts each step to whole microseconds, so each is a nanosecond over.
	b = strconv.AppendFloat(append(b, "\n{\"timestamp\":"...), (s.now + s.now/airframe.Period).Seconds(), 'f', 9, 64)
	list(`,"imu":{"gyro":[`, readings.Gyro[:])
	list(`],"accel_body":[`, readings.Acc[:])
	list(`]},"position":[`, position[:])
	list(`],"quaternion":[`, attitude[:])
	list(`],"velocity":[`, velocity[:])
	list(`],"airspeed":`, []float64{readings.Airspeed})
	return append(b, "}\n"...)
}

// socket is a loopback port that the firmware sends to, so that it has no
// serial port which a SUT could reach.
type socket struct {
	conn *net.UDPConn
	peer netip.AddrPort // it changes with a reboot
}

func (s *socket) listen(ctx context.Context) (err error) {
	if s.conn, err = net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}); err == nil {
		context.AfterFunc(ctx, func() { _ = s.conn.Close() })
	}
	return err
}

func (s *socket) port() int { return s.conn.LocalAddr().(*net.UDPAddr).Port }

// send loses b, as a wire would, while the firmware has not opened its end.
func (s *socket) send(b []byte) { _, _ = s.conn.WriteToUDPAddrPort(b, s.peer) }

// drain passes on the datagrams that have come, and waits for none.
func (s *socket) drain(buffer []byte, each func([]byte)) {
	raw, err := s.conn.SyscallConn()
	for err == nil {
		var (
			n    int
			from syscall.Sockaddr
		)
		if raw.Control(func(fd uintptr) { n, from, err = syscall.Recvfrom(int(fd), buffer, syscall.MSG_DONTWAIT) }) != nil {
			return
		}
		if address, ok := from.(*syscall.SockaddrInet4); ok && err == nil {
			s.peer = netip.AddrPortFrom(netip.AddrFrom4(address.Addr), uint16(address.Port))
			each(buffer[:n])
		}
	}
}
