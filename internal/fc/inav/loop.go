package inav

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"tierloop/e2e/fc/inav"
	"tierloop/e2e/flight"
	"tierloop/e2e/geo"
	"tierloop/e2e/msp"
	"tierloop/internal/base/poll"
	"tierloop/internal/fc/aircraft"
	"tierloop/internal/fc/firmware"
	"tierloop/internal/fc/telemetry"
	"tierloop/internal/sim/airframe"
)

const (
	cmdWaypoint    msp.Command = 118
	cmdNavStatus   msp.Command = 121
	cmdSetRC       msp.Command = 200
	cmdSetWaypoint msp.Command = 209
	cmdSimulator   msp.Command = 0x201F

	framePeriod  = 20 * time.Millisecond // of MSP_SIMULATOR
	settleFor    = 3 * time.Second       // from the launch until the scenario
	maxWaypoints = 119                   // the jump back takes one more
	thePosition  = 255                   // the waypoint that is the estimator's position
	modeMission  = 3                     // in MSP_NAV_STATUS

	low, centre, high = 1000, 1500, 2000 // of an RC channel
)

// loopCommands set up an aeroplane that flies missions, with RC and sensors over MSP.
func loopCommands(c flight.Conditions) []string {
	return []string{
		"feature PWM_OUTPUT_ENABLE", "mmix 0 1 0 0 0", "smix 0 1 0 100 0 -1", "smix 1 2 1 100 0 -1", "smix 2 3 2 100 0 -1",
		"aux 0 0 0 1700 2100", "aux 1 1 1 1300 2100", "aux 2 28 1 1700 2100", // arm, angle mode, mission
		"serial 2 1 115200 115200 0 115200", "set receiver_type = MSP", "set platform_type = AIRPLANE",
		"set acc_hardware = FAKE", "set baro_hardware = FAKE", "set mag_hardware = FAKE", "set pitot_hardware = FAKE",
		"set init_gyro_cal = OFF", "set ins_gravity_cmss = 980.665", "set nav_wp_max_safe_distance = 0", "set nav_wp_radius = 3000",
		"set nav_fw_wp_tracking_accuracy = 2", "set fw_ff_pitch = 120", "set nav_fw_pos_z_p = 15",
		fmt.Sprintf("set nav_fw_cruise_thr = %.0f", 1000+1000*airframe.CruiseThrottle(c.Route)),
	}
}

// loop flies the real firmware over MSP_SIMULATOR. In that mode its estimator
// ignores MSP2_SENSOR_GPS, so each fix is copied into the next simulator frame.
type loop struct {
	*aircraft.Aircraft
	uart    *uart
	started time.Time // the firmware's zero

	now, nextFrame, nextFix time.Duration
	throttle, arm, mode     uint16 // RC channels
	fix                     msp.SensorGPS
	fixAt                   time.Duration
	fixIsNew                bool

	mu       sync.Mutex // guards what the firmware has answered
	controls airframe.Controls
	status   *msp.Status
	nav      []byte
	reached  int
	states   []flight.Autopilot
}

// prepareLoop waits for the firmware to calibrate, which it never does under MSP_SIMULATOR, and gives it the mission.
func prepareLoop(ctx context.Context, o *inav.Observer, u *uart, c flight.Conditions, started time.Time) (*loop, error) {
	waypoints := c.Route.Waypoints
	if len(waypoints) > maxWaypoints {
		return nil, fmt.Errorf("the route has %d waypoints, and iNav takes %d", len(waypoints), maxWaypoints)
	}
	type waypoint struct {
		Number, Action uint8
		Lat, Lon, Alt  int32
		Params         [3]int16
		Flag           uint8
	}
	const goTo, jump, last = 1, 6, 0xA5
	var mission []waypoint
	for n, w := range slices.Concat(waypoints[1:], waypoints[:1]) {
		item := waypoint{Number: uint8(n + 1), Action: goTo, Alt: int32((w.HeightM - waypoints[0].HeightM) * 100)} // home is in the air
		item.Lat, item.Lon = w.E7()
		mission = append(mission, item)
	}
	for _, item := range append(mission, waypoint{Number: uint8(len(mission) + 1), Action: jump, Params: [3]int16{1, -1}, Flag: last}) {
		if _, err := o.Client().Call(ctx, cmdSetWaypoint, pack(item)); err != nil {
			return nil, err
		}
	}
	if !poll.Sleep(ctx, time.Until(started.Add(5*time.Second))) {
		return nil, context.Cause(ctx)
	}
	l := &loop{Aircraft: &aircraft.Aircraft{Model: airframe.New(c), Conditions: c}, uart: u, started: started, throttle: low, arm: low, mode: centre}
	u.onFrame(l.answered)
	return l, nil
}

func pack(fields ...any) (b []byte) {
	for _, field := range fields {
		b, _ = binary.Append(b, binary.LittleEndian, field) // all have a fixed size
	}
	return b
}

// takeOff arms the firmware, launches the aircraft and starts the mission, in real time.
func (l *loop) takeOff(ctx context.Context) error {
	l.Start = time.Since(l.started)
	until := func(what string, done func() bool) error {
		for {
			l.advance(time.Since(l.started))
			l.mu.Lock()
			finished, status, nav := l.status != nil && len(l.nav) > 0 && done(), l.status, l.nav
			l.mu.Unlock()
			if finished {
				return nil
			}
			if !poll.Sleep(ctx, framePeriod/4) {
				return fmt.Errorf("it is not %s, with status %+v and MSP_NAV_STATUS %v: %w", what, status, nav, context.Cause(ctx))
			}
		}
	}
	const blockers = ^uint32(1<<6 - 1)
	if err := until("ready to arm", func() bool { return l.status.ArmingFlags&blockers == 0 }); err != nil {
		return err
	}
	l.arm = high
	if err := until("armed", func() bool { return l.status.Armed() }); err != nil {
		return err
	}
	l.Launch()
	l.throttle = uint16(low + 1000*airframe.CruiseThrottle(l.Route))
	launched := l.now
	if err := until("flying", l.Flying); err != nil {
		return err
	}
	l.mode = high
	return until("on its mission", func() bool { return l.nav[0] == modeMission && l.now > launched+settleFor })
}

func (l *loop) relay(fix msp.SensorGPS) { l.fix, l.fixAt, l.fixIsNew = fix, l.now, true }

func (l *loop) advance(to time.Duration) {
	l.mu.Lock()
	controls := l.controls
	l.mu.Unlock()
	l.now = max(l.now, to)
	l.Fly(l.now, controls)
	// While a starved tap catches up it sends nothing: a burst would overrun the firmware's buffer.
	if l.now < l.nextFrame || time.Since(l.started)-l.now > 2*framePeriod {
		return
	}
	l.nextFrame = max(l.nextFrame+framePeriod, l.now+framePeriod/2)
	var out []byte
	ask := func(command msp.Command, fields ...any) {
		out = append(out, msp.Frame{Kind: msp.Request, Command: command, Payload: pack(fields...)}.Bytes()...)
	}
	ask(cmdSetRC, []uint16{centre, centre, l.throttle, centre, l.arm, l.mode, low, low})
	if l.now >= l.nextFix {
		l.nextFix = max(l.nextFix+aircraft.FixPeriod, l.now+framePeriod)
		if fix, ok := l.Fix(l.Truth(l.now)); ok {
			l.relay(sensorGPS(fix))
			ask(msp.CmdSensorGPS, l.fix)
		}
		ask(msp.CmdStatus)
		ask(cmdNavStatus)
		ask(cmdWaypoint, uint8(thePosition))
	}
	ask(cmdSimulator, l.sensors()...)
	_, _ = l.uart.Write(out)
}

// sensors returns the fields of MSP_SIMULATOR.
func (l *loop) sensors() []any {
	const version, enable, newFix, pitot = 2, 0x85, 0x10, 0x40
	flags, timedOut := uint8(enable|pitot), l.now-l.fixAt > time.Second
	if l.fixIsNew {
		flags, l.fixIsNew = flags|newFix, false
	}
	s, fix := l.Sensors(), l.fix
	short := func(v int32) int16 { return int16(min(max(v, math.MinInt16), math.MaxInt16)) }
	return []any{
		uint8(version), flags, min(max(fix.FixType, 1)-1, msp.Fix3D), fix.Satellites, fix.Lat, fix.Lon, fix.Alt,
		short(int32(math.Hypot(float64(fix.VelNorth), float64(fix.VelEast)))), fix.Course / 10, short(fix.VelNorth), short(fix.VelEast), short(fix.VelDown),
		int16(s.RollDeg * 10), int16(-s.PitchDeg * 10), int16(s.HeadingDeg * 10),
		telemetry.Upright(s.Acc, 1000/9.80665), telemetry.Upright(s.Gyro, 16*180/math.Pi), uint32(s.PressurePa()), l.north(s),
		uint16(s.Airspeed * 100), timedOut,
	}
}

// north is the compass's reading: a level field, forward, left and up.
func (*loop) north(s airframe.Sensors) [3]int16 {
	const degree = math.Pi / 180
	sr, cr := math.Sincos(s.RollDeg * degree)
	sp, cp := math.Sincos(s.PitchDeg * degree)
	sh, ch := math.Sincos(s.HeadingDeg * degree)
	return telemetry.Upright([3]float64{cp * ch, sr*sp*ch - cr*sh, cr*sp*ch + sr*sh}, 16000)
}

func (l *loop) answered(f msp.Frame) {
	l.mu.Lock()
	defer l.mu.Unlock()
	short := func(i int) float64 { return float64(int16(binary.LittleEndian.Uint16(f.Payload[2*i:]))) / 500 }
	long := func(offset int) int32 { return int32(binary.LittleEndian.Uint32(f.Payload[offset:])) }
	switch size := len(f.Payload); {
	case f.Command == cmdSimulator && size >= 8:
		l.controls = airframe.Controls{Aileron: short(0), Elevator: -short(1), Rudder: -short(2), Throttle: (short(3) + 1) / 2}
	case f.Command == msp.CmdStatus:
		if status, ok := f.Message().(msp.Status); ok {
			l.status = &status
		}
	case f.Command == cmdNavStatus && size >= 5:
		const number = 3 // of the waypoint that it flies to
		if n := len(l.Route.Waypoints); len(l.nav) > 0 && l.nav[0] == modeMission && f.Payload[0] == modeMission && int(f.Payload[number]) <= n {
			l.reached += (int(f.Payload[number]) - int(l.nav[number]) + n) % n
		}
		l.nav = slices.Clone(f.Payload)
	case f.Command == cmdWaypoint && size >= 14 && len(l.nav) > 0:
		l.states = append(l.states, flight.Autopilot{
			At: time.Since(l.started), Position: geo.FromE7(long(2), long(6)), AltM: float64(long(10)) / 100, Reached: l.reached,
			Navigating: l.nav[0] == modeMission, Status: fmt.Sprintf("navigation mode %d, state %d, error %d", l.nav[0], l.nav[1], l.nav[4]),
		})
	}
}

// aboveGround corrects MSP_ALTITUDE, which counts from where the aircraft was armed: in the air.
func (l *loop) aboveGround(f msp.Frame) msp.Frame {
	altitude, ok := f.Message().(msp.Altitude)
	if !ok {
		return f
	}
	height := int32(l.Route.Waypoints[0].HeightM * 100)
	altitude.Estimate, altitude.Baro = altitude.Estimate+height, altitude.Baro+height
	return f.Answer(f.Kind, msp.Marshal(altitude))
}

func (l *loop) report() firmware.Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := firmware.Report{Truth: l.Truth(l.now), Crashed: l.Crashed(), Autopilot: l.states}
	l.states = nil
	return r
}
