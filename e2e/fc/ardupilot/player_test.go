package ardupilot_test

import (
	"maps"
	"net"
	"sync"
	"testing"
	"time"

	apm "github.com/bluenviron/gomavlib/v3/pkg/dialects/ardupilotmega"

	"tierloop/e2e/fc"
	"tierloop/e2e/fc/ardupilot"
	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
	"tierloop/internal/test/recording"
)

// player gives an observer a recording at its recorded times, inside a synctest
// bubble. A recording cannot answer, so the player does: a request gets the last
// recorded message of that kind, and a read gets the recorded run's parameter.
// Like firmware 4.6, it is silent about a parameter that it does not have.
type player struct {
	observer *ardupilot.Observer
	start    time.Time
	link     net.Conn

	mu      sync.Mutex
	params  map[string]float32
	latest  map[uint32]mavlink.Frame
	sent    []fc.Position // by the SUT, so far
	encoder mavlink.Encoder
}

// play overrides the recorded run's parameters with changes.
func play(t *testing.T, name string, changes map[string]float32) *player {
	r := recording.Load(t, name)
	ours, theirs := net.Pipe()
	p := &player{
		observer: ardupilot.New(theirs, ardupilot.Options{}),
		start:    time.Now(),
		link:     ours,
		params:   map[string]float32{"GPS1_TYPE": 1, "EK3_SRC1_POSXY": 3, "EK3_SRC2_POSXY": 0, "EK3_SRC3_POSXY": 0},
		latest:   map[uint32]mavlink.Frame{},
		encoder:  mavlink.Encoder{Source: mavlink.Autopilot},
	}
	if kind, ok := r.SITL.Params["GPS1_TYPE"]; ok {
		p.params["GPS1_TYPE"] = kind
	}
	maps.Copy(p.params, changes)
	maps.DeleteFunc(p.params, func(_ string, value float32) bool { return value == absent })
	t.Cleanup(func() { _ = p.observer.Close() })
	go p.answer()
	go func() {
		for _, e := range r.Events {
			select {
			case <-t.Context().Done():
				return
			case <-time.After(e.At - time.Since(p.start)):
			}
			if value, ok := mavlink.As[*apm.MessageParamValue](e.Frame); ok {
				if _, changed := changes[value.ParamId]; changed {
					continue
				}
			}
			p.note(e.Frame)
			_, _ = ours.Write(e.Frame)
		}
	}()
	return p
}

const absent = -1

func (p *player) note(f mavlink.Frame) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if f.Source() == mavlink.Autopilot {
		p.latest[f.ID()] = f
	}
	if input, ok := mavlink.As[*apm.MessageGpsInput](f); ok {
		p.sent = append(p.sent, geo.FromE7(input.Lat, input.Lon))
	}
}

func (p *player) positions() []fc.Position {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sent
}

func (p *player) answer() {
	for requests := mavlink.NewScanner(p.link); ; {
		f, err := requests.Next()
		if err != nil {
			return
		}
		if reply := p.reply(f.Message()); reply != nil {
			_, _ = p.link.Write(reply)
		}
	}
}

func (p *player) reply(request mavlink.Message) mavlink.Frame {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch m := request.(type) {
	case *apm.MessageCommandLong:
		return p.latest[uint32(m.Param1)]
	case *apm.MessageParamRequestRead:
		if value, ok := p.params[m.ParamId]; ok || m.ParamIndex >= 0 {
			return p.encoder.Encode(&apm.MessageParamValue{ParamId: m.ParamId, ParamValue: value, ParamIndex: uint16(m.ParamIndex)})
		}
	}
	return nil
}

// inject adds a message of the autopilot's to the recording.
func (p *player) inject(m mavlink.Message) {
	f := (&mavlink.Encoder{Source: mavlink.Autopilot}).Encode(m)
	p.note(f)
	_, _ = p.link.Write(f)
}

func (p *player) sleepUntil(seconds float64) {
	time.Sleep(time.Duration(seconds*float64(time.Second)) - time.Since(p.start))
}
