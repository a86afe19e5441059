package ardupilot

import (
	"reflect"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/mavlink"
)

// port is one serial link.
type port struct {
	write     func([]byte)
	encoder   mavlink.Encoder
	active    bool       // it has sent a frame; until then it gets only streams
	schedules []schedule // one for each of reports
}

// AddPort opens the next serial port. SERIAL0, the first, never needs signatures.
func (a *Autopilot) AddPort(write func([]byte)) {
	p := &port{write: write, encoder: mavlink.Encoder{Source: mavlink.Autopilot, LinkID: uint8(len(a.ports)), Clock: a.wall}, schedules: defaultSchedules()}
	a.ports = append(a.ports, p)
	write([]byte("0 0 0 ")) // the firmware's greeting to a radio's bootloader
}

// Receive takes whole frames on a port. It returns an error where the firmware would crash.
func (a *Autopilot) Receive(port int, b []byte) error {
	for f := range mavlink.Split(b) {
		if err := a.receive(a.ports[port], f); err != nil {
			return err
		}
	}
	return nil
}

func (p *port) send(m mavlink.Message) { p.write(p.encoder.Encode(m)) }

func (a *Autopilot) broadcast(m mavlink.Message) {
	for _, p := range a.ports {
		if p.active {
			p.send(m)
		}
	}
}

// receive drops, forwards or handles a frame. Every drop is silent.
func (a *Autopilot) receive(from *port, f mavlink.Frame) error {
	if !f.Known() || !a.trusts(from, f) || f.Source() == mavlink.Autopilot {
		return nil
	}
	from.active = true
	a.routes[f.Source()] = from

	to := targetOf(f.Message())
	forwarded := false
	for _, p := range a.ports {
		if p != from && to != mavlink.Autopilot && a.leadsTo(p, to) {
			p.write(f)
			forwarded = true
		}
	}
	// A message for a component that nobody has heard of is the autopilot's.
	if reaches(to, mavlink.Autopilot) || to.System == mavlink.Autopilot.System && !forwarded {
		return a.handle(from, f)
	}
	return nil
}

func (a *Autopilot) leadsTo(p *port, target mavlink.Address) bool {
	for party, via := range a.routes {
		if via == p && reaches(target, party) {
			return true
		}
	}
	return false
}

func reaches(target, party mavlink.Address) bool {
	return target.System == 0 || target.System == party.System && (target.Component == 0 || target.Component == party.Component)
}

func targetOf(m mavlink.Message) mavlink.Address {
	id := func(name string) uint8 {
		if field := reflect.ValueOf(m).Elem().FieldByName(name); field.IsValid() {
			return uint8(field.Uint())
		}
		return 0
	}
	return mavlink.Address{System: id("TargetSystem"), Component: id("TargetComponent")}
}

func (a *Autopilot) trusts(from *port, f mavlink.Frame) bool {
	if a.verifier == nil {
		return true
	}
	a.verifier.Clock = max(a.verifier.Clock, mavlink.Timestamp(a.wall()))
	return a.verifier.Accept(f) == nil || from == a.ports[0]
}

func (a *Autopilot) setupSigning(m *apm.MessageSetupSigning) {
	key, clock := (*mavlink.Key)(&m.SecretKey), m.InitialTimestamp+uint64(time.Minute/(10*time.Microsecond))
	a.verifier = &mavlink.Verifier{Key: *key, Clock: clock}
	if *key == (mavlink.Key{}) && m.InitialTimestamp == 0 {
		key, a.verifier = nil, nil
	}
	for _, p := range a.ports {
		p.encoder.Key = key
		p.encoder.Advance(clock)
	}
}
