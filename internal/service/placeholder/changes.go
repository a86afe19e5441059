package placeholder

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"tierloop/e2e/geo"
	"tierloop/e2e/mavlink"
)

// A change is a defect or a variation. It is made of filters, each on one type
// of value that the SUT passes on its way in or out: see pass.
type change struct {
	name, effect string
	filters      []hook
}

// A hook is a func(*sut, *T) bool for some T. It may alter the value, and returns false to drop it.
type hook any

// pass shows a value to the changes that are switched on, and reports whether to go on with it.
func pass[T any](s *sut, value *T) bool {
	for _, h := range s.changes.filters {
		if f, ok := h.(func(*sut, *T) bool); ok && !f(s, value) {
			return false
		}
	}
	return true
}

// Events that are passed only so that a change can act on them.
type (
	start    struct{ *gpsFix } // the origin is about to be taken
	shutdown struct{}
	takeOver struct{} // the autopilot is about to be asked to prefer the SUT
	badImage struct {
		number int
		err    error
	}
)

func is(name, effect string, filters ...hook) change { return change{name, effect, filters} }

// on alters each value of a type.
func on[T any](alter func(*sut, *T)) hook {
	return func(s *sut, value *T) bool { alter(s, value); return true }
}

// set is on, for a filter that needs nothing but the value.
func set[T any](alter func(*T)) hook { return on(func(_ *sut, value *T) { alter(value) }) }

// drop leaves out the values of a type that meet a condition.
func drop[T any](when func(*sut, *T) bool) hook {
	return func(s *sut, value *T) bool { return !when(s, value) }
}

// dropAll leaves out every value of a type.
func dropAll[T any]() hook { return func(*sut, *T) bool { return false } }

// Defects maps the name of each wrong SUT to what it does.
func Defects() map[string]string { return effects(defects) }

// Variations maps the name of each sound SUT to what it does. They are switched on as defects are.
func Variations() map[string]string { return effects(variations) }

func effects(table []change) map[string]string {
	all := map[string]string{}
	for _, c := range table {
		all[c.name] = c.effect
	}
	return all
}

// changes are those that are switched on.
type changes struct {
	names   []string
	filters []hook
}

func parseChanges(list string) (chosen changes, err error) {
	all := slices.Concat(defects, variations)
	for _, name := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		i := slices.IndexFunc(all, func(c change) bool { return c.name == name })
		if i < 0 {
			return changes{}, fmt.Errorf("unknown defect %q: `tierloop serve placeholder --help` lists them", name)
		}
		chosen.names, chosen.filters = append(chosen.names, name), append(chosen.filters, all[i].filters...)
	}
	if chosen.names != nil {
		chosen.filters = slices.Concat(watchers, chosen.filters)
	}
	return chosen, nil
}

// changeState is what filters remember.
type changeState struct {
	// The watchers keep these, from the values as they are before any change.
	gps      gpsFix     // the last from the flight controller
	past     []estimate // of the last seconds
	first    estimate   // the last before the hand-over
	sighted  estimate   // the last that was not dead reckoned
	handOver float64    // when the GPS first stayed away; 0 until then
	spoofed  float64    // when the GPS was last far from the estimate

	// Each change has its own use for these.
	timer schedule
	count int
	stuck bool
	held  estimate
	queue [][]byte
}

var watchers = []hook{
	on(func(s *sut, g *start) { s.changed.gps = *g.gpsFix }),
	on(func(s *sut, g *gpsFix) {
		if s.changed.gps = *g; len(s.changed.past) > 0 && geo.Distance(g.Point, s.changed.past[len(s.changed.past)-1].Point) > 50 {
			s.changed.spoofed = s.now
		}
	}),
	on(func(s *sut, e *estimate) {
		c := &s.changed
		if e.Label != deadReckoned || c.sighted.Label == "" {
			c.sighted = *e
		}
		if c.handOver == 0 {
			if c.first = *e; s.now > c.gps.at+0.5 || c.spoofed > 0 {
				c.handOver = s.now
			}
		}
		if e.at == s.now {
			c.past = append(c.past[max(len(c.past)-200, 0):], *e)
		}
	}),
}

// alone is the seconds since the hand-over.
func (s *sut) alone() float64 {
	if s.changed.handOver == 0 {
		return 0
	}
	return s.now - s.changed.handOver
}

// hasGPS reports whether the flight controller's receiver gives a position, true or not.
func (s *sut) hasGPS() bool { return s.changed.gps.Lat != 0 && s.now < s.changed.gps.at+0.5 }

// scatter is a random vector that changes with each usable frame. Each axis has a standard deviation of 1.
func (s *sut) scatter() vector {
	random := rand.New(rand.NewPCG(uint64(1000*s.usableAt), 1))
	return complex(random.NormFloat64(), random.NormFloat64())
}

// claim sets the accuracy of an estimate that has not been given up.
func (e *estimate) claim(metres float64) {
	if e.Accuracy != noAccuracy {
		e.Accuracy, e.SemiMajor = metres, math.Sqrt(3)*metres
	}
}

// tune changes the SUT's figures and switches.
var tune = set[tuning]

// delayed gives out each estimate so many seconds late.
func delayed(seconds float64) hook {
	return on(func(s *sut, e *estimate) {
		for _, old := range slices.Backward(s.changed.past) {
			if e.Point, e.velocity = old.Point, old.velocity; old.at <= e.at-seconds+0.001 {
				break
			}
		}
	})
}

// noisy scatters positions by so many metres on each axis, and says so if honest.
func noisy(metres float64, honest bool) hook {
	return on(func(s *sut, e *estimate) {
		if e.Point = moved(e.Point, times(s.scatter(), metres)); honest {
			e.claim(math.Hypot(e.Accuracy, math.Sqrt2*metres))
		}
	})
}

// onMessage alters each MAVLink message of a type.
func onMessage[M mavlink.Message](alter func(*sut, M)) hook {
	return on(func(s *sut, m *message) {
		if typed, ok := m.Message.(M); ok {
			alter(s, typed)
		}
	})
}

// onRecord alters the payload of each FDR record that has one of a type.
func onRecord[T any](alter func(*sut, *T)) hook {
	return on(func(s *sut, r *record) {
		if payload, ok := r.Payload.(*T); ok {
			alter(s, payload)
		}
	})
}

// neverSays leaves out the texts that begin with some words.
func neverSays(words string) hook {
	return drop(func(_ *sut, t *text) bool { return strings.HasPrefix(t.text, words) })
}
