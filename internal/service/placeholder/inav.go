package placeholder

import (
	"math"
	"math/cmplx"

	"tierloop/e2e/geo"
	"tierloop/e2e/msp"
)

// MSP has no timestamps. These are the mean age of an answer and its spread, in seconds.
const (
	answerAge    = 0.025
	answerSpread = 0.05
)

// iNav is the link to iNav, which answers polls.
type iNav struct {
	sut    *sut
	unread []byte
	next   reading
	poll   schedule
	polls  int
	camera bootClock
	before msp.Attitude
}

func (i *iNav) hear(data []byte) {
	s := i.sut
	var gps *msp.RawGPS
	fresh := false
	for i.unread = append(i.unread, data...); len(i.unread) > 0; {
		f, size, ok := msp.Cut(i.unread)
		if i.unread = i.unread[size:]; size == 0 {
			break
		}
		if !ok || f.Kind != msp.Reply {
			continue
		}
		switch m := f.Message().(type) { // iNav's axes are forward, left and up
		case msp.RawIMU:
			i.next.force = [3]float64{float64(m.Acc[0]) * gravity / 512, float64(m.Acc[1]) * -gravity / 512, float64(m.Acc[2]) * -gravity / 512}
		case msp.Altitude:
			i.next.height = float64(m.Estimate) / 100
		case msp.AirSpeed:
			i.next.airspeed = float64(int32(m)) / 100
		case msp.RawGPS:
			gps = &m
		case msp.Attitude:
			i.next.roll, i.next.pitch, i.next.yaw = float64(m.Roll)*degree/10, float64(m.Pitch)*-degree/10, float64(m.Yaw)*degree
			// An answer that repeats the last may be as old as that one.
			fresh, i.before = fresh || m != i.before || s.now-answerAge-i.next.at > 0.09, m
		}
	}
	hasFix := gps != nil && gps.Fix == msp.Fix3D
	if hasFix && !s.navigator.located {
		s.groundAlt = float64(gps.Alt) - i.next.height
	}
	if fresh {
		i.next.at, i.next.timing, i.next.altitude = s.now-answerAge, answerSpread, s.groundAlt+i.next.height
		s.read(i.next)
	}
	if hasFix {
		fix := gpsFix{geo.FromE7(gps.Lat, gps.Lon), s.now - answerAge, cmplx.Rect(float64(gps.Speed)/100, float64(gps.Course)*degree/10), 4.5}
		s.begin(fix)
		s.checkGPS(fix)
	} else if gps != nil {
		s.spoofText = schedule{}
	}
	if i.poll.due(s.now, 0.05) {
		i.ask()
	}
}

// ask polls for the attitude each time, last, and for the rest every other time.
func (i *iNav) ask() {
	commands := []msp.Command{msp.CmdRawIMU, msp.CmdAltitude, msp.CmdAirSpeed, msp.CmdRawGPS, msp.CmdAttitude}
	var requests []byte
	for _, command := range commands[i.polls%2*4:] {
		requests = append(requests, msp.Frame{Kind: msp.Request, Command: command}.Bytes()...)
	}
	i.polls++
	i.sut.out.fc = append(i.sut.out.fc, requests)
}

// captured takes the frame that was quickest on its way to have come at once.
func (i *iNav) captured(f frame) float64 {
	boot, ok := f.bootTime()
	if !ok {
		return i.sut.now
	}
	i.camera.sample(boot, i.sut.now)
	return boot + i.camera.offset
}

func (i *iNav) send(f fix) {
	m := msp.SensorGPS{
		FixType: f.kind, Satellites: f.satellites, HDOP: 100, Alt: round(f.altitude * 100),
		HorizontalAccuracy: uint16(min(f.Accuracy*1000, math.MaxUint16)), VerticalAccuracy: verticalAccuracy * 1000,
		SpeedAccuracy: uint16(min(f.speedAccuracy*100, math.MaxUint16)),
		VelNorth:      round(real(f.velocity) * 100), VelEast: round(imag(f.velocity) * 100), VelDown: round(-f.climb * 100),
		Course: centidegrees(cmplx.Phase(f.velocity)), Yaw: msp.NoYaw,
		Year: uint16(f.time.Year()), Month: uint8(f.time.Month()), Day: uint8(f.time.Day()),
		Hour: uint8(f.time.Hour()), Minute: uint8(f.time.Minute()), Second: uint8(f.time.Second()),
	}
	m.Lat, m.Lon = f.E7()
	m.Week, m.TimeOfWeek = gpsTime(f.time)
	if !pass(i.sut, &m) {
		return
	}
	if out := (msp.Frame{Kind: msp.Request, Command: msp.CmdSensorGPS, Payload: msp.Marshal(m)}); pass(i.sut, &out) {
		i.sut.out.fc = append(i.sut.out.fc, out.Bytes())
	}
}

// iNav takes no texts, and has one receiver.
func (*iNav) say(string) {}
func (*iNav) takeOver()  {}
